"""Text input as people save it: any common compression, encoding and line ending."""

import codecs
import hashlib
import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from cknseq.errors import DataError
from cknseq.files.unpacking import DAMAGE, Peekable, unpack
from cknseq.limits import (
    FREE_BYTES,
    FREE_GENOME_BYTES,
    MAX_LINE_LENGTH,
    MAX_LINES,
    MAX_SMALL_FILE_SIZE,
)

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Line = tuple[int, str]

_BLOCK_CHARACTERS = 1 << 20
# Byte-order marks, also where `cat` left them, DOS's end of file, and what web pages hide in text.
_INVISIBLE = re.compile("[\ufeff\x1a\u200b\u200e\u200f\u2060\xad]")
_OTHER_BREAKS = re.compile("[\x0b\u2028\u2029]")  # From word processors.
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # Copied along from a page in Markdown.
_NOT_TEXT = {
    rb"\xd0\xcf\x11\xe0": "an old Office document; save it as plain text, CSV or .xlsx",
    rb"\{\\rtf": "rich text; save it as plain text",
    rb"%PDF-": "a PDF document; give a text file",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd; pipe it in through `zstdcat`",
    rb".{257}ustar[\0 ]": "a tar archive; unpack it, and give one file",
    rb"RD[XA][23]\n|X\n\0\0\0": "data that R has saved; export it with `write.table`",
    rb"BAM\x01|CRAM[\x01-\x04]": "a file of aligned reads; call peaks first",
    rb"BCF\x02": "a BCF file; pipe it in through `bcftools view`",
    rb"\xeb\xf2\x89\x87": "a bigBed file; convert it with `bigBedToBed`",
    rb"\x26\xfc\x8f\x88": "a bigWig track of coverage; call peaks first",
    rb"\x43\x27\x41\x1a": "a 2bit genome, which goes with --genome as an uncompressed file",
    rb'.{7}\0\{"': "a model file, where a text file belongs; check the order of the arguments",
}
_BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_WINDOWS_FALLBACK = "cknseq.windows-1252"


def _decode_as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS_FALLBACK, _decode_as_windows)


def as_paths(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


class TextFile:
    """A file, or standard input for `-`. It can be read once, in one of three ways."""

    def __init__(self, path: PathLike) -> None:
        self._path = os.fspath(path)
        self._hash = hashlib.sha256()
        self.name = "standard input" if self._path == "-" else self._path

    @property
    def sha256(self) -> str:
        """The digest of the bytes as stored, once every line has been read."""
        return self._hash.hexdigest()

    def lines(self, max_lines: float = MAX_LINES) -> Iterator[Line]:
        """Each line that is not blank: its number, from 1, and its text without the ending."""
        return self._lines(self._blocks(FREE_BYTES, self._hash.update), max_lines)

    def whole(self) -> list[Line]:
        """The lines of a kind of file that is never large."""
        blocks, size = [], 0
        for block in self._blocks(FREE_BYTES, None):
            blocks.append(block)
            # A line costs memory, however short it is.
            if (size := size + len(block) + 10 * block.count("\n")) > MAX_SMALL_FILE_SIZE:
                raise DataError(
                    f"{self.name} is over the limit of about {MAX_SMALL_FILE_SIZE // 10**6} MB for "
                    "this kind of file; check the order of the arguments"
                )
        return list(self._lines(iter(blocks), MAX_LINES))

    def blocks(self) -> Iterator[str]:
        """A genome's text in pieces of bounded size, with every line ending as a newline."""
        return self._blocks(FREE_GENOME_BYTES, None)

    def _lines(self, blocks: Iterator[str], max_lines: float) -> Iterator[Line]:
        unfinished: list[str] = []
        number, length = 1, 0
        for block in blocks:
            *texts, rest = block.split("\n")
            if (length := length + len(texts[0] if texts else rest)) > MAX_LINE_LENGTH:
                problem = f"this line is over the limit of {MAX_LINE_LENGTH:,} characters"
                raise DataError.at(self.name, number, problem)
            if texts:
                texts[0], unfinished, length = "".join([*unfinished, texts[0]]), [], len(rest)
            unfinished.append(rest)
            if not block.isspace() or (texts and texts[0].strip()):
                yield from (line for line in enumerate(texts, number) if line[1].strip())
            if (number := number + len(texts)) > max_lines + 1:
                raise DataError(f"{self.name} is over the limit of {max_lines:,} lines; split it")
        if (last := "".join(unfinished)).strip():
            yield number, last

    def _blocks(self, free_bytes: int, observe: Callable[[bytes], None] | None) -> Iterator[str]:
        try:
            with ExitStack() as stack:
                stream = unpack(Peekable(self._open(stack), observe), self.name, free_bytes, stack)
                encoding = self._encoding(stream.head)
                text = io.TextIOWrapper(
                    io.BufferedReader(stream, 1 << 16), encoding, _WINDOWS_FALLBACK
                )
                while block := text.read(_BLOCK_CHARACTERS):
                    if not block.isascii() or "\x1a" in block or "\x0b" in block:
                        block = _OTHER_BREAKS.sub("\n", _INVISIBLE.sub("", block))
                    yield _FENCE.sub("", block) if "`" in block else block
        except DAMAGE as error:
            raise DataError(
                f"{self.name}: the compressed data is cut short or damaged; copy or "
                "download the file again"
            ) from error
        except OSError as error:
            raise DataError.unreadable(self.name, error) from error

    def _open(self, stack: ExitStack) -> IO[bytes]:
        if "\0" in self._path:
            raise DataError(f"cannot read {self._path!r}: no file has such a name")
        if self._path != "-":
            return stack.enter_context(Path(self._path).open("rb"))
        if sys.stdin is None:
            raise DataError("cannot read standard input: it is closed")
        return sys.stdin.buffer

    def _encoding(self, head: bytes) -> str:
        for marks, encoding in _BYTE_ORDER_MARKS.items():
            if head.startswith(marks):
                return encoding
        for pattern, kind in _NOT_TEXT.items():
            if re.match(pattern, head, re.DOTALL):
                raise DataError(f"{self.name} is {kind}")
        if b"\0" not in head:
            return "utf-8"
        for encoding, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
            if high_bytes.count(0) > 0.9 * len(high_bytes) and head.strip(b"\0"):
                return encoding
        raise DataError(f"{self.name} is a binary file; give a text file, plain or gzipped")
