"""Motif comparison with p-values, after Tomtom (Gupta et al. 2007; Tanaka et al. 2011).

Two columns score minus their Euclidean distance, relative to the query column's median over all
target columns, so an unaligned column counts as a typical one. The null draws target columns
independently; a p-value is the chance that some offset, on either strand, scores as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from cknseq.motifs.alignment import TINY, Placement, energy
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.motifs.scoring import q_values
from cknseq.motifs.textbook import textbook_sites
from cknseq.sequences import Indices
from cknseq.sequences.collection import steps_within

_STEP = np.sqrt(2) / 100  # A hundredth of the largest distance.


@dataclass(frozen=True, eq=False)
class Match:
    """`placement` puts the target under the query; `correlation` is over the overlap.

    `whole_correlation` is over all of both, with either one uniform where it does not reach.
    """

    target: Motif
    placement: Placement
    overlap: int
    correlation: float
    whole_correlation: float
    p_value: float
    q_value: float


class Database:
    """Targets, and further motifs that only help to estimate the null."""

    def __init__(
        self, targets: Sequence[Motif], null_motifs: Sequence[Motif] = (), both_strands: bool = True
    ) -> None:
        self.targets, self._strand_count = targets, 1 + both_strands
        self._widths = np.array([target.width for target in targets])
        self._columns = _columns([*targets, *null_motifs], self._strand_count).T.copy()
        self._squares, sizes = (self._columns**2).sum(0), self._widths.repeat(self._strand_count)
        # For each column of a target's strand: that strand's number, and how far its end is.
        self._strands = np.arange(len(sizes)).repeat(sizes)
        self._mirrored = sizes.cumsum()[self._strands] - 1 - steps_within(sizes)

    @cached_property
    def textbook_sites(self) -> list[Motif]:
        """Those of the targets' families, with the factors that are expressed in each."""
        by_name = {target.usual_name: target.expressed for target in self.targets}
        by_family: dict[str, tuple[str, ...]] = {}
        for target in self.targets:
            by_family[target.family] = max(
                by_family.get(target.family, ()), target.expressed, key=len
            )
        return [
            replace(site, expressed=by_name.get(site.usual_name, by_family[site.family]))
            for site in textbook_sites()
            if site.family in by_family
        ]

    def search(self, query: Matrix, max_q: float = 1.0) -> list[Match]:
        """The targets that reach the q-value, best first."""
        squares = -2 * query @ self._columns
        squares += (query**2).sum(1)[:, None] + self._squares
        steps = np.rint(np.sqrt(squares.clip(min=0, out=squares), out=squares) / _STEP).astype(
            np.int64
        )
        counts = [np.trim_zeros(np.bincount(row), "b") for row in steps]
        medians = np.array([_median(one) for one in counts])
        sums, bounds = self._sums(medians[:, None] - steps)
        best = np.maximum.reduceat(sums, bounds[:-1])
        lowest = medians + 1 - np.array([len(one) for one in counts])
        chances = [one[::-1] / steps.shape[1] for one in counts]
        p_values = _p_values(chances, lowest, best, self._widths, self._strand_count)
        corrected, order, matches = (
            q_values(p_values, len(p_values)),
            np.lexsort((-best, p_values)),
            [],
        )
        for row in order[corrected[order] <= max_q].tolist():
            own, target = sums[bounds[row] : bounds[row + 1]], self.targets[row]
            reverse, step = divmod(int(own.argmax()), len(own) // self._strand_count)
            placement = Placement(step - target.width + 1, bool(reverse))
            matches.append(_match(query, target, placement, p_values[row], corrected[row]))
        return matches

    def _sums(self, scores: Indices) -> tuple[Indices, Indices]:
        """The score of each placement on each strand, and where each target's begin."""
        bounds = np.r_[0, self._strand_count * (self._widths + len(scores) - 1).cumsum()]
        sums, slots = (
            np.zeros(bounds[-1], np.int64),
            self._mirrored + (len(scores) - 1) * self._strands,
        )
        for position, row in enumerate(scores):
            sums[position:][slots] += row[: len(slots)]
        return sums, bounds


def _columns(motifs: Sequence[Motif], strand_count: int) -> Matrix:
    strands = ((motif.probabilities, motif.probabilities[::-1, ::-1]) for motif in motifs)
    return np.concatenate([matrix for pair in strands for matrix in pair[:strand_count]])


def _median(counts: Indices) -> int:
    """Of whole numbers from 0 on, each so many times."""
    totals = counts.cumsum()
    return round(np.searchsorted(totals, [(totals[-1] + 1) // 2, totals[-1] // 2 + 1]).mean())


def _p_values(
    chances: list[np.ndarray], lowest: Indices, best: Indices, widths: Indices, strand_count: int
) -> NDArray[np.float64]:
    """`chances` are those of each query position's scores, from its `lowest` on."""
    width, log_none = len(chances), np.zeros(len(best))

    @cache
    def covering(size: int, ends: int) -> tuple[Indices, Indices, Indices]:
        offsets = _offsets_that_cover(size, ends, widths)
        rows = np.flatnonzero(offsets)
        return rows, best[rows], strand_count * offsets[rows]

    for start in range(width):
        total, floor = np.ones(1), 0
        for stop in range(start + 1, min(width, start + widths.max()) + 1):
            total, floor = np.convolve(total, chances[stop - 1]), floor + lowest[stop - 1]
            rows, scores, offsets = covering(stop - start, (start == 0) + (stop == width))
            tail = total[::-1].cumsum()[::-1].take(scores - floor, mode="clip")
            tail *= scores < floor + len(total)
            log_none[rows] += offsets * np.log1p(-np.minimum(tail, 1 - 1e-15))
    return -np.expm1(log_none)


def _offsets_that_cover(size: int, ends: int, widths: Indices) -> Indices:
    """At how many offsets each target lies under exactly a part of the query with so many ends."""
    spare = widths - size
    if ends == 2:
        return np.maximum(spare + 1, 0)
    return (spare >= 0 if ends else spare == 0).astype(np.int64)


def _match(query: Matrix, target: Motif, placement: Placement, p: float, q: float) -> Match:
    start, stop = max(placement.offset, 0), min(placement.offset + target.width, len(query))
    ours = query[start:stop] - 0.25
    oriented = placement.orient(target.probabilities)
    theirs = oriented[start - placement.offset : stop - placement.offset] - 0.25
    norms = max(float(np.linalg.norm(ours) * np.linalg.norm(theirs)), 1e-12)
    product, whole = float((ours * theirs).sum()), (energy(query) * energy(oriented) + TINY) ** 0.5
    return Match(target, placement, stop - start, product / norms, product / whole, p, q)
