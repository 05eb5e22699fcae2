"""UCSC's 2bit genomes, which allow random access: four bases a byte, and lists of runs."""

import io
import mmap
import shutil
import struct
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cknseq.errors import DataError
from cknseq.jit import compiled
from cknseq.sequences import DNA, Chromosomes, Codes, Indices, Regions

LOWER_CASE = 128  # Added to a code in what `write_twobit` takes.

_SIGNATURE = 0x1A412743
_BYTE_ORDERS = {struct.pack(f"{order}I", _SIGNATURE): order for order in "<>"}
_CODES_OF_BITS = np.frombuffer(DNA.encode("TCAG"), np.uint8)
_CODES_OF_BYTES = _CODES_OF_BITS[(np.arange(256)[:, None] >> np.array([6, 4, 2, 0])) & 3]
_BITS_OF_CODES = np.zeros(256, np.uint8)
_BITS_OF_CODES[_CODES_OF_BITS] = _BITS_OF_CODES[_CODES_OF_BITS + LOWER_CASE] = range(4)
_MAX_NAME_LENGTH, _MAX_CHROMOSOME_LENGTH = 255, 2**32 - 1


class Record(NamedTuple):
    """One chromosome: its packed bases, and its runs of unknown and of lower-case ones."""

    packed: Codes
    unknown: Regions
    lower_case: Regions

    def cut(self, starts: Indices, offsets: Indices, mask_lowercase: bool) -> Codes:
        """Stretches from `starts`, end to end; `offsets` are their bounds in the result."""
        codes = _unpack(self.packed, starts, offsets, _CODES_OF_BYTES.view(np.uint32).ravel())
        for runs in (self.unknown, self.lower_case)[: 1 + mask_lowercase]:
            firsts = np.searchsorted(runs.ends, starts, side="right")
            _blank(codes, starts, offsets, runs.starts, runs.ends, firsts, DNA.size)
        return codes


def is_twobit(head: bytes) -> bool:
    return head[:4] in _BYTE_ORDERS


class TwoBit:
    """Maps one chromosome at a time, so that memory does not grow with the genome."""

    def __init__(self, file: IO[bytes], source: str) -> None:
        self._file, self._source = file, source
        self._size = file.seek(0, io.SEEK_END)
        file.seek(0)
        self._order = _BYTE_ORDERS[file.read(4)]
        version, count, _ = self._read("3I")
        if version > 1 or not count:
            raise self._damage()
        index = [self._read(f"{self._read('B')[0]}s{'IQ'[version]}") for _ in range(count)]
        self._places = [place for _, place in index]
        lengths = np.array([self._read("I", place)[0] for place in self._places], np.int64)
        names = tuple(name.decode(errors="replace") for name, _ in index)
        self.chromosomes = Chromosomes(names, lengths)
        self.record(int(np.argmax(self._places)))  # Fails now if the file is cut short.

    def __del__(self) -> None:
        self._file.close()

    def record(self, number: int) -> Record:
        (length,) = self._read("I", self._places[number])
        unknown, lower_case = self._runs(), self._runs()
        start, size = self._file.tell() + 4, (length + 3) // 4
        if start + size > self._size:
            raise self._damage()
        whole = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return Record(np.frombuffer(whole, np.uint8, size, start), unknown, lower_case)

    def _runs(self) -> Regions:
        (content,) = self._read(f"{8 * self._read('I')[0]}s")
        starts, sizes = np.frombuffer(content, f"{self._order}u4").astype(np.int64).reshape(2, -1)
        return Regions.covering(starts, starts + sizes)

    def _read(self, layout: str, place: int | None = None) -> tuple:  # type: ignore[type-arg]
        size = struct.calcsize(self._order + layout)
        if (self._file.tell() if place is None else place) + size > self._size:
            raise self._damage()
        if place is not None:
            self._file.seek(place)
        return struct.unpack(self._order + layout, self._file.read(size))

    def _damage(self) -> DataError:
        return DataError(f"{self._source} is a 2bit file that is cut short or damaged")


