"""Motif comparison with p-values, after Tomtom (Gupta et al. 2007; Tanaka et al. 2011).

Two columns score minus their Euclidean distance, relative to the query column's median over all
target columns, so an unaligned column counts as a typical one. The null draws target columns
independently; a p-value is the chance that some offset, on either strand, scores as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cknseq.motifs.alignment import TINY, Placement, energy
from cknseq.motifs.matrix import Matrix, Motif, reverse_complement
from cknseq.motifs.scoring import q_values
from cknseq.sequences import Indices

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

    def __init__(self, targets: Sequence[Motif], null_motifs: Sequence[Motif] = ()) -> None:
        self.targets = targets
        self._widths = np.array([target.width for target in targets])
        self._columns = _both_strands([*targets, *null_motifs])

    def search(self, query: Matrix, max_q: float = 1.0) -> list[Match]:
        """The targets that reach the q-value, best first."""
        squares = (query**2).sum(1)[:, None] + (self._columns**2).sum(1)
        distances = np.sqrt(np.maximum(squares - 2 * query @ self._columns.T, 0))
        steps = np.rint(distances / _STEP).astype(np.int64)
        scores = np.rint(np.median(steps, axis=1, keepdims=True)).astype(np.int64) - steps
        best, placements = self._best_placements(scores)
        p_values = _p_values(scores, best, self._widths)
        corrected = q_values(p_values, len(p_values))
        return [
            _match(query, self.targets[row], placements[row], p_values[row], corrected[row])
            for row in np.lexsort((-best, p_values))
            if corrected[row] <= max_q
        ]

    def _best_placements(self, scores: Indices) -> tuple[Indices, list[Placement]]:
        width = len(scores)
        best, placements = np.empty(len(self._widths), np.int64), {}
        firsts = 2 * (np.cumsum(self._widths) - self._widths)
        for size in np.unique(self._widths):
            rows = np.flatnonzero(self._widths == size)
            columns = firsts[rows, None, None] + np.arange(2 * size).reshape(2, size)
            sums = np.zeros((len(rows), 2, width + size - 1), np.int64)
            for position in range(width):
                sums[..., position : position + size] += scores[position, columns[..., ::-1]]
            flat = sums.reshape(len(rows), -1)
            best[rows] = flat.max(axis=1)
            for row, column in zip(rows, flat.argmax(axis=1), strict=True):
                reverse, step = divmod(int(column), sums.shape[2])
                placements[int(row)] = Placement(step - int(size) + 1, bool(reverse))
        return best, [placements[row] for row in range(len(best))]


def _both_strands(motifs: Sequence[Motif]) -> Matrix:
    matrices = (motif.probabilities for motif in motifs)
    return np.concatenate([np.r_[matrix, reverse_complement(matrix)] for matrix in matrices])


def _p_values(scores: Indices, best: Indices, widths: Indices) -> NDArray[np.float64]:
    width, lowest = len(scores), scores.min(axis=1)
    chances = [np.bincount(row - row.min()) / len(row) for row in scores]
    log_none = np.zeros(len(best))
    for start in range(width):
        total = np.ones(1)
        for stop in range(start + 1, min(width, start + widths.max()) + 1):
            total = np.convolve(total, chances[stop - 1])
            tails = np.r_[np.cumsum(total[::-1])[::-1], 0]
            tail = tails[np.clip(best - lowest[start:stop].sum(), 0, len(total))]
            offsets = _offsets_that_cover(start, stop, width, widths)
            log_none += 2 * offsets * np.log1p(-np.minimum(tail, 1 - 1e-15))
    return -np.expm1(log_none)


def _offsets_that_cover(start: int, stop: int, width: int, widths: Indices) -> Indices:
    """At how many offsets each target lies under exactly these positions of the query."""
    spare = widths - (stop - start)
    if start == 0 and stop == width:
        return np.maximum(spare + 1, 0)
    return (spare >= 0 if start == 0 or stop == width else spare == 0).astype(np.int64)


def _match(query: Matrix, target: Motif, placement: Placement, p: float, q: float) -> Match:
    start, stop = max(placement.offset, 0), min(placement.offset + target.width, len(query))
    ours = query[start:stop] - 0.25
    oriented = placement.orient(target.probabilities)
    theirs = oriented[start - placement.offset : stop - placement.offset] - 0.25
    norms = max(float(np.linalg.norm(ours) * np.linalg.norm(theirs)), 1e-12)
    product, whole = float((ours * theirs).sum()), (energy(query) * energy(oriented) + TINY) ** 0.5
    return Match(target, placement, stop - start, product / norms, product / whole, p, q)
