"""Columns of measurements, such as those that `--values` names."""

import logging
import re
from dataclasses import replace

import numpy as np

from cknseq.errors import OptionError
from cknseq.formats.columns import Roles, column_named
from cknseq.formats.layouts import PEAKS, Choices
from cknseq.formats.table import Table, key_of

log = logging.getLogger(__name__)

MISSING_CELL = r"(?i)[.\-–]?|#?N/?A|<NA>|NaN|null|none|#DIV/0!|#NUM!"
_MAY_BE_THOUSANDS = r"[-−]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*+"


def read_values(table: Table, roles: Roles, choices: Choices) -> dict[str, np.ndarray]:
    """The columns of `choices.values`, by title. A missing or infinite value is NaN."""
    values = {}
    for name in choices.values:
        column = _find(table, roles, name)
        title = table.title(column) or (f"column_{name}" if name.isdecimal() else name)
        if title in values:
            raise OptionError(f"--values names {table.name(column)} twice")
        values[title] = read_measurements(table, column)
    return values


def read_measurements(table: Table, column: int) -> np.ndarray:
    """A column's numbers, with NaN for a missing or infinite one."""
    numbers = checked_numbers(table, column, MISSING_CELL, "; write NA for a missing one")
    return np.where(np.isfinite(numbers), numbers, np.nan)


def checked_numbers(table: Table, column: int, missing: str, remedy: str = "") -> np.ndarray:
    """`read_numbers`, with an error for any text but that of the pattern `missing`."""
    is_text = np.isnan(numbers := read_numbers(table, column))
    if is_text.any() and (is_text := is_text & ~table.matching(column, missing)).any():
        cell = table.cells(column)[row := int(is_text.argmax())][:40]
        raise table.error(row, f"{cell!r} in {table.name(column)} is no number{remedy}")
    return numbers


def read_numbers(table: Table, column: int) -> np.ndarray:
    """As `Table.numbers`, but 27.524 and 27,524 are read in the light of the other columns."""
    if not _may_be_thousands(table.sample, column) or not _may_be_thousands(table, column):
        return table.numbers(column)
    cells = table.cells(column)
    example = max(cells, key=lambda cell: cell.count(".") + cell.count(","), default="")
    if example.count(".") + example.count(",") == 0 or example.count(",") > 1:
        return table.numbers(column)
    marks = _decimal_marks(table.sample)
    if example.count(".") > 1 or (table.delimiter == ";" and marks == {","}):
        rows = [[_plain(cell)] for cell in cells]
        log.info(f"{table.source}: in {table.name(column)}, {example} is read as {_plain(example)}")
        return replace(table, titles=(), rows=rows).numbers(0)
    has_hundreds = "." in example and table.matching(column, r"[1-9]\d\d").any()
    if "." not in marks and (table.delimiter == ";" or "," in marks or has_hundreds):
        log.warning(
            f"{table.source}: in {table.name(column)}, {example} is read as "
            f"{example.replace(',', '')}; if it means {_plain(example)}, save the numbers with "
            "decimal points and no thousands separators"
        )
    return table.numbers(column)


def _plain(number: str) -> str:
    """A number with a decimal comma, rewritten with a decimal point."""
    return number.replace(".", "").replace(",", ".")


def _may_be_thousands(table: Table, column: int) -> bool:
    marked = (cell for cell in table.cells(column) if "." in cell or "," in cell)
    return all(re.fullmatch(rf"{_MAY_BE_THOUSANDS}|\.", cell) for cell in marked)


def _decimal_marks(table: Table) -> set[str]:
    """The decimal marks of the numbers that leave no doubt, as 0,077 and 2.5."""
    cells = {cell.strip() for row in table.rows for cell in row[:100]}
    sure = (cell for cell in cells if not re.fullmatch(_MAY_BE_THOUSANDS, cell))
    numbers = (re.fullmatch(r"[-−]?\d++([.,])\d++([eE][-+]?\d++)?", cell) for cell in sure)
    return {number[1] for number in numbers if number}


def _find(table: Table, roles: Roles, name: str) -> int:
    """A column by name. Without titles, a layout's signal and score go by their usual names."""
    for role in ("signal", "score") if not table.titles else ():
        if role in roles and key_of(name) in PEAKS.titles[role].split():
            return roles[role]
    return column_named(table, name)
