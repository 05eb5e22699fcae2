"""The regression of the changes in pairs on the sites that each pair loses.

    change = offset[third] − effect[third] · sites lost

The thirds are those of the pair's mean. The reference's own value would not do: its noise is part
of the change, so high references would seem to fall and low ones to rise. The offsets take up what
mutations do in general, so a motif's pairs are compared with those that lose fewer of its sites.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cknseq.datasets.grouping import related_groups
from cknseq.datasets.metrics import mean_ranks
from cknseq.datasets.pairs import Pairs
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
    """A row for each pair.

    Attributes:
        levels: The mean of a reference's value and those of all its mutants.
        ranks: Of the changes within each third, from 0 to 1.
        groups: Pairs with the same or overlapping references share their errors.
    """

    values: np.ndarray
    levels: np.ndarray
    thirds: Indices
    ranks: np.ndarray
    groups: Indices

    @classmethod
    def of(cls, pairs: Pairs) -> Self:
        # A replicate has the same reference with another value, and is a pair of its own.
        copies = np.unique(fingerprints(pairs.references), return_inverse=True)[1]
        owners = np.unique(copies + 1j * pairs.reference_values, return_inverse=True)[1]
        mutants, sums = np.bincount(owners), np.bincount(owners, pairs.mutant_values)
        levels = (pairs.reference_values + sums[owners]) / (1 + mutants[owners])
        thirds = (len(THIRDS) * (mean_ranks(levels) - 0.5) / len(pairs)).astype(np.int64)
        ranks = np.empty(len(pairs))
        for third in np.unique(thirds):
            ranks[thirds == third] = (own := mean_ranks(pairs.changes[thirds == third])) / len(own)
        values = pairs.changes.clip(*np.quantile(pairs.changes, [TAIL, 1 - TAIL]))
        groups = np.unique(related_groups(pairs.references), return_inverse=True)[1]
        return cls(values, levels, thirds, ranks, groups)

    def elements(self, rows: Mask) -> int:
        return int(np.count_nonzero(np.bincount(self.groups[rows])))

    def can_test(self, losses: np.ndarray) -> bool:
        return self.elements(losses != np.median(losses)) >= MIN_ELEMENTS

    def mean(self, rows: Mask) -> Estimate | None:
        if self.elements(rows) < MIN_ELEMENTS:
            return None
        return self.slope(rows.astype(float), self.values)

    def slope(self, x: np.ndarray, y: np.ndarray) -> Estimate:
        """Through the origin, with the sandwich estimate of its error."""
        size = float(x @ y / (x @ x))
        error = np.linalg.norm(np.bincount(self.groups, x * (y - size * x))) / (x @ x)
        return Estimate(size, float(error))


class Regression:
    """Tests one motif's losses after another, given the offsets and the `others`' losses."""

    def __init__(self, changes: Changes, others: Sequence[np.ndarray] = ()) -> None:
        covariates = np.column_stack([np.ones(len(changes.values)), *others])
        self._changes, self._bases = changes, []
        for third in np.unique(changes.thirds):
            rows = np.flatnonzero(changes.thirds == third)
            basis, sizes, _ = np.linalg.svd(covariates[rows], full_matrices=False)
            self._bases.append((rows, basis[:, sizes > 1e-8 * sizes[0]]))
        self._ranks, self._values = self._left(changes.ranks), self._left(changes.values)
        # Fitting the covariates has taken some of the noise with it.
        self._kept = 1 - sum(basis.shape[1] for _, basis in self._bases) / len(covariates)

    def log10_p(self, losses: np.ndarray) -> float:
        """Two score tests on ranks: for an effect, and for its trend over the thirds."""
        from scipy.special import log_ndtr

        left, thirds = self._left(losses), self._changes.thirds
        if left @ left < 1e-6:
            return 0.0
        trend = left * (thirds - np.average(thirds, weights=left**2))
        z = max(self._z(left), self._z(trend))
        return min(math.log10(2 * 2) + log_ndtr(-z) / math.log(10), 0.0)  # Two sides of each.

    def effects(self, losses: np.ndarray) -> list[Estimate | None]:
        """What a site adds to the value: in all pairs, and in each third."""
        changes, left = self._changes, self._left(losses)
        is_unusual = losses != np.median(losses)
        parts = [np.ones(len(left), bool), *(changes.thirds == n for n in range(len(THIRDS)))]
        return [
            changes.slope(-left * rows, self._values)
            if changes.elements(is_unusual & rows) >= MIN_ELEMENTS and left**2 @ rows > 1e-6
            else None
            for rows in parts
        ]

    def _z(self, x: np.ndarray) -> float:
        """Each of the two variances alone is too small for some skewed losses."""
        sums = np.bincount(self._changes.groups, x * self._ranks)
        variance = max(sums @ sums, (x @ x) * np.mean(self._ranks**2))
        return abs(sums.sum()) * math.sqrt(self._kept / variance) if variance > 1e-9 else 0.0

    def _left(self, column: np.ndarray) -> np.ndarray:
        left = column.astype(float)
        for rows, basis in self._bases:
            left[rows] -= basis @ (left[rows] @ basis)
        return left
