"""The motifs of many experiments or tasks, as one list without repeats."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cknseq.formats.tsv import format_tsv
from cknseq.motifs.matrix import Motif
from cknseq.motifs.similarity import cluster
from cknseq.report.known import headline
from cknseq.report.tables import LATER_COLUMNS, MOTIF_COLUMNS


@dataclass(frozen=True, eq=False)
class Member:
    """A motif and its row of motifs.tsv."""

    motif: Motif
    row: dict[str, Any]

    @property
    def support(self) -> float:
        """The fraction of positives with a site, beyond chance; if untested, its importance."""
        if self.row["positives_share"] is None:
            return float(self.row["model_share"])
        return float(self.row["positives_share"] - self.row["negatives_share"])

    @property
    def name(self) -> str:
        """An earlier release's row has no family."""
        match = self.row["match"] or ""
        return headline(self.row.get("family") or match, [match] * bool(match))

    @property
    def log10_evalue(self) -> float:
        mantissa, exponent = (self.row["evalue"] or "1e0").split("e")
        return math.log10(float(mantissa)) + int(exponent)


@dataclass(frozen=True, eq=False)
class Entry:
    """One experiment or task. `facts` are the cells of its row in the overview."""

    name: str
    facts: dict[str, Any]
    members: Sequence[Member] = ()
    report: str | None = None


@dataclass(frozen=True, eq=False)
class CatalogueMotif:
    """A motif of the catalogue: its best-supported member, renamed, and who else found it."""

    best: Member
    uses: dict[str, list[Member]] = field(default_factory=dict)

    def support_in(self, entry: Entry) -> float | None:
        return max((one.support for one in self.uses.get(entry.name, ())), default=None)


def make_catalogue(entries: Sequence[Entry], both_strands: bool = True) -> list[CatalogueMotif]:
    """The most widely found motif comes first."""
    found = sorted(
        ((entry.name, member) for entry in entries for member in entry.members),
        key=lambda pair: (bool(pair[1].row["flags"]), pair[1].log10_evalue, -pair[1].support),
    )
    groups = cluster([member.motif.probabilities for _, member in found], both_strands)
    groups.sort(key=lambda rows: -len({found[row][0] for row in rows}))
    catalogue = []
    for rank, rows in enumerate(groups, 1):
        best, name = found[rows[0]][1], f"motif_{rank}"
        log10_evalue = best.log10_evalue if best.row["evalue"] else None
        motif = replace(best.motif, name=name, log10_evalue=log10_evalue, parent="")
        catalogue.append(CatalogueMotif(Member(motif, best.row | {"motif": name})))
        for user, member in (found[row] for row in rows):
            catalogue[-1].uses.setdefault(user, []).append(member)
    return catalogue


def ranks_of(catalogue: Sequence[CatalogueMotif]) -> dict[Member, int]:
    """Each member's number in the catalogue, from 1."""
    numbered = enumerate((listed.uses.values() for listed in catalogue), 1)
    return {member: rank for rank, uses in numbered for members in uses for member in members}


def catalogue_table(catalogue: Sequence[CatalogueMotif]) -> Iterator[str]:
    """motifs.tsv, with the entry that each row's figures are from and the number that have it."""
    rows = (
        [
            *(one.best.row[name] for name in MOTIF_COLUMNS),
            next(iter(one.uses)),
            len(one.uses),
            *map(one.best.row.get, LATER_COLUMNS),
        ]
        for one in catalogue
    )
    return format_tsv((*MOTIF_COLUMNS, "source", "found_in", *LATER_COLUMNS), rows)


def usage_table(
    catalogue: Sequence[CatalogueMotif], entries: Sequence[Entry], noun: str
) -> Iterator[str]:
    """A row for each motif of each entry, with its name in the catalogue."""
    ranks = ranks_of(catalogue)
    pairs = ((entry.name, one, one.motif) for entry in entries for one in entry.members)
    rows = (
        (name, f"motif_{ranks[one]}", motif.name, motif.consensus, one.support, one.row["evalue"])
        for name, one, motif in pairs
    )
    return format_tsv((noun, "motif", "own_motif", "consensus", "share", "evalue"), rows)
