"""Which of a table's columns are samples."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cknseq.errors import DataError
from cknseq.formats.columns import Roles, column_named
from cknseq.formats.layouts import CHANGE_TITLES, PEAKS
from cknseq.formats.table import Table, key_of
from cknseq.formats.values import MISSING_CELL, read_measurements

log = logging.getLogger(__name__)

# Numbers that describe a row, or a test of it. As in `layouts`, "a&b" is a, where b is there too.
_NO_SAMPLES = " ".join(
    (
        *(PEAKS.titles[role] for role in ("chrom", "start", "end", "name", "strand", "score")),
        *(PEAKS.titles[role] for role in ("summit", "length")),
        CHANGE_TITLES["fdr"],
        "geneid entrez entrezid entrezgene entrezgeneid transcriptlength percentagegenegccontent",
        "num&list list&num numpeaks numsamples",  # bedtools multiinter, and nf-core.
        "distancetotss focusratioregionsize gc&cpg cpg&gc",  # HOMER.
        "genechr genestart geneend genelength genestrand",  # ChIPseeker.
        "conc&fold pval pvals pvalue pct1 pct2 basemean lfcse stat svalue",
        "logcpm lr&logcpm f&logcpm unshrunklogfc",
        "aveexpr t&aveexpr b&aveexpr f&aveexpr cil&aveexpr cir&aveexpr",
    )
).split()
_P_VALUE = re.compile(r"(?i)(?<![a-z\d])(p.?adj(ust)?|(adj.?)?[pq].?val(ue|s)?|fdr)(?![a-z\d])")
_NO_TITLE = re.compile(r"x?|unnamed\d+")  # As R and pandas call a column that had none.
_FLAGS = {"false": "0", "true": "1"}
_LOG_CHANGE = re.compile(r"log\d*(fc|fold|ratio)|^l2?fc|l2?fc$|^fold$")
_RATIO = re.compile(r"(?i)fold.?change|(?<![a-z])fc(?![a-z])")


def sample_columns(
    table: Table, roles: Roles, chosen: Sequence[str]
) -> tuple[list[int], str | None]:
    """The `chosen` columns, or else those of numbers; and their kind, if the titles tell it."""
    columns = [column_named(table, name) for name in chosen] or _by_content(table, roles)
    if all(_LOG_CHANGE.search(table.keys[column]) for column in columns):
        return columns, "changes"
    return columns, "ratios" if all(_is_change(table, column) for column in columns) else None


def sample_names(table: Table, columns: Sequence[int]) -> list[str]:
    """The columns' titles, without the single quotes that deepTools adds."""
    names = [re.sub(r"^'(.+)'$", r"\1", table.title(at)) or f"column_{at + 1}" for at in columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"{table.source}: two samples are named {repeated[0]!r}; rename one")
    return names


def sample_values(table: Table, column: int) -> np.ndarray:
    """A column's numbers, where TRUE and FALSE are 1 and 0."""
    if not _holds_flags(table, column):
        return read_measurements(table, column)
    rows = [[_FLAGS.get(cell.lower(), cell)] for cell in table.cells(column)]
    return read_measurements(replace(table, titles=table.titles[column:], rows=rows), 0)


def _by_content(table: Table, roles: Roles) -> list[int]:
    known, taken = _descriptive_keys(table), set(roles.values())
    numeric = [at for at in range(table.width) if not _holds_text(table, at)]
    # Without a title, numbers before the rows' names only count the rows.
    columns = [
        at
        for at in numeric
        if at not in taken
        and table.keys[at] not in known
        and (at > min(taken) or not _NO_TITLE.fullmatch(table.keys[at]))
        and _holds_measurements(table, at)
    ]
    flags = [at for at in columns if _holds_flags(table, at)]
    changes = [at for at in columns if at not in flags and _is_change(table, at)]
    logarithms = [at for at in changes if _LOG_CHANGE.search(table.keys[at])]
    levels = [at for at in columns if at not in {*flags, *changes}]
    # DiffBind gives each condition's mean before its replicates.
    counts = [at for at in levels if not (table.keys[at].startswith("conc") and "conc" in known)]
    choices = (counts, 2), (levels, 2), (logarithms, 1), (flags, 2), (changes, 1), (levels, 1)
    columns = next((group for group, needed in choices if len(group) >= needed), [])
    if not columns:
        raise DataError(
            f"{table.source} has no samples; give a column of numbers for each, a column of "
            "clusters with --groups, or several peak files"
        )
    unlisted = {*columns, *(roles.get(role) for role in ("chrom", "start", "end", "strand"))}
    if others := [at for at in numeric if at not in unlisted]:
        names = table.names(others, 12)
        log.info(f"{table.source}: not taken as samples: {names}; --values chooses columns")
    return columns


def _descriptive_keys(table: Table) -> set[str]:
    """The keys of columns that are no samples. `a_padj` shows that `a_stat` is one of them."""
    tests = filter(None, map(_P_VALUE.search, table.titles))
    affixes = {(key_of(p.string[: p.start()]), key_of(p.string[p.end() :])) for p in tests}
    keys = set(table.keys)
    groups = (
        [before + word + after for word in title.split("&")]
        for before, after in {("", ""), *affixes}
        for title in _NO_SAMPLES
    )
    return {group[0] for group in groups if keys.issuperset(group)}


def _is_change(table: Table, column: int) -> bool:
    return bool(_LOG_CHANGE.search(table.keys[column]) or _RATIO.search(table.title(column)))


def _holds_text(table: Table, column: int) -> bool:
    """Whether most cells are text. A stray word is to be reported, and must not hide a sample."""
    numbers = (~np.isnan(table.sample.numbers(column))).sum()
    given = (~table.sample.matching(column, MISSING_CELL)).sum()
    return given > 0 and 2 * numbers <= given and not _holds_flags(table, column)


def _holds_measurements(table: Table, column: int) -> bool:
    """Whether a column is neither empty nor the numbers of the rows."""
    numbers = replace(table, rows=table.rows[:50]).numbers(column)
    counts_rows = len(numbers) > 2 and np.array_equal(numbers[1:], numbers[:-1] + 1)
    return not counts_rows and not table.sample.matching(column, MISSING_CELL).all()


def _holds_flags(table: Table, column: int) -> bool:
    cells = table.sample.cells(column)
    return 2 * sum(cell.lower() in _FLAGS for cell in cells) > len(cells)


def level_columns(table: Table, names: int) -> list[int]:
    """The columns of numbers beside `names` that neither describe a row nor compare samples."""
    known = _descriptive_keys(table)
    return [
        at
        for at in range(names + 1, table.width)
        if table.keys[at] not in known
        and not (_holds_text(table, at) or _holds_flags(table, at) or _is_change(table, at))
        and _holds_measurements(table, at)
    ]
