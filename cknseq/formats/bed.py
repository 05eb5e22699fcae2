"""Intervals: BED3 to BED12, narrowPeak, broadPeak, and tables with titled columns."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.rows import (
    Row,
    is_index,
    is_position_like,
    may_be_thousands,
    parse_number,
    parse_position,
    split_line,
    title,
)
from cknseq.limits import MOST_RECORDS
from cknseq.sequences.collection import Indices

log = logging.getLogger(__name__)

_NO_DATA = re.compile(r'\s*+"?(#|(track|browser)\b(?![_.\-])|[\s,;"]*+$)', re.IGNORECASE)
_CHROMOSOME = re.compile(r"chr.*|[XYM]|MT", re.IGNORECASE)
_BASES = re.compile(r"[ACGTUNacgtun]+")
_MOST_TITLE_LINES = 1000
_MINUS = {"-", "−", "–", "'-", "-1"}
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


@dataclass(frozen=True, eq=False)
class Intervals:
    """0-based and half-open. A name may be empty, and a signal NaN."""

    chromosomes: list[str]
    starts: Indices
    ends: Indices
    centres: Indices
    names: list[str]
    reverse: NDArray[np.bool_]
    signals: NDArray[np.float64]


class _Table(NamedTuple):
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


def holds_intervals(head: Sequence[Line], least_bases: int) -> bool:
    """Whether most lines have a chromosome, a start and an end, and no such run of bases."""
    bases = re.compile(f"[ACGTUN]{{{least_bases}}}", re.IGNORECASE)
    above = [
        text
        for _, text in head[:-1]
        if len(text) < 10_000 and "seq" not in text.lower().replace("seqname", "")
    ]
    texts = [text for _, text in head if not _NO_DATA.match(text)][-20:]
    rows = [split_line(text) for text in texts if len(text) < 100_000 and not bases.search(text)]
    if 2 * len(rows) > len(texts) and any(_titled_roles(split_line(text)) for text in above):
        return True
    return 2 * sum(map(_has_positions, rows)) >= max(len(texts), 1)


def parse_intervals(lines: Iterable[Line], source: str) -> Intervals:
    titles, rows = _titles_and_rows(lines, source)
    table = _Table(rows, source)
    shift = int(bool(rows) and _has_row_names(titles, rows))
    columns = _titled_columns(titles, table, shift) or _standard_columns(table, shift)
    starts, ends = table.positions(columns["start"]), table.positions(columns["end"])
    if (backwards := ends < starts).any():
        raise table.error(int(backwards.argmax()), "the interval ends before it starts")
    # MACS's tables and R's ranges show it by their lengths or titles, and HOMER's by a title.
    if "length" in columns:
        from_one = bool((table.whole_numbers(columns["length"]) == ends - starts + 1).all())
    else:
        from_one = titles[:1] == ["peakid"] or "seqnames" in titles
    if from_one:
        log.info(f"{source}: positions count from 1")
    centres = _centres(table, columns.get("summit"), starts, ends + from_one) - from_one
    names = ["" if name == "." else name for name in table.cells(columns.get("name"))]
    reverse = np.array([cell in _MINUS for cell in table.cells(columns.get("strand"))], bool)
    chromosomes, signals = table.cells(columns["chromosome"]), table.numbers(columns.get("signal"))
    return Intervals(chromosomes, starts - from_one, ends, centres, names, reverse, signals)


def format_bed(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """BED knows no quotes, so a name loses its white space."""
    for row in rows:
        yield "\t".join(_bed_cell(cell) for cell in row) + "\n"


def _bed_cell(cell: object) -> str:
    if isinstance(cell, str):
        return re.sub(r'^(?=[=+\-@].|")', "'", "_".join(cell.split()))
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)


def _has_positions(cells: list[str]) -> bool:
    numeric = [is_position_like(cell) for cell in cells[:4]] + [False] * 4
    return numeric[2] and (numeric[1] or (numeric[3] and not any(map(_BASES.fullmatch, cells[:2]))))


def _titles_and_rows(lines: Iterable[Line], source: str) -> tuple[list[str], list[Row]]:
    header: list[str] = []
    rows: list[Row] = []
    skipped: list[int] = []
    for number, text in lines:
        cells = split_line(text)
        if not rows and (_titled_roles(cells) or _is_from_pandas(cells)):
            header = cells
        elif _NO_DATA.match(text) or cells == header:  # Tables joined with `cat` repeat it.
            continue
        elif rows or _titled_roles(header) or any(map(is_position_like, cells[1:4])):
            rows.append((number, cells))
            if len(rows) > MOST_RECORDS:
                raise DataError(f"{source} is over the limit of {MOST_RECORDS:,} rows; split it")
        else:
            header = cells
            skipped.append(number)
            if len(skipped) > _MOST_TITLE_LINES:
                break
    if skipped and not rows:
        raise DataError.at(
            source, skipped[0], "a row needs a chromosome, start and end, as columns"
        )
    for number in skipped:
        log.info(f"{source}, line {number}: holds no positions, and is skipped")
    return _titles(header), rows


def _is_from_pandas(cells: list[str]) -> bool:
    """It numbers the columns of a table that has no titles."""
    numbers = cells[cells[:1] == [""] :]
    return numbers[:3] == ["0", "1", "2"] and is_index(numbers)


def _titles(cells: list[str]) -> list[str]:
    """Without what HOMER adds in brackets."""
    return [title(cell.partition(" (")[0]) for cell in cells]


def _titled_roles(cells: list[str]) -> dict[str, int]:
    """Empty unless the cells are titles for a chromosome, a start and an end."""
    titles = _titles(cells)
    if not {"signalvalue", "pvalue", "qvalue"} & set(titles):  # Elsewhere it is a peak's number.
        titles = ["name" if one == "peak" else one for one in titles]
    roles = {
        role: titles.index(present[0])
        for role, wanted in _TITLES.items()
        if (present := [one for one in wanted if one in titles])
    }
    return roles if {"chromosome", "start", "end"} <= set(roles) else {}


def _titled_columns(titles: list[str], table: _Table, shift: int) -> dict[str, int]:
    # R may give its row names no title.
    untitled = shift if table.rows and len(table.rows[0][1]) > len(titles) else 0
    columns = {role: column + untitled for role, column in _titled_roles(titles).items()}
    first = columns.get("chromosome", 0)
    is_in_order = (columns.get("start"), columns.get("end")) == (first + 1, first + 2)
    if is_in_order and set(table.cells(first + 5)) <= {"+", ".", "*", *_MINUS} - {"-1"}:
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


def _standard_columns(table: _Table, shift: int) -> dict[str, int]:
    columns = {"chromosome": 0, "start": 1, "end": 2, "name": 3, "signal": 4, "strand": 5}
    count = max((len(cells) for _, cells in table.rows), default=0) - shift
    if count == 4 and not np.isnan(table.numbers(3 + shift)).any():
        columns["signal"] = 3  # As in bedGraph.
    elif count >= 9 and _is_encodes(table, shift):
        columns["signal"] = 6 if len(np.unique(table.numbers(6 + shift))) > 1 else 4
        columns["summit"] = 9
    return {role: column + shift for role, column in columns.items()}


def _is_encodes(table: _Table, shift: int) -> bool:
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


def _centres(table: _Table, column: int | None, starts: Indices, ends: Indices) -> Indices:
    """The summit, as an offset or as a position, and the midpoint where there is none."""
    summits = table.whole_numbers(column)
    given = summits >= 0
    if not ((starts <= summits) & (summits <= ends))[given].all() or (
        (summits <= ends - starts)[given].all()
    ):
        summits += starts
    if (outside := given & (summits > ends)).any():
        raise table.error(int(outside.argmax()), "the summit lies outside its peak")
    return np.where(given, summits, (starts + ends) // 2).astype(np.int64)
