"""Genomic coordinates. Chromosomes are concatenated, so one number is a position."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.sequences.chromosome_names import ACCESSION, FALLBACKS, are_usual, chromosome_keys
from cknseq.sequences.collection import Indices, draw_from_runs, steps_within
from cknseq.sequences.introns import Introns

log = logging.getLogger(__name__)

MISSING = -1


@dataclass(frozen=True, eq=False)
class Chromosomes:
    """A genome's names and lengths, which number its positions."""

    names: tuple[str, ...]
    lengths: Indices

    @cached_property
    def offsets(self) -> Indices:
        """The position of each chromosome's first base, and then the total length."""
        return np.r_[0, np.cumsum(self.lengths)]

    @property
    def total(self) -> int:
        return int(self.offsets[-1])

    def numbers_at(self, positions: Indices) -> Indices:
        return np.searchsorted(self.offsets, positions, side="right") - 1

    def find(self, names: Iterable[str], source: str) -> dict[str, int]:
        """Each name's number or `MISSING`: the exact name first, then an unambiguous alias."""
        found = {name: self._exact.get(name, MISSING) for name in names}
        unknown = [name for name, number in found.items() if number == MISSING]
        keys = dict(zip(found, chromosome_keys(found), strict=True))
        found.update({name: self._by_alias(name, keys[name]) for name in unknown})
        if renamed := [name for name in unknown if found[name] != MISSING]:
            others = f", and {len(renamed) - 1} more likewise" if len(renamed) > 1 else ""
            meaning = self.names[found[renamed[0]]]
            log.info(f"{source}: {renamed[0]!r} is read as the genome's {meaning!r}{others}")
        return found

    def spelled(self, found: dict[str, int]) -> Self:
        """The same chromosomes, under the names that a file gave them."""
        spellings = {number: name for name, number in found.items()}
        return replace(self, names=tuple(spellings.get(*pair) for pair in enumerate(self.names)))

    def names_differ(self, missing: list[str]) -> bool:
        """Whether these are missing for their spelling, as far as one can tell."""
        longest = [self.names[number] for number in np.argsort(-self.lengths)[:3]]
        return not (are_usual(missing) and are_usual(longest))

    def _by_alias(self, name: str, key: str) -> int:
        """The number of an alias. Another version of an accession is another sequence."""
        number = self._aliases.get(key, self._aliases.get(FALLBACKS.get(key, ""), MISSING))
        matches = (ACCESSION.search(text.lower()) for text in (name, self.names[number]))
        return number if len({match[2] for match in matches if match and match[2]}) < 2 else MISSING

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def _aliases(self) -> dict[str, int]:
        aliases: dict[str, int] = {}
        for number, key in enumerate(chromosome_keys(self.names)):
            for alias in {key, *chromosome_keys([self.names[number]])} if key == "10" else [key]:
                aliases[alias] = MISSING if alias in aliases else number  # The Roman X is both.
        return aliases


def some_names(names: Iterable[str]) -> str:
    """The first three, quoted, for a message."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(map(repr, distinct[:3])) + (", …" if len(distinct) > 3 else "")


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Where each of some sequences starts, and whether it was read from the minus strand."""

    chromosomes: Chromosomes
    starts: Indices
    reverse: NDArray[np.bool_]
    introns: Introns = field(default_factory=Introns)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        starts, reverse = self.starts[rows], self.reverse[rows]
        return replace(self, starts=starts, reverse=reverse, introns=self.introns[rows])

    def named(self) -> tuple[list[str], Indices]:
        """Each place's chromosome, and its start within it."""
        numbers = self.chromosomes.numbers_at(self.starts)
        names = [self.chromosomes.names[number] for number in numbers.tolist()]
        return names, self.starts - self.chromosomes.offsets[numbers]


@dataclass(frozen=True, eq=False)
class Regions:
    """Half-open intervals that are sorted and do not overlap."""

    starts: Indices
    ends: Indices

    @classmethod
    def nothing(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0, np.int64))

    @classmethod
    def covering(cls, starts: Indices, ends: Indices) -> Self:
        """The union of any intervals."""
        order = np.argsort(starts[ends > starts], kind="stable")
        starts, ends = starts[ends > starts][order], ends[ends > starts][order]
        reach = np.maximum.accumulate(ends)
        opens = np.r_[True, starts[1:] >= reach[:-1]][: len(starts)]
        return cls(starts[opens], reach[np.roll(opens, -1)])

    def __or__(self, other: "Regions") -> Self:
        return self.covering(np.r_[self.starts, other.starts], np.r_[self.ends, other.ends])

    def __sub__(self, other: "Regions") -> Self:
        cuts = np.unique(np.r_[self.starts, self.ends, other.starts, other.ends])
        starts, ends = cuts[:-1], cuts[1:]
        kept = (self.overlaps(starts, ends) > 0) & (other.overlaps(starts, ends) == 0)
        return replace(self, starts=starts[kept], ends=ends[kept])

    @property
    def size(self) -> int:
        return int((self.ends - self.starts).sum())

    def overlaps(self, starts: Indices, ends: Indices) -> Indices:
        """How many positions of each interval lie in the regions."""
        return self._size_before(ends) - self._size_before(starts)

    def sample(self, lengths: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """Starts and lengths of random windows; those that would leave their region are lost."""
        room = np.maximum(self.ends - self.starts - lengths.min() + 1, 0)
        if not room.any():
            return lengths[:0], lengths[:0]
        regions, steps = draw_from_runs(room, len(lengths), rng)
        starts = self.starts[regions] + steps
        fits = starts + lengths <= self.ends[regions]
        return starts[fits], lengths[fits]

    def pieces(self, size: int, overlap: int) -> Iterator[tuple[Indices, Indices]]:
        """Starts and lengths, in batches of about `size`. A piece reaches so far into the next."""
        counts = -(-(self.ends - self.starts) // size)
        starts = self.starts.repeat(counts) + size * steps_within(counts)
        lengths = np.minimum(self.ends.repeat(counts) - starts, size + overlap)
        cuts = np.flatnonzero(np.diff(lengths.cumsum() // size)) + 1
        return zip(np.split(starts, cuts), np.split(lengths, cuts), strict=True)

    def _size_before(self, positions: Indices) -> Indices:
        begun = np.searchsorted(self.starts, positions, side="right")
        totals, ends = self._running_sizes
        return totals[begun] - np.maximum(ends[begun] - positions, 0)

    @cached_property
    def _running_sizes(self) -> tuple[Indices, Indices]:
        return np.r_[0, np.cumsum(self.ends - self.starts)], np.r_[0, self.ends]
