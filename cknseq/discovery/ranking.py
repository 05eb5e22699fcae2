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
    groups: dict[int, list[Finding]] = {}
    results = list(findings)
    for number, one in enumerate(findings):
        relatives = (at for at in groups if _is_variant(one, findings[at], both_strands))
        if (at := next(relatives, None)) is None:
            groups[number] = [one]
            continue
        groups[at].append(one)
        results[number] = replace(one, motif=replace(one.motif, parent=findings[at].motif.name))
        has_site = np.any([member.evidence.has_site for member in groups[at] if member.evidence], 0)
        results[at] = replace(findings[at], combined_fraction=float(has_site.mean()))
    return results


def _is_variant(one: Finding, other: Finding, both_strands: bool) -> bool:
    """A repeat holds many a motif by chance, and is no form of it."""
    is_comparable = one.candidate.against == other.candidate.against
    is_repeat = bool(one.site_flags or other.site_flags)
    matrices = one.motif.probabilities, other.motif.probabilities
    return is_comparable and not is_repeat and are_related(*matrices, both_strands)
