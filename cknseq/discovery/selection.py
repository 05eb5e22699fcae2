"""Growing a set of motifs from seeds, and refining them together."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from cknseq.discovery.refinement import Estimate
from cknseq.discovery.words import enriched_words
from cknseq.enrichment.competition import Claims
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.fit import MARGIN_BITS
from cknseq.enrichment.significance import rough_bits
from cknseq.motifs.matrix import Matrix

JOINT_ROUNDS = 2  # Of refining all motifs together.
# These bound the time, and have no bearing on validity.
MIN_SEED_BITS = 10  # Refinement does not lift a weaker seed to significance.
DOUBTFUL_BITS = 15  # So far below significance in the sample, a motif is still tested.
MAX_FAILURES = 8  # In one pass over the seeds.


@dataclass(eq=False)
class Selection:
    """Refines the seed that is most enriched outside all earlier sites, again and again.

    Attributes:
        chosen: Up to `count` motifs that look significant. Only these claim sites.
        doubtful: Those that come close.
        tried: How many seeds were refined.
    """

    contrast: Contrast
    count: int
    chosen: list[Estimate] = field(default_factory=list)
    doubtful: list[Estimate] = field(default_factory=list)
    tried: int = 0

    def __post_init__(self) -> None:
        self._claims, self._visited = Claims(self.contrast), Claims(self.contrast)

    def run(self, preimages: Sequence[Matrix]) -> None:
        """Words are counted anew after each pass, since a strong motif hides the others."""
        before = -1
        while before < len(self.chosen) < self.count:
            before = len(self.chosen)
            self._pass([*preimages, *enriched_words(self.contrast, self._visited.free)])
            preimages = []

    def _pass(self, seeds: list[Matrix]) -> None:
        waiting, failures = [Estimate.of(seed, self.contrast) for seed in seeds], 0
        # Claims only lower an enrichment, so only the head of the queue is scored again.
        queue = [(-math.inf, number, -1) for number in range(len(waiting))]
        while queue and len(self.chosen) < self.count and failures < MAX_FAILURES:
            _, number, scored_at = heapq.heappop(queue)
            if scored_at == self.tried:
                failures += not self._try(waiting[number])
                continue
            bits = waiting[number].fit.against(self._visited, MARGIN_BITS).enrichment.bits
            if bits >= MIN_SEED_BITS:
                heapq.heappush(queue, (-bits, number, self.tried))

    def _try(self, seed: Estimate) -> bool:
        estimate, self.tried = seed.refined(self._claims), self.tried + 1
        fit, bits = estimate.fit, -math.inf
        if not fit.is_explained(self._claims):
            bits = rough_bits(fit.against(self._claims, MARGIN_BITS))
        fit.claim(self._visited, self.tried, None if bits > 0 else fit.threshold)
        if bits > 0:
            fit.claim(self._claims, len(self.chosen))
            self.chosen.append(estimate)
        elif bits > -DOUBTFUL_BITS:
            self.doubtful.append(estimate)
        return bits > 0


def refine_together(selection: Selection, contrast: Contrast) -> list[Estimate]:
    """Each site counts for the motif that scores it best: in the sample, and last in `contrast`.

    Gives the chosen motifs that no stronger one explains, best first, and then the doubtful ones.
    """
    sample = selection.contrast
    estimates = _without_explained(selection.chosen, sample)
    for _ in range(JOINT_ROUNDS):
        claims = _claims(estimates, sample)
        estimates = [one.recounted(claims, number) for number, one in enumerate(estimates)]
    estimates = [one.moved_to(contrast) for one in _without_explained(estimates, sample)]
    doubtful = [one.moved_to(contrast) for one in selection.doubtful]
    if contrast.count > sample.count:
        claims = _claims(estimates, contrast)
        estimates = [one.recounted(claims, number) for number, one in enumerate(estimates)]
        doubtful = [one.recounted(claims) for one in doubtful]
    return [*sorted(estimates, key=_bits, reverse=True), *sorted(doubtful, key=_bits, reverse=True)]


def _without_explained(estimates: list[Estimate], contrast: Contrast) -> list[Estimate]:
    claims, kept = Claims(contrast), []
    for number, one in enumerate(sorted(estimates, key=_bits, reverse=True)):
        if not one.fit.is_explained(claims):
            one.fit.claim(claims, number)
            kept.append(one)
    return kept


def _claims(estimates: list[Estimate], contrast: Contrast) -> Claims:
    claims = Claims(contrast)
    for number, one in enumerate(estimates):
        one.fit.claim(claims, number)
    return claims


def _bits(estimate: Estimate) -> float:
    return estimate.fit.enrichment.bits
