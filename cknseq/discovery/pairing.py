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
    """Best first, with those of the composites.

    A known motif's spacing is left out where another pair's lies in mostly the same sequences.
    """
    sequences = masked(repeats.sequences, repeats.mask | in_microsatellites(repeats.sequences))
    pairs = _pairs(findings, known, SiteFinder(sequences, both_strands))
    every = enriched_spacings(pairs, sequences.lengths, both_strands, evalue)
    found = {one.motif for one in findings}
    kept = [one for one in every if one.second in found]
    for one in every:
        if not any(2 * np.isin(one.rows, other.rows).sum() > one.count for other in kept):
            kept.append(one)
    kept = [spacing for spacing in every if spacing in kept]
    return sorted([*kept, *of_composites], key=lambda spacing: spacing.log10_evalue)


def _pairs(
    findings: Sequence[Finding], known: Sequence[Known], finder: SiteFinder
) -> Iterator[tuple[Placed, Placed]]:
    """Found motifs, and enriched known ones that no found one stands for.

    The halves of a composite are among the latter. Two known motifs that both lie within a third
    are no pair, or every long site would give a spacing.
    """
    found = [one for one in findings if not one.flags]
    usable = [
        one
        for one in known
        if one.is_significant and not one.flags and one.motif.width >= MIN_WIDTH
        if "::" not in one.motif.family
    ]
    leaders = (members[0] for members in by_family(usable).values())
    others = list(
        islice(
            (one for one in leaders if not any(_stands_for(f, one) for f in found)),
            SPACED_KNOWN,
        )
    )
    motifs = [one.motif for one in found]
    motifs += (replace(one.motif, threshold=one.threshold) for one in others)
    placed = [Placed(one, finder.all(one.probabilities, one.threshold or 0)) for one in motifs]
    for first, second in combinations_with_replacement(range(len(placed)), 2):
        pair = (others[row - len(found)] for row in (first, second))
        if first < len(found) or not any(one.explained_by for one in pair):
            yield placed[first], placed[second]


def _stands_for(finding: Finding, known: Known) -> bool:
    """Unless the known motif is but one part of it."""
    covered = whole_correlation(finding.motif.probabilities, known.motif.probabilities)
    is_part = finding.shows(known.motif) and covered < SAME_MOTIF
    return not is_part and (covered >= SAME_MOTIF or finding.motif.family == known.motif.family)
