"""Which of a table's columns are samples."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from cknseq.errors import DataError
from cknseq.formats.columns import column_named
from cknseq.formats.layouts import CHANGE_TITLES, PEAKS
from cknseq.formats.table import Table
from cknseq.formats.values import MISSING_CELL

log = logging.getLogger(__name__)

# Numbers that describe a row, or a test of it. As in `layouts`, "a&b" is a, where b is there too.
_NO_SAMPLES = " ".join(
    (
        *(PEAKS.titles[role] for role in ("chrom", "start", "end", "name", "strand", "score")),
        *(PEAKS.titles[role] for role in ("summit", "length")),
        CHANGE_TITLES["fdr"],
        "geneid entrez entrezid entrezgene num&list conc&fold pval pvals pvalue pct1 pct2",
        "basemean lfcse stat svalue logcpm lr&logcpm f&logcpm aveexpr t&aveexpr b&aveexpr",
    )
).split()
_LOG_CHANGE = re.compile(r"log\d*(fc|fold|ratio)|^l2?fc|l2?fc$|^fold$")
_RATIO = re.compile(r"(?i)fold.?change|(?<![a-z])fc(?![a-z])")


def sample_columns(
    table: Table, taken: Collection[int], chosen: Sequence[str]
) -> tuple[list[int], str | None]:
    """Those that are `chosen`, or else those of numbers; and their kind, if the titles tell it."""
    columns = [column_named(table, name) for name in chosen] or _by_content(table, taken)
    if all(_LOG_CHANGE.search(table.keys[column]) for column in columns):
        return columns, "changes"
    return columns, "ratios" if all(_is_change(table, column) for column in columns) else None


def sample_names(table: Table, columns: Sequence[int]) -> list[str]:
    """deepTools puts its titles in single quotes."""
    titles = [*table.titles, *[""] * table.width]
    names = [re.sub(r"^'(.+)'$", r"\1", titles[at].strip()) or f"column_{at + 1}" for at in columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"{table.source}: two samples are named {repeated[0]!r}; rename one")
    return names


def _by_content(table: Table, taken: Collection[int]) -> list[int]:
    keys, first = set(table.keys), min(taken)
    known = {title.split("&")[0] for title in _NO_SAMPLES if keys.issuperset(title.split("&"))}
    numeric = [at for at in range(table.width) if at not in taken and _holds_numbers(table, at)]
    # Without a title, numbers before the rows' names only count the rows.
    columns = [
        at for at in numeric if table.keys[at] not in known and (table.keys[at] or at > first)
    ]
    levels = [at for at in columns if not _is_change(table, at)]
    # DiffBind gives each condition's mean before its replicates.
    counts = [at for at in levels if not (table.keys[at].startswith("conc") and "conc" in known)]
    changes = [at for at in columns if at not in levels]
    columns = counts if len(counts) > 1 else levels if len(levels) > 1 else changes or levels
    if not columns:
        raise DataError(
            f"{table.source} has no samples; give a column of numbers for each, a column of "
            "clusters with --groups, or several peak files"
        )
    if others := [at for at in numeric if at not in columns]:
        names = ", ".join(map(table.name, others[:12])) + ", …" * (len(others) > 12)
        log.info(f"{table.source}: not taken as samples: {names}; --values chooses columns")
    return columns


def _is_change(table: Table, column: int) -> bool:
    title = table.titles[column] if column < len(table.titles) else ""
    return bool(_LOG_CHANGE.search(table.keys[column]) or _RATIO.search(title))


def _holds_numbers(table: Table, column: int) -> bool:
    """Mostly, so that a stray word is reported and does not hide a sample."""
    numbers = (~np.isnan(table.sample.numbers(column))).sum()
    return bool(2 * numbers > (~table.sample.matching(column, MISSING_CELL)).sum())
