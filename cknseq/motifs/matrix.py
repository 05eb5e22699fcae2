"""The one matrix type behind every logo, export and match."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

LETTERS = "ACGT"
_IUPAC = {"AC": "M", "AG": "R", "AT": "W", "CG": "S", "CT": "Y", "GT": "K"}


@dataclass(frozen=True, eq=False)
class Motif:
    """A named position probability matrix.

    Attributes:
        name: An identifier without spaces.
        probabilities: Shape (width, 4), columns A, C, G, T; each row sums to 1.
        label: A second name for people, such as the factor or the consensus.
        sites: How many sites the matrix was counted from, where it was.
        log10_evalue: The significance, where the motif was tested.
        threshold: The least score of a site, in bits against a uniform background.
    """

    name: str
    probabilities: Matrix
    label: str = ""
    sites: int | None = None
    log10_evalue: float | None = None
    threshold: float | None = None

    @property
    def width(self) -> int:
        return len(self.probabilities)

    @property
    def bits(self) -> float:
        """The information of all positions together."""
        return float(information(self.probabilities).sum())

    @property
    def consensus(self) -> str:
        return consensus(self.probabilities)

    def reverse_complement(self) -> Self:
        return replace(self, probabilities=reverse_complement(self.probabilities))


def information(probabilities: Matrix) -> NDArray[np.float64]:
    """Bits at each position, against a uniform background."""
    logs = np.log2(np.where(probabilities > 0, probabilities, 1))
    return np.maximum(2 + (probabilities * logs).sum(axis=-1), 0)


def reverse_complement(matrix: Matrix) -> Matrix:
    return matrix[..., ::-1, ::-1].copy()


def consensus(probabilities: Matrix) -> str:
    """One letter where it dominates, an IUPAC letter where two do, and N elsewhere."""
    return "".join(_consensus_letter(row) for row in probabilities)


def _consensus_letter(row: NDArray[np.float64]) -> str:
    first, second = np.argsort(-row, kind="stable")[:2]
    if row[first] > 0.5 and row[first] > 2 * row[second]:
        return LETTERS[first]
    if row[first] + row[second] > 0.75:
        return _IUPAC["".join(sorted(LETTERS[first] + LETTERS[second]))]
    return "N"
