"""Which factors are expressed, from a list of genes or a table of their levels."""

import logging
import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import PathLike
from cknseq.formats.jaspar_core import shows_a_partners_site
from cknseq.formats.objects import as_table
from cknseq.formats.samples.columns import level_columns
from cknseq.formats.table import Row, Table, split_line
from cknseq.formats.values import read_measurements
from cknseq.motifs.matrix import Motif
from cknseq.motifs.symbols import plain, symbols_in
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

MIN_LEVEL = 1  # The usual limit, in TPM.

_LEVEL_TITLES = "tpm", "ntpm", "fpkm", "rpkm", "cpm", "basemean"
_NAME_COLUMNS = 10  # The symbols are among the first.


def with_expressed(motifs: Sequence[Motif], path: PathLike) -> list[Motif]:
    """The motifs, each with the expressed factors that have its usual name, highest first."""
    members: dict[str, set[str]] = {motif.usual_name: set() for motif in motifs}
    for motif in motifs:
        if not shows_a_partners_site(motif):
            members[motif.usual_name].update(symbols_in(motif.title), [plain(motif.factor)])
    present = read_expressed(path, set().union(*members.values()))
    factors = {
        name: tuple(spelling for symbol, spelling in present.items() if symbol in symbols)
        for name, symbols in members.items()
    }
    return [replace(motif, expressed=factors[motif.usual_name]) for motif in motifs]


def read_expressed(path: PathLike, symbols: set[str]) -> dict[str, str]:
    """Those of these `plain` symbols that are expressed, highest first, with their spellings.

    Aliases are not followed, since SF1 and NF1 are other genes than the factors once called so.
    """
    file = as_table(path)
    lines = list[Row](file.lines())
    table, column = _table(lines, file.name, symbols)
    names, (levels, rule) = table.cells(column), _levels(table, column)
    order = np.argsort(-levels, kind="stable")
    rows = (row for row in order.tolist() if levels[row] >= MIN_LEVEL)
    present = {plain(names[row]): names[row] for row in rows if plain(names[row]) in symbols}
    if not present:
        raise DataError(f"{file.name}: no factor of the database is {rule}")
    log.info(f"{file.name}: {len(present):,} of the database's factors are {rule}")
    return present


def _table(lines: list[Row], source: str, symbols: set[str]) -> tuple[Table, int]:
    """The table and its column of genes. Few genes are factors, so all lines are searched."""
    for delimiter in "\t,; ":
        table = Table(source, delimiter=delimiter).of(lines, is_trial=True)
        columns = (table.cells(column) for column in range(min(table.width, _NAME_COLUMNS)))
        counts = [sum(plain(cell) in symbols for cell in cells) for cells in columns]
        if any(counts):
            return _with_titles(table, lines), counts.index(max(counts))
    names = (next(filter(None, split_line(text, " ")), "") for _, text in lines[:5])
    raise DataError(
        f"{source} names no factor of the database: it starts with {some_names(names)}, and needs "
        "a column of gene symbols"
    )


def _with_titles(table: Table, lines: list[Row]) -> Table:
    """The table under its first full row, if that has text above numbers. R's lack a title."""
    usual = statistics.mode(map(len, table.sample.rows))
    first = next(row for row, cells in enumerate(table.rows) if len(cells) >= max(usual - 1, 1))
    top = replace(table, rows=table.rows[first : first + 2])
    pairs = (np.isnan(top.numbers(column)) for column in range(top.width))
    if len(top.rows) < 2 or not any(above and not below for above, below in pairs):
        return table
    titles = ("",) * (usual - len(top.rows[0])) + tuple(top.rows[0])
    return replace(table, titles=titles, first_line=table.lines[first] + 1).of(lines)


def _levels(table: Table, names: int) -> tuple[np.ndarray, str]:
    """Each row's level, and what counts as expressed, in words."""
    titled = [table.keys.index(key) for key in _LEVEL_TITLES if key in table.keys]
    columns = titled[:1] or level_columns(table, names)
    if not columns:
        return np.full(len(table.rows), MIN_LEVEL), "listed"
    values = np.nan_to_num([read_measurements(table, column) for column in columns])
    where = table.name(columns[0]) if len(columns) == 1 else f"any of {len(columns):,} columns"
    return values.max(0), f"at {MIN_LEVEL} or more in {where}"
