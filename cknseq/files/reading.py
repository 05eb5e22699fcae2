"""Text input as people save it: compressed, in a workbook, or from Windows."""

import codecs
import hashlib
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import filterfalse
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from xopen import xopen

from cknseq import limits
from cknseq.errors import DataError
from cknseq.progress import progress

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Line = tuple[int, str]  # Its number, from 1, and its text without the ending.

_BLOCK_CHARACTERS = 1 << 20
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\xad]")  # From `cat` and from web pages.
_NO_MEMBER = re.compile(r"^__MACOSX|/$|\.DS_Store")  # Of a zip archive.
_NOT_TEXT = {
    rb"\xd0\xcf\x11\xe0": "an old Office document; save it as plain text, CSV or .xlsx",
    rb"\{\\rtf|%PDF-": "a formatted document; save it as plain text",
    rb".{257}ustar[\0 ]": "a tar archive; unpack it, and give one file",
    rb"BAM\x01|CRAM[\x01-\x04]": "a file of aligned reads; call peaks first",
    rb"\xeb\xf2\x89\x87": "a bigBed file; convert it with `bigBedToBed`",
    rb"\x43\x27\x41\x1a": "a 2bit genome, which goes with --genome as an uncompressed file",
    rb'.{7}\0\{"': "a model file, where a text file belongs; check the order of the arguments",
}


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("cknseq.cp1252", _as_windows_1252)


def as_paths(paths: Any) -> list[PathLike]:
    """A list of the inputs, of which there may be one, several or none."""
    is_single = isinstance(paths, str | os.PathLike) or hasattr(paths, "columns")
    return [paths] if is_single else list(() if paths is None else paths)


def lines_of(chunks: Iterable[Line]) -> Iterator[Line]:
    """The lines of these chunks that are not blank."""
    for number, text in chunks:
        yield from (line for line in enumerate(text.split("\n"), number) if line[1].strip())


def visible(text: str) -> str:
    """The text without characters that have no width."""
    return text if text.isascii() else _INVISIBLE.sub("", text)


