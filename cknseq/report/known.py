"""known.tsv, spacings.tsv, and the families that a page or a message shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cknseq.discovery.findings import Finding
from cknseq.enrichment.known import Known, by_family
from cknseq.enrichment.spacing import Spacing
from cknseq.formats.tsv import Cell, scientific
from cknseq.motifs.matrix import Motif
from cknseq.report import settings

KNOWN_COLUMNS = (
    *("motif_id", "name", "family", "positives_share", "negatives_share", "log10_p", "q"),
    *("consensus", "threshold", "rank_in_family", "explained_by", "flags", "central_log10_p"),
    *("depleted_log10_p", "depleted_q"),
)
SPACING_COLUMNS = (
    *("first", "second", "orientation", "gap", "count", "expected", "evalue"),
    *("first_name", "second_name"),
)


class Family(NamedTuple):
    """Its enriched members, and the first found motif that shows it.

    Attributes:
        best: The strongest member with sites of its own, or else the strongest.
    """

    best: Known
    names: list[str]
    finding: Finding | None

    @property
    def is_plain(self) -> bool:
        return not (self.best.explained_by or self.best.flags)


def enriched_families(known: Sequence[Known], findings: Sequence[Finding] = ()) -> list[Family]:
    families = []
    for name, members in by_family([one for one in known if one.is_significant]).items():
        best = next((one for one in members if not one.explained_by), members[0])
        names = {one.motif.title.upper(): one.motif.title for one in (best, *members)}
        showing = [one for one in findings if one.motif.family == name] or [
            one
            for one in findings
            if (not one.matches or name in one.motif.family.split("::")) and one.shows(best.motif)
        ]
        families.append(Family(best, list(names.values()), next(iter(showing), None)))
    return sorted(families, key=lambda one: one.best.log10_p)


def headline(family: str, names: Sequence[str]) -> str:
    """The family, and then its first members, unless it is their name."""
    if [one.upper() for one in names] in ([], [family.upper()]):
        return family
    return f"{family}: {', '.join(names[: settings.MAX_MEMBERS])}"


def family_lines(known: Sequence[Known], where: str) -> list[str]:
    return [
        f"{headline(one.best.motif.family, one.names):<40}  q={scientific(one.best.log10_q):<9}  "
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
        ]


def spacing_rows(spacings: Sequence[Spacing]) -> Iterator[list[Cell]]:
    for one in spacings:
        yield [
            *(one.first.name, one.second.name, one.orientation, one.gap, one.count),
            *(round(one.expected, 2), scientific(one.log10_evalue)),
            *(short_name(one.first), short_name(one.second)),
        ]


def short_name(motif: Motif) -> str:
    """A found motif's label is its consensus, so its family says more."""
    return (motif.family or motif.core) if motif.label == motif.consensus else motif.title


def as_number(log10_value: float) -> float:
    return float(f"{10**log10_value:.3g}")
