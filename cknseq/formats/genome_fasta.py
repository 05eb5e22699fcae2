"""A genome's FASTA in blocks.

Biopython holds a whole chromosome: on human chr20 it takes 407 MB against 106, and twice the time.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from cknseq.errors import DataError
from cknseq.files.reading import TextFile
from cknseq.formats.twobit_writing import LOWER_CASE
from cknseq.limits import FREE_GENOME_BYTES
from cknseq.sequences import DNA
from cknseq.sequences.alphabet import INVALID

_IGNORED = b' \t\n\x0c",;'  # With what spreadsheets and R put around lines.
_HEADER, _HEADER_OR_COMMENT = re.compile(">.*"), re.compile(r">.*|(?<=\n)[;#].*")
_MAX_HEADER_LENGTH = 1 << 20
_NAME = re.compile(r'\s*([^\s",]*)')


def _code(symbol: str) -> int:
    (code,) = DNA.encode(symbol) or [INVALID]
    return code + LOWER_CASE if symbol.islower() and code != INVALID else code


_CODES = bytes(_code(chr(byte)) for byte in range(256))


def parse_genome(file: TextFile) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each chromosome's name and its blocks of codes, which must be read before the next."""
    for name, blocks in groupby(_named_blocks(file), lambda pair: pair[0]):
        yield name, (codes for _, codes in blocks)


def _named_blocks(file: TextFile) -> Iterator[tuple[str, bytes]]:
    name, line, names = None, 1, set()
    for text in _pieces(file):
        if text[0] == ">":
            name = _NAME.match(text, 1)[1].rstrip(";")  # type: ignore[index]
            if not name or name in names:
                problem = f"{name!r} names a second chromosome" if name else "a name is missing"
                raise DataError.at(file.name, line, f"{problem}; give each its own name")
            names.add(name)
            yield name, b""
        elif codes := _encode(text):
            if name is None:
                raise DataError(
                    f"{file.name} is no genome: it is neither FASTA nor 2bit; check the order "
                    "of the arguments"
                )
            if INVALID in codes:
                raise _foreign_symbol(text, line, file.name)
            yield name, codes
        line += text.count("\n")
    if name is None:
        raise DataError(f"{file.name} holds no sequences")


def _pieces(file: TextFile) -> Iterator[str]:
    """Whole header lines, and the text between them without its comment lines."""
    unfinished, before = "", "\n"
    for block in file.blocks(FREE_GENOME_BYTES):
        # The letter before says whether the block starts a line.
        text, start, unfinished = before + unfinished + block, 1, ""
        before = text[-1]
        marked = _HEADER_OR_COMMENT if ";" in text or "#" in text else _HEADER  # The first is slow.
        for mark in marked.finditer(text, 1) if ">" in text or marked is not _HEADER else ():
            if mark.start() > start:
                yield text[start : mark.start()]
            start = mark.end()
            if start == len(text):
                unfinished, before = mark[0][:_MAX_HEADER_LENGTH], "\n"
            elif mark[0][0] == ">":
                yield mark[0]
        if start < len(text):
            yield text[start:]
    if unfinished.startswith(">"):
        yield unfinished


def _encode(text: str) -> bytes:
    return text.replace("\xa0", "").encode("ascii", "replace").translate(_CODES, _IGNORED)


def _foreign_symbol(text: str, line: int, source: str) -> DataError:
    for number, row in enumerate(text.split("\n"), line):
        if INVALID in _encode(row):
            symbol = next(symbol for symbol in row if INVALID in _encode(symbol))
            return DataError.at(source, number, f"{symbol!r} is not a DNA letter")
    raise AssertionError("the text holds no foreign symbol")
