"""Which matrices are the same motif: for a pair, and among many."""

from collections.abc import Sequence

import numpy as np

from cknseq.motifs import settings
from cknseq.motifs.alignment import TINY, Overlaps, Placement, energy, pairwise_correlations
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.settings import Tolerance


def same_motif(
    matrix: Matrix, others: Sequence[Matrix], tolerance: Tolerance, both_strands: bool
) -> dict[int, Placement]:
    """The others that are the same motif, each with its placement; the closest comes first.

    Two matrices are the same motif if, at some ungapped placement, they correlate over the
    whole of both, over the whole of one, or over a substantial overlap.
    """
    overlaps = Overlaps.of(matrix, others, both_strands)
    ours, theirs = energy(matrix), overlaps.other_totals
    our_part, their_part = overlaps.reference_energies, overlaps.other_energies

    def correlate(first: Matrix | float, second: Matrix, minimum: float) -> np.ndarray:
        return overlaps.products >= minimum * np.sqrt(first * second + TINY)

    def balanced(first: Matrix | float, second: Matrix, ratio: float) -> np.ndarray:
        return np.minimum(first, second) >= ratio * np.maximum(first, second)

    contained = correlate(ours, their_part, tolerance.contained)
    contained |= correlate(our_part, theirs, tolerance.contained)
    contained &= balanced(ours, theirs, tolerance.min_size_ratio)
    fractions = np.maximum(our_part / (ours + TINY), their_part / (theirs + TINY))
    overlapping = correlate(our_part, their_part, tolerance.overlap)
    overlapping &= fractions >= settings.MIN_OVERLAP_FRACTION
    overlapping &= balanced(our_part, their_part, settings.MIN_OVERLAP_BALANCE)
    same = correlate(ours, theirs, tolerance.whole) | contained | overlapping
    products = np.where(same, overlaps.products, -np.inf)
    rows = np.argsort(-products.max(1), kind="stable")[: same.any(1).sum()]
    return {row: overlaps.placement(products[row].argmax()) for row in rows.tolist()}


def cluster(matrices: Sequence[Matrix], both_strands: bool = True) -> list[list[int]]:
    """Average-linkage clusters on Pearson's r over all positions of both matrices.

    Two groups join only if their members are alike on average, so a matrix that lies between two
    motifs does not unite them. Clusters and their members are in the order of the input.
    """
    if not len(matrices):
        return []
    likeness = pairwise_correlations(matrices, both_strands)
    np.fill_diagonal(likeness, -np.inf)
    clusters = {row: [row] for row in range(len(matrices))}
    for row in range(len(matrices)):
        while likeness[row].max() >= settings.CLUSTER_CORRELATION:
            kept, joined = _mutual_neighbours(likeness, row)
            sizes = np.array([len(clusters[kept]), len(clusters[joined])])
            likeness[kept] = likeness[:, kept] = np.average(likeness[[kept, joined]], 0, sizes)
            likeness[joined] = likeness[:, joined] = -np.inf
            clusters[kept] += clusters.pop(joined)
    return [sorted(members) for members in clusters.values()]


def _mutual_neighbours(likeness: np.ndarray, row: int) -> list[int]:
    """From `row` on, two that are each other's nearest. Average linkage may join any such pair."""
    nearest = int(likeness[row].argmax())
    while (further := int(likeness[nearest].argmax())) != row:
        row, nearest = nearest, further
    return sorted([row, nearest])
