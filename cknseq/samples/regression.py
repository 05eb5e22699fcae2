"""The regression of each sample's values y on motif scores x, both adjusted, with weights w.

    effect = Σ w x y / Σ w x²        z = Σ w x y / √variance
    variance = max(Σ w x² y², Σ w x² · mean(y²))

The first variance is the sandwich estimate under the null, which holds where noise differs among
rows. Scores and values are skewed, so each of the two alone is too small in one of the tails.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cknseq.samples.adjustment import Adjustment
from cknseq.samples.scores import MotifScores
from cknseq.sequences import Floats


class Sums(NamedTuple):
    """Σ w x y and its variance, as (motifs, samples); and the `gram` Σ w x xᵀ (motifs, motifs)."""

    products: np.ndarray
    variances: np.ndarray
    gram: np.ndarray

    @property
    def z(self) -> np.ndarray:
        return self.products / np.sqrt(self.variances)


@dataclass(frozen=True, eq=False)
class AdjustedScores:
    scores: MotifScores
    adjustment: Adjustment

    def batches(self, mixing: np.ndarray | None = None) -> Iterator[tuple[slice, Floats]]:
        """Residuals (motifs, rows) times the roots of the weights, or `mixing` times those."""
        roots, basis = self.adjustment.roots, self.adjustment.basis
        for rows in self.adjustment.batches():
            residuals = self.scores.in_rows(rows) * roots[rows] - self._coefficients @ basis[rows].T
            yield rows, residuals if mixing is None else mixing.astype(np.float32) @ residuals

    def sums(self, residuals: Floats, mixing: np.ndarray | None = None) -> Sums:
        """The regression's sums, for adjusted values (rows, samples)."""
        roots, count = self.adjustment.roots, len(self.scores if mixing is None else mixing)
        products, sandwich = np.zeros((2, count, residuals.shape[1]))
        gram, noise = np.zeros((count, count)), np.zeros(residuals.shape[1])
        for rows, scores in self.batches(mixing):
            squares = np.square(residuals[rows])
            products += scores @ (residuals[rows] * roots[rows, None])
            sandwich += np.square(scores) @ squares
            gram += scores @ scores.T
            noise += np.square(roots[rows]) @ squares
        plain = np.outer(gram.diagonal(), noise / np.square(roots).sum())
        # Fitting the covariates has taken some of the noise with it.
        lost = self.adjustment.basis.shape[1] / len(roots)
        return Sums(products, np.maximum(sandwich, plain).clip(min=1e-30) / (1 - lost), gram)

    @cached_property
    def _coefficients(self) -> Floats:
        roots, basis = self.adjustment.roots, self.adjustment.basis
        batches = self.adjustment.batches()
        parts = [(self.scores.in_rows(rows) * roots[rows]) @ basis[rows] for rows in batches]
        return np.array(np.sum(parts, axis=0, dtype=np.float64), np.float32)
