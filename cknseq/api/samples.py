"""From what a caller of `activity` gives to a normalised table, with the sequences of its rows."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cknseq import limits
from cknseq.checks import check_range
from cknseq.errors import DataError, OptionError
from cknseq.formats.layouts import VALUE_KINDS, Choices
from cknseq.formats.objects import is_frame
from cknseq.formats.samples.merging import merge_files
from cknseq.formats.samples.reading import (
    check_group_count,
    named_groups,
    read_groups,
    read_samples,
)
from cknseq.formats.samples.sheet import read_sheet
from cknseq.formats.samples.table import SampleTable
from cknseq.formats.sequence_file import Reader, Source
from cknseq.options import GeneOptions, among, as_tuple, within
from cknseq.samples.normalisation import Normalised, normalise
from cknseq.sequences import Indices, Records
from cknseq.sequences.regions import some_names

if TYPE_CHECKING:
    from cknseq.formats.samples.single_cell import Cells

log = logging.getLogger(__name__)

MIN_ROWS, MIN_LETTERS = 50, 8

_HDF5 = b"\x89HDF"


class Prepared(NamedTuple):
    records: Records
    table: Normalised
    cells: "Cells | None"


class SampleOptions(GeneOptions):
    """The options of `activity` that say what the samples are."""

    values: Sequence[str] = ()
    groups: str | None = None
    bins: int | None = within(None, (2, limits.MAX_GROUPS))
    sheet: Source | None = None
    normalise: str | None = among(None, VALUE_KINDS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bins is not None and not self.groups_rows:
            raise OptionError("--bins cuts the table's column that --groups names; add that")

    @property
    def groups_rows(self) -> bool:
        """Whether a column of the table itself sorts its rows into samples."""
        return self.groups is not None and self.sheet is None

    @property
    def choices(self) -> Choices:
        return Choices(self.layout, self.columns, values=tuple(map(str, as_tuple(self.values))))


def read_table(sources: dict[str, Source], reader: Reader, options: SampleOptions) -> Prepared:
    cells = None
    source = next(iter(sources.values()))
    are_cells = any(map(_holds_cells, sources.values()))
    if len(sources) > 1 and (are_cells or options.groups_rows):
        raise OptionError("give one table or one file of cells, or several files of peaks")
    if options.choices.values and (len(sources) > 1 or are_cells or options.groups_rows):
        raise OptionError("--values chooses among a table's columns of samples; leave it out")
    if are_cells:
        cells, table = _read_cells(source, reader, options)
    elif len(sources) > 1:
        table = merge_files(sources, reader, options.choices)
    elif options.groups_rows:
        table = read_groups(source, reader, options.choices, str(options.groups), options.bins)
    else:
        table = read_samples(source, reader, options.choices)
    check_range("the number of samples", len(table.samples), (1, limits.MAX_TASKS))
    table = table.select(rows := _usable_rows(table))
    table, pools = _pools(table, options.sheet if cells is None else None, options.groups)
    normalised = normalise(table, options.normalise, pools)
    choice = "; --normalise sets another kind" * (options.normalise is None and not table.kind)
    log.info(
        f"{len(rows):,} rows by {len(pools):,} sample(s) ({some_names(pools)}), read as "
        f"{normalised.kind}: {normalised.steps}{choice}"
    )
    return Prepared(table.records, normalised, cells and cells.keep(rows))


def _read_cells(
    source: Source, reader: Reader, options: SampleOptions
) -> tuple["Cells", SampleTable]:
    from cknseq.formats.samples.single_cell import read_cells

    assert isinstance(source, str | os.PathLike)
    if options.bins is not None:
        raise OptionError("cells are pooled by their labels; leave --bins out")
    cells = read_cells(source, reader, options.choices)
    if options.sheet is None:
        labels = cells.labels(options.groups)
    else:
        labels = read_sheet(options.sheet, cells.names, options.groups, "cell")
    names, groups = named_groups(labels)
    check_group_count(len(names), f"{source}: the column of labels")
    if lacking := (groups < 0).sum():
        log.warning(f"{source}: {lacking:,} of {len(groups):,} cells have no label, nor a pool")
    return cells, cells.pooled(groups, names)


def _pools(
    table: SampleTable, sheet: Source | None, column: str | None
) -> tuple[SampleTable, dict[str, Indices]]:
    """The columns of each sample, or of each group of replicates."""
    if sheet is None:
        return table, {name: np.array([at]) for at, name in enumerate(table.samples)}
    names, groups = named_groups(read_sheet(sheet, table.samples, column, "sample"))
    if not names:
        raise DataError("the sheet gives no sample a group")
    kept = np.flatnonzero(groups >= 0)
    if lacking := [table.samples[at] for at in np.flatnonzero(groups < 0)]:
        log.warning(
            f"{len(lacking):,} sample(s) have no group, and are left out: {some_names(lacking)}"
        )
    samples = [table.samples[at] for at in kept]
    pools = {name: np.flatnonzero(groups[kept] == at) for at, name in enumerate(names)}
    return SampleTable(table.records, samples, table.values[:, kept], table.kind), pools


def _holds_cells(source: Source) -> bool:
    if is_frame(source) or not isinstance(source, str | os.PathLike):
        return False
    if not (path := Path(source)).is_file():
        return path.is_dir()
    with path.open("rb") as file:
        return file.read(len(_HDF5)) == _HDF5


def _usable_rows(table: SampleTable) -> Indices:
    records = table.records
    has_letters = records.sequences.window_counts(MIN_LETTERS) > 0
    # Peaks that the genome lacks are reported already.
    if lost := (~has_letters & ((records.sequences.lengths > 0) | (not records.peaks))).sum():
        log.warning(
            f"{records.source}: {lost:,} row(s) have no {MIN_LETTERS} known letters in a row, and "
            "are left out"
        )
    if len(rows := np.flatnonzero(has_letters)) < MIN_ROWS:
        raise DataError(
            f"{records.source} has {len(rows):,} usable row(s), and {MIN_ROWS} are needed"
        )
    if (length := records.sequences.lengths.mean()) > limits.MAX_TRAINING_LENGTH:
        raise DataError(f"{records.source} has sequences of {length:,.0f} letters; give windows")
    return rows
