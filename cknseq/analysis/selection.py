"""Choosing distinct motifs on the training data. Held-out sequences play no part here."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cknseq.analysis.candidates import Candidate
from cknseq.analysis.contrast import Contrast
from cknseq.analysis.refinement import Fit, first_fit, refine
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.matrix import Matrix, informative_span

_LEAST_Z = 4
_PROMISING_Z = 3
_TRIES_PER_MOTIF = 2
_LEAST_OWN_SHARE = 0.5  # Of a motif's excess of sites, which must lie outside earlier motifs'.
_CORE_BITS = 0.3
_ERASED_ODDS = 1.25  # Weak sites go too, or they would come back as a variant of the motif.


@dataclass(frozen=True, eq=False)
class Selected:
    candidate: Candidate
    fit: Fit

    def erased_from(self, contrast: Contrast) -> Contrast:
        """Faint flanks are left, since a neighbouring motif may lie in them."""
        core = informative_span(self.fit.probabilities, _CORE_BITS)
        return contrast.without(self.fit.probabilities, self.fit.threshold_at(_ERASED_ODDS), core)


def select_motifs(
    candidates: Sequence[Candidate], training: Contrast, most: int, least_share: float
) -> tuple[list[Selected], int]:
    """Take the most enriched candidate, refine it, erase its sites, and go on with what is left.

    The model's weightiest candidate goes first. Gives the chosen motifs, and how many were refined.
    """
    chosen: list[Selected] = []
    remaining = training
    # Erasing seldom raises a candidate's enrichment, so only the head of the queue is rescored.
    queue = [(-math.inf, number, -1) for number in range(len(candidates))]
    refinements = 0
    while queue and len(chosen) < most and refinements < _TRIES_PER_MOTIF * most:
        _, number, scored_at = heapq.heappop(queue)
        candidate = candidates[number]
        if number and scored_at < len(chosen):
            z_score = first_fit(candidate.probabilities, remaining).z_score
            if z_score >= _PROMISING_Z:
                heapq.heappush(queue, (-z_score, number, len(chosen)))
            continue
        fit = refine(candidate.probabilities, remaining)
        refinements += 1
        if fit.z_score < _LEAST_Z or fit.excess(fit.threshold) < least_share:
            continue
        if not (chosen and _is_explained(fit, chosen, training)):
            chosen.append(Selected(candidate, fit))
            remaining = chosen[-1].erased_from(remaining)
    return chosen, refinements


def _is_explained(fit: Fit, chosen: list[Selected], training: Contrast) -> bool:
    """Whether this is a part or a copy of an earlier motif, or lives off earlier motifs' sites."""
    both_strands = training.positives.both_strands
    core = _core(fit.probabilities)
    for earlier in (_core(one.fit.probabilities) for one in chosen):
        if _contains(earlier, core, both_strands) or _contains(core, earlier, both_strands):
            return True
    unerased = Fit.of(fit.probabilities, training)
    return fit.excess(fit.threshold) < _LEAST_OWN_SHARE * unerased.excess(fit.threshold)


def _contains(whole: Matrix, part: Matrix, both_strands: bool) -> bool:
    # The shorter the part, the more easily it matches by chance.
    least = np.interp(len(part), (8, 13), (0.82, 0.68))
    return bool(whole_correlation(part, whole, both_strands) >= least)


def _core(probabilities: Matrix) -> Matrix:
    return probabilities[informative_span(probabilities, _CORE_BITS)]
