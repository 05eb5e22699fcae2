"""Counts of single cells, from an .h5ad file or a 10x matrix folder. They stay sparse."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from xopen import xopen

from cknseq.errors import CknseqError, DataError, OptionError
from cknseq.files.reading import PathLike, TextFile
from cknseq.formats.layouts import REGION, Choices
from cknseq.formats.objects import as_table
from cknseq.formats.samples.rows import RowReader
from cknseq.formats.samples.table import SampleTable
from cknseq.formats.sequence_file import Reader, look_ahead
from cknseq.sequences import Indices, Records

log = logging.getLogger(__name__)

_COUNTS_AT_ONCE = 10_000_000
_FEATURE_FILES = "peaks.bed", "features.tsv", "genes.tsv"


@dataclass(frozen=True, eq=False)
class Cells:
    """Counts (cells, records), held as a sum of `blocks` so that they are never copied whole.

    Attributes:
        notes: What the file says about each cell, such as its cluster.
    """

    records: Records
    names: list[str]
    notes: pd.DataFrame
    blocks: list[sparse.csr_array]

    def labels(self, title: str | None) -> list[str]:
        if title not in self.notes:
            present = ", ".join(map(repr, self.notes.columns[:20]))
            problem = "need labels" if title is None else f"have no column {title!r}"
            remedy = f"choose one of {present} with --groups, or " * bool(present)
            raise OptionError(
                f"the cells of {self.records.source} {problem}; {remedy}give --sheet with each "
                "cell's group"
            )
        return ["" if pd.isna(label) else str(label) for label in self.notes[title]]

    def pooled(self, groups: Indices, names: list[str]) -> SampleTable:
        """The sums over the cells of each group. A cell of group −1 is in none."""
        cells = np.flatnonzero(groups >= 0)
        entries = np.ones(len(cells), np.float32), (groups[cells], cells)
        members = sparse.csr_array(entries, shape=(len(names), len(groups)))
        sums = sum((members @ block).toarray() for block in self.blocks)
        return SampleTable(self.records, names, np.ascontiguousarray(np.transpose(sums)), "counts")

    def keep(self, records: Indices) -> Self:
        """The cells with only these records. It takes the blocks over, to save memory."""
        for number, block in enumerate(self.blocks if len(records) < len(self.records) else ()):
            self.blocks[number] = block[:, records]
        return replace(self, records=self.records.select(records))


def read_cells(path: PathLike, reader: Reader, choices: Choices) -> Cells:
    source = os.fspath(path)
    try:
        features, notes, blocks = (_read_10x if Path(path).is_dir() else _read_h5ad)(Path(path))
    except (CknseqError, MemoryError):
        raise
    except Exception as error:  # h5py, anndata, pandas and scipy each have their own.
        raise DataError(f"{source} cannot be read as single cells ({error})") from error
    if not any(block.nnz for block in blocks):
        raise DataError(f"{source} has no counts")
    if any(not np.isfinite(block.data).all() or (block.data < 0).any() for block in blocks):
        raise DataError(f"{source} has negative or missing values; give the raw counts")
    if any((block.data % 1).any() for block in blocks):
        log.warning(f"{source} has fractions, so may be normalised; raw counts are expected")
    columns, records = _locate(features, source, reader, choices)
    for number, block in enumerate(blocks if len(columns) < len(features) else ()):
        blocks[number] = block[:, columns]
    count = sum(block.nnz for block in blocks)
    log.info(f"{source}: {len(notes):,} cells, {count:,} counts above 0")
    return Cells(records, list(map(str, notes.index)), notes, blocks)


def _locate(
    features: pd.DataFrame, source: str, reader: Reader, choices: Choices
) -> tuple[Indices, Records]:
    """The features that are peaks, or with an annotation those that are genes, as records."""
    is_peak = np.array([_is_peak(str(name)) for name in features.index])
    wanted = np.flatnonzero(is_peak != bool(reader.promoters) if is_peak.any() else ~is_peak)
    if not len(wanted):
        raise OptionError(f"{source} holds peaks; leave --gtf out")
    if len(wanted) < len(features):  # A multiome has both.
        kind = "peaks" if reader.promoters else "no peaks"
        log.info(f"{source}: {len(features) - len(wanted):,} features are {kind}, and are left out")
    frame = features.iloc[wanted]
    if is_peak.any() or reader.promoters:
        frame = pd.DataFrame({"gene" if reader.promoters else "region": frame.index})
    head, lines = look_ahead(as_table(frame))
    rows = RowReader.of(head, source, reader, choices)
    records, numbers = rows.locate(rows.head.of(lines))
    found, firsts = np.unique(numbers, return_index=True)
    if repeated := (numbers >= 0).sum() - (found >= 0).sum():
        if rows.are_peaks:
            raise DataError(f"{source}: {repeated:,} peak(s) are repeated; keep one of each")
        log.warning(f"{source}: {repeated:,} feature(s) name a gene again, and are left out")
    return wanted[firsts[found >= 0]], records


def _is_peak(name: str) -> bool:
    """Whether a name is a region. Genes such as IGHV3-30-3 differ only by their small numbers."""
    region = re.fullmatch(REGION, name)
    return bool(region and (":" in name or len(region[3]) > 2))


def _read_h5ad(path: Path) -> tuple[pd.DataFrame, pd.DataFrame, list[sparse.csr_array]]:
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError as error:
        raise OptionError(f"reading {path} needs anndata; run `pip install anndata`") from error
    with h5py.File(path) as file:
        if not {"obs", "var"} <= set(file):
            raise DataError(f"{path} is no AnnData file; of 10x's output, give the matrix folder")
        features, notes = read_elem(file["var"]), read_elem(file["obs"])
        key = "layers/counts" if "layers/counts" in file else "X"
        log.info(f"{path}: the counts are those in {key}")
        split = _dense_blocks if isinstance(file[key], h5py.Dataset) else _sparse_blocks
        return features, notes, list(split(file[key], (len(notes), len(features))))


def _dense_blocks(matrix: Any, shape: tuple[int, int]) -> Iterator[sparse.csr_array]:
    for first in range(0, shape[0], step := max(1, _COUNTS_AT_ONCE // shape[1])):
        part = sparse.coo_array(matrix[first : first + step].astype(np.float32))
        yield _block(part.data, (part.row + first, part.col), shape)


def _sparse_blocks(matrix: Any, shape: tuple[int, int]) -> Iterator[sparse.csr_array]:
    """Blocks from the arrays as they are stored: anndata's slicing breaks with a new scipy."""
    bounds = matrix["indptr"][:]
    order = {"csr_matrix": 1, "csc_matrix": -1}[matrix.attrs["encoding-type"]]
    for first in range(0, bounds[-1], _COUNTS_AT_ONCE):
        span = slice(first, min(first + _COUNTS_AT_ONCE, bounds[-1]))
        major = np.arange(len(bounds) - 1).repeat(np.diff(bounds.clip(span.start, span.stop)))
        yield _block(matrix["data"][span], (major, matrix["indices"][span])[::order], shape)


