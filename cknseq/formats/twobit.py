"""Reading UCSC's 2bit genomes, which allow random access: four bases a byte, and lists of runs."""

import io
import mmap
import struct
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
from numpy.typing import NDArray

from cknseq.errors import DataError
from cknseq.formats.genome_checksums import Checksums
from cknseq.jit import compiled
from cknseq.sequences import DNA, Chromosomes, Codes, Indices, Regions
from cknseq.sequences.collection import steps_within

SIGNATURE = 0x1A412743
_BYTE_ORDERS = {struct.pack(f"{order}I", SIGNATURE): order for order in "<>"}
CODES_OF_BITS = np.frombuffer(DNA.encode("TCAG"), np.uint8)
_CODES_OF_BYTES = CODES_OF_BITS[(np.arange(256)[:, None] >> np.array([6, 4, 2, 0])) & 3]
_PART_BASES, _HEADERS_AT_ONCE = 2**26, 1024


def is_twobit(head: bytes) -> bool:
    return head[:4] in _BYTE_ORDERS


class TwoBit:
    """An open 2bit file. It maps one part at a time, so memory does not grow with the genome.

    Attributes:
        parts: The number of the part that each chromosome is in.
    """

    def __init__(self, file: IO[bytes], source: str, has_checksums: bool = False) -> None:
        self._file, self._source = file, source
        self._checksums = Checksums(file) if has_checksums else None
        self._size = file.seek(0, io.SEEK_END)
        file.seek(0)
        try:
            self._order = _BYTE_ORDERS[file.read(4)]
            names, places = self._index()
        except (struct.error, LookupError, OverflowError) as error:
            raise self._damage() from error
        some = np.array_split(places, 1 + len(places) // _HEADERS_AT_ONCE)
        lengths, *self._places = np.concatenate(list(map(self._headers, some)), axis=1)
        self.chromosomes = Chromosomes(names, lengths)
        self.parts = self.chromosomes.offsets[:-1] // _PART_BASES

    def __del__(self) -> None:
        self._file.close()

    def part(self, number: int) -> "Part":
        rows = slice(*np.searchsorted(self.parts, [number, number + 1]))
        places = (column[rows] for column in self._places)
        offsets = self.chromosomes.offsets[:-1][rows]
        return Part(self._content(), offsets, *places)

    def _index(self) -> tuple[tuple[str, ...], Indices]:
        checked = self._content()
        content = checked.raw.data
        version, count, _ = struct.unpack_from(f"{self._order}3I", content, 4)
        if version > 1 or not count:
            raise self._damage()
        names, places, at, place = [], list[int](), 16, struct.Struct(self._order + "IQ"[version])
        for _ in range(count):
            end = at + 1 + content[at]
            names.append(str(content[at + 1 : end], errors="replace"))
            places += place.unpack_from(content, end)
            at = end + place.size
        checked.check(np.array([0]), np.array([at]))
        return tuple(names), np.array(places, np.int64)

    def _headers(self, places: Indices) -> Indices:
        """Each record's length, and where its unknown runs, lower-case runs and bases are."""
        content, columns = self._content(), [places + 4]
        for _ in range(2):
            if (columns[-1] > self._size - 4).any() or (columns[-1] < 4).any():
                raise self._damage()
            columns.append(columns[-1] + 4 + 8 * content.numbers(columns[-1]))
        lengths, columns[-1] = content.numbers(places), columns[-1] + 4
        for numbers in places, *columns[:2]:
            content.check(numbers, numbers + 4)
        if (columns[-1] + (lengths + 3) // 4 > self._size).any():
            raise self._damage()
        return np.array([lengths, *columns])

    def _content(self) -> "_Content":
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return _Content(np.frombuffer(mapped, np.uint8), self._order, self._checksums)

    def _damage(self) -> DataError:
        return DataError(f"{self._source} is a 2bit file that is cut short or damaged")


@dataclass(frozen=True, eq=False)
class _Content:
    """The file's bytes, with their byte order and any checksums."""

    raw: Codes
    order: str
    checksums: Checksums | None

    def check(self, starts: Indices, ends: Indices) -> None:
        if self.checksums:
            self.checksums.check(self.raw, starts, ends)

    def numbers(self, places: Indices) -> Indices:
        """The 32-bit numbers that start at these bytes."""
        unaligned = np.ndarray(len(self.raw) - 3, f"{self.order}u4", self.raw, 0, 1)
        return unaligned[places].astype(np.int64)


@dataclass(frozen=True, eq=False)
class Part:
    """A long chromosome, or many short ones. Positions count through the whole genome."""

    content: _Content
    offsets: Indices
    unknown_places: Indices
    lower_case_places: Indices
    base_places: Indices

    @cached_property
    def unknown(self) -> Regions:
        return self._runs(self.unknown_places)

    @cached_property
    def lower_case(self) -> Regions:
        return self._runs(self.lower_case_places)

    def cut(self, starts: Indices, offsets: Indices, mask_lowercase: bool) -> Codes:
        """Stretches from `starts`, end to end; `offsets` are their bounds in the result."""
        rows = np.searchsorted(self.offsets, starts, side="right") - 1
        sources = 4 * self.base_places[rows] + starts - self.offsets[rows]
        codes = np.empty(offsets[-1], np.uint8)
        words = np.empty(np.diff(offsets).max(initial=0) // 4 + 2, np.uint32)
        self.content.check(sources // 4, (sources + np.diff(offsets) + 3) // 4)
        fours = _CODES_OF_BYTES.view(np.uint32).ravel()
        _unpack(self.content.raw, sources, offsets, fours, words, codes)
        for runs in (self.unknown, self.lower_case) if mask_lowercase else (self.unknown,):
            firsts = np.searchsorted(runs.ends, starts, side="right")
            _blank(codes, starts, offsets, runs.starts, runs.ends, firsts, DNA.size)
        return codes

    def _runs(self, places: Indices) -> Regions:
        counts = self.content.numbers(places)
        self.content.check(places, places + 4 + 8 * counts)
        at = (places + 4).repeat(counts) + 4 * steps_within(counts)
        starts = self.offsets.repeat(counts) + self.content.numbers(at)
        sizes = self.content.numbers(at + 4 * counts.repeat(counts))
        return Regions.covering(starts, starts + sizes)


@compiled
def _unpack(
    packed: Codes,
    starts: Indices,
    offsets: Indices,
    fours: NDArray[np.uint32],
    words: NDArray[np.uint32],
    codes: Codes,
) -> None:
    letters = words.view(np.uint8)
    for row in range(len(starts)):
        stretch = codes[offsets[row] : offsets[row + 1]]
        source = packed[starts[row] // 4 : (starts[row] + len(stretch) + 3) // 4]
        for byte in range(len(source)):
            words[byte] = fours[source[byte]]
        shifted = letters[starts[row] % 4 :]
        for index in range(len(stretch)):
            stretch[index] = shifted[index]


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
            for at in range(
                max(run_starts[run] - start, 0), min(run_ends[run] - start, len(stretch))
            ):
                stretch[np.uintp(at)] = unknown
            run += 1
