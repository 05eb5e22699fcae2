"""Choosing distinct motifs on the training data. Held-out sequences play no part here."""

from collections.abc import Sequence
from dataclasses import dataclass

from cknseq.analysis.candidates import Candidate
from cknseq.analysis.contrast import Contrast
from cknseq.analysis.refinement import Fit, refine
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.matrix import Matrix, informative_span

_LEAST_Z = 4
_COPY_CORRELATION = 0.75
_LEAST_OWN_SHARE = 0.5  # Of a motif's excess of sites, which must lie outside earlier motifs'.
_CORE_BITS = 0.4


@dataclass(frozen=True, eq=False)
class Selected:
    candidate: Candidate
    fit: Fit

    def erased_from(self, contrast: Contrast) -> Contrast:
        """Faint flanks are left, since a neighbouring motif may lie in them."""
        core = informative_span(self.fit.probabilities, _CORE_BITS)
        return contrast.without(self.fit.probabilities, self.fit.threshold, core)


def select_motifs(candidates: Sequence[Candidate], training: Contrast) -> list[Selected]:
    """Refine each candidate on what the earlier ones leave, and keep those that add something."""
    chosen: list[Selected] = []
    remaining = training
    for candidate in candidates:
        fit = refine(candidate.probabilities, remaining)
        if fit.z_score < _LEAST_Z or (chosen and _is_explained(fit, chosen, training)):
            continue
        chosen.append(Selected(candidate, fit))
        remaining = chosen[-1].erased_from(remaining)
    return chosen


def _is_explained(fit: Fit, chosen: list[Selected], training: Contrast) -> bool:
    """Whether this is a part or a copy of an earlier motif, or lives off earlier motifs' sites."""
    both_strands = training.positives.both_strands
    core = _core(fit.probabilities)
    for earlier in (one.fit.probabilities for one in chosen):
        pairs = (core, earlier), (_core(earlier), fit.probabilities)
        if any(whole_correlation(*pair, both_strands) >= _COPY_CORRELATION for pair in pairs):
            return True
    unerased = Fit.of(fit.probabilities, training)
    return fit.excess(fit.threshold) < _LEAST_OWN_SHARE * unerased.excess(fit.threshold)


def _core(probabilities: Matrix) -> Matrix:
    return probabilities[informative_span(probabilities, _CORE_BITS)]
