"""The columns of measurements that `--values` names."""

import numpy as np

from cknseq.errors import OptionError
from cknseq.formats.columns import Roles, column_named
from cknseq.formats.layouts import PEAKS, Choices
from cknseq.formats.table import Table, key_of

_MISSING = r"(?i)[.\-–]?|#?N/?A|<NA>|NaN|null|none|#DIV/0!|#NUM!"


def read_values(table: Table, roles: Roles, choices: Choices) -> dict[str, np.ndarray]:
    """By title. A missing or infinite value is NaN."""
    values = {}
    for name in choices.values:
        column = _find(table, roles, name)
        title = table.titles[column].strip() if column < len(table.titles) else ""
        if (title := title or (f"column_{name}" if name.isdecimal() else name)) in values:
            raise OptionError(f"--values names {table.name(column)} twice")
        numbers = table.numbers(column)
        if (is_text := np.isnan(numbers) & ~table.matching(column, _MISSING)).any():
            cell = table.cells(column)[row := int(is_text.argmax())][:40]
            raise table.error(
                row, f"{cell!r} in {table.name(column)} is no number; write NA for a missing one"
            )
        values[title] = np.where(np.isfinite(numbers), numbers, np.nan)
    return values


def _find(table: Table, roles: Roles, name: str) -> int:
    """Without titles, a layout's signal and score go by their usual names."""
    for role in ("signal", "score") if not table.titles else ():
        if role in roles and key_of(name) in PEAKS.titles[role].split():
            return roles[role]
    return column_named(table, name)
