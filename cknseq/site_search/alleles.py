"""The best site of a matrix over a variant, in each allele."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import STEPS_PER_BIT
from cknseq.sequences import Codes, Indices, Mask, Sequences
from cknseq.site_search.bank import Bank, Words
from cknseq.threads import in_threads

_NO_SITE = -(10**7)  # In steps: what an unknown letter scores.


class Allele(NamedTuple):
    """Windows of one length, each centred on the `sizes` bases in which the alleles differ.

    Attributes:
        slack: Shape (windows, 2): how far an indel in a repeat could as well lie to each side.
    """

    windows: Sequences
    sizes: Indices
    slack: Indices

    @property
    def starts(self) -> Indices:
        """Where the differing bases start, in the flat codes."""
        return self.windows.offsets[:-1] + (self.windows.lengths - self.sizes) // 2

    @property
    def region(self) -> tuple[Indices, Indices]:
        """The starts and ends of all that the variant may have changed."""
        return self.starts - self.slack[:, 0], self.starts + self.sizes + self.slack[:, 1]

    def surroundings(self, reach: int) -> Sequences:
        """The region and up to `reach` more bases on each side."""
        starts, ends = self.region
        starts = np.maximum(starts - reach, self.windows.offsets[:-1])
        ends = np.minimum(ends + reach, self.windows.offsets[1:])
        return self.windows.subsequences(starts, ends - starts)

    def narrowed(self, window: int) -> Sequences:
        """The windows as a cutter of this size, which is no larger, would give them."""
        starts = self.starts - (window - self.sizes) // 2
        return self.windows.subsequences(starts, np.full(len(starts), window))

    def only(self, rows: Indices) -> "Allele":
        return Allele(self.windows[rows], self.sizes[rows], self.slack[rows])


class BestSites(NamedTuple):
    """Best sites, or NaN for none. `starts` count from the allele's first differing base."""

    scores: NDArray[np.float64]
    p_values: NDArray[np.float64]
    starts: Indices
    reverse: Mask


@dataclass(frozen=True, eq=False)
class AlleleSites:
    """Matrices of log-odds in whole steps, one after the other, and each one's p-values.

    Attributes:
        offsets: Where each matrix starts in `steps`.
        tail_offsets: Where each matrix's score of 0 is in `tails`.
    """

    steps: NDArray[np.int64]
    offsets: Indices
    tails: NDArray[np.float32]
    tail_offsets: Indices
    both_strands: bool

    @classmethod
    def of(cls, weights: Sequence[Matrix], tails: Sequence[np.ndarray], both_strands: bool) -> Self:
        """From log-odds in bits, and the `tails` of their `NullScores`."""
        steps = [np.rint(STEPS_PER_BIT * matrix).astype(np.int64) for matrix in weights]
        lowest = np.array([matrix.min(1).sum() for matrix in steps], np.int64)
        joined = np.concatenate([np.empty((0, 4), np.int64), *steps])
        return cls(
            np.pad(joined, ((0, 0), (0, 1)), constant_values=_NO_SITE),
            np.cumsum([0, *map(len, steps)]),
            np.concatenate([np.empty(0, "f4"), *tails], dtype="f4"),
            np.cumsum([0, *map(len, tails)])[:-1] - lowest,
            both_strands,
        )

    def weights(self, number: int) -> Matrix:
        return self.steps[self.offsets[number] : self.offsets[number + 1], :4] / STEPS_PER_BIT

    def best(self, allele: Allele, rows: Indices, numbers: Indices) -> BestSites:
        """The best site for each pair of an allele's row and a matrix's number."""
        windows = allele.windows
        places = np.empty((len(rows), 3), np.int64)
        bounds = np.column_stack([windows.offsets[:-1], *allele.region, windows.offsets[1:]])
        pairs = np.column_stack([rows, numbers])
        strands = 1 + self.both_strands
        _best_windows(windows.codes, bounds, self.steps, self.offsets, pairs, strands, places)
        steps, starts, reverse = places.T
        has_site = steps > _NO_SITE // 2
        p_values = self.tails[(self.tail_offsets[numbers] + steps) * has_site].astype(np.float64)
        return BestSites(
            np.where(has_site, steps / STEPS_PER_BIT, np.nan),
            np.where(has_site, p_values, np.nan),
            starts - allele.starts[rows],
            reverse == 1,
        )

    def place(self, allele: Allele, number: int) -> tuple[int, bool]:
        """The start of the best site in the first window, and whether it is reversed."""
        best = self.best(allele, np.zeros(1, np.int64), np.array([number]))
        return int(best.starts[0]), bool(best.reverse[0])


def candidates(
    ref: Allele, alt: Allele, banks: Sequence[Bank], threads: int
) -> tuple[Indices, Indices]:
    """The rows and matrices that may have a site over the variant in either allele."""
    found: list[Indices] = []

    def search(first: int, stop: int) -> None:
        sides = [allele.only(np.arange(first, stop)) for allele in (ref, alt)]
        for width, group in groupby(banks, lambda bank: bank.width):
            before, after = (Words.of(side.surroundings(width - 1), width) for side in sides)
            for bank in group:
                rows, members = np.nonzero(bank.has_site(before) | bank.has_site(after))
                found.append(np.column_stack([first + rows, bank.members[members]]))

    in_threads(search, len(ref.sizes), threads)
    rows, numbers = np.concatenate([np.empty((0, 2), np.int64), *found]).T
    return rows, numbers


@compiled
def _best_windows(
    codes: Codes,
    bounds: Indices,
    steps: Indices,
    offsets: Indices,
    pairs: Indices,
    strands: int,
    places: Indices,
) -> None:
    """Write the score, start and strand of the best window that overlaps, or spans, the region.

    `bounds` has each row's start, its region's two ends, and its end.
    """
    for pair in range(len(pairs)):
        row, first = pairs[pair, 0], offsets[pairs[pair, 1]]
        width = offsets[pairs[pair, 1] + 1] - first
        best, best_start, best_strand = _NO_SITE, 0, 0
        stop = min(bounds[row, 2], bounds[row, 3] - width + 1)
        for start in range(max(bounds[row, 0], bounds[row, 1] - width + 1), stop):
            for strand in range(strands):
                total = 0
                for column in range(width):
                    code = np.int64(codes[start + (width - 1 - column if strand else column)])
                    total += steps[first + column, 4 if code > 3 else 3 - code if strand else code]
                if total > best:
                    best, best_start, best_strand = total, start, strand
        places[pair, 0], places[pair, 1], places[pair, 2] = best, best_start, best_strand
