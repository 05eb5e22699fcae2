"""Checksums at the end of cknseq's own packed copies of genomes.

Each block of 4 kB has a CRC-32, and is checked when it is first read. So the cost follows the
amount that a command reads, not the size of the genome. Readers of 2bit pass over the addition.
"""

import io
import struct
import zlib
from pathlib import Path
from typing import IO

import numpy as np

from cknseq.errors import DataError
from cknseq.sequences import Codes, Indices
from cknseq.sequences.collection import steps_within

_BLOCK_BYTES = 4096
_MARK = b"cknseq checksums"
_ENDING = struct.Struct(f"<Q{len(_MARK)}s")  # The number of bytes that are covered, and the mark.


class DamagedCopyError(DataError):
    """A packed copy is not as it was written."""


class Checksums:
    """The checksums of an open file, and which of its blocks have passed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._damage = f"{file.name} is damaged; delete it"
        end = file.seek(max(file.seek(0, io.SEEK_END) - _ENDING.size, 0))
        self._size, mark = _ENDING.unpack(file.read().ljust(_ENDING.size))
        count = -(-self._size // _BLOCK_BYTES)
        if mark != _MARK or self._size + 4 * count != end:
            raise DamagedCopyError(self._damage)
        file.seek(self._size)
        self._expected = np.frombuffer(file.read(4 * count), "<u4")
        self._has_passed = np.zeros(count, bool)

    def check(self, content: Codes, starts: Indices, ends: Indices) -> None:
        """Raise `DamagedCopyError` unless these ranges of the file's bytes are intact."""
        if (ends > self._size).any():
            raise DamagedCopyError(self._damage)
        firsts = starts // _BLOCK_BYTES
        counts = -(-ends // _BLOCK_BYTES) - firsts
        blocks = firsts.repeat(counts) + steps_within(counts)
        blocks, covered = np.unique(blocks[~self._has_passed[blocks]]), content[: self._size].data
        found = [
            zlib.crc32(covered[at : at + _BLOCK_BYTES]) for at in (blocks * _BLOCK_BYTES).tolist()
        ]
        if found != self._expected[blocks].tolist():
            raise DamagedCopyError(self._damage)
        self._has_passed[blocks] = True

    def all_pass(self, file: IO[bytes]) -> bool:
        return _checksums_of(file, self._size) == self._expected.tobytes()


def append_checksums(file: IO[bytes]) -> None:
    size = file.seek(0, io.SEEK_END)
    checksums = _checksums_of(file, size)
    file.seek(size)
    file.write(checksums + _ENDING.pack(size, _MARK))


def is_intact(path: Path) -> bool:
    """Whether a copy has checksums, and all its blocks pass."""
    try:
        with path.open("rb") as file:
            return Checksums(file).all_pass(file)
    except DamagedCopyError:
        return False


def _checksums_of(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    blocks = (file.read(min(_BLOCK_BYTES, size - at)) for at in range(0, size, _BLOCK_BYTES))
    return np.fromiter(map(zlib.crc32, blocks), "<u4").tobytes()
