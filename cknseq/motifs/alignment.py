"""Ungapped alignment of probability matrices, on both strands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cknseq.motifs.matrix import Matrix, centred, reverse_complement

TINY = 1e-12


class Placement(NamedTuple):
    """Where a matrix starts within another, after any reverse complementing."""

    offset: int
    reverse: bool

    def orient(self, matrix: Matrix) -> Matrix:
        return reverse_complement(matrix) if self.reverse else matrix


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Sums over the shared positions of a reference and other matrices, less the uniform matrix.

    Each array has the shape (other matrices, placements). An energy is a sum of squares, and
    measures how much a part of a matrix has to say.
    """

    products: Matrix
    reference_energies: Matrix
    other_energies: Matrix
    first_offset: int

    @classmethod
    def of(cls, reference: Matrix, others: Sequence[Matrix], both_strands: bool = True) -> Self:
        widest = max(map(len, others))
        stack = np.zeros((len(others), 2, widest, reference.shape[1]))
        present = np.zeros(stack.shape[:3])
        for row, matrix in enumerate(others):
            stack[row, :, : len(matrix)] = centred(matrix), centred(reverse_complement(matrix))
            present[row, :, : len(matrix)] = 1
        stack[:, 1] *= both_strands

        def slide(values: Matrix, kernels: Matrix) -> Matrix:
            padded = np.pad(values, ((widest - 1, widest - 1), (0, 0)))
            windows = sliding_window_view(padded, (widest, values.shape[1]))
            sums = kernels.reshape(2 * len(others), -1) @ windows.reshape(len(windows), -1).T
            return sums.reshape(len(others), -1)

        return cls(
            slide(centred(reference), stack),
            slide(np.square(centred(reference)).sum(1, keepdims=True), present),
            slide(np.ones((len(reference), 1)), np.square(stack).sum(3)),
            1 - widest,
        )

    def placement(self, column: int | np.intp) -> Placement:
        reverse, step = divmod(int(column), self.products.shape[1] // 2)
        return Placement(self.first_offset + step, bool(reverse))


def energy(matrix: Matrix) -> float:
    return float(np.square(centred(matrix)).sum())


def align(reference: Matrix, other: Matrix, both_strands: bool = True) -> tuple[Placement, float]:
    """The best placement of `other`, and Pearson's r over the whole of `reference` there.

    Where `other` does not reach, it counts as uniform.
    """
    overlaps = Overlaps.of(reference, [other], both_strands)
    norms = np.sqrt(energy(reference) * overlaps.other_energies[0] + TINY)
    correlations = overlaps.products[0] / norms
    return overlaps.placement(int(correlations.argmax())), float(correlations.max())


def whole_correlation(reference: Matrix, other: Matrix, both_strands: bool = True) -> float:
    return align(reference, other, both_strands)[1]
