"""Taking out of values and motif scores what covariates such as GC explain."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from cknseq.sequences import Floats

_MAX_KNOTS, _ROWS_PER_KNOT = 8, 200
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Weighted least squares on a linear spline of each covariate.

    Attributes:
        roots: Of the rows' weights.
        basis: Orthonormal columns (rows, terms) that span the splines times `roots`.
    """

    roots: Floats
    basis: Floats

    @classmethod
    def of(cls, covariates: np.ndarray, weights: np.ndarray) -> Self:
        """From `covariates` (rows, covariates). Constant or repeated ones do no harm."""
        knots = min(_MAX_KNOTS, len(covariates) // _ROWS_PER_KNOT)
        terms = [np.ones(len(covariates))]
        for column in covariates.T:
            if np.ptp(column) > 1e-6 * np.abs(column).max():
                scaled = (column - column.min()) / np.ptp(column)
                places = np.unique(np.quantile(scaled, np.arange(knots + 1) / (knots + 1)))
                terms += [(scaled - knot).clip(min=0) for knot in places]
        splines = np.stack(terms, axis=1) * (roots := np.sqrt(weights))[:, None]
        variances, axes = np.linalg.eigh(splines.T @ splines)
        kept = variances > 1e-11 * variances[-1]
        basis = splines @ (axes[:, kept] / np.sqrt(variances[kept]))
        return cls(roots.astype(np.float32), basis.astype(np.float32))

    def residuals(self, values: Floats) -> Floats:
        """Of `values` (rows, columns), unweighted."""
        coefficients = (self.basis * self.roots[:, None]).T @ values
        return values - (self.basis / self.roots[:, None].clip(min=1e-20)) @ coefficients

    def batches(self) -> Iterator[slice]:
        rows = range(0, len(self.roots), _ROWS_AT_ONCE)
        return (slice(first, first + _ROWS_AT_ONCE) for first in rows)
