"""The introns that are cut out of spliced sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.sequences.collection import Indices, Mask, steps_within

Intron = tuple[int, int]  # Its offset and its size.

_ROW_STEP = 2**38  # Beyond any offset, so that a row and an offset make one sorted number.


def _nothing() -> Indices:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Introns:
    """The introns of some sequences, sorted by row and offset. It is false if there are none.

    Attributes:
        offsets: How many of its sequence's bases lie before each, along the plus strand. It may
            be beyond either end, for a window that has yet to grow.
    """

    rows: Indices = field(default_factory=_nothing)
    offsets: Indices = field(default_factory=_nothing)
    sizes: Indices = field(default_factory=_nothing)

    @classmethod
    def of(cls, by_row: Iterable[Iterable[Intron]]) -> Self:
        listed = [(row, *intron) for row, introns in enumerate(by_row) for intron in introns]
        return cls(*np.array(listed, np.int64).reshape(-1, 3).T)

    @classmethod
    def join(cls, parts: Sequence["Introns"], row_counts: Sequence[int]) -> Self:
        firsts = np.cumsum([0, *row_counts[:-1]])
        pairs = zip(parts, firsts, strict=True)
        return cls(
            *np.hstack([[part.rows + first, part.offsets, part.sizes] for part, first in pairs])
        )

    def __bool__(self) -> bool:
        return bool(len(self.rows))

    def __getitem__(self, rows: NDArray[Any]) -> "Introns":
        """Those of some sequences, by their numbers or by a mask."""
        if not self:
            return self
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        firsts = np.searchsorted(self.rows, rows)
        counts = np.searchsorted(self.rows, rows, side="right") - firsts
        kept = firsts.repeat(counts) + steps_within(counts)
        return Introns(np.arange(len(rows)).repeat(counts), self.offsets[kept], self.sizes[kept])

    def totals(self, row_count: int) -> Indices:
        """The bp of all of each sequence's introns."""
        return np.bincount(self.rows, self.sizes, row_count).astype(np.int64)

    def skipped(self, offsets: Indices, rows: Indices | None = None) -> Indices:
        """The bp of introns from each sequence's first base to the one at its offset."""
        keys = _ROW_STEP * (np.arange(len(offsets)) if rows is None else rows)
        return self._size_up_to(keys + offsets) - self._size_up_to(keys)

    def ends(self, starts: Indices, lengths: Indices) -> Indices:
        """Where sequences end in the genome."""
        return starts + lengths + self.skipped(np.maximum(lengths - 1, 0))

    def spans(self, rows: Indices, offsets: Indices, width: int) -> tuple[Indices, Indices]:
        """The starts and ends of sites, with the introns before them and within them put back."""
        if not self:
            return offsets, offsets + width
        lasts = offsets + width - 1
        return offsets + self.skipped(offsets, rows), lasts + self.skipped(lasts, rows) + 1

    def moved(self, starts: Indices, steps: Indices) -> tuple[Indices, "Introns"]:
        """The starts and introns of windows that begin so many bases further on, or back."""
        introns = Introns(self.rows, self.offsets - steps[self.rows], self.sizes)
        return starts + steps + self.skipped(steps), introns

    def exons(self, starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
        """The starts and lengths of all the parts of sequences, in order."""
        if not self:
            return starts, lengths
        keys = np.sort(np.r_[_ROW_STEP * np.arange(len(starts)), self._keys[self._within(lengths)]])
        rows, offsets = np.divmod(keys, _ROW_STEP)
        ends = np.where(np.diff(rows, append=-1) == 0, np.roll(offsets, -1), lengths[rows])
        return starts[rows] + offsets + self.skipped(offsets, rows), ends - offsets

    def exon_counts(self, lengths: Indices) -> Indices:
        return 1 + np.bincount(self.rows[self._within(lengths)], minlength=len(lengths))

    def placed(self, starts: Indices) -> "Introns":
        """Those after each sequence's first base, with its start added to their offsets."""
        columns = self.rows, self.offsets + starts[self.rows], self.sizes
        return Introns(*(column[self.offsets > 0] for column in columns))

    def _within(self, lengths: Indices) -> Mask:
        return (self.offsets > 0) & (self.offsets < lengths[self.rows])

    def _size_up_to(self, keys: Indices) -> Indices:
        return self._running_sizes[np.searchsorted(self._keys, keys, side="right")]

    @cached_property
    def _keys(self) -> Indices:
        return _ROW_STEP * self.rows + self.offsets

    @cached_property
    def _running_sizes(self) -> Indices:
        return np.r_[0, self.sizes.cumsum()]
