"""The order of significant motifs, and which of them are variants of another."""

from dataclasses import replace

import numpy as np

from cknseq.discovery.findings import Finding
from cknseq.discovery.forward_selection import are_related
from cknseq.enrichment.contrast import Contrast
from cknseq.motifs import complexity

HALF_WEIGHT_RANK = 20  # The peak at this place in a ranking weighs half as much as the first.


def ranked(findings: list[Finding], contrast: Contrast, are_measured: bool) -> list[Finding]:
    """First the motif that explains most of the strongest positives, then by E-value and flags.

    Among measured sequences, a simple motif such as the TATA box is no artefact of the negatives.
    """

    def is_flagged(finding: Finding) -> bool:
        is_simple = not are_measured and complexity.flags(
            finding.motif.probabilities, has_sites=True
        )
        return bool(finding.site_flags or is_simple)

    ranks = contrast.ranks[contrast.is_positive] * contrast.is_ranked
    weights = 1 / (1 + ranks / HALF_WEIGHT_RANK)

    def explained(finding: Finding) -> float:
        assert finding.evidence
        assert finding.explains is not None
        return np.average(finding.explains, weights=weights) - finding.evidence.negative_fraction

    ordered = sorted(
        findings, key=lambda finding: (is_flagged(finding), finding.motif.log10_evalue)
    )
    first = max(
        (finding for finding in ordered if not is_flagged(finding)), key=explained, default=None
    )
    return sorted(ordered, key=lambda finding: finding is not first)


def grouped(findings: list[Finding], both_strands: bool) -> list[Finding]:
    """Give each motif a parent: the first earlier, related motif that has no parent itself."""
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


def _is_variant(finding: Finding, other: Finding, both_strands: bool) -> bool:
    """Whether two motifs are related. A repeat holds many a motif by chance, and never is."""
    is_comparable = finding.candidate.against == other.candidate.against
    is_repeat = bool(finding.site_flags or other.site_flags)
    matrices = finding.motif.probabilities, other.motif.probabilities
    return is_comparable and not is_repeat and are_related(*matrices, both_strands)
