"""Intervals: BED3 to BED12, narrowPeak, broadPeak, and tables with titled columns."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.bed_columns import MINUS, Table, find_columns, plain_titles, titled_roles
from cknseq.formats.rows import (
    Row,
    is_index,
    is_position_like,
    split_line,
)
from cknseq.limits import MAX_RECORDS
from cknseq.sequences import Indices

log = logging.getLogger(__name__)

_NO_DATA = re.compile(r'\s*+"?(#|(track|browser)\b(?![_.\-])|[\s,;"]*+$)', re.IGNORECASE)
_BASES = re.compile(r"[ACGTUNacgtun]+")
_MAX_HEADER_LINES = 1000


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
    if 2 * len(rows) > len(texts) and any(titled_roles(split_line(text)) for text in above):
        return True
    return 2 * sum(map(_has_positions, rows)) >= max(len(texts), 1)


def parse_intervals(lines: Iterable[Line], source: str) -> Intervals:
    titles, rows = _titles_and_rows(lines, source)
    table = Table(rows, source)
    columns = find_columns(titles, table)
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
    reverse = np.array([cell in MINUS for cell in table.cells(columns.get("strand"))], bool)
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
        if not rows and (titled_roles(cells) or _is_from_pandas(cells)):
            header = cells
        elif _NO_DATA.match(text) or cells == header:  # Tables joined with `cat` repeat it.
            continue
        elif rows or titled_roles(header) or any(map(is_position_like, cells[1:4])):
            rows.append((number, cells))
            if len(rows) > MAX_RECORDS:
                raise DataError(f"{source} is over the limit of {MAX_RECORDS:,} rows; split it")
        else:
            header = cells
            skipped.append(number)
            if len(skipped) > _MAX_HEADER_LINES:
                break
    if skipped and not rows:
        raise DataError.at(
            source, skipped[0], "a row needs a chromosome, start and end, as columns"
        )
    for number in skipped:
        log.info(f"{source}, line {number}: holds no positions, and is skipped")
    return plain_titles(header), rows


def _is_from_pandas(cells: list[str]) -> bool:
    """It numbers the columns of a table that has no titles."""
    numbers = cells[cells[:1] == [""] :]
    return numbers[:3] == ["0", "1", "2"] and is_index(numbers)


def _centres(table: Table, column: int | None, starts: Indices, ends: Indices) -> Indices:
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
