"""A matrix's hits in a contrast: their ROC curve, their threshold and their enrichment."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cknseq.enrichment.assignment import NOBODY, SiteAssignment
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.statistics import MIN_SCORE, Enrichment, enrichment
from cknseq.motifs.matrix import Matrix
from cknseq.site_search.finder import Sites, best_of_each

# How much more common a score is in positives, where it makes a site. At 2, half are real.
THRESHOLD_ODDS, ASSIGNMENT_ODDS = 2.5, 1.25
MARGIN_BITS = 5  # Two variants of one motif seldom differ by more on a site.
MIN_OWN_FRACTION = 0.35  # Of a motif's excess sites, which no other motif may explain.


class RocCurve(NamedTuple):
    """Each sequence's best site, best first, and the fraction of each class that reaches it."""

    sites: Sites
    found: np.ndarray
    chance: np.ndarray

    def threshold(self, odds: float) -> float:
        """The score at which a best site is `odds` times as common in positives as in negatives."""
        if not len(scores := self.sites.scores):
            return MIN_SCORE
        return _floor(scores[(self.found - odds * self.chance).argmax()])

    def median(self) -> float:
        """The score that half of the excess sites reach."""
        if not len(excess := self.found - self.chance):
            return MIN_SCORE
        return _floor(self.sites.scores[(excess >= excess.max() / 2).argmax()])

    def fractions(self, threshold: float) -> tuple[float, float]:
        """Of positives and of negatives, the fraction that has a site."""
        count = np.count_nonzero(self.sites.scores >= threshold)
        return (float(self.found[count - 1]), float(self.chance[count - 1])) if count else (0, 0)

    def excess(self, threshold: float) -> float:
        """The fraction of positives that has a site, less what chance explains."""
        found, chance = self.fractions(threshold)
        return found - chance


@dataclass(frozen=True, eq=False)
class MatrixScan:
    """A matrix's `hits`: all windows that reach `MIN_SCORE`, or those of them that it has won."""

    probabilities: Matrix
    contrast: Contrast
    hits: Sites

    @classmethod
    def of(cls, probabilities: Matrix, contrast: Contrast) -> Self:
        return cls(probabilities, contrast, contrast.finder.windows(probabilities, MIN_SCORE))

    def against(self, assignment: SiteAssignment, margin: float, owner: int = NOBODY) -> Self:
        """The scan with only the hits that beat other motifs' sites by `margin` bits."""
        won = assignment.won(owner, self.hits, len(self.probabilities), margin)
        return self if len(won.rows) == len(self.hits.rows) else replace(self, hits=won)

    def is_explained(self, assignment: SiteAssignment, owner: int = NOBODY) -> bool:
        """Whether most of its excess sites are no better than other motifs' sites there."""
        threshold = self.curve.threshold(ASSIGNMENT_ODDS)
        unexplained = self.against(assignment, MARGIN_BITS, owner).curve.excess(threshold)
        return unexplained < MIN_OWN_FRACTION * self.curve.excess(threshold)

    def assign(
        self, assignment: SiteAssignment, owner: int, threshold: float | None = None
    ) -> None:
        """Assign its sites. By default weak ones too, or they would come back as a variant."""
        threshold = threshold or self.curve.threshold(ASSIGNMENT_ODDS)
        assignment.add(owner, self.probabilities, self.hits.select(self.hits.scores >= threshold))

    @cached_property
    def enrichment(self) -> Enrichment:
        return enrichment(self.contrast, self.hits, len(self.probabilities))

    @cached_property
    def threshold(self) -> float:
        """The score from which a site is more likely real than not, or lower to keep half.

        Against shuffles a weak enrichment means little, so there it is never lowered.
        """
        strict = self.curve.threshold(THRESHOLD_ODDS)
        return strict if self.contrast.are_shuffles else min(strict, self.curve.median())

    @cached_property
    def curve(self) -> RocCurve:
        contrast = self.contrast
        best = self.hits.select(best_of_each(self.hits.rows, self.hits.scores))
        best = best.select(best.best_first())
        is_positive, total = contrast.is_positive[best.rows], max(contrast.count, 1)
        chance = (contrast.weights[best.rows] * ~is_positive).cumsum()
        ends = np.flatnonzero(np.diff(best.scores, append=-np.inf))
        last_equal = ends.repeat(np.diff(ends, prepend=-1))
        return RocCurve(best, is_positive.cumsum()[last_equal] / total, chance[last_equal] / total)


def _floor(score: float) -> float:
    """So that the threshold as written admits the same sites."""
    return float(np.floor(100 * score - 0.5) / 100)
