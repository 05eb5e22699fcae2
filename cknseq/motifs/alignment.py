"""Ungapped alignment of probability matrices, on both strands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cknseq.motifs.matrix import Matrix, centred, reverse_complement
from cknseq.sequences.collection import steps_within

TINY = 1e-12
PALINDROME_CORRELATION = 0.6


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
    measures how much a part of a matrix has to say. `other_totals` are over whole matrices.
    """

    products: Matrix
    reference_energies: Matrix
    other_energies: Matrix
    other_totals: Matrix
    first_offset: int

    @classmethod
    def of(cls, reference: Matrix, others: Sequence[Matrix], both_strands: bool = True) -> Self:
        widths = np.array(list(map(len, others)))
        widest, columns = int(widths.max()), centred(np.concatenate(others))
        rows, steps = np.arange(len(others)).repeat(widths), steps_within(widths)
        stack = np.zeros((len(others), 2, widest, reference.shape[1]))
        stack[rows, 0, steps] = columns
        stack[rows, 1, widths[rows] - 1 - steps] = columns[:, ::-1] * both_strands
        present = (np.arange(widest) < widths[:, None]).repeat(2, 0)
        positions = np.add.outer(np.arange(len(reference) + widest - 1), np.arange(widest))

        def slide(values: Matrix, kernels: np.ndarray) -> Matrix:
            padded = np.zeros((len(values) + 2 * (widest - 1), values.shape[1]))
            padded[widest - 1 : widest - 1 + len(values)] = values
            windows = padded[positions].reshape(len(positions), -1)
            return (kernels.reshape(2 * len(others), -1) @ windows.T).reshape(len(others), -1)

        energies = np.einsum("...l,...l", stack, stack)
        return cls(
            slide(centred(reference), stack),
            slide(np.square(centred(reference)).sum(1, keepdims=True), present),
            slide(np.ones((len(reference), 1)), energies),
            energies[:, 0].sum(1, keepdims=True),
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
    ours, theirs, letters = centred(reference).ravel(), centred(other), other.shape[1]
    strands = np.array([theirs, theirs[::-1, ::-1] * both_strands])
    products = [np.correlate(ours, row.ravel(), "full")[letters - 1 :: letters] for row in strands]
    covered = np.ones(len(reference))
    energies = np.array([np.correlate(covered, row, "full") for row in np.square(strands).sum(2)])
    correlations = products / np.sqrt(ours @ ours * energies + TINY)
    reverse, step = divmod(int(correlations.argmax()), correlations.shape[1])
    return Placement(step + 1 - len(other), bool(reverse)), float(correlations[reverse, step])


def whole_correlation(reference: Matrix, other: Matrix, both_strands: bool = True) -> float:
    return align(reference, other, both_strands)[1]


def mutual_correlations(matrix: Matrix, others: Sequence[Matrix]) -> np.ndarray:
    """A row of `pairwise_correlations`, on both strands."""
    widths, columns = np.array(list(map(len, others))), centred(np.concatenate(others))
    rows, reach = np.arange(len(others)).repeat(widths), len(matrix) - 1
    # The products along a diagonal are those of one placement.
    slots = np.add.outer(np.arange(reach + 1)[::-1], np.arange(len(rows)) + reach * rows).ravel()
    strands = centred(matrix), centred(reverse_complement(matrix))
    products = np.max([np.bincount(slots, (strand @ columns.T).ravel()) for strand in strands], 0)
    best = np.maximum.reduceat(products, (widths + reach).cumsum() - widths - reach).clip(min=0)
    return best / np.sqrt(energy(matrix) * np.bincount(rows, np.square(columns).sum(1)) + TINY)


def pairwise_correlations(matrices: Sequence[Matrix], both_strands: bool = True) -> np.ndarray:
    """Pearson's r over all positions of both, at each pair's best placement; at least 0.

    Where a matrix does not reach, it counts as uniform. The result is symmetric.
    """
    forward, count = _unit_stack(matrices), len(matrices)
    strands = [forward, *([_unit_stack(list(map(reverse_complement, matrices)))] * both_strands)]
    best, widest = np.zeros((count, count), np.float32), forward.shape[1]
    for other in strands:
        for offset in range(1 - widest, widest):
            ours = forward[:, max(offset, 0) : widest + offset].reshape(count, -1)
            theirs = other[:, max(-offset, 0) : widest - offset].reshape(count, -1)
            np.maximum(best, ours @ theirs.T, out=best)
    return np.maximum(best, best.T)


def _unit_stack(matrices: Sequence[Matrix]) -> np.ndarray:
    """Shape (matrices, widest, letters): each centred, with an energy of 1, and padded with 0."""
    stack = np.zeros((len(matrices), max(map(len, matrices)), matrices[0].shape[1]), np.float32)
    for row, matrix in zip(stack, matrices, strict=True):
        row[: len(matrix)] = centred(matrix) / np.sqrt(energy(matrix) + TINY)
    return stack


def as_palindrome(matrix: Matrix) -> Matrix | None:
    """The mean of a matrix and its reverse complement, if the two are alike."""
    (offset, _), likeness = align(matrix, reverse_complement(matrix), False)
    padded = np.pad(matrix, ((max(-offset, 0), max(offset, 0)), (0, 0)), constant_values=0.25)
    return (padded + reverse_complement(padded)) / 2 if likeness > PALINDROME_CORRELATION else None
