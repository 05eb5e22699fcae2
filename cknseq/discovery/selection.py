"""Choosing distinct motifs on the training data. Held-out sequences play no part here."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

from cknseq.discovery import settings
from cknseq.discovery.candidates import Candidate
from cknseq.discovery.contrast import Contrast
from cknseq.discovery.refinement import Fit, first_fit, refine
from cknseq.motifs.matrix import Matrix, informative_span
from cknseq.motifs.settings import ONE_EXPERIMENT
from cknseq.motifs.similarity import same_motif


@dataclass(frozen=True, eq=False)
class Selected:
    candidate: Candidate
    fit: Fit

    def erased_from(self, contrast: Contrast) -> Contrast:
        matrix, threshold = self.fit.probabilities, self.fit.threshold_at(settings.ERASING_ODDS)
        return contrast.without(matrix, threshold, informative_span(matrix, settings.CORE_BITS))


def select_motifs(
    candidates: Sequence[Candidate], training: Contrast, count: int, min_fraction: float
) -> tuple[list[Selected], int]:
    """Take the most enriched candidate, refine it, erase its sites, and go on with what is left.

    The most important candidate goes first. Gives the chosen motifs, and how many were refined.
    """
    chosen: list[Selected] = []
    remaining = training
    # Erasing seldom raises a candidate's enrichment, so only the head of the queue is rescored.
    queue = [(-math.inf, number, -1) for number in range(len(candidates))]
    refinements = 0
    while queue and len(chosen) < count and refinements < settings.TRIES_PER_MOTIF * count:
        _, number, scored_at = heapq.heappop(queue)
        candidate = candidates[number]
        if number and scored_at < len(chosen):
            z_score = first_fit(candidate.probabilities, remaining).z_score
            if z_score >= settings.PROMISING_Z:
                heapq.heappush(queue, (-z_score, number, len(chosen)))
            continue
        fit = refine(candidate.probabilities, remaining)
        refinements += 1
        if fit.z_score < settings.MIN_Z or fit.excess(fit.threshold) < min_fraction:
            continue
        if not (chosen and _is_explained(fit, chosen, training)):
            chosen.append(Selected(candidate, fit))
            remaining = chosen[-1].erased_from(remaining)
    return chosen, refinements


def _is_explained(fit: Fit, chosen: list[Selected], training: Contrast) -> bool:
    """Whether this is a part or a copy of an earlier motif, or lives off earlier motifs' sites."""
    core, *earlier = (_core(one.probabilities) for one in (fit, *(one.fit for one in chosen)))
    if same_motif(core, earlier, ONE_EXPERIMENT, training.positives.both_strands):
        return True
    unerased = Fit.of(fit.probabilities, training)
    return fit.excess(fit.threshold) < settings.MIN_OWN_FRACTION * unerased.excess(fit.threshold)


def _core(probabilities: Matrix) -> Matrix:
    return probabilities[informative_span(probabilities, settings.CORE_BITS)]
