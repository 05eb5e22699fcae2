"""Rows that have more cells than their table, as when a name holds a comma without quotes."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

Row = Sequence[str]

_NUMBER = re.compile(r"(?i)[-+−]?(\.?\d[\d.,]*+(e[-+]?\d+)?|inf)|#?N/?A|NaN")


class WideRow(NamedTuple):
    """A row that exceeds the table's `width`. Unless refused, it is read from the left."""

    row: int
    width: int
    is_refused: bool


def wide_rows(
    rows: Sequence[Row], sample: Sequence[Row], title_count: int, padded: Collection[int]
) -> Iterator[WideRow]:
    """The rows whose extra cells may have shifted others, going by the kinds of the cells.

    Args:
        sample: Rows that stand for the table. Where most are wider than the titles, these name
            only the first columns.
        padded: The rows that fill the titles' columns and then have an empty cell.
    """
    widths = Counter(map(len, sample))
    usual = max(sorted(widths), key=widths.__getitem__, default=0)
    is_titled, width = title_count >= usual, max(title_count, usual)
    if 2 * len(padded) >= len(rows):  # Some programs end every row so.
        padded = ()
    if not padded and max(map(len, rows), default=0) <= width:
        return
    kinds: list[set[str]] = [set() for _ in range(width)]
    for cells in (cells for cells in sample if len(cells) <= width):
        for column in range(width):
            kinds[column].add(_kind(cells[column] if column < len(cells) else ""))
    if not is_titled and all("text" in column for column in kinds[1:]):
        return  # Such as a name and then a description, whose words are split like cells.
    for row, cells in enumerate(rows):
        if len(cells) > width or (row in padded and "empty" in kinds[-1]):
            # A separator in the first cell cannot move that cell.
            is_shifted = any(_kind(cells[n]) not in kinds[n] for n in range(1, width))
            ends_alike = len(cells) == width or _kind(cells[-1]) in kinds[-1]
            if is_titled:  # Only a note beside a last column of numbers is sure to be apart.
                yield WideRow(row, width, is_shifted or ends_alike or "text" in kinds[-1])
            elif ends_alike:
                yield WideRow(row, width, is_shifted)


def _kind(cell: str) -> str:
    if not (cell := cell.strip()):
        return "empty"
    return "number" if _NUMBER.fullmatch(cell) else "text" if re.search(r"\w", cell) else "symbol"
