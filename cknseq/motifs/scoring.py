"""Log-odds scores of sites, in bits against a background, and their p-values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cknseq.motifs.matrix import Matrix, blurred

STEPS_PER_BIT = 100

_MIN_PROBABILITY = 0.001  # So that one mismatch does not rule a site out.
_MIN_GIVEN_PROBABILITY = 0.0001  # For `sites`: about what FIMO's pseudocount leaves of a zero.


def with_floor(probabilities: Matrix) -> Matrix:
    """Mix in just enough of the uniform matrix that no letter is impossible."""
    return blurred(probabilities, probabilities.shape[-1] * _MIN_PROBABILITY)


def log_odds(probabilities: Matrix) -> Matrix:
    """log₂(p / background), for a uniform background."""
    return np.log2(probabilities.shape[-1] * np.maximum(probabilities, _MIN_PROBABILITY))


def rounded_log_odds(probabilities: Matrix, background: Matrix) -> Matrix:
    """log₂(p / background) in the steps of `NullScores`, which is then exact."""
    weights = np.log2(np.maximum(probabilities, _MIN_GIVEN_PROBABILITY) / background)
    return np.rint(STEPS_PER_BIT * weights) / STEPS_PER_BIT


@dataclass(frozen=True, eq=False)
class NullScores:
    """The scores of random sites, exact up to rounding each weight to 0.01 bits."""

    scores: NDArray[np.float64]
    tails: NDArray[np.float64]

    @classmethod
    def of(cls, probabilities: Matrix) -> Self:
        letters = probabilities.shape[1]
        return cls.of_weights(log_odds(probabilities), np.full(letters, 1 / letters))

    @classmethod
    def of_weights(cls, weights: Matrix, background: Matrix) -> Self:
        steps = np.rint(STEPS_PER_BIT * weights).astype(np.int64)
        chances = np.ones(1)
        for shifts in (steps - steps.min(axis=1, keepdims=True)).tolist():
            before, chances = chances, np.zeros(len(chances) + max(shifts))
            for shift, chance in zip(shifts, background, strict=True):
                chances[shift : shift + len(before)] += chance * before
        scores = (steps.min(axis=1).sum() + np.arange(len(chances))) / STEPS_PER_BIT
        return cls(scores, np.cumsum(chances[::-1])[::-1])

    def p_values(self, scores: NDArray[np.floating]) -> NDArray[np.float64]:
        """The chance that a random site scores at least as much."""
        indices = np.searchsorted(self.scores, scores - 1 / STEPS_PER_BIT)
        return self.tails[np.minimum(indices, len(self.tails) - 1)]

    def threshold(self, p_value: float) -> float:
        """The lowest score that is this rare, or just under the best score where none is."""
        index = int(np.searchsorted(-self.tails, -p_value))
        return float(min(self.scores[min(index, len(self.scores) - 1)], self.scores[-1] - 0.1))


def q_values(p_values: ArrayLike, tests: int, in_log10: bool = False) -> NDArray[np.float64]:
    """Benjamini and Hochberg's q-values, for the smallest p-values among `tests`.

    Args:
        in_log10: Both are logarithms, for p-values below the smallest float.
    """
    order = np.argsort(p_values, kind="stable")
    ascending, ranks = np.take(p_values, order), np.arange(1, len(order) + 1)
    scaled = ascending + np.log10(tests / ranks) if in_log10 else ascending * tests / ranks
    corrected = np.empty(len(order))
    corrected[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(corrected, 0 if in_log10 else 1)
