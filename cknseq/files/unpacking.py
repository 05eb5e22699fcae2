"""From a stored file to the bytes of its text, through compression, archives and workbooks."""

import bz2
import gzip
import io
import lzma
import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, Any

from cknseq.errors import DataError
from cknseq.limits import MAX_COMPRESSION_RATIO, MAX_WORKBOOK_BYTES

DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile)

_HEAD_BYTES = 512
_ZIP = b"PK\x03\x04"
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\x00",): lzma.open,
}


class Peekable(io.RawIOBase):
    """A stream whose first bytes can be inspected, also where it is a pipe."""

    def __init__(self, stream: IO[bytes], observe: Callable[[bytes], None] | None = None) -> None:
        self._stream, self._observe = stream, observe
        self.head = self._unread = stream.read(_HEAD_BYTES)
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._unread:
            chunk, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        else:
            chunk = self._stream.read(len(buffer))
        self.count += len(chunk)
        if self._observe:
            self._observe(chunk)
        buffer[: len(chunk)] = chunk
        return len(chunk)


def unpack(stored: Peekable, name: str, free_bytes: int, stack: ExitStack) -> Peekable:
    """`free_bytes` may come out however small the file is."""
    stream = stored

    def refuse_a_bomb(_: bytes) -> None:
        if stream.count > free_bytes + MAX_COMPRESSION_RATIO * stored.count:
            raise DataError(
                f"{name} unpacks to over {MAX_COMPRESSION_RATIO} times its size, which is the "
                "limit; if it is real data, unpack it first"
            )

    for _ in range(2):  # Browsers sometimes compress a compressed download once more.
        if stream.head.startswith(_ZIP):
            stream = Peekable(_from_zip(stream, name, stack), refuse_a_bomb)
        for marks, decompress in _DECOMPRESSORS.items():
            if stream.head.startswith(marks):
                unpacked = stack.enter_context(decompress(io.BufferedReader(stream)))
                stream = Peekable(unpacked, refuse_a_bomb)
                break
    return stream


def _from_zip(stream: Peekable, name: str, stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115  # A pipe cannot seek.
    shutil.copyfileobj(stream, copy)
    try:
        archive = stack.enter_context(zipfile.ZipFile(copy))
        files = [one for one in archive.infolist() if not _is_incidental(one.filename)]
        if "xl/workbook.xml" in archive.namelist():
            return _from_workbook(copy, sum(one.file_size for one in files), name)
        if len(files) == 1:
            return stack.enter_context(archive.open(files[0]))
    except DataError:
        raise
    except (RuntimeError, ValueError) as error:
        raise DataError(f"{name} is a zip archive that is locked or damaged; unpack it") from error
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise DataError(f"{name} is an office document; save it as plain text, CSV or .xlsx")
    raise DataError(f"{name} is a zip archive of {len(files):,} files; unpack it, and give one")


def _is_incidental(member: str) -> bool:
    return member.startswith("__MACOSX/") or member.endswith(("/", ".DS_Store"))


def _from_workbook(file: IO[bytes], size: int, name: str) -> IO[bytes]:
    """Its one sheet with content, as tab-separated text."""
    import openpyxl

    if size > MAX_WORKBOOK_BYTES:
        raise DataError(
            f"{name} is a workbook of over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV"
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles that it does not know.
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            texts = {sheet.title: _sheet_text(sheet, name) for sheet in sheets}
    except (DataError, MemoryError):
        raise
    except Exception as error:
        raise DataError(f"{name} is a damaged workbook; save it again, or as CSV") from error
    filled = [title for title, text in texts.items() if text.strip()]
    if len(filled) > 1:
        raise DataError(
            f"{name} has several sheets, such as {filled[0]!r} and {filled[1]!r}; save the right "
            "one as CSV"
        )
    return io.BytesIO(texts[filled[0]] if filled else b"")


def _sheet_text(sheet: Any, name: str) -> bytes:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    text = bytearray()
    for row in sheet.iter_rows(values_only=True):
        text += "\t".join(_cell_texts(row)).rstrip("\t").encode(errors="replace") + b"\n"
        if len(text) > MAX_WORKBOOK_BYTES or len(row) > 2**14:
            raise DataError(f"{name} has a sheet that is too large; save it as CSV")
    return bytes(text)


def _cell_texts(row: tuple[Any, ...]) -> Iterator[str]:
    for value in row:
        text = "" if value is None else " ".join(str(value).splitlines())
        yield '"' + text.replace('"', '""') + '"' if '"' in text or "\t" in text else text
