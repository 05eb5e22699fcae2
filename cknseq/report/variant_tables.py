"""The tables of `variants`, for one batch of alleles."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cknseq.formats.tsv import Cell, as_given, distinct
from cknseq.formats.variants import Variant
from cknseq.inference.alleles import OK, Alleles
from cknseq.inference.effects import EffectColumns

INTERNAL = "allele", "task_number", "motif_number"

_CELLS_AT_ONCE = 300_000
_GIVEN = ["chrom", "pos", "id", "ref", "alt"]
_OF_TASKS = "ref_score", "percentile", "effect", "motif", "match"
_LATER_OF_TASKS = "label", "impact", "impact_centile"  # After `alt_from`, which is older.
_OF_TOP_TASK = "task", "factor", "change", "impact", "effect", "label"


def wide_table(
    alleles: Alleles, columns: EffectColumns, tasks: Sequence[str], kept: Sequence[str]
) -> pd.DataFrame:
    """A row for each allele, and columns for each task."""
    grids = {key: column.reshape(-1, len(tasks)) for key, column in columns.items()}

    def of_tasks(keys: Sequence[str]) -> pd.DataFrame:
        pairs = [(number, key) for number in range(len(tasks)) for key in keys]
        table = pd.DataFrame({pair: grids[pair[1]][:, pair[0]] for pair in pairs}, alleles.rows)
        return table.set_axis([f"{tasks[number]}_{key}" for number, key in pairs], axis=1)

    top = np.nan_to_num(np.abs(grids["impact"])).argmax(1)
    of_top = {
        f"top_{key}": grids[key][np.arange(len(top)), top]
        for key in _OF_TOP_TASK
        if key in grids and (len(tasks) > 1 or "factor" in grids)
    }
    parts = [
        given_columns(alleles.variants).assign(status=alleles.statuses),
        pd.DataFrame(grids["change"], alleles.rows, list(tasks)),
        of_tasks(_OF_TASKS),
        _sources(alleles),
        of_tasks(_LATER_OF_TASKS),
        pd.DataFrame(of_top, alleles.rows)[alleles.statuses[alleles.rows] == OK],
        kept_columns(alleles.variants, kept),
    ]
    return side_by_side(parts)


def long_table(
    alleles: Alleles, columns: EffectColumns, kept: Sequence[str], has_all_alleles: bool
) -> pd.DataFrame:
    """A row for each effect, and if wanted one for each allele that has none."""
    effects = pd.DataFrame({key: cells for key, cells in columns.items() if key not in INTERNAL})
    rows = alleles.rows[columns["allele"]]
    if has_all_alleles:
        rows = np.append(rows, np.setdiff1d(np.arange(len(alleles.variants)), rows))
        whole = dict.fromkeys(effects.select_dtypes("integer"), "Int64")
        order = np.argsort(rows, kind="stable")
        rows, effects = rows[order], effects.astype(whole).reindex(order)
    status = pd.DataFrame({"status": alleles.statuses})
    last = side_by_side([status, _sources(alleles), kept_columns(alleles.variants, kept)])
    parts = given_columns(alleles.variants).iloc[rows], effects, last.iloc[rows]
    return side_by_side([part.reset_index(drop=True) for part in parts])


def given_columns(variants: Sequence[Variant]) -> pd.DataFrame:
    return pd.DataFrame([variant[: len(_GIVEN)] for variant in variants], columns=_GIVEN)


def kept_columns(variants: Sequence[Variant], titles: Sequence[str]) -> pd.DataFrame:
    cells = [list(map(as_given, variant.kept)) for variant in variants]
    return pd.DataFrame(cells, columns=list(titles), dtype=object)


def cells_of(table: pd.DataFrame) -> Iterator[list[Cell]]:
    for first in range(0, len(table), step := 1 + _CELLS_AT_ONCE // len(table.columns)):
        part = table.iloc[first : first + step]
        yield from np.where(part.isna(), np.array(None), part.to_numpy(object)).tolist()


def side_by_side(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat([part for part in parts if len(part.columns)], axis=1)
    return table.set_axis(distinct(list(table.columns)), axis=1)


def _sources(alleles: Alleles) -> pd.DataFrame:
    """The column that ALT is from, where the table does not say which allele is REF."""
    if not (alleles.variants and alleles.variants[0].columns):
        return pd.DataFrame()
    sources = pd.Series([variant.columns[1] for variant in alleles.variants], name="alt_from")
    return sources.where(alleles.statuses == OK).to_frame()
