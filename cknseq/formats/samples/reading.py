"""A table with a column for each sample, or with one column of groups."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from cknseq import limits
from cknseq.errors import DataError, OptionError
from cknseq.formats.columns import column_named, named_columns
from cknseq.formats.layouts import BINS, CLUSTER_TITLES, Choices
from cknseq.formats.objects import as_table
from cknseq.formats.samples.columns import sample_columns, sample_names, sample_values
from cknseq.formats.samples.rows import RowReader
from cknseq.formats.samples.table import SampleTable
from cknseq.formats.sequence_file import Reader, Source, look_ahead
from cknseq.formats.table import Row, Table
from cknseq.formats.values import MISSING_CELL, read_measurements
from cknseq.sequences import Indices

log = logging.getLogger(__name__)

_CELLS_AT_ONCE = 1_000_000  # As text, each takes 60 bytes.
_MARKER_CHANGES = "avglog2fc", "avglogfc", "logfoldchanges"  # Seurat's and scanpy's.


def read_samples(source: Source, reader: Reader, choices: Choices) -> SampleTable:
    """A table whose samples are the columns of `choices.values`, or else all of numbers."""
    file = as_table(source)
    head, lines = look_ahead(file)
    rows = RowReader.of(head, file.name, reader, choices._replace(values=()))
    parts = _parts(rows.head, lines)
    if (table := next(parts, None)) is None:
        raise DataError(f"{file.name} has no rows")
    if not choices.values:
        _refuse_markers(table)
    columns, kind = sample_columns(table, rows.roles, choices.values)
    samples = sample_names(table, columns)
    is_kept = ~np.isin(np.arange(table.width), columns)
    is_kept = np.trim_zeros(is_kept | np.isin(np.arange(table.width), [*rows.roles.values()]), "b")
    values = []
    cells: list[list[str]] = []
    line_numbers: list[int] = []
    while table is not None:
        table.check_width(0, max(len(table.titles), rows.head.width))
        values.append(_numbers(table, columns))
        cells += ([cell * kept for cell, kept in zip(row, is_kept.tolist())] for row in table.rows)  # noqa: B905
        line_numbers += table.lines
        table = next(parts, None)
    records, numbers = rows.locate(table := replace(rows.head, rows=cells, lines=line_numbers))
    firsts = _first_rows(table, numbers, rows.are_peaks)
    records = replace(records, sha256=file.digest.hexdigest())
    return SampleTable(records, samples, np.concatenate(values)[firsts], kind)


def read_groups(
    source: Source, reader: Reader, choices: Choices, title: str, bins: int | None
) -> SampleTable:
    """A sample for each word in a column, or for each bin of its numbers."""
    file = as_table(source)
    head, lines = look_ahead(file)
    rows = RowReader.of(head, file.name, reader, choices)
    table = rows.head.of(lines)
    column = column_named(table, title)
    names, groups = _bins(table, column, bins) or named_groups(table.cells(column))
    check_group_count(len(names), f"{table.source}: {table.name(column)}")
    signs = _marker_signs(table, column)
    if lacking := (groups < 0).sum():
        log.warning(f"{table.source}: {lacking:,} row(s) have no group, and are left out")
    records, numbers = rows.locate(table.select(has_group := groups >= 0))
    records = replace(records, sha256=file.digest.hexdigest())
    known = np.flatnonzero(has_group)[numbers >= 0]
    return SampleTable.of_groups(records, numbers[numbers >= 0], groups[known], names, signs[known])


def named_groups(labels: Sequence[str]) -> tuple[list[str], Indices]:
    """The names, with 2 before 10, and each label's number among them, or −1 for none."""

    def natural(name: str) -> list[str]:
        return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]

    words = {"none", "null", *"-" * ("+" in labels)}  # Controls and knock-outs have such names.
    is_missing = re.compile(MISSING_CELL).fullmatch
    given = {name for name in set(labels) if name.lower() in words or not is_missing(name)}
    numbers = {name: number for number, name in enumerate(sorted(sorted(given), key=natural))}
    return list(numbers), np.array([numbers.get(label, -1) for label in labels], np.int64)


