"""known.tsv, spacings.tsv, and the families that a page or a message shows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from cknseq.discovery.findings import Finding
from cknseq.enrichment.known import Known, by_family
from cknseq.enrichment.spacing import Spacing
from cknseq.formats.tsv import Cell, scientific
from cknseq.motifs.matrix import Motif
from cknseq.motifs.symbols import plain

KNOWN_COLUMNS = (
    *("motif_id", "name", "family", "positives_share", "negatives_share", "log10_p", "q"),
    *("consensus", "threshold", "rank_in_family", "explained_by", "flags", "central_log10_p"),
    *("depleted_log10_p", "depleted_q", "label"),
)
SPACING_COLUMNS = (
    *("first", "second", "orientation", "gap", "count", "expected", "evalue"),
    *("first_name", "second_name", "composite"),
)
MAX_FAMILY_LINES, MAX_FAMILY_ROWS = 5, 12  # In messages, and on a page before it is unfolded.


class Family(NamedTuple):
    """An enriched family of known motifs, and the first discovered motif that shows it.

    Attributes:
        best: The strongest member with sites of its own, or else the strongest.
    """

    best: Known
    finding: Finding | None


def enriched_families(known: Sequence[Known], findings: Sequence[Finding] = ()) -> list[Family]:
    families = []
    for name, members in by_family([tested for tested in known if tested.is_significant]).items():
        best = next((member for member in members if not member.explained_by), members[0])
        named = (finding for finding in findings if finding.motif.family == name)
        similar = (
            finding
            for finding in findings
            if not finding.matches or name in finding.motif.family.split("::")
            if finding.shows(best.motif)
        )
        families.append(Family(best, next(chain(named, similar), None)))
    return sorted(families, key=lambda family: family.best.log10_p)


def adds_to(label: str, match: str) -> bool:
    """Whether the nearest matrix has a name that the label lacks."""
    return bool(match) and plain(match) not in map(plain, [label, *re.split(r"[ /(),]", label)])


def family_lines(known: Sequence[Known], where: str) -> list[str]:
    return [
        f"{best.motif.printed_name:<40}  q={scientific(best.log10_q):<9}  "
        f"{best.positive_fraction:>4.0%} {where} against {best.negative_fraction:.0%}"
        for best, _ in enriched_families(known)
        if not (best.explained_by or best.flags)
    ][:MAX_FAMILY_LINES]


def known_rows(known: Sequence[Known], depleted: Sequence[Known]) -> Iterator[list[Cell]]:
    others = {tested.motif: tested for tested in depleted}
    ranks = Counter[str]()
    for tested in known:
        motif = tested.motif
        other = others.get(motif)
        ranks[motif.family] += 1
        yield [
            *(motif.name, motif.title, motif.family),
            *(round(tested.positive_fraction, 4), round(tested.negative_fraction, 4)),
            *(round(tested.log10_p, 2), as_number(tested.log10_q)),
            *(motif.consensus, round(tested.threshold, 2), ranks[motif.family]),
            full_name(tested.explained_by),
            ",".join(tested.flags) or None,
            tested.centrality and round(tested.centrality.log10_p, 2),
            *((round(other.log10_p, 2), as_number(other.log10_q)) if other else (None, None)),
            motif.printed_name,
        ]


def spacing_rows(spacings: Sequence[Spacing]) -> Iterator[list[Cell]]:
    for pair in spacings:
        yield [
            *(pair.first.name, pair.second.name, pair.orientation, pair.gap, pair.count),
            *(round(pair.expected, 2), scientific(pair.log10_evalue)),
            *(short_name(pair.first), short_name(pair.second), pair.composite),
        ]


def full_name(motif: Motif | None) -> str | None:
    return f"{motif.title} ({motif.name})" if motif else None


def short_name(motif: Motif) -> str:
    """A motif's usual name without its brackets. A file's motif goes by its own title."""
    is_found = motif.label == motif.consensus
    return motif.printed_name.partition(" (")[0] if is_found or motif.usual_name else motif.title


def as_number(log10_value: float) -> float:
    return float(f"{10**log10_value:.3g}")
