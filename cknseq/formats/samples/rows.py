"""What a table's rows are: peaks, sequences or genes."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cknseq.errors import DataError
from cknseq.formats.columns import Roles, assign_roles
from cknseq.formats.genes import Fit
from cknseq.formats.layouts import PEAKS, REGION, Choices
from cknseq.formats.sequence_file import Reader, find_records_table, is_table
from cknseq.formats.table import Row, Table
from cknseq.sequences import Indices, Records
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

_PLACES = "chrom", "start", "end", "region"


@dataclass(frozen=True, eq=False)
class RowReader:
    """Makes records of a table's rows, by the `roles` of the columns in its `head`."""

    reader: Reader
    choices: Choices
    head: Table
    roles: Roles

    @classmethod
    def of(cls, head: Sequence[Row], source: str, reader: Reader, choices: Choices) -> Self:
        choices = choices._replace(reads_labels=False, has_samples=True)
        if not is_table(head):
            problem = "is no table; give a file for each group, or a table" if head else "is empty"
            raise DataError(f"{source} {problem}")
        if str(head[0][1]).startswith("%%MatrixMarket"):
            raise DataError(f"{source} lacks the names of its peaks and cells; give its folder")
        _refuse_transposed(head, source, reader)
        if reader.promoters:
            genes = reader.promoters.list_reader
            table = genes.table(head, head, source, choices)
            return cls(reader, choices, table, {"name": genes.roles(table, choices)["name"]})
        has_genome = bool(reader.genome)
        table, roles = find_records_table(head, source, choices, has_genome, reader.alphabet)
        roles = roles or _peak_roles(table, choices)
        _refuse_genes(table, roles)
        return cls(reader, choices, table, roles)

    @property
    def are_peaks(self) -> bool:
        return "sequence" not in self.roles and not self.reader.promoters

    def locate(self, table: Table) -> tuple[Records, Indices]:
        """The records, and each row's number among them, or −1. Repeats share a record."""
        if promoters := self.reader.promoters:
            column, rows = self.roles["name"], np.arange(len(table.rows))
            genes = promoters.list_reader.numbers(table, column, rows)
            summary = f"genes from {table.name(column)}; {promoters.description}"
            log.info(f"{table.source}: {len(rows):,} {summary}")
            firsts, numbers = _distinct(genes[genes >= 0].tolist())
            records = promoters.records(genes[genes >= 0][firsts], table.source)
            genes[genes >= 0] = numbers
            return records, genes
        if not self.are_peaks:  # Two records may well have one sequence.
            records = self.reader.read_table(table, dict(self.roles), self.choices)
            return records, np.arange(len(records))
        unranked = {**self.choices.roles, "score": "none", "signal": "none"}
        records = self.reader.read_table(table, None, self.choices._replace(columns=unranked))
        places = (self.roles[role] for role in (*_PLACES, "summit") if role in self.roles)
        firsts, numbers = _distinct(zip(*map(table.cells, places), strict=True))
        return records.select(firsts), numbers


def _peak_roles(table: Table, choices: Choices) -> Roles:
    """The columns that are no samples. Untitled counts could pass for a layout's statistics."""
    reading, roles = assign_roles(table, PEAKS, choices)
    roles |= {word: column for column, word in reading.words.items() if word == "strand"}
    if choices.layout:
        return roles | {f"column {column}": column for column in reading.words}
    if table.titles:
        return roles
    has_statistics = (
        reading.layout in ("narrowPeak", "broadPeak")
        and min(table.whole_numbers(column).min() for column in (6, 7, 8)) < 0
    )
    last = max(reading.words) if has_statistics else roles.get("strand", -1)
    last = 4 if _is_from_multiinter(table) else last
    kept = {role: at for role, at in roles.items() if role in _PLACES or at <= last}
    return kept | {f"column {column}": column for column in range(last + 1)}


def _is_from_multiinter(table: Table) -> bool:
    """Whether the fourth column counts the later flags, as from `bedtools multiinter`."""
    flags = [table.whole_numbers(column) for column in range(5, table.width)]
    return len(flags) > 1 and np.array_equal(table.whole_numbers(3), np.equal(flags, 1).sum(0))


def _distinct(keys: Iterable[object]) -> tuple[Indices, Indices]:
    """Where each distinct key first stands, and each key's number among those."""
    known: dict[object, int] = {}
    numbers = np.array([known.setdefault(key, len(known)) for key in keys], np.int64)
    return np.unique(numbers, return_index=True)[1], numbers


def _refuse_genes(table: Table, roles: Roles) -> None:
    """Refuse genes with counts, which pass for peaks until an end comes before its start."""
    if "chrom" not in roles or len(set(names := table.cells(roles["chrom"]))) < len(names):
        return
    starts, ends = (table.whole_numbers(roles[role]) for role in ("start", "end"))
    if (ends < starts).sum() > 1:
        raise DataError(
            f"{table.source} has no peaks; if {some_names(names)} are genes, add --gtf, with an "
            "annotation or a FASTA of promoters"
        )


def _refuse_transposed(head: Sequence[Row], source: str, reader: Reader) -> None:
    lines = [
        re.split(r"[\t,; ]+", text.replace('"', "")) if isinstance(text, str) else text
        for _, text in head
        if not text[0].startswith("#")
    ]
    if not lines or len(lines[0]) < max(len(lines), 10):
        return

    def is_row(cell: str) -> bool:
        if reader.promoters:
            return reader.promoters.list_reader.index.find(cell).fit <= Fit.NAME
        return bool(re.fullmatch(rf"{REGION}|[ACGTUN]{{12,}}|chr\w{{1,5}}", cell))

    def holds_rows(cells: Sequence[str]) -> bool:
        return 2 * sum(map(is_row, cells[:200])) > len(cells[:200])

    if not holds_rows([cells[0] for cells in lines[1:]]) and any(map(holds_rows, lines[:2])):
        raise DataError(
            f"{source} seems to be transposed: its columns are peaks, sequences or genes; give "
            "them as rows, with a column for each sample"
        )
