"""The motifs of many experiments or tasks, as one list without repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cknseq.enrichment.known import Known
from cknseq.formats.tsv import Cell, RowTable, log10_of
from cknseq.motifs.matrix import Motif
from cknseq.motifs.similarity import cluster
from cknseq.report.known import as_number
from cknseq.report.tables import LATER_COLUMNS, MOTIF_COLUMNS, PROFILE_COLUMNS

ENRICHMENT_COLUMNS = (
    *("experiment", "motif", "family", "positives_share", "negatives_share", "q"),
    *("log10_p", "discovered", "label"),
)


@dataclass(frozen=True, eq=False)
class Member:
    """A motif and its row of motifs.tsv."""

    motif: Motif
    row: dict[str, Any]

    @property
    def support(self) -> float:
        """The excess fraction of positives with a site; for an untested motif, its importance."""
        if self.row["positives_share"] is None:
            return float(self.row["model_share"])
        return float(self.row["positives_share"] - self.row["negatives_share"])

    @property
    def name(self) -> str:
        """Its label. An earlier release's row has none, and perhaps no family."""
        names = map(self.row.get, ("label", "family", "match"))
        return str(next(filter(None, names), self.motif.core))

    @property
    def log10_evalue(self) -> float:
        return log10_of(self.row["evalue"] or "1")


@dataclass(frozen=True, eq=False)
class Entry:
    """One experiment or task.

    Attributes:
        facts: The cells of its row in the overview.
        members: The motifs that were discovered in it.
        measured: Each motif of the catalogue in its sequences, or `None` if those are not at hand.
    """

    name: str
    facts: dict[str, Any]
    members: Sequence[Member] = ()
    report: str | None = None
    measured: Sequence[Known] | None = None


@dataclass(frozen=True, eq=False)
class CatalogueMotif:
    """A motif of the catalogue: its best-supported member, renamed, and who else found it."""

    best: Member
    uses: dict[str, list[Member]] = field(default_factory=dict)


def make_catalogue(entries: Sequence[Entry], both_strands: bool = True) -> list[CatalogueMotif]:
    """The clusters of all entries' motifs, the most widely found first."""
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
        threshold = best.row["threshold"]  # A motif that was read from a file has none.
        motif = replace(
            best.motif, name=name, log10_evalue=log10_evalue, threshold=threshold, parent=""
        )
        catalogue.append(CatalogueMotif(Member(motif, best.row | {"motif": name})))
        for user, member in (found[row] for row in rows):
            catalogue[-1].uses.setdefault(user, []).append(member)
    return catalogue


def ranks_of(catalogue: Sequence[CatalogueMotif]) -> dict[Member, int]:
    """Each member's number in the catalogue, from 1."""
    numbered = enumerate((listed.uses.values() for listed in catalogue), 1)
    return {member: rank for rank, uses in numbered for members in uses for member in members}


def catalogue_table(catalogue: Sequence[CatalogueMotif]) -> RowTable:
    """motifs.tsv, with the entry that each row's figures are from and the number that have it."""
    later = LATER_COLUMNS + PROFILE_COLUMNS
    rows = (
        [
            *(listed.best.row[name] for name in MOTIF_COLUMNS),
            next(iter(listed.uses)),
            len(listed.uses),
            *map(listed.best.row.get, later),
            listed.best.name,
        ]
        for listed in catalogue
    )
    return RowTable((*MOTIF_COLUMNS, "source", "found_in", *later, "label"), rows)


def usage_table(
    catalogue: Sequence[CatalogueMotif], entries: Sequence[Entry], noun: str
) -> RowTable:
    """A row for each motif of each entry, with its name in the catalogue."""
    ranks = ranks_of(catalogue)
    rows: list[list[Cell]] = []
    for entry in entries:
        for member in entry.members:
            cells = member.motif.name, member.motif.consensus, member.support, member.row["evalue"]
            rows.append([entry.name, f"motif_{ranks[member]}", *cells])
    return RowTable((noun, "motif", "own_motif", "consensus", "share", "evalue"), rows)


def enrichment_table(catalogue: Sequence[CatalogueMotif], entries: Sequence[Entry]) -> RowTable:
    """A row for each motif of the catalogue in each entry."""
    rows = (
        [
            *(entry.name, listed.best.motif.name, listed.best.row.get("family")),
            *_measured_cells(entry.measured[number] if entry.measured else None),
            entry.report and ("yes" if entry.name in listed.uses else "no"),  # Unless unsearched.
            listed.best.name,
        ]
        for entry in entries
        for number, listed in enumerate(catalogue)
    )
    return RowTable(ENRICHMENT_COLUMNS, rows)


def _measured_cells(measured: Known | None) -> list[Cell]:
    if measured is None:
        return [None] * 4
    shares = round(measured.positive_fraction, 4), round(measured.negative_fraction, 4)
    return [*shares, as_number(measured.log10_q), round(measured.log10_p, 2) or 0]  # Never -0.
