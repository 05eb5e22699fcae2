"""Which column of a table of intervals is which: by their titles, or else by BED's order."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cknseq.errors import DataError
from cknseq.formats.rows import (
    Row,
    may_be_thousands,
    parse_number,
    parse_position,
    title,
)
from cknseq.sequences import Indices

_CHROMOSOME = re.compile(r"chr.*|[XYM]|MT", re.IGNORECASE)
MINUS = {"-", "−", "–", "'-", "-1"}
_TITLES = {
    "chromosome": ("chrom", "chr", "chromosome", "seqnames", "seqname", "contig"),
    "start": ("chromstart", "start"),
    "end": ("chromend", "end", "stop"),
    "name": ("name", "peakid", "id"),
    "strand": ("strand",),
    "signal": (
        "signalvalue",
        "signal",
        "foldenrichment",
        "foldchange",
        "findpeaksscore",
        "score",
        "peakscore",
    ),
    "summit": ("abssummit", "summit", "peak", "pointsource"),
    "length": ("length", "width"),
}


class Table(NamedTuple):
    rows: list[Row]
    source: str

    def cells(self, column: int | None) -> list[str]:
        return [
            cells[column] if column is not None and column < len(cells) else ""
            for _, cells in self.rows
        ]

    def numbers(self, column: int | None) -> NDArray[np.float64]:
        cells = self.cells(column)
        if may_be_thousands(cells):
            cells = [cell.replace(",", "") for cell in cells]
        return np.array([parse_number(cell) if cell else np.nan for cell in cells])

    def whole_numbers(self, column: int | None) -> NDArray[np.float64]:
        """NaN for anything else, and so for −1."""
        return np.array([parse_position(cell) for cell in self.cells(column)], np.float64)

    def positions(self, column: int) -> Indices:
        cells = self.cells(column)
        values = [parse_position(cell) for cell in cells]
        if None in values:
            row = values.index(None)
            problem = f"{cells[row]!r} is no position" if cells[row] else "a column is missing"
            rounded = "; a spreadsheet has rounded it" if "E+" in cells[row] else ""
            raise self.error(row, f"{problem}{rounded}; a row needs a chromosome, start and end")
        return np.array(values, np.int64)

    def error(self, row: int, problem: str) -> DataError:
        return DataError.at(self.source, self.rows[row][0], problem)


def find_columns(titles: list[str], table: Table) -> dict[str, int]:
    shift = int(bool(table.rows) and _has_row_names(titles, table.rows))
    return _titled_columns(titles, table, shift) or _standard_columns(table, shift)


def plain_titles(cells: list[str]) -> list[str]:
    """Without what HOMER adds in brackets."""
    return [title(cell.partition(" (")[0]) for cell in cells]


def titled_roles(cells: list[str]) -> dict[str, int]:
    """Empty unless the cells are titles for a chromosome, a start and an end."""
    titles = plain_titles(cells)
    if not {"signalvalue", "pvalue", "qvalue"} & set(titles):  # Elsewhere it is a peak's number.
        titles = ["name" if one == "peak" else one for one in titles]
    roles = {
        role: titles.index(present[0])
        for role, wanted in _TITLES.items()
        if (present := [one for one in wanted if one in titles])
    }
    return roles if {"chromosome", "start", "end"} <= set(roles) else {}


def _titled_columns(titles: list[str], table: Table, shift: int) -> dict[str, int]:
    # R may give its row names no title.
    untitled = shift if table.rows and len(table.rows[0][1]) > len(titles) else 0
    columns = {role: column + untitled for role, column in titled_roles(titles).items()}
    first = columns.get("chromosome", 0)
    is_in_order = (columns.get("start"), columns.get("end")) == (first + 1, first + 2)
    if is_in_order and set(table.cells(first + 5)) <= {"+", ".", "*", *MINUS} - {"-1"}:
        # BED's own layout, under titles that do not all say so.
        standard = _standard_columns(table, first)
        is_narrow = all(len(cells) == first + 10 for _, cells in table.rows)
        roles = ("strand", "signal", "summit") if is_narrow else ("strand",)
        columns = {role: standard[role] for role in roles if role in standard} | columns
    return columns


def _has_row_names(titles: list[str], rows: list[Row]) -> bool:
    """Whether the chromosome is the second cell. A numbered one could pass for a start."""
    sample = [cells for _, cells in rows[:100]]
    bounds = [[parse_position(cell) for cell in cells[2:4]] for cells in sample]
    if not all(len(pair) == 2 and None not in pair and pair == sorted(pair) for pair in bounds):  # type: ignore[type-var]
        return False
    if all(parse_position(cells[1]) is None for cells in sample):
        return True
    names = {cells[0] for cells in sample}
    if len(names) < len(sample) or any(map(_CHROMOSOME.fullmatch, names)):
        return False
    if titles:
        return titles[0] == "" or len(sample[0]) == len(titles) + 1
    could_be_chromosomes = all(re.fullmatch(r"[1-9]\d?|.*\D.*", cells[1]) for cells in sample)
    return len(sample) > 2 and all(map(str.isdigit, names)) and could_be_chromosomes


def _standard_columns(table: Table, shift: int) -> dict[str, int]:
    columns = {"chromosome": 0, "start": 1, "end": 2, "name": 3, "signal": 4, "strand": 5}
    count = max((len(cells) for _, cells in table.rows), default=0) - shift
    if count == 4 and not np.isnan(table.numbers(3 + shift)).any():
        columns["signal"] = 3  # As in bedGraph.
    elif count >= 9 and _is_encodes(table, shift):
        columns["signal"] = 6 if len(np.unique(table.numbers(6 + shift))) > 1 else 4
        columns["summit"] = 9
    return {role: column + shift for role, column in columns.items()}


def _is_encodes(table: Table, shift: int) -> bool:
    """Whether columns 7 on are a signal, p, q and summit, and not BED's thick part and blocks."""
    starts, ends, first, last, blocks = (table.whole_numbers(n + shift) for n in (1, 2, 6, 7, 9))
    is_thick = (starts <= first) & (first <= last) & (last <= ends) & (last > 0)
    sizes, offsets = (
        np.array(
            [len(re.findall(r"\d+", one)) if re.fullmatch(r"[\d,]+", one) else -1 for one in cells]
        )
        for cells in (table.cells(10 + shift), table.cells(11 + shift))
    )
    has_blocks = (blocks == sizes) & (blocks == offsets)
    is_text = np.isnan(table.numbers(6 + shift)) & ~np.isin(table.cells(6 + shift), ["", ".", "NA"])
    return bool(np.mean(is_thick | has_blocks | is_text) < 0.5)