def _read_10x(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame, list[sparse.csr_array]]:
    files = _file_in(folder, *_FEATURE_FILES), _file_in(folder, "barcodes.tsv")
    rows, cells = (
        [text.split() for _, text in TextFile(file).whole() if text[0] != "#"] for file in files
    )
    is_bed = "peaks.bed" in files[0].name
    features = ["{}:{}-{}".format(*row[:3]) if is_bed else row[0] for row in rows]
    with xopen(path := _file_in(folder, "matrix.mtx"), "rb") as file:
        sizes = next(line for line in file if not line.startswith(b"%")).split()
        *shape, count = map(int, sizes)
        if shape != [len(features), len(cells)]:
            raise DataError(
                f"{path} has {shape[0]:,} rows and {shape[1]:,} columns, for {len(features):,} "
                f"features and {len(cells):,} barcodes; features must be rows, and cells columns"
            )
        # scipy's reader holds the whole matrix at 16 bytes a count, and then once more.
        types = {0: np.int32, 1: np.int32, 2: np.float32}
        options: Any = {"header": None, "dtype": types, "chunksize": _COUNTS_AT_ONCE}
        blocks = []
        for part in pd.read_csv(file, sep=r"\s+", **options):
            counts = part.get(2, np.ones(len(part)))
            blocks.append(_block(counts, (part[1] - 1, part[0] - 1), shape[::-1]))
            count -= len(part)
    if count:
        raise DataError(f"{path} is cut short or damaged; copy or download it again")
    return pd.DataFrame(index=features), pd.DataFrame(index=[row[0] for row in cells]), blocks


def _block(counts: Any, places: Sequence[Any], shape: Sequence[int]) -> sparse.csr_array:
    indices = tuple(np.asarray(index, np.int32) for index in places)
    return sparse.csr_array((np.asarray(counts, np.float32), indices), shape=tuple(shape))


def _file_in(folder: Path, *names: str) -> Path:
    """The file that ends in one of `names`, since GEO puts a sample's accession before them."""
    for name in names:
        if len(found := sorted([*folder.glob(f"*{name}"), *folder.glob(f"*{name}.gz")])) > 1:
            raise DataError(f"{folder} holds both {found[0].name} and {found[1].name}; keep one")
        if found:
            return found[0]
    raise DataError(f"{folder} is no 10x matrix folder: it lacks {' or '.join(names)}")