class TextFile:
    """A file, or standard input for `-`. It can be read once, and then has its `digest`."""

    def __init__(self, path: PathLike) -> None:
        self._path = os.fspath(path)
        self._stored = 0
        self.name = "standard input" if self._path == "-" else self._path
        self.digest = hashlib.sha256()

    def lines(self, max_lines: float = limits.MAX_LINES) -> Iterator[Line]:
        """The lines that are not blank."""
        return lines_of(self.chunks(max_lines))

    def whole(self) -> list[Line]:
        """All lines that are not blank, of a kind of file that is never large."""
        return list(lines_of(list(self.chunks(max_size=limits.MAX_SMALL_FILE_SIZE))))

    def chunks(self, max_lines: float = limits.MAX_LINES, max_size: float = 1e30) -> Iterator[Line]:
        """Runs of whole lines, each with the number of its first."""
        unfinished: list[str] = []
        number, length, size = 1, 0, 0
        for block in self.blocks(limits.FREE_BYTES):
            lines, ending, rest = block.rpartition("\n")
            length, size = length + (block.find("\n") if ending else len(block)), size + len(block)
            if length > limits.MAX_LINE_LENGTH:
                problem = f"this line is over the limit of {limits.MAX_LINE_LENGTH:,} characters"
                raise DataError.at(self.name, number, problem)
            if ending:
                yield number, "".join([*unfinished, lines])
                number, unfinished, length = number + block.count("\n"), [], len(rest)
            unfinished.append(rest)
            if number > max_lines + 1:
                raise DataError(f"{self.name} is over the limit of {max_lines:,} lines; split it")
            if size + 10 * (number - 1) > max_size:  # A line costs memory, however short it is.
                raise DataError(
                    f"{self.name} is over the limit of about {max_size // 10**6} MB for this kind "
                    "of file; check the order of the arguments"
                )
        yield number, "".join(unfinished)

    def blocks(self, free_bytes: int) -> Iterator[str]:
        """The text in bounded blocks. `free_bytes` may be unpacked, however small the file is."""
        with ExitStack() as stack:
            try:
                stored = self._open(stack)
            except (OSError, ValueError) as error:
                raise DataError.unreadable(self.name, error) from error
            size = Path(self._path).stat().st_size if Path(self._path).is_file() else None
            self._advance = stack.enter_context(
                progress(f"reading {Path(self.name).name!a}", size, "B")
            )
            try:
                yield from self._decode(_Observed(stored, self._note).buffered(), free_bytes)
            except (DataError, MemoryError):
                raise
            except Exception as error:  # Each decompressor has errors of its own.
                raise DataError(
                    f"{self.name} is cut short or damaged ({error}); copy or download it again"
                ) from error

    def _open(self, stack: ExitStack) -> IO[bytes]:
        if self._path != "-":
            return stack.enter_context(Path(self._path).open("rb"))
        if sys.stdin is None:
            raise OSError("it is closed")
        return sys.stdin.buffer

    def _note(self, chunk: bytes) -> None:
        self.digest.update(chunk)
        self._stored += len(chunk)
        self._advance(len(chunk))

    def _decode(self, stored: io.BufferedReader, free_bytes: int) -> Iterator[str]:
        unpacked = 0

        def refuse_a_bomb(chunk: bytes) -> None:
            nonlocal unpacked
            unpacked += len(chunk)
            if unpacked > free_bytes + limits.MAX_COMPRESSION_RATIO * self._stored:
                raise DataError(
                    f"{self.name} unpacks to over {limits.MAX_COMPRESSION_RATIO} times its size, "
                    "which is the limit; if it is real data, unpack it first"
                )

        packed = _from_zip(stored, self.name) if stored.peek()[:4] == b"PK\3\4" else stored
        stream = _Observed(xopen(packed, "rb", threads=0), refuse_a_bomb).buffered()
        for pattern, kind in _NOT_TEXT.items():
            if re.match(pattern, stream.peek(), re.DOTALL):
                raise DataError(f"{self.name} is {kind}")
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek()), "cknseq.cp1252")
        while block := text.read(_BLOCK_CHARACTERS):
            if "\0" in block:
                raise DataError(f"{self.name} is a binary file, or damaged; give a text file")
            yield visible(block)


class _Observed(io.RawIOBase):
    """A stream that shows its bytes to a function. Having no name, it makes xopen go by content."""

    def __init__(self, stream: IO[bytes], observe: Callable[[bytes], None]) -> None:
        self.stream = stream
        self.observe = observe

    def buffered(self) -> io.BufferedReader:
        return io.BufferedReader(self, 1 << 16)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.observe(chunk := self.stream.read(len(buffer)))
        buffer[: len(chunk)] = chunk
        return len(chunk)


def _from_zip(stream: IO[bytes], name: str) -> IO[bytes]:
    """An archive's one file, or a workbook's one filled sheet as tab-separated text."""
    archive = ZipFile(content := io.BytesIO(stream.read()))
    members = list(filterfalse(_NO_MEMBER.search, archive.namelist()))
    if "xl/workbook.xml" not in members:
        if len(members) != 1:
            raise DataError(f"{name} is a zip archive of {len(members):,} files; give one, as text")
        return archive.open(members[0])
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
        raise DataError(
            f"{name} is a workbook of over {limits.MAX_WORKBOOK_BYTES:,} bytes; use CSV"
        )
    import pandas as pd

    sheets = pd.read_excel(content, None, header=None, dtype=str, na_filter=False)
    if len(filled := [title for title, sheet in sheets.items() if sheet.size]) != 1:
        raise DataError(f"{name} has {len(filled)} filled sheets; save the right one as CSV")
    return io.BytesIO(sheets[filled[0]].to_csv(sep="\t", header=False, index=False).encode())