def write_twobit(
    file: IO[bytes], chromosomes: Iterable[tuple[str, Iterable[Codes]]], folder: str | None = None
) -> None:
    """Write named streams of codes. The index comes first, so records wait in `folder`."""
    with tempfile.TemporaryFile(dir=folder) as records:
        index = []
        for name, blocks in chromosomes:
            if len(name.encode()) > _MAX_NAME_LENGTH:
                raise DataError(f"the name {name[:30]!r}… is over {_MAX_NAME_LENGTH} bytes long")
            index.append((name.encode(), records.tell()))
            records.writelines(_record(name, blocks))
        names_size = sum(1 + len(name) for name, _ in index)
        version = int(16 + names_size + 8 * len(index) + records.tell() >= 2**32)
        header_size = 16 + names_size + 4 * (1 + version) * len(index)
        file.write(struct.pack("<4I", _SIGNATURE, version, len(index), 0))
        for encoded, place in index:
            layout = f"<B{len(encoded)}s{'IQ'[version]}"
            file.write(struct.pack(layout, len(encoded), encoded, header_size + place))
        records.seek(0)
        shutil.copyfileobj(records, file)
    file.flush()


def _record(name: str, blocks: Iterable[Codes]) -> Iterator[bytes]:
    packed, edges, length = [], ([np.empty(0, np.int64)], [np.empty(0, np.int64)]), 0
    for block in _in_fours(blocks):
        packed.append(_pack(block, _BITS_OF_CODES).tobytes())
        marks = block & (LOWER_CASE - 1) >= DNA.size, block >= LOWER_CASE
        for found, marked in zip(edges, marks, strict=True):
            found.append(length + np.flatnonzero(np.diff(marked, prepend=False, append=False)))
        length += len(block)
        if length > _MAX_CHROMOSOME_LENGTH:
            raise DataError(f"{name!r} is over {_MAX_CHROMOSOME_LENGTH:,} letters long; split it")
    yield struct.pack("<I", length)
    for found in edges:
        bounds, copies = np.unique(np.concatenate(found), return_counts=True)
        starts, ends = bounds[copies == 1].reshape(-1, 2).T  # Runs go on across blocks.
        yield np.r_[len(starts), starts, ends - starts].astype("<u4").tobytes()
    yield bytes(4)
    yield from packed


def _in_fours(blocks: Iterable[Codes]) -> Iterator[Codes]:
    """Only the last block may end within a byte."""
    rest = np.empty(0, np.uint8)
    for block in blocks:
        whole, rest = np.split(np.concatenate([rest, block]), [(len(rest) + len(block)) // 4 * 4])
        yield whole
    yield rest


@compiled
def _pack(codes: Codes, bits: Codes) -> Codes:
    packed = np.zeros((len(codes) + 3) // 4, np.uint8)
    for byte in range(len(codes) // 4):
        value = 0
        for place in range(4):
            value = 4 * value + bits[codes[np.uintp(4 * byte + place)]]
        packed[byte] = value
    for position in range(len(codes) // 4 * 4, len(codes)):
        packed[-1] |= bits[codes[position]] << (6 - 2 * (position & 3))
    return packed


@compiled
def _unpack(packed: Codes, starts: Indices, offsets: Indices, fours: NDArray[np.uint32]) -> Codes:
    codes, words = np.empty(offsets[-1], np.uint8), np.empty(offsets[-1] // 4 + 2, np.uint32)
    letters = words.view(np.uint8)
    for row in range(len(starts)):
        stretch = codes[offsets[row] : offsets[row + 1]]
        source = packed[starts[row] // 4 : (starts[row] + len(stretch) + 3) // 4]
        for byte in range(len(source)):
            words[byte] = fours[source[byte]]
        shifted = letters[starts[row] % 4 :]
        for index in range(len(stretch)):
            stretch[index] = shifted[index]
    return codes


@compiled
def _blank(
    codes: Codes,
    starts: Indices,
    offsets: Indices,
    run_starts: Indices,
    run_ends: Indices,
    firsts: Indices,
    unknown: int,
) -> None:
    for row in range(len(starts)):
        stretch, start, run = codes[offsets[row] : offsets[row + 1]], starts[row], firsts[row]
        while run < len(run_starts) and run_starts[run] < start + len(stretch):
            stretch[max(run_starts[run] - start, 0) : run_ends[run] - start] = unknown
            run += 1
