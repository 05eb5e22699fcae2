"""Re-estimating a matrix, its extent and its threshold from its sites in the training data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cknseq.datasets.metrics import Ranking
from cknseq.discovery import settings
from cknseq.discovery.contrast import Contrast
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.counting import letter_counts
from cknseq.motifs.matrix import Matrix, best_span, blurred
from cknseq.motifs.scoring import with_floor
from cknseq.motifs.sites import MIN_WIDTH, Sites


@dataclass(frozen=True, eq=False)
class Fit:
    """A matrix, and its best site in each positive and each negative."""

    probabilities: Matrix
    contrast: Contrast
    positives: Sites
    negatives: Sites

    @classmethod
    def of(cls, probabilities: Matrix, contrast: Contrast) -> Self:
        finders = contrast.positives, contrast.negatives
        return cls(probabilities, contrast, *(finder.best(probabilities) for finder in finders))

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.positives.scores, self.negatives.scores)

    @cached_property
    def threshold(self) -> float:
        """The score from which a best site is more likely real than there by chance."""
        return self.threshold_at(settings.THRESHOLD_ODDS)

    def threshold_at(self, odds: float) -> float:
        """The score at which a best site is `odds` times as common in positives as in negatives."""
        ranking = self.ranking
        gains = ranking.recall - odds * ranking.false_positive_rate
        best = ranking.thresholds[np.where(ranking.thresholds > 0, gains, -np.inf).argmax()]
        # Rounded down, so that the threshold as written admits the same sites.
        return float(np.floor(100 * max(best, 0) - 0.5) / 100)

    @property
    def counting_threshold(self) -> float:
        """Low enough for the weak sites, without which the matrix only confirms itself."""
        ranking = self.ranking
        excess = ranking.recall - ranking.false_positive_rate
        # Chance sites add noise but no bias, so as many are let in as there are real ones.
        affordable = min(excess.max(), settings.MAX_CHANCE_FRACTION)
        last = max(excess.argmax(), np.searchsorted(ranking.false_positive_rate, affordable) - 1)
        return max(float(ranking.thresholds[last]), 0.0)

    def fractions(self, threshold: float) -> tuple[float, float]:
        """Of positives and of negatives, the fraction that has a site."""
        positives, negatives = self.positives.scores, self.negatives.scores
        return float(np.mean(positives >= threshold)), float(np.mean(negatives >= threshold))

    def excess(self, threshold: float) -> float:
        """The fraction of positives that has a site, less what chance explains."""
        found, chance = self.fractions(threshold)
        return found - chance

    @property
    def z_score(self) -> float:
        """Of the excess. Matrix and threshold were fitted to these data, so this flatters."""
        sizes = np.array([len(self.positives.rows), len(self.negatives.rows)])
        pooled = sizes @ self.fractions(self.threshold) / sizes.sum()
        variance = pooled * (1 - pooled) * (1 / sizes).sum()
        return self.excess(self.threshold) / float(np.sqrt(variance + 1e-18))


def first_fit(preimage: Matrix, contrast: Contrast) -> Fit:
    matrix = blurred(preimage, settings.FIRST_BLUR)
    padding = (0, max(0, MIN_WIDTH - len(matrix))), (0, 0)
    return Fit.of(np.pad(matrix, padding, constant_values=1 / matrix.shape[1]), contrast)


def refine(preimage: Matrix, contrast: Contrast) -> Fit:
    """Alternate between finding sites and counting their letters, until the matrix settles."""
    fit = first_fit(preimage, contrast)
    for done in range(settings.MAX_ROUNDS):
        if fit.excess(fit.threshold) * len(fit.positives.rows) < settings.MIN_SITES:
            break
        before, after = fit.probabilities, _recount(fit)
        if done and whole_correlation(preimage, after) < settings.MIN_PREIMAGE_CORRELATION:
            break
        fit = Fit.of(after, contrast)
        if before.shape == after.shape and np.abs(before - after).max() < settings.CONVERGED:
            break
    return fit


def _recount(fit: Fit) -> Matrix:
    contrast, threshold = fit.contrast, fit.counting_threshold
    classes = (contrast.positives, fit.positives), (contrast.negatives, fit.negatives)
    found, chance = (
        letter_counts(
            finder, one.select(one.scores >= threshold), fit.probabilities, settings.FLANK
        )
        for finder, one in classes
    )
    chance *= contrast.ratio
    # Chance matches only echo the matrix that found them, so they are subtracted.
    counts = np.maximum(found - chance, 0) + 1 / found.shape[1]
    profile = counts / counts.sum(axis=1, keepdims=True)

    # Against the sites' own surroundings, a GC-rich region does not pass for a longer motif.
    outer = found[: settings.OUTER_FLANK].sum(0) + found[-settings.OUTER_FLANK :].sum(0) + 1
    background = (outer + (outer[::-1] if len(outer) == 4 else outer)) / (2 * outer.sum())
    bits = (profile * np.log2(profile / background)).sum(axis=1)
    noise_bits = (
        (len(outer) - 1) / (2 * np.log(2)) * (found + chance + 1).sum(1) / counts.sum(1) ** 2
    )
    # A gap costs in full, so only a firm half-site beyond it extends the motif.
    gains = bits - 2 * noise_bits - settings.EDGE_BITS
    span = best_span(np.where(gains > 0, gains, -settings.EDGE_BITS))
    return with_floor(profile[span])
