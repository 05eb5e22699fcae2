"""Central enrichment: whether sites lie near the summits, as those of a bound factor do."""

import math
from typing import NamedTuple

import numpy as np

from cknseq.enrichment.statistics import log10_binomial_p

# Positions. Sites of a bound factor lie within some tens of bp of the summit.
CENTRAL_RADII, CENTRAL_P = (5, 10, 20, 35, 50, 75, 100, 150, 250), 0.001
MAX_CENTRAL_CHANCE = 0.6  # A wider window is no centre.


class Centrality(NamedTuple):
    """The fraction of best sites within `radius` of the summit, and the fraction by chance."""

    radius: int
    fraction: float
    chance: float
    log10_p: float

    @property
    def is_central(self) -> bool:
        return self.log10_p <= math.log10(CENTRAL_P)


class Positions(NamedTuple):
    """Distances from each summit: to its best site's middle, and to the first and last place."""

    distances: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray

    @classmethod
    def of(
        cls, starts: np.ndarray, width: int, lengths: np.ndarray, summits: np.ndarray
    ) -> "Positions":
        """`summits` are fractions of the lengths."""
        firsts = np.rint(width - 2 * summits * lengths) / 2
        return cls(firsts + starts, firsts, firsts + lengths - width)

    def expected_below(self, bounds: np.ndarray) -> np.ndarray:
        """How many would lie below each bound, if a site were as likely at any of its places."""
        firsts, places, copies = self.firsts, self.lasts - self.firsts + 1, 1
        if len(firsts) and not (np.ptp(firsts) or np.ptp(places)):  # As for windows at summits.
            firsts, places, copies = firsts[:1], places[:1], len(firsts)
        return copies * (np.ceil(bounds[:, None] - firsts).clip(0, places) / places).sum(1)

    def centrality(self) -> Centrality:
        """A binomial test at each radius that leaves a part outside, corrected for their number."""
        radii, count = np.array(CENTRAL_RADII), max(len(self.distances), 1)
        chances = (self.expected_below(radii + 0.25) - self.expected_below(-radii)) / count
        inside = (np.abs(self.distances) <= radii[:, None]).sum(1)
        tests = [
            (-log10_binomial_p(found, count, chance), row)
            for row, (chance, found) in enumerate(zip(chances, inside, strict=True))
            if row == 0 or chance <= MAX_CENTRAL_CHANCE
        ]
        evidence, row = max(tests)
        log10_p = min(math.log10(len(tests)) - evidence, 0)
        return Centrality(int(radii[row]), float(inside[row] / count), float(chances[row]), log10_p)
