"""The regression of the changes in pairs on the sites that each pair loses.

    change = offset[third] − effect[third] · sites lost

The thirds are those of the pair's mean. The reference's own value would not do: its noise is part
of the change, so high references would seem to fall and low ones to rise. The offsets take up what
mutations do in general, so a motif's pairs are compared with those that lose fewer of its sites.

The mean is independent of the change only if both values are equally noisy. So a motif must also
pass a test that ignores the values: the changes, or their sizes, have to follow the losses.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cknseq.datasets.grouping import related_groups
from cknseq.datasets.metrics import mean_ranks
from cknseq.datasets.pairs import Pairs
from cknseq.enrichment.statistics import log10_normal_tail
from cknseq.sequences import Indices, Mask
from cknseq.sequences.hashing import fingerprints

THIRDS = "low", "middle", "high"
MIN_ELEMENTS = 10  # Unrelated references that differ from the usual loss. Fewer give no estimate.
TAIL = 0.01  # Changes beyond this quantile count as the quantile.


class Estimate(NamedTuple):
    size: float
    error: float

    @property
    def sign(self) -> int:
        """0 within two standard errors."""
        return int(np.sign(self.size)) if abs(self.size) > 2 * self.error else 0


@dataclass(frozen=True, eq=False)
class Changes:
    """The changes from reference to mutant, with a row for each pair.

    Attributes:
        levels: The mean of a reference's value and those of all its mutants.
        groups: Pairs with the same or overlapping references share their errors.
    """

    values: np.ndarray
    levels: np.ndarray
    thirds: Indices
    groups: Indices

    @classmethod
    def of(cls, pairs: Pairs) -> Self:
        # A replicate has the same reference with another value, and is a pair of its own.
        copies = np.unique(fingerprints(pairs.references), return_inverse=True)[1]
        owners = np.unique(copies + 1j * pairs.reference_values, return_inverse=True)[1]
        mutants, sums = np.bincount(owners), np.bincount(owners, pairs.mutant_values)
        levels = (pairs.reference_values + sums[owners]) / (1 + mutants[owners])
        thirds = (len(THIRDS) * (mean_ranks(levels) - 0.5) / len(pairs)).astype(np.int64)
        values = pairs.changes.clip(*np.quantile(pairs.changes, [TAIL, 1 - TAIL]))
        groups = np.unique(related_groups(pairs.references), return_inverse=True)[1]
        return cls(values, levels, thirds, groups)

    def elements(self, rows: Mask) -> int:
        return int(np.count_nonzero(np.bincount(self.groups[rows])))

    def can_test(self, losses: np.ndarray) -> bool:
        return self.elements(losses != np.median(losses)) >= MIN_ELEMENTS

    def mean(self, rows: Mask) -> Estimate | None:
        if self.elements(rows) < MIN_ELEMENTS:
            return None
        return self.slope(rows.astype(float), self.values)

    def slope(self, x: np.ndarray, y: np.ndarray) -> Estimate:
        """The regression slope through the origin, with the sandwich estimate of its error."""
        size = float(x @ y / (x @ x))
        error = np.linalg.norm(np.bincount(self.groups, x * (y - size * x))) / (x @ x)
        return Estimate(size, float(error))


class Regression:
    """Tests one motif's losses after another, given the offsets and the `others`' losses."""

    def __init__(self, changes: Changes, others: Sequence[np.ndarray] = ()) -> None:
        self._changes, values = changes, changes.values
        self._thirds = _Strata(changes.thirds, changes.groups, others)
        self._whole = _Strata(np.zeros_like(changes.thirds), changes.groups, others)
        self._ranks_in_thirds, self._ranks = self._thirds.ranks(values), self._whole.ranks(values)
        self._sizes = self._whole.ranks(np.abs(values - np.median(values)))

    def log10_p(self, losses: np.ndarray) -> float:
        """Test for an effect or its trend over the thirds, and for changes or their sizes."""
        left, centred = self._thirds.residuals(losses), self._whole.residuals(losses)
        if left @ left < 1e-6:
            return 0.0
        trend = left * (self._changes.thirds - np.average(self._changes.thirds, weights=left**2))
        z = min(
            max(self._thirds.z(x, self._ranks_in_thirds) for x in (left, trend)),
            max(self._whole.z(centred, y) for y in (self._ranks, self._sizes)),
        )
        return min(math.log10(2 * 2) + log10_normal_tail(z), 0.0)  # Two tests, two sides.

    def effects(self, losses: np.ndarray) -> list[Estimate | None]:
        """What a site adds to the value: in all pairs, and in each third.

        The first ignores the thirds, since an effect itself moves a pair's mean.
        """
        changes, is_unusual = self._changes, losses != np.median(losses)

        def effect(strata: _Strata, rows: Mask) -> Estimate | None:
            left = strata.residuals(losses) * rows
            if changes.elements(is_unusual & rows) < MIN_ELEMENTS or left @ left < 1e-6:
                return None
            return changes.slope(-left, strata.residuals(changes.values))

        thirds = (effect(self._thirds, changes.thirds == third) for third in range(len(THIRDS)))
        return [effect(self._whole, np.ones(len(losses), bool)), *thirds]


class _Strata:
    """A linear model in which each stratum has its own offset and covariate slopes."""

    def __init__(self, numbers: Indices, groups: Indices, covariates: Sequence[np.ndarray]) -> None:
        columns = np.column_stack([np.ones(len(numbers)), *covariates])
        self._groups, self._bases = groups, []
        for number in np.unique(numbers):
            rows = np.flatnonzero(numbers == number)
            basis, sizes, _ = np.linalg.svd(columns[rows], full_matrices=False)
            self._bases.append((rows, basis[:, sizes > 1e-8 * sizes[0]]))
        # Fitting the covariates takes some of the noise with it.
        self._kept = 1 - sum(basis.shape[1] for _, basis in self._bases) / len(numbers)

    def residuals(self, column: np.ndarray) -> np.ndarray:
        left = column.astype(float)
        for rows, basis in self._bases:
            left[rows] -= basis @ (left[rows] @ basis)
        return left

    def ranks(self, column: np.ndarray) -> np.ndarray:
        """The residuals of the ranks within each stratum."""
        ranks = np.empty(len(column))
        for rows, _ in self._bases:
            ranks[rows] = mean_ranks(column[rows]) / len(rows)
        return self.residuals(ranks)

    def z(self, x: np.ndarray, y: np.ndarray) -> float:
        """A score test on residuals. Either variance alone is too small for some skewed `x`."""
        sums = np.bincount(self._groups, x * y)
        variance = max(sums @ sums, (x @ x) * np.mean(y**2))
        return abs(sums.sum()) * math.sqrt(self._kept / variance) if variance > 1e-9 else 0.0
