"""Tab-separated tables that scripts and spreadsheets both read safely."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

Cell = str | int | float | None

FORMULA = re.compile(r"\s*[=+\-@].", re.DOTALL)
_FORMULAS = re.compile(r"\x00[\s=+\-@]")
_NUMERAL = re.compile(r"[-+]?(([1-9]\d*+|0)([.,]\d*+)?|\.\d++)([eE][-+]?\d++)?|[-+]?[Ii]nf")
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')


class Numeral(str):
    """A number as the user spelt it, whose sign starts no formula."""

    __slots__ = ()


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
    """A spreadsheet would run some names as formulas."""
    text = f"'{text}" if FORMULA.match(text) else text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def as_cells(texts: Sequence[str]) -> Sequence[str]:
    """One look at them all mostly shows that none has to change."""
    joined = "\0" + "\0".join(texts)
    is_plain = not any(map(joined.__contains__, '"\t\r\n')) and not _FORMULAS.search(joined)
    return texts if is_plain else list(map(as_cell, texts))


def distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets `.1`, `.2` and so on, as pandas and R give it."""
    taken, repeats, result = set(names), Counter[str](), []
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


def percent(fraction: float) -> str:
    return f"{fraction:.0%}" if fraction >= 0.095 else f"{fraction:.1%}"


def _cell(value: Cell, digits: int) -> str:
    if isinstance(value, str):
        return value if type(value) is Numeral else as_cell(value)
    if value is None or math.isnan(value):
        return "NA"
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)
