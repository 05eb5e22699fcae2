"""Motif comparison with p-values, after Tomtom (Gupta et al. 2007; Tanaka et al. 2011).

Two columns score minus their Euclidean distance, relative to the query column's median over all
target columns, so an unaligned column counts as a typical one. The null draws target columns
independently; a p-value is the chance that some offset, on either strand, scores as well.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.motifs.alignment import TINY, Placement, energy
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.motifs.scoring import q_values
from cknseq.motifs.textbook import textbook_sites
from cknseq.sequences import Codes, Indices
from cknseq.sequences.collection import steps_within

_STEPS = 100  # Into which the largest distance is divided.


@dataclass(frozen=True, eq=False)
class Match:
    """A target that resembles a query.

    Attributes:
        placement: Puts the target under the query.
        correlation: Pearson's r over the overlap.
        whole_correlation: The same over all of both, each uniform where it does not reach.
    """

    target: Motif
    placement: Placement
    overlap: int
    correlation: float
    whole_correlation: float
    p_value: float
    q_value: float


class Database:
    """Motifs that queries are matched against. `null_motifs` only help to estimate the null."""

    def __init__(
        self, targets: Sequence[Motif], null_motifs: Sequence[Motif] = (), both_strands: bool = True
    ) -> None:
        self.targets, self._strand_count = targets, 1 + both_strands
        self._widths = np.array([target.width for target in targets])
        self._columns = _columns([*targets, *null_motifs], self._strand_count).T.copy()
        sizes = self._widths.repeat(self._strand_count)
        # For each column of a target's strand: that strand's number, and how far its end is.
        self._strands = np.arange(len(sizes)).repeat(sizes)
        self._mirrored = sizes.cumsum()[self._strands] - 1 - steps_within(sizes)

    @cached_property
    def textbook_sites(self) -> list[Motif]:
        """The textbook sites of the targets' families, with their expressed factors."""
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
        steps = np.empty((len(query), self._columns.shape[1]), np.uint8)
        counts = np.zeros((len(query), _STEPS + 1), np.int64)
        _distances(np.ascontiguousarray(query, float), self._columns, steps, counts)
        medians = _medians(counts)
        sums, bounds = self._sums(medians, steps)
        best = np.maximum.reduceat(sums, bounds[:-1])
        p_values = _p_values(
            counts / steps.shape[1], medians, best, self._widths, self._strand_count
        )
        corrected = q_values(p_values, len(p_values))
        order = np.lexsort((-best, p_values))
        matches = []
        for row in order[corrected[order] <= max_q].tolist():
            scores = sums[bounds[row] : bounds[row + 1]]
            target = self.targets[row]
            reverse, step = divmod(int(scores.argmax()), len(scores) // self._strand_count)
            placement = Placement(step - target.width + 1, bool(reverse))
            matches.append(_match(query, target, placement, p_values[row], corrected[row]))
        return matches

    def _sums(self, medians: Indices, steps: Codes) -> tuple[Indices, Indices]:
        """The score of each placement on each strand, and where each target's begin."""
        bounds = np.r_[0, self._strand_count * (self._widths + len(steps) - 1).cumsum()]
        sums = np.zeros(bounds[-1], np.int64)
        _add_scores(medians, steps, self._mirrored + (len(steps) - 1) * self._strands, sums)
        return sums, bounds


def _columns(motifs: Sequence[Motif], strand_count: int) -> Matrix:
    strands = ((motif.probabilities, motif.probabilities[::-1, ::-1]) for motif in motifs)
    return np.concatenate([matrix for pair in strands for matrix in pair[:strand_count]])


@compiled
def _distances(query: Matrix, columns: Matrix, steps: Codes, counts: Indices) -> None:
    """From each position to each column in whole steps, and how often each number comes."""
    for position in range(len(query)):
        for column in range(columns.shape[1]):
            square = 0.0
            for letter in range(4):
                difference = query[position, letter] - columns[letter, column]
                square += difference * difference
            steps[position, column] = min(int(math.sqrt(square / 2) * _STEPS + 0.5), _STEPS)
        for column in range(columns.shape[1]):
            counts[position, steps[position, column]] += 1


@compiled
def _add_scores(medians: Indices, steps: Codes, slots: Indices, sums: Indices) -> None:
    for position in range(len(steps)):
        for column in range(len(slots)):
            sums[np.uintp(position + slots[column])] += medians[position] - steps[position, column]


def _medians(counts: Indices) -> Indices:
    """The median of each row, which counts how often each whole number from 0 on comes."""
    totals, size = counts.cumsum(1), counts[0].sum()
    middles = (totals < (size + 1) // 2).sum(1) + (totals < size // 2 + 1).sum(1)
    return np.rint(middles / 2).astype(np.int64)


def _p_values(
    chances: Matrix, medians: Indices, best: Indices, widths: Indices, strand_count: int
) -> NDArray[np.float64]:
    """Each target's p-value, from the `chances` of each query position's distances.

    At any offset, a target lies under a start of the query, under an end, or wholly within it.
    """
    width, order = len(chances), np.argsort(widths, kind="stable")
    firsts = np.searchsorted(widths[order], np.arange(width + 2))  # Of the targets of each width.
    best, log_none = best[order], np.zeros(len(best))
    room = np.empty((2, _STEPS * min(width, widths.max()) + 1))

    def add(positions: Indices, lasts: Indices, offsets: Indices) -> None:
        _add_parts(
            chances[positions], medians[positions], firsts, lasts, best, offsets, room, log_none
        )

    positions, once, everyone = np.arange(width), np.ones_like(best), np.full(width + 1, len(best))
    add(positions[: min(width - 1, widths.max())], everyone, once)
    add(positions[:0:-1][: widths.max()], everyone, once)
    for start in range(1, width - 1):
        reach = widths[widths < width - start].max(initial=0)
        add(positions[start : start + reach], firsts[1:], once)
    if widths.max() >= width:
        add(positions, np.r_[firsts[:width], len(best)], widths[order] - width + 1)
    return -np.expm1(strand_count * log_none[order.argsort()])


@compiled
def _add_parts(
    chances: Matrix,
    medians: Indices,
    firsts: Indices,
    lasts: Indices,
    best: Indices,
    offsets: Indices,
    room: Matrix,
    log_none: np.ndarray,
) -> None:
    """Add the log chance that the first `size` positions fall short, for each size in turn.

    The targets `firsts[size]:lasts[size]` lie under that part, each at so many `offsets`.
    """
    before, after, median = room[0], room[1], 0
    before[0] = 1.0
    for size in range(1, len(chances) + 1):
        length, median = _STEPS * (size - 1) + 1, median + medians[size - 1]
        for total in range(length + _STEPS):
            after[total] = 0.0
        for step in range(_STEPS + 1):
            chance, shifted = chances[size - 1, step], after[step:]
            for total in range(length if chance else 0):
                shifted[total] += chance * before[total]
        before, after, below = after, before, 0.0
        if firsts[size] < lasts[size]:
            for total in range(length + _STEPS):
                below += before[total]
                after[total] = min(below, 1 - 1e-15)
        for target in range(firsts[size], lasts[size]):
            if best[target] <= median:
                tail = after[min(median - best[target], _STEPS * size)]
                log_none[target] += offsets[target] * math.log1p(-tail)


def _match(query: Matrix, target: Motif, placement: Placement, p: float, q: float) -> Match:
    start, stop = max(placement.offset, 0), min(placement.offset + target.width, len(query))
    ours = query[start:stop] - 0.25
    oriented = placement.orient(target.probabilities)
    theirs = oriented[start - placement.offset : stop - placement.offset] - 0.25
    norms = max(float(np.linalg.norm(ours) * np.linalg.norm(theirs)), 1e-12)
    product, whole = float((ours * theirs).sum()), (energy(query) * energy(oriented) + TINY) ** 0.5
    return Match(target, placement, stop - start, product / norms, product / whole, p, q)
