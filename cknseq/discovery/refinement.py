"""Re-estimating a matrix and its extent from the sites that it wins."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cknseq.discovery.blends import MIN_SITES, blended_motifs
from cknseq.enrichment.competition import NOBODY, Claims
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.fit import COUNTING_ODDS, Fit
from cknseq.motifs.counting import letter_counts
from cknseq.motifs.matrix import Matrix, best_span, blurred
from cknseq.motifs.scoring import with_floor
from cknseq.motifs.sites import MIN_WIDTH

FIRST_BLUR = 0.25  # A seed has exact zeros, and sites with those bases would never count.
SEED_SITES, PSEUDOCOUNT = 2, 0.5  # The prior: the seed counts as so many sites.
ROUNDS, CONVERGED = 4, 0.02  # It ends when no probability changes by more.
FLANK, OUTER_FLANK = 12, 5  # A motif may grow this far; the far ends give the local background.
EDGE_BITS = 0.15  # What a position must carry to be worth its place.
PLENTY_OF_SITES = 300  # From here on, a matrix's noise is small.
MAX_CHANCE_FRACTION = 0.25  # Of negatives with a site, in counting. More would only add noise.


@dataclass(frozen=True, eq=False)
class Estimate:
    """A matrix on its way from a seed, which starts `offset` positions into it."""

    seed: Matrix
    offset: int
    fit: Fit

    @classmethod
    def of(cls, seed: Matrix, contrast: Contrast) -> Self:
        padding = (0, max(0, MIN_WIDTH - len(seed))), (0, 0)
        matrix = np.pad(blurred(seed, FIRST_BLUR), padding, constant_values=1 / seed.shape[1])
        return cls(seed, 0, Fit.of(matrix, contrast))

    def moved_to(self, contrast: Contrast) -> Self:
        is_there = self.fit.contrast is contrast
        return self if is_there else replace(self, fit=Fit.of(self.fit.probabilities, contrast))

    def refined(self, claims: Claims) -> Self:
        """Alternate between finding sites and counting them. A loss of enrichment is undone."""
        first = self.fit.against(claims, 0)
        current, won = self, first
        for _ in range(ROUNDS):
            before, current = current.fit.probabilities, current._counted(won)
            after, won = current.fit.probabilities, current.fit.against(claims, 0)
            if before.shape == after.shape and np.abs(before - after).max() < CONVERGED:
                break
        best, won = max((current, won), (self, first), key=lambda one: one[1].enrichment.bits)
        for _ in range(ROUNDS):
            if not (parts := blended_motifs(won)):
                break
            best = best._narrowed_to(parts).recounted(claims)
            won = best.fit.against(claims, 0)
        return best

    def _narrowed_to(self, parts: list[Matrix]) -> Self:
        """A blend is more enriched than its parts. The one less like the seed is found later."""
        positions = self.offset + np.arange(len(self.seed))
        inside = (positions >= 0) & (positions < len(parts[0]))
        part = max(parts, key=lambda one: (one[positions[inside]] * self.seed[inside]).sum())
        return replace(self, fit=Fit.of(part, self.fit.contrast))

    def recounted(self, claims: Claims, owner: int = NOBODY) -> Self:
        return self._counted(self.fit.against(claims, 0, owner))

    def _counted(self, won: Fit) -> Self:
        found, chance = _counts(won)
        if (found - chance)[FLANK].sum() < MIN_SITES:
            return self
        # Chance matches only echo the matrix that found them, so they are subtracted.
        counts = np.maximum(found - chance, 0) + PSEUDOCOUNT / found.shape[1]
        positions = FLANK + self.offset + np.arange(len(self.seed))
        inside = (positions >= 0) & (positions < len(counts))
        counts[positions[inside]] += SEED_SITES * self.seed[inside]
        profile = counts / counts.sum(axis=1, keepdims=True)
        span = _extent(profile, (found + chance + 1).sum(1) / counts.sum(1) ** 2, found)
        fit = Fit.of(with_floor(profile[span]), self.fit.contrast)
        return replace(self, offset=self.offset + FLANK - span.start, fit=fit)


def _counts(fit: Fit) -> tuple[Matrix, Matrix]:
    """In and around the sites of the positives, and of as many negatives."""
    contrast, curve = fit.contrast, fit.curve_at(fit.enrichment.spread)
    # Without weak sites a matrix only confirms itself. Chance sites add noise but no bias, so as
    # many are let in as there are real ones, and more where those are plenty.
    excess = curve.excess(threshold := curve.threshold(COUNTING_ODDS))
    allowed = excess * max(1, excess * contrast.count / PLENTY_OF_SITES)
    affordable = curve.chance < min(allowed, MAX_CHANCE_FRACTION)
    sites = curve.sites.select(affordable | (curve.sites.scores >= threshold))
    is_positive = contrast.is_positive[sites.rows]
    first, second = (
        letter_counts(contrast.finder, one, contrast.weights[one.rows], fit.probabilities, FLANK)
        for one in (sites.select(is_positive), sites.select(~is_positive))
    )
    return first, second


def _extent(profile: Matrix, variances: np.ndarray, found: Matrix) -> slice:
    # Against the sites' own surroundings, a GC-rich region does not pass for a longer motif.
    outer = found[:OUTER_FLANK].sum(0) + found[-OUTER_FLANK:].sum(0) + 1
    background = (outer + (outer[::-1] if len(outer) == 4 else outer)) / (2 * outer.sum())
    bits = (profile * np.log2(profile / background)).sum(axis=1)
    noise_bits = (len(outer) - 1) / (2 * np.log(2)) * variances
    # A gap costs in full, so only a firm half-site beyond it extends the motif.
    gains = bits - 2 * noise_bits - EDGE_BITS
    return best_span(np.where(gains > 0, gains, -EDGE_BITS))
