"""Tab-separated tables that scripts and spreadsheets both read safely."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Protocol

Cell = str | int | float | None

_FORMULA = re.compile(r"\s*[=+\-@].", re.DOTALL)
_FORMULAS = re.compile(r"\x00[\s=+\-@]")
_NUMERAL = re.compile(r"[-+]?(([1-9]\d*+|0)([.,]\d*+)?|\.\d++)([eE][-+]?\d++)?|[-+]?[Ii]nf")
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')


class Numeral(str):
    """A number as the user spelt it, whose sign starts no formula."""

    __slots__ = ()


class ResultTable(Protocol):
    """A table that gives both its TSV, in parts, and the columns for a data frame."""

    def __iter__(self) -> Iterator[str]: ...

    def columns(self) -> Mapping[str, Collection[Any]]:
        """By title, with numbers rounded as they are written."""


class RowTable:
    """A `ResultTable` that is small enough to hold its rows."""

    def __init__(
        self, titles: Sequence[str], rows: Iterable[Sequence[Cell]], digits: int = 6
    ) -> None:
        self._titles = titles
        self._rows = list(rows)
        self._digits = digits

    def __iter__(self) -> Iterator[str]:
        return format_tsv(self._titles, self._rows, self._digits)

    def columns(self) -> dict[str, list[Cell]]:
        return {
            title: [rounded(row[column], self._digits) for row in self._rows]
            for column, title in enumerate(self._titles)
        }


def rounded(cell: Cell, digits: int) -> Cell:
    """The value that a written cell has. A float that is written without a point is an `int`."""
    if not isinstance(cell, float):
        return cell
    text = f"{cell:.{digits}g}"
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def as_given(text: str) -> Cell:
    """A cell of the user's, to be written as it was."""
    return Numeral(text) if _NUMERAL.fullmatch(text) else text or None


def format_tsv(
    header: Sequence[str], rows: Iterable[Sequence[Cell]], digits: int = 6
) -> Iterator[str]:
    """Yield the table line by line. `None` and NaN are written as NA."""
    for cells in chain([distinct(header)], rows):
        yield "\t".join([_cell(value, digits) for value in cells]) + "\n"


def as_cell(text: str) -> str:
    """Text as a cell: marked if a spreadsheet would run it as a formula, and quoted if need be."""
    text = f"'{text}" if _FORMULA.match(text) else text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def unmarked(cell: str) -> str:
    """The text of a cell, without the mark that `as_cell` puts before a formula."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell


def as_cells(texts: Sequence[str]) -> Sequence[str]:
    """`as_cell` of each text. One look at them all mostly shows that none has to change."""
    joined = "\0" + "\0".join(texts)
    is_plain = not any(map(joined.__contains__, '"\t\r\n')) and not _FORMULAS.search(joined)
    return texts if is_plain else list(map(as_cell, texts))


def distinct(names: Sequence[str]) -> list[str]:
    """The names made unique: a repeat gets `.1`, `.2` and so on, as in pandas and R."""
    taken = set(names)
    repeats = Counter[str]()
    result = []
    for name in names:
        new = name
        while repeats[name] and (new := f"{name}.{repeats[name]}") in taken:
            repeats[name] += 1
        repeats[name] += 1
        taken.add(new)
        result.append(new)
    return result


def scientific(log10_value: float) -> str:
    """Write 10 to the given power, also where that is too small for a float."""
    exponent = math.floor(log10_value)
    mantissa = round(10 ** (log10_value - exponent), 1)
    if mantissa >= 10:
        mantissa, exponent = 1.0, exponent + 1
    return f"{mantissa:.1f}e{exponent:+03d}"


def log10_of(number: str) -> float:
    """The inverse of `scientific`."""
    mantissa, _, exponent = number.lower().partition("e")
    return math.log10(float(mantissa)) + int(exponent or 0)


def percent(fraction: float) -> str:
    return f"{fraction:.0%}" if fraction >= 0.095 else f"{fraction:.1%}"


def _cell(value: Cell, digits: int) -> str:
    if isinstance(value, str):
        return value if type(value) is Numeral else as_cell(value)
    if value is None or math.isnan(value):
        return "NA"
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)
