"""Which matrices are the same motif: for a pair, and among many."""

from collections.abc import Sequence

import numpy as np

from cknseq.motifs import settings
from cknseq.motifs.alignment import TINY, Overlaps, Placement, energy, pairwise_correlations
from cknseq.motifs.matrix import Matrix


def same_motif(
    matrix: Matrix, others: Sequence[Matrix], both_strands: bool
) -> dict[int, Placement]:
    """The others that are the same motif, each with its placement; the closest comes first.

    Each filter sees another part of a motif, so it is enough that two matrices correlate over a
    substantial overlap, at some ungapped placement.
    """
    overlaps = Overlaps.of(matrix, others, both_strands)
    ours, theirs = overlaps.reference_energies, overlaps.other_energies
    fractions = np.maximum(ours / (energy(matrix) + TINY), theirs / (overlaps.other_totals + TINY))
    same = overlaps.products >= settings.OVERLAP_CORRELATION * np.sqrt(ours * theirs + TINY)
    same &= fractions >= settings.MIN_OVERLAP_FRACTION
    same &= np.minimum(ours, theirs) >= settings.MIN_OVERLAP_BALANCE * np.maximum(ours, theirs)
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
