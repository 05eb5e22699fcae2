"""A list or table of genes, matched with an annotation."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cknseq.errors import DataError
from cknseq.formats.changes import for_other_columns, split_rows
from cknseq.formats.columns import Roles, checked_columns, named_columns
from cknseq.formats.genes import Fit, GeneIndex, Match
from cknseq.formats.labels import read_labels
from cknseq.formats.layouts import CHANGE_TITLES, GENE_TITLES, LABEL_TITLES, Choices
from cknseq.formats.table import Cells, Row, Table, find_table, split_line
from cknseq.formats.values import read_values
from cknseq.sequences import Indices, Mask
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

_TITLES = GENE_TITLES | LABEL_TITLES
# Such a column is often added to another, and full of gaps, so the content decides first.
_OTHER_TITLES = re.compile(r"(entrez|ensembl|transcript|locus|ncbi).*(id|tag)|entrez(gene)?")
_NUMBER = re.compile(r"(\d+)(?:[.,]00?)?")
_ID_AND_NAME = re.compile(r"([^|]+)\|[A-Za-z][^|,;\s]*")
_PLACEHOLDER = re.compile(r"(?i)[-.]*|#?N/?A|<NA>|NaN|null|none")
_DATE_AS_NUMBER = re.compile(r"[34]\d{4}")  # Days since 1900.
_DATE_OR_ROUNDED = re.compile(
    r"\d\d?[-./ ]+[^\W\d]{3,4}\.?([-./ ]\d+)?|[^\W\d]{3}[- ]\d\d|\d+([-./]\d+){2}( 00:00.*)?"
    r"|\d([.,]\d+)?[Ee]\+\d+"
)
_NO_MATCH = Match([], Fit.NONE)


class Listed(NamedTuple):
    """The number of each gene in the annotation, with its label and its values."""

    genes: Indices
    labels: Mask | None
    values: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class GeneListReader:
    """Finds the genes of a list in `index`, whose file messages call `annotation`."""

    index: GeneIndex
    annotation: str

    def read(
        self, head: Sequence[Row], lines: Iterable[Row], source: str, choices: Choices, remark: str
    ) -> Listed:
        """The listed genes, each once. `remark` ends the line that says what was understood."""
        table, plain = self.table(head, lines, source, choices), for_other_columns(choices)
        roles = self.roles(table, plain)
        summary = f"genes from {table.name(roles['name'])}; {remark}"
        labels = read_labels(table, roles, plain, summary)
        rows, sides = split_rows(table, choices) or (np.arange(len(table.rows)), None)
        labels = labels[rows] if sides is None and labels is not None else sides
        numbers = self.numbers(table, roles["name"], rows)
        # A gene with both labels is a positive. Of a split's rows, the most significant is first.
        is_later = ~labels if labels is not None and sides is None else np.zeros(len(rows), bool)
        order = np.argsort(is_later, kind="stable")
        firsts = np.sort(order[np.unique(numbers[order], return_index=True)[1]])
        firsts = firsts[numbers[firsts] >= 0]
        if repeated := (numbers >= 0).sum() - len(firsts):
            log.info(f"{source}: {repeated:,} row(s) name a gene again, which counts once")
        values = read_values(table, roles, plain)
        return Listed(
            numbers[firsts],
            None if labels is None else labels[firsts],
            {title: column[rows[firsts]] for title, column in values.items()},
        )

    def roles(self, table: Table, choices: Choices) -> Roles:
        """The column of each role. That of the genes is "name"."""
        roles = checked_columns(table, _TITLES, choices)
        if "name" not in roles:
            column = self._column_of_names(table)
            roles["name"] = _plain_column(table) if column is None else column
            self._warn_of_other_genes(table, roles["name"])
        elif "name" not in choices.roles and not table.keys[0]:
            # Symbols that were added to a table of identifiers have gaps.
            is_fuller = 0 < self._known(table, roles["name"]) < self._known(table, 0)
            roles["name"] = 0 if is_fuller else roles["name"]
        return roles

    def table(
        self, head: Sequence[Row], lines: Iterable[Row], source: str, choices: Choices
    ) -> Table:
        """The table of these lines, split in the first way that shows genes."""

        def is_header(table: Table) -> bool:
            if table.titles and self._match(table.titles[0]).fit <= Fit.NAME:  # As the fly's `y`.
                return False
            is_known = named_columns(table, _TITLES | CHANGE_TITLES, choices.by_title)
            is_vector = tuple(table.titles[-1:]) == ("x",)  # As R saves one.
            if is_known or is_vector or any(map(_OTHER_TITLES.fullmatch, table.keys)):
                return True
            # Or a first gene that the annotation lacks would pass for the titles.
            line = table.first_line - 1
            below = replace(table, titles=(), first_line=line).of(head, is_trial=True)
            return len(table.titles) > 1 and line in below.lines and _starts_with_titles(below)

        def fits(table: Table, cells: Iterable[str], worst: Fit) -> bool:
            # A delimiter at the end of each row must not pass for a column of row names.
            is_shifted = table.titles[:1] == ("",) and not any(table.cells(len(table.titles) - 1))
            return not is_shifted and any(self._match(cell).fit <= worst for cell in cells)

        def has_names(table: Table) -> bool:
            words = (cell for row in table.rows for cell in row if not _is_number(cell))
            return fits(table, words, Fit.OTHER_SPELLING)

        # Any count may pass for an Entrez number, and a word for an alias, so these come second.
        def starts_with_genes(table: Table) -> bool:
            column = named_columns(table, GENE_TITLES, choices).get("name", _plain_column(table))
            return fits(table, table.cells(column), Fit.ALIAS)

        head = [line for line in head if "".join(line[1]).strip()]
        found = (
            find_table(head, Table(source), is_header, has_names)
            or find_table(head, Table(source), is_header, starts_with_genes)
            # Names that are all unknown are reported later, with examples.
            or find_table(head, Table(source), is_header, lambda table: bool(table.titles))
            or Table(source)
        )
        if found.titles and not is_header(found) and found.width <= 1:
            found = replace(found, titles=(), first_line=1)
        elif _starts_with_titles(found):  # Columns may be named after genes, as for knock-outs.
            titles, first = found.rows[0], found.lines[0]
            row_names = ("",) * (len(found.rows[1]) > len(titles))  # R gives them no title.
            found = replace(found, titles=(*row_names, *titles), first_line=first + 1)
        else:
            found = self._without_false_row_names(found, dict(head).get(found.first_line - 1, ""))
        if not (table := found.of(lines)).rows:
            raise DataError(f"{source} lists no genes")
        if len(table.rows) == 1 and not table.titles:  # All on one line.
            names = table.rows[0]
            return replace(table, rows=[[n] for n in names], lines=[*table.lines] * len(names))
        return table

    def _without_false_row_names(self, table: Table, header: str | Cells) -> Table:
        """The table, unless its genes show that an extra cell in each row is no row name of R's."""
        column = named_columns(table, GENE_TITLES).get("name")
        if not column or table.titles[0] or split_line(header, table.delimiter)[:1] == ("",):
            return table
        if self._known(table, column) or not self._known(table, column - 1):
            return table
        unshifted = replace(table, titles=table.titles[1:])
        if str(header).removesuffix('""').endswith(table.delimiter):  # The last has no title.
            return unshifted
        if len(unshifted.titles) in map(len, table.rows):
            unshifted.check_width(0, len(unshifted.titles))
        return table

    def _warn_of_other_genes(self, table: Table, column: int) -> None:
        """Warn of genes in other columns, as in a list that is wrapped or holds several sets."""
        ours = [self._match(cell).genes for cell in table.sample.cells(column)]
        for other in table.leading:
            cells = table.sample.cells(other)
            theirs = ([] if _is_number(cell) else self._match(cell).genes for cell in cells)
            count = sum(bool(a and b) and a[0] not in b for a, b in zip(ours, theirs, strict=True))
            if 2 * count > sum(map(bool, cells)):
                log.warning(
                    f"{table.source}: only the genes in {table.name(column)} are used, though "
                    f"{table.name(other)} holds others; list one gene on each line, or choose "
                    "with --column name=…"
                )
                return

    def _known(self, table: Table, column: int) -> int:
        """How many of a sample's names are genes. Numbers, being row names or counts, are not."""
        cells = table.sample.cells(column)
        return sum(not _is_number(cell) and bool(self._match(cell).genes) for cell in cells)

    def _column_of_names(self, table: Table) -> int | None:
        """The first column with many known names."""
        for column in table.leading:
            cells, known = table.sample.cells(column), self._known(table, column)
            if 2 * known > len(cells) and 2 * len(set(cells)) > min(len(cells), 20):
                return column
        return None

    def _match(self, cell: str) -> Match:
        """A cell's genes, also as a spreadsheet, pandas or StringTie's `id|name` writes them."""
        match = self.index.find(name := cell.strip().removeprefix("'"))
        if _PLACEHOLDER.fullmatch(name):  # The fly has the genes `na` and `nan`.
            return match if match.fit <= Fit.NAME else _NO_MATCH
        if match.genes:
            return match
        longer = _NUMBER.fullmatch(name) or _ID_AND_NAME.fullmatch(name)
        return self.index.find(longer[1]) if longer else match

    def numbers(self, table: Table, column: int, rows: Indices) -> Indices:
        """The gene of each of these rows, or −1. All but a plain match is reported."""
        cells = table.cells(column)
        matches = list(map(self._match, cells))
        # Among symbols, 45352 is no Entrez number but a date, which was once MARCH1.
        if are_symbols := 2 * sum(map(_is_number, cells)) < len(cells):
            matches = [
                _NO_MATCH if _DATE_AS_NUMBER.fullmatch(cell) and match.fit > Fit.NAME else match
                for cell, match in zip(cells, matches, strict=True)
            ]
        chosen = [(cells[row], matches[row]) for row in rows.tolist()]
        if unknown := [name for name, match in chosen if not match.genes]:
            problem = self._unmatched(table.source, unknown, len(rows), are_symbols)
            # A table of all genes may well have more than an annotation of the coding ones.
            known = {match.genes[0] for match in matches if match.genes}
            is_most = 2 * len(unknown) > len(rows) and 2 * len(known) < len(self.index.genes)
            if is_most or len(unknown) == len(rows):
                raise DataError(f"{problem}. {self._remedy(table, column)}")
            log.warning(problem)
        self._report_choices(table.source, chosen)
        return np.array([hit.genes[0] if len(hit.genes) == 1 else -1 for _, hit in chosen], int)

    def _unmatched(self, source: str, unknown: list[str], total: int, are_symbols: bool) -> str:
        problem = (
            f"{source}: {len(unknown):,} of {total:,} names are not in {self.annotation}: "
            f"{some_names(unknown)}"
        )
        damaged = [name for name in unknown if _DATE_OR_ROUNDED.fullmatch(name)]
        damaged += (name for name in unknown if are_symbols and _DATE_AS_NUMBER.fullmatch(name))
        if not damaged:
            return problem
        return (
            f"{problem}. A spreadsheet seems to have turned {len(damaged):,} into dates or "
            f"rounded numbers ({some_names(damaged)}); import that column as text"
        )

    def _remedy(self, table: Table, column: int) -> str:
        genes = self.index.genes
        other = self._column_of_names(table)
        known = f"It has names like {some_names(filter(None, (genes[0].id, genes[0].name)))}"
        if other is None and table.cells(column)[0] in {gene.chromosome for gene in genes}:
            return "These are chromosomes; if the file holds peaks, leave --gtf out"
        if other is None or other == column:
            return f"{known}; --column name=… picks others"
        return f"{known}, as in {table.name(other)}; add --column name={other + 1}"

    def _report_choices(self, source: str, chosen: list[tuple[str, Match]]) -> None:
        genes = self.index.genes
        if ambiguous := [(name, match) for name, match in chosen if len(match.genes) > 1]:
            name, match = ambiguous[0]
            places = (
                f"{gene.id} at {gene.chromosome}:{gene.start + 1}" if gene.chromosome else gene.id
                for gene in map(genes.__getitem__, match.genes)
            )
            problem = (
                f"{source}: {len(ambiguous):,} name(s) fit several genes, and are left out: "
                f"{some_names(name for name, _ in ambiguous)}. List the identifier of the one "
                f"that you mean; {name!r} fits {some_names(places)}"
            )
            if not any(len(match.genes) == 1 for _, match in chosen):
                raise DataError(problem)
            log.warning(problem)
        found = [(name, match) for name, match in chosen if len(match.genes) == 1]
        if copied := [name for name, match in found if match.copies]:
            log.info(
                f"{source}: {len(copied):,} gene(s) have copies on Y, on scaffolds or outside the "
                f"genome, which are not used: {some_names(copied)}"
            )
        if aliases := [(name, match) for name, match in found if match.fit == Fit.ALIAS]:
            name, match = aliases[0]
            log.info(
                f"{source}: {len(aliases):,} name(s) are found as aliases, such as {name!r} for "
                f"{self.index.title(match.genes[0])!r}"
            )


def _starts_with_titles(table: Table) -> bool:
    """Whether its first row has text above most columns of numbers."""
    columns = (np.isnan(table.numbers(column)) for column in table.leading)
    is_text = [is_nan[0] for is_nan in columns if len(is_nan) > 1 and not is_nan[1:].any()]
    has_placeholder = any(map(_PLACEHOLDER.fullmatch, table.rows[0][1:])) if is_text else False
    return not table.titles and not has_placeholder and 2 * sum(is_text) > len(is_text)


def _plain_column(table: Table) -> int:
    """The column with a title such as `entrez`, or else the first after any row numbers."""
    if titled := [n for n, key in enumerate(table.keys) if _OTHER_TITLES.fullmatch(key)]:
        return titled[0]
    counts = table.whole_numbers(0)
    is_counter = len(counts) and counts[0] in (0, 1) and (np.diff(counts) == 1).all()
    return int(bool(is_counter) and table.width > 1)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))
