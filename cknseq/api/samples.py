"""From what a caller of `activity` gives to a normalised table, with the sequences of its rows."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cknseq import limits
from cknseq.checks import check_choice, check_range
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


@dataclass(frozen=True)
class SampleReader:
    """With the options of `activity`, under the same names."""

    reader: Reader
    choices: Choices
    groups: str | None
    sheet: Source | None
    bins: int | None
    normalise: str | None

    def __post_init__(self) -> None:
        if self.normalise is not None:
            check_choice("normalise", self.normalise, VALUE_KINDS)
        if self.bins is not None:
            check_range("bins", self.bins, (2, limits.MAX_GROUPS))
            if self.groups is None or self.sheet is not None:
                raise OptionError("--bins cuts the table's column that --groups names; add that")

    def read(self, sources: dict[str, Source]) -> Prepared:
        source, cells = next(iter(sources.values())), None
        groups_rows = self.groups is not None and self.sheet is None
        are_cells = any(map(_holds_cells, sources.values()))
        if len(sources) > 1 and (are_cells or groups_rows):
            raise OptionError("give one table or one file of cells, or several files of peaks")
        if self.choices.values and (len(sources) > 1 or are_cells or groups_rows):
            raise OptionError("--values chooses among a table's columns of samples; leave it out")
        if are_cells:
            cells, table = self._cells(source)
        elif len(sources) > 1:
            table = merge_files(sources, self.reader, self.choices)
        elif groups_rows:
            table = read_groups(source, self.reader, self.choices, str(self.groups), self.bins)
        else:
            table = read_samples(source, self.reader, self.choices)
        check_range("the number of samples", len(table.samples), (1, limits.MAX_TASKS))
        table = table.select(rows := _usable_rows(table))
        table, pools = self._pools(table, self.sheet if cells is None else None)
        normalised = normalise(table, self.normalise, pools)
        choice = "; --normalise sets another kind" * (self.normalise is None and not table.kind)
        log.info(
            f"{len(rows):,} rows by {len(pools):,} sample(s) ({some_names(pools)}), read as "
            f"{normalised.kind}: {normalised.steps}{choice}"
        )
        return Prepared(table.records, normalised, cells and cells.keep(rows))

    def _cells(self, source: Source) -> tuple["Cells", SampleTable]:
        from cknseq.formats.samples.single_cell import read_cells

        assert isinstance(source, str | os.PathLike)
        if self.bins is not None:
            raise OptionError("cells are pooled by their labels; leave --bins out")
        cells = read_cells(source, self.reader, self.choices)
        if self.sheet is None:
            labels = cells.labels(self.groups)
        else:
            labels = read_sheet(self.sheet, cells.names, self.groups, "cell")
        names, groups = named_groups(labels)
        check_group_count(len(names), f"{source}: the column of labels")
        if lacking := (groups < 0).sum():
            log.warning(f"{source}: {lacking:,} of {len(groups):,} cells have no label, nor a pool")
        return cells, cells.pooled(groups, names)

    def _pools(
        self, table: SampleTable, sheet: Source | None
    ) -> tuple[SampleTable, dict[str, Indices]]:
        """The columns of each sample, or of each group of replicates."""
        if sheet is None:
            return table, {name: np.array([at]) for at, name in enumerate(table.samples)}
        names, groups = named_groups(read_sheet(sheet, table.samples, self.groups, "sample"))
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
