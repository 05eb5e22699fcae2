"""The one definition of "the same motif"."""

from collections.abc import Sequence

import numpy as np

from cknseq.motifs import settings
from cknseq.motifs.alignment import TINY, Overlaps, Placement, energy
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
    """The first matrix takes all that are the same motif, and so on with the rest."""
    waiting, clusters = list(range(len(matrices))), []
    while waiting:
        rest = [matrices[row] for row in waiting]
        same = {0, *same_motif(rest[0], rest, settings.EXPERIMENTS, both_strands)}
        clusters.append([waiting[index] for index in sorted(same)])
        waiting = [row for index, row in enumerate(waiting) if index not in same]
    return clusters
