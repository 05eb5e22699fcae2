"""Writing a genome as 2bit, in bounded memory."""

import shutil
import struct
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from operator import sub
from typing import IO

import numpy as np

from cknseq.errors import DataError
from cknseq.formats.twobit import CODES_OF_BITS, SIGNATURE
from cknseq.jit import compiled
from cknseq.sequences import Codes, Indices

LOWER_CASE = 128  # Added to a code in what `write_twobit` takes.

_BITS_OF_CODES = np.zeros(256, np.uint8)
_BITS_OF_CODES[CODES_OF_BITS] = _BITS_OF_CODES[CODES_OF_BITS + LOWER_CASE] = range(4)
_MAX_NAME_LENGTH, _MAX_CHROMOSOME_LENGTH = 255, 2**32 - 1
_PACKED_AT_ONCE = 2**20  # A multiple of four.


def write_twobit(
    file: IO[bytes], chromosomes: Iterable[tuple[str, Iterable[bytes]]], folder: str | None = None
) -> None:
    """Write named streams of codes. The index comes first, so records wait in `folder`."""
    with tempfile.TemporaryFile(dir=folder) as records:
        index, packer = [], _Packer()
        for name, blocks in chromosomes:
            if len(name.encode()) > _MAX_NAME_LENGTH:
                raise DataError(f"the name {name[:30]!r}… is over {_MAX_NAME_LENGTH} bytes long")
            index.append((name.encode(), records.tell()))
            records.writelines(packer.record(name, blocks))
        names_size = sum(1 + len(name) for name, _ in index)
        version = int(16 + names_size + 8 * len(index) + records.tell() >= 2**32)
        header_size = 16 + names_size + 4 * (1 + version) * len(index)
        file.write(struct.pack("<4I", SIGNATURE, version, len(index), 0))
        for encoded, place in index:
            layout = f"<B{len(encoded)}s{'IQ'[version]}"
            file.write(struct.pack(layout, len(encoded), encoded, header_size + place))
        records.seek(0)
        shutil.copyfileobj(records, file)
    file.flush()


class _Packer:
    """Packs records. Its buffers serve them all, since a genome may have a million."""

    def __init__(self) -> None:
        self._packed = np.empty(_PACKED_AT_ONCE // 4, np.uint8)
        self._edges = np.empty((2, _PACKED_AT_ONCE), np.uint32)
        self._counts = np.zeros(2, np.int64)

    def record(self, name: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
        packed, length, edges = [], 0, (array("I"), array("I"))
        for block in _in_fours(blocks):
            if length + len(block) > _MAX_CHROMOSOME_LENGTH:
                raise DataError(
                    f"{name!r} is over {_MAX_CHROMOSOME_LENGTH:,} letters long; split it"
                )
            open_runs = len(edges[0]) % 2 + 2 * (len(edges[1]) % 2)
            buffers = _BITS_OF_CODES, self._packed, self._edges, self._counts
            _pack(np.frombuffer(block, np.uint8), length, open_runs, *buffers)
            packed.append(self._packed[: (len(block) + 3) // 4].tobytes())
            for kind, count in enumerate(self._counts.tolist()):
                edges[kind].frombytes(self._edges[kind, :count].tobytes())
            length += len(block)
        yield struct.pack("<I", length)
        for bounds in edges:
            bounds.extend([length] * (len(bounds) % 2))
            starts = bounds[::2]
            yield struct.pack(
                f"<{len(bounds) + 1}I", len(starts), *starts, *map(sub, bounds[1::2], starts)
            )
        yield bytes(4)
        yield from packed


def _in_fours(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The codes in blocks of whole bytes. Only the last may end within a byte."""
    waiting = b""
    for block in blocks:
        waiting += block
        while len(waiting) > _PACKED_AT_ONCE:
            yield waiting[:_PACKED_AT_ONCE]
            waiting = waiting[_PACKED_AT_ONCE:]
    yield waiting


@compiled
def _pack(
    codes: Codes,
    first: int,
    runs: int,
    bits: Codes,
    packed: Codes,
    edges: np.ndarray,
    counts: Indices,
) -> None:
    """Pack codes, and note the `edges` of unknown and lower-case runs; `runs` marks open ones."""
    counts[0] = counts[1] = value = 0
    for at in range(len(codes)):
        code = codes[at]
        packed[at >> 2] = value = (value << 2 | bits[code]) & 255
        changed = runs ^ ((code & LOWER_CASE - 1 > 3) + 2 * (code >= LOWER_CASE))
        if changed:
            for kind in range(2):
                edges[kind, counts[kind]] = first + at
                counts[kind] += changed >> kind & 1
            runs ^= changed
    if len(codes) & 3:
        packed[len(codes) >> 2] = value << 8 - 2 * (len(codes) & 3)
