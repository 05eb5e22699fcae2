"""FASTA, and its relative that has `>name SEQUENCE label` on one line."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.entries import Entry, parse_label
from cknseq.formats.rows import as_one_cell

log = logging.getLogger(__name__)

_LABEL_IN_HEADER = re.compile(r"(?:^|[\s;,|])(?:class|label)[:=]\s*([^\s;,|]+)", re.IGNORECASE)
_SEPARATORS = re.compile(r"([\s,;]+)")
_BASES = re.compile(r"[ACGTUN]{8}", re.IGNORECASE)
# R's write.table and print, and pandas, put a number before each line.
_NUMBERED = re.compile(r'\s*+(?:"\d++"|\[\d++\]|\d++)[\s,;]++(?=["A-Za-z>])')
_HEADER_MARKS = (">", "&gt;")
_LONE_HEADER = re.compile(r'">(?:[^"]|""|\\")*+"|>[^,;\t]*+')
_SURELY_BASES = re.compile(r"[ACGTUN]{12,}", re.IGNORECASE)
_SNIFFED_CHARACTERS = 10_000


def is_header(line: str) -> bool:
    text = line[:_SNIFFED_CHARACTERS].strip()
    if numbered := _NUMBERED.match(text):  # More cells would make it a row of a table.
        return bool(_LONE_HEADER.fullmatch(text, numbered.end()))
    return text.lstrip('"“').startswith(_HEADER_MARKS)


def parse_fasta(lines: Iterable[Line], source: str) -> Iterator[Entry]:
    """An entry's lines must be read before the next entry."""
    header_line = 0

    def record_of(line: Line) -> int:
        nonlocal header_line
        header_line = line[0] if line[1].startswith(_HEADER_MARKS) else header_line
        return header_line

    texts = ((number, _bare(raw)) for number, raw in lines)
    for start, record in groupby((one for one in texts if one[1][:1] not in "#;!"), record_of):
        if start:
            yield _entry(record, source)
        else:
            _skip_preamble(record, source)


def format_fasta(names: Iterable[str], sequences: Iterable[str]) -> Iterator[str]:
    for name, sequence in zip(names, sequences, strict=True):
        yield f">{'_'.join(name.split())}\n{sequence}\n"


def _bare(line: str) -> str:
    """Also without the positions that GenBank's pages show before each line of letters."""
    if line[0] not in "ACGTacgt>" and (numbered := _NUMBERED.match(line)):
        line = line[numbered.end() :]
    return as_one_cell(line)


def _skip_preamble(lines: Iterable[Line], source: str) -> None:
    count = 0
    for count, (number, text) in enumerate(lines, 1):  # noqa: B007
        if _BASES.search(text):
            raise DataError.at(source, number, "a sequence comes before any '>' line; add one")
    log.info(f"{source}: skipped {count:,} line(s) of text before the first record")


def _entry(record: Iterator[Line], source: str) -> Entry:
    number, header = next(record)
    title = header[1 if header[0] == ">" else len("&gt;") :].strip()
    name, first = title.split(maxsplit=1)[0] if title else "", next(record, None)
    if first is None and (inline := _inline_entry(title, number, source)):
        return inline._replace(name=name) if " " in title else inline
    tagged = _LABEL_IN_HEADER.search(title)
    lines = chain([first], record) if first else ()
    return Entry(name, lines, parse_label(tagged[1]) if tagged else None)


def _inline_entry(title: str, number: int, source: str) -> Entry | None:
    """A sequence is the last word of such a header, or the one before a label."""
    parts = _SEPARATORS.split(title.replace('"', ""))
    for place in (len(parts) - 3, len(parts) - 1):
        if place < 2 or not (parts[place].isascii() and parts[place].isalpha()):
            continue
        last = parts[-1] if place < len(parts) - 1 else None
        label = parse_label(last) if last else None
        # The description of an empty record is no sequence, though it may spell "cat".
        if label is not None or _BASES.search(parts[place]):
            if last and label is None:
                raise DataError.at(source, number, f"{last!r} is no label; use 1 or 0")
            return Entry("".join(parts[: place - 1]), [(number, parts[place])], label)
    if any(map(_SURELY_BASES.fullmatch, parts[2:])):
        raise DataError.at(source, number, "only a label may follow a sequence in a '>' line")
    return None
