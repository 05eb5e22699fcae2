"""Which motifs of a search are tested for a spacing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, islice

import numpy as np

from cknseq.discovery.findings import Finding
from cknseq.discovery.naming import SAME_MOTIF
from cknseq.enrichment.copies import Repeats, in_microsatellites, masked
from cknseq.enrichment.known import Known, by_family
from cknseq.enrichment.spacing import Placed, Spacing, enriched_spacings
from cknseq.motifs.alignment import whole_correlation
from cknseq.site_search.finder import MIN_WIDTH, SiteFinder

SPACED_KNOWN = 8  # Families without a motif of their own that are paired with the found ones.


def spacings_among(
    findings: Sequence[Finding],
    known: Sequence[Known],
    repeats: Repeats,
    both_strands: bool,
    evalue: float,
    of_composites: Sequence[Spacing] = (),
) -> list[Spacing]:
    """The enriched spacings, best first, with those of the composites.

    A known motif's spacing is left out where another pair's lies in mostly the same sequences.
    """
    sequences = masked(repeats.sequences, repeats.mask | in_microsatellites(repeats.sequences))
    pairs = _pairs(findings, known, SiteFinder(sequences, both_strands))
    every = enriched_spacings(pairs, sequences.lengths, both_strands, evalue)
    found = {finding.motif for finding in findings}
    kept = [spacing for spacing in every if spacing.second in found]
    for spacing in every:
        if not any(2 * np.isin(spacing.rows, other.rows).sum() > spacing.count for other in kept):
            kept.append(spacing)
    kept = [spacing for spacing in every if spacing in kept]
    return sorted([*kept, *of_composites], key=lambda spacing: spacing.log10_evalue)


def _pairs(
    findings: Sequence[Finding], known: Sequence[Known], finder: SiteFinder
) -> Iterator[tuple[Placed, Placed]]:
    """The pairs to test: of found motifs, and of enriched known ones that none stands for.

    The halves of a composite are among the latter. Two known motifs that both lie within a third
    are no pair, or every long site would give a spacing.
    """
    found = [finding for finding in findings if not finding.flags]
    usable = [
        result
        for result in known
        if result.is_significant and not result.flags and result.motif.width >= MIN_WIDTH
        if "::" not in result.motif.family
    ]
    leaders = (members[0] for members in by_family(usable).values())
    missing = (
        result for result in leaders if not any(_stands_for(finding, result) for finding in found)
    )
    others = list(islice(missing, SPACED_KNOWN))
    motifs = [finding.motif for finding in found]
    motifs += (replace(result.motif, threshold=result.threshold) for result in others)
    placed = [
        Placed(motif, finder.all(motif.probabilities, motif.threshold or 0)) for motif in motifs
    ]
    for first, second in combinations_with_replacement(range(len(placed)), 2):
        pair = (others[row - len(found)] for row in (first, second))
        if first < len(found) or not any(result.explained_by for result in pair):
            yield placed[first], placed[second]


def _stands_for(finding: Finding, known: Known) -> bool:
    """Whether a found motif is the known one or of its family, and not a composite with it."""
    covered = whole_correlation(finding.motif.probabilities, known.motif.probabilities)
    is_part = finding.shows(known.motif) and covered < SAME_MOTIF
    return not is_part and (covered >= SAME_MOTIF or finding.motif.family == known.motif.family)
