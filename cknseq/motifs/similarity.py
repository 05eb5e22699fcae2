"""Which matrices are the same motif: for a pair, and among many."""

from collections.abc import Sequence

import numpy as np

from cknseq.motifs.alignment import TINY, Overlaps, Placement, energy, pairwise_correlations
from cknseq.motifs.matrix import Matrix

_OVERLAP_CORRELATION = 0.72  # Pearson's r over the positions that overlap.
_MIN_OVERLAP_FRACTION = 0.5  # Of one matrix's energy, or two flanks would match.
_MIN_OVERLAP_BALANCE = 0.3  # Or a faint flank would pull in a second, whole motif.
# The mean r between two clusters that join. At 0.75, MAF's palindrome often joins its half-site.
CLUSTER_CORRELATION = 0.8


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
    same = overlaps.products >= _OVERLAP_CORRELATION * np.sqrt(ours * theirs + TINY)
    same &= fractions >= _MIN_OVERLAP_FRACTION
    same &= np.minimum(ours, theirs) >= _MIN_OVERLAP_BALANCE * np.maximum(ours, theirs)
    products = np.where(same, overlaps.products, -np.inf)
    rows = np.argsort(-products.max(1), kind="stable")[: same.any(1).sum()]
    return {row: overlaps.placement(products[row].argmax()) for row in rows.tolist()}


def cluster(matrices: Sequence[Matrix], both_strands: bool = True) -> list[list[int]]:
    """Average-linkage clusters on Pearson's r over all positions of both matrices.

    Two groups join only if their members are alike on average, so a matrix that lies between two
    motifs does not unite them. Clusters and their members are in the order of the input.
    """
    if len(matrices) < 2:
        return [[0]] * len(matrices)
    from scipy.cluster.hierarchy import fcluster, linkage  # A single task's run is spared it.
    from scipy.spatial.distance import squareform

    distances = 1 - squareform(pairwise_correlations(matrices, both_strands), checks=False)
    labels = fcluster(linkage(distances.clip(0), "average"), 1 - CLUSTER_CORRELATION, "distance")
    return sorted(np.flatnonzero(labels == label).tolist() for label in np.unique(labels))
