"""A table of measurements, joined by name to the sequences of a library's design."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cknseq.errors import DataError, OptionError
from cknseq.formats.columns import Roles, checked_columns, column_named, named_columns
from cknseq.formats.layouts import SEQUENCE_TITLES, Choices
from cknseq.formats.table import Row, Table, find_table
from cknseq.formats.values import MISSING_CELL
from cknseq.sequences import Records

log = logging.getLogger(__name__)


def find_named_table(head: Sequence[Row], source: str, design: Records, choices: Choices) -> Table:
    """The table of these first lines. Its titles have a value's, or lie above the first name."""
    names = set(design.names)
    titled = Choices(columns={"values": next(iter(choices.values), "none")}).by_title

    def is_header(table: Table) -> bool:
        return bool(named_columns(table, {}, titled)) and len(table.titles) > 1

    def fits(table: Table) -> bool:
        has_name = any(cell.strip() in names for row in table.rows for cell in row)
        return has_name or (is_header(table) and table.width > 1)

    def fills(table: Table) -> bool:
        """A separator at the end of each row must not pass for R's untitled row names."""
        return fits(table) and table.width >= len(table.titles)

    for test in fills, fits:
        if table := find_table(head, Table(source), is_header, test):
            return table
    raise DataError(
        f"{source} is no table with the names of {design.source}, which are like "
        f"{design.names[0][:80]!r}"
    )


def joined(table: Table, design: Records, choices: Choices) -> tuple[Table, Roles]:
    """The rows that the design names, with their sequence and any mutant as further columns."""
    roles = checked_columns(table, SEQUENCE_TITLES, choices)
    table.check_width(0, width := len(table.titles) or table.width)
    roles["name"] = _name_column(table, roles, set(design.names), choices)
    names, texts = table.cells(roles["name"]), _by_name(design)
    is_known = _are_known(table, roles["name"], design)
    added = [[texts.get(name, "") for name in names]]
    if design.mutants:
        mutants = _by_name(design.mutants)
        added.append([mutants.get(name, "") for name in names])
    elif choices.mutant is not None:
        column = column_named(table, choices.mutant)
        if column == roles["name"]:
            raise OptionError(f"{table.source}: {table.name(column)} names the references")
        _are_known(table.select(~table.matching(column, MISSING_CELL)), column, design)
        added.append([texts.get(name, "") for name in table.cells(column)])
    repeated = [name for name, count in Counter(names).items() if count > 1 and name in texts]
    if repeated and (choices.mutant is None or design.mutants):  # Or several mutants share it.
        log.warning(
            f"{table.source}: {len(repeated):,} name(s) are in several rows, such as "
            f"{repeated[0][:80]!r}; each row counts as a measurement, so average any replicates"
        )
    padded = ((*row, *[""] * (width - len(row))) for row in table.rows)
    rows = [(*row, *cells) for row, *cells in zip(padded, *added, strict=True)]
    new = dict(zip(("sequence", "mutant"), range(width, width + len(added)), strict=False))
    titles = (*table.titles, *[Path(design.source).name] * len(new)) if table.titles else ()
    return replace(table, titles=titles, rows=rows).select(is_known), roles | new


def _name_column(table: Table, roles: Roles, names: set[str], choices: Choices) -> int:
    """The column of names: by option, title or content. Counts could pass for numbered names."""
    is_chosen = "name" in choices.roles
    if "name" in roles and (is_chosen or names.intersection(table.cells(roles["name"]))):
        return roles["name"]
    words = {name for name in names if not name.isdecimal()}
    found = [len(words.intersection(table.cells(column))) for column in table.leading]
    rivals = [column for column, count in enumerate(found) if 2 * count > max(found)]
    if len({tuple(table.cells(column)) for column in rivals}) > 1:
        both = " and ".join(map(table.name, rivals[:2]))
        raise DataError(f"{table.source}: {both} both hold names; choose with --column name=…")
    return rivals[0] if rivals else roles.get("name", 0)


def _by_name(design: Records) -> dict[str, str]:
    texts: dict[str, str] = {}
    for name, text in zip(design.names, design.sequences.strings(), strict=True):
        if texts.setdefault(name, text) != text:
            raise DataError(
                f"{design.source}: several sequences are named {name[:80]!r}; give each its own "
                "name. In FASTA, a name ends at the first space"
            )
    return texts


def _are_known(table: Table, column: int, design: Records) -> np.ndarray:
    """Which rows' names the design has. A few controls may be lacking, but not most rows."""
    names, cells = set(design.names), table.cells(column)
    is_known = np.array([cell in names for cell in cells], bool)
    if is_known.all():
        return is_known
    row = int(is_known.argmin())
    count = f"{(~is_known).sum():,} of {len(cells):,} names in {table.name(column)}"
    example = f"such as {cells[row][:80]!r} in line {table.lines[row]}"
    if 2 * is_known.sum() < len(cells):
        raise DataError(
            f"{table.source}: {count} are not in {design.source}, {example}; its names are like "
            f"{design.names[0][:80]!r}. Make them agree, or choose with --column name=…"
        )
    log.warning(f"{table.source}: {count} are not in {design.source}, {example}; they are left out")
    return is_known
