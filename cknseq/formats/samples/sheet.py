"""A sheet that gives each sample, or each cell, its group."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from cknseq.errors import DataError, OptionError
from cknseq.formats.columns import column_named
from cknseq.formats.layouts import CLUSTER_TITLES
from cknseq.formats.objects import as_table
from cknseq.formats.sequence_file import Source
from cknseq.formats.table import Row, Table, find_table, first_lines
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

_GROUP_TITLES = f"group condition {CLUSTER_TITLES['cluster']} label".split()


def read_sheet(sheet: Source, names: Sequence[str], title: str | None, noun: str) -> list[str]:
    """The group of each of these samples or cells, from the column `title`; "" for none."""
    file = as_table(sheet)
    lines = list[Row](file.lines())
    known = _aliases(names) | {name: number for number, name in enumerate(names)}

    def matches(table: Table) -> list[int]:
        return [len(known.keys() & table.cells(at)) for at in range(table.width)]

    def fits(table: Table) -> bool:
        return table.width > 1 and any(matches(table))

    def is_header(table: Table) -> bool:
        return len(table.titles) > 1 and bool({*table.keys} & {*_GROUP_TITLES})

    found = find_table(first_lines(iter(lines)), Table(file.name), is_header, fits)
    if found is None:
        raise DataError(
            f"{file.name} does not match the {noun}s, which have names like {some_names(names)}; "
            "it needs a column of these, and one of groups"
        )
    counts = matches(table := found.of(lines))
    # Row numbers, which have no title, match samples that are named by numbers.
    column = max(range(table.width), key=lambda at: (counts[at], bool(table.keys[at])))
    groups: dict[int, str] = {}
    unknown = []
    pairs = zip(table.cells(column), table.cells(_group_column(table, column, title)), strict=True)
    for row, (name, group) in enumerate(pairs):
        if name not in known:
            unknown.append(name)
        elif groups.setdefault(known[name], group) != group:
            raise table.error(row, f"{name!r} is also in the group {groups[known[name]]!r}")
    if unknown:
        problem = (
            f"{file.name}: {len(unknown):,} of {len(table.rows):,} names do not match the {noun}s: "
            f"{some_names(unknown)}; those have names like {some_names(names)}"
        )
        if 2 * len(unknown) > len(table.rows) and 2 * len(groups) <= len(names):
            raise DataError(problem)
        log.warning(problem)
    return [groups.get(number, "") for number in range(len(names))]


def _aliases(names: Sequence[str]) -> dict[str, int]:
    """Samples by unique short names: a.sorted and a, for featureCounts' bam/a.sorted.bam."""
    owners = defaultdict[str, list[int]](list)
    for number, name in enumerate(names):
        if re.search(r"\.(bam|bw|bigwig)$", name, re.I):
            for alias in accumulate(Path(name).name.split("."), "{}.{}".format):
                owners[alias].append(number)
    return {alias: numbers[0] for alias, numbers in owners.items() if len(numbers) == 1}


def _group_column(table: Table, names: int, title: str | None) -> int:
    if title is not None:
        return column_named(table, title)
    others = [column for column in range(table.width) if column != names]
    titled = [column for column in others if table.keys[column] in _GROUP_TITLES]
    if len(columns := titled or [at for at in others if table.keys[at]] or others) > 1:
        listed = table.names(columns)
        raise OptionError(f"{table.source}: choose the groups among {listed} with --groups")
    return columns[0]