def check_group_count(count: int, where: str) -> None:
    if not 2 <= count <= limits.MAX_GROUPS:
        raise DataError(
            f"{where} gives {count:,} group(s), and 2 to {limits.MAX_GROUPS:,} can be compared; "
            "choose another column with --groups"
        )


def _parts(head: Table, lines: Iterator[Row]) -> Iterator[Table]:
    size = max(1000, _CELLS_AT_ONCE // max(head.width, 1))
    count = 0
    while some := list(islice(lines, size)):
        if (count := count + len(some)) > limits.MAX_RECORDS:
            raise DataError(f"{head.source} is over the limit of {limits.MAX_RECORDS:,} rows")
        if (part := head.of(some)).rows:
            yield part


def _numbers(table: Table, columns: Sequence[int]) -> np.ndarray:
    numbers = np.array([sample_values(table, column) for column in columns]).T
    if (is_huge := np.abs(numbers) > limits.MAX_SAMPLE_VALUE).any():
        row, column = np.argwhere(is_huge)[0]
        problem = f"{numbers[row, column]:g} in {table.name(columns[column])} is too large"
        raise table.error(row, f"{problem}; give logarithms")
    return numbers.astype(np.float32)


def _first_rows(table: Table, numbers: Indices, are_peaks: bool) -> Indices:
    """The first row of each record. Two names may be one gene, but a peak has only one row."""
    found, firsts = np.unique(numbers, return_index=True)
    firsts = firsts[found >= 0]
    if len(repeats := np.setdiff1d(np.flatnonzero(numbers >= 0), firsts)):
        if are_peaks:
            raise table.error(
                repeats[0],
                f"this peak is also on line {table.lines[firsts[numbers[repeats[0]]]]}, and "
                f"{len(repeats):,} row(s) repeat one; keep one row for each peak, or add --groups "
                "if they are markers of several clusters",
            )
        log.warning(f"{table.source}: {len(repeats):,} row(s) name a gene again, and are left out")
    return firsts


def _bins(table: Table, column: int, count: int | None) -> tuple[list[str], Indices] | None:
    """Bins of equal size, and each row's. Whole numbers name clusters, unless `count` is set."""
    if count is None:
        numbers = table.numbers(column)
        is_text = np.isnan(numbers) & ~table.matching(column, MISSING_CELL)
        fractions = numbers[np.isfinite(numbers)] % 1
        if 2 * is_text.sum() > len(numbers) or len(np.unique(fractions)) <= BINS:
            return None
    numbers = read_measurements(table, column)
    if not len(known := numbers[~np.isnan(numbers)]):
        raise OptionError(f"{table.source}: {table.name(column)} has no numbers to put into bins")
    edges = np.unique(np.quantile(known, np.arange(1, count or BINS) / (count or BINS)))
    places = np.searchsorted(edges[edges < known.max()], numbers)
    members = [known[places[~np.isnan(numbers)] == at] for at in range(len(edges) + 1)]
    filled = np.flatnonzero(list(map(len, members)))
    names = [
        f"bin {rank}: {members[at].min():.3g} to {members[at].max():.3g}"
        for rank, at in enumerate(filled, 1)
    ]
    log.info(f"{table.source}: {table.name(column)} is cut into {len(names)} bins of like size")
    return names, np.where(np.isnan(numbers), -1, np.searchsorted(filled, places))


def _refuse_markers(table: Table) -> None:
    """Refuse a list of markers, whose one column of fold changes holds those of all clusters."""
    column = named_columns(table, CLUSTER_TITLES).get("cluster")
    if column is not None and {*table.keys} & {*_MARKER_CHANGES}:
        raise OptionError(
            f"{table.source} lists the markers of clusters; add --groups {table.name(column)}, or "
            "for those of one cluster, choose their fold change with --values"
        )


def _marker_signs(table: Table, groups: int) -> np.ndarray:
    """−1 for a marker that is lower in its cluster, as FindAllMarkers lists them too; else 1."""
    column = next((at for at, key in enumerate(table.keys) if key in _MARKER_CHANGES), groups)
    if column == groups:
        return np.ones(len(table.rows))
    if (is_lower := read_measurements(table, column) < 0).any():
        log.info(
            f"{table.source}: {is_lower.sum():,} row(s) have a negative {table.name(column)}, and "
            "count as lower in their group"
        )
    return np.where(is_lower, -1, 1)
