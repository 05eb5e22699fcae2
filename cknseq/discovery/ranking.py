"""The order of significant motifs, and which of them are variants of another."""

from dataclasses import replace

import numpy as np

from cknseq.discovery.findings import Finding
from cknseq.discovery.growth import are_related
from cknseq.enrichment.contrast import Contrast
from cknseq.motifs import complexity

HALF_WEIGHT_RANK = 20  # The peak at this place in a ranking weighs half as much as the first.


def ranked(findings: list[Finding], contrast: Contrast, are_measured: bool) -> list[Finding]:
    """The motif that explains most of the strongest positives, then by E-value; flagged ones last.

    Among measured sequences, a simple motif such as the TATA box is no artefact of the negatives.
    """

    def is_flagged(one: Finding) -> bool:
        is_simple = not are_measured and complexity.flags(one.motif.probabilities, has_sites=True)
        return bool(one.site_flags or is_simple)

    ranks = contrast.ranks[contrast.is_positive] * contrast.is_ranked
    weights = 1 / (1 + ranks / HALF_WEIGHT_RANK)

    def explained(one: Finding) -> float:
        assert one.evidence
        assert one.explains is not None
        return np.average(one.explains, weights=weights) - one.evidence.negative_fraction

    ordered = sorted(findings, key=lambda one: (is_flagged(one), one.motif.log10_evalue))
    first = max((one for one in ordered if not is_flagged(one)), key=explained, default=None)
    return sorted(ordered, key=lambda one: one is not first)


def grouped(findings: list[Finding], both_strands: bool) -> list[Finding]:
    """A motif's parent is the first earlier one that it is related to and that has no parent."""
    results: list[Finding] = []
    for finding in findings:
        leaders = (earlier for earlier in results if not earlier.motif.parent)
        names = (other.motif.name for other in leaders if _is_variant(finding, other, both_strands))
        results.append(replace(finding, motif=replace(finding.motif, parent=next(names, ""))))
    return with_combined_fractions(results)


def with_combined_fractions(findings: list[Finding]) -> list[Finding]:
    """Each parent with the fraction of positives that has a site of it or of a variant."""

    def combined(parent: Finding) -> Finding:
        variants = [other for other in findings if other.motif.parent == parent.motif.name]
        if not variants:
            return parent
        masks = [member.evidence.has_site for member in (parent, *variants) if member.evidence]
        return replace(parent, combined_fraction=float(np.any(masks, 0).mean()))

    return list(map(combined, findings))


def _is_variant(one: Finding, other: Finding, both_strands: bool) -> bool:
    """A repeat holds many a motif by chance, and is no form of it."""
    is_comparable = one.candidate.against == other.candidate.against
    is_repeat = bool(one.site_flags or other.site_flags)
    matrices = one.motif.probabilities, other.motif.probabilities
    return is_comparable and not is_repeat and are_related(*matrices, both_strands)
