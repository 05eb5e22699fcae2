"""known.tsv, spacings.tsv, and the families that a page or a message shows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cknseq.discovery.findings import Finding
from cknseq.enrichment.known import Known, by_family
from cknseq.enrichment.spacing import Spacing
from cknseq.formats.tsv import Cell, scientific
from cknseq.motifs.matrix import Motif
from cknseq.motifs.symbols import plain
from cknseq.report import settings

KNOWN_COLUMNS = (
    *("motif_id", "name", "family", "positives_share", "negatives_share", "log10_p", "q"),
    *("consensus", "threshold", "rank_in_family", "explained_by", "flags", "central_log10_p"),
    *("depleted_log10_p", "depleted_q", "label"),
)
SPACING_COLUMNS = (
    *("first", "second", "orientation", "gap", "count", "expected", "evalue"),
    *("first_name", "second_name", "composite"),
)


class Family(NamedTuple):
    """Its enriched members, and the first found motif that shows it.

    Attributes:
        best: The strongest member with sites of its own, or else the strongest.
    """

    best: Known
    finding: Finding | None

    @property
    def is_plain(self) -> bool:
        return not (self.best.explained_by or self.best.flags)


def enriched_families(known: Sequence[Known], findings: Sequence[Finding] = ()) -> list[Family]:
    families = []
    for name, members in by_family([one for one in known if one.is_significant]).items():
        best = next((one for one in members if not one.explained_by), members[0])
        showing = [one for one in findings if one.motif.family == name] or [
            one
            for one in findings
            if (not one.matches or name in one.motif.family.split("::")) and one.shows(best.motif)
        ]
        families.append(Family(best, next(iter(showing), None)))
    return sorted(families, key=lambda one: one.best.log10_p)


def headline(label: str, match: str) -> str:
    """The label, and then the nearest matrix unless the label has its name."""
    return f"{label} [nearest matrix {match}]" if adds_to(label, match) else label


def adds_to(label: str, match: str) -> bool:
    return bool(match) and plain(match) not in map(plain, [label, *re.split(r"[ /(),]", label)])


def family_lines(known: Sequence[Known], where: str) -> list[str]:
    return [
        f"{one.best.motif.printed_name:<40}  q={scientific(one.best.log10_q):<9}  "
        f"{one.best.positive_fraction:>4.0%} {where} against {one.best.negative_fraction:.0%}"
        for one in enriched_families(known)
        if one.is_plain
    ][: settings.MAX_FAMILY_LINES]


def known_rows(known: Sequence[Known], depleted: Sequence[Known]) -> Iterator[list[Cell]]:
    others, ranks = {one.motif: one for one in depleted}, Counter[str]()
    for one in known:
        motif, other, leader = one.motif, others.get(one.motif), one.explained_by
        ranks[motif.family] += 1
        yield [
            *(motif.name, motif.title, motif.family),
            *(round(one.positive_fraction, 4), round(one.negative_fraction, 4)),
            *(round(one.log10_p, 2), as_number(one.log10_q)),
            *(motif.consensus, round(one.threshold, 2), ranks[motif.family]),
            f"{leader.title} ({leader.name})" if leader else None,
            ",".join(one.flags) or None,
            one.centrality and round(one.centrality.log10_p, 2),
            *((round(other.log10_p, 2), as_number(other.log10_q)) if other else (None, None)),
            motif.printed_name,
        ]


def spacing_rows(spacings: Sequence[Spacing]) -> Iterator[list[Cell]]:
    for one in spacings:
        yield [
            *(one.first.name, one.second.name, one.orientation, one.gap, one.count),
            *(round(one.expected, 2), scientific(one.log10_evalue)),
            *(short_name(one.first), short_name(one.second), one.composite),
        ]


def short_name(motif: Motif) -> str:
    """Without what a usual name has in brackets. A file's motif goes by its own title."""
    is_found = motif.label == motif.consensus
    return motif.printed_name.partition(" (")[0] if is_found or motif.usual_name else motif.title


def as_number(log10_value: float) -> float:
    return float(f"{10**log10_value:.3g}")
