"""Lines of a table as cells, whichever program saved it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.limits import MAX_LINE_LENGTH

Row = tuple[int, list[str]]

_SNIFFED_LINES, _SNIFFED_CHARACTERS = 200, 10_000_000
_MAX_QUOTE_LENGTH = 1_000_000  # Over further lines.
_FIRST_SEPARATOR = re.compile(r'\s*+(?:"[^"]*+"|[^\t,; ]*+) *?([\t,;]| (?![\t,; ]))')
_QUOTED = re.compile(r'"[^"]*+"')
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})++")
_GROUPED_DIGITS = re.compile(r"\d{1,3}([,.'\u2019 \xa0\u202f])\d{3}(\1\d{3})*")
_ROUND_NUMBER = re.compile(r"\d+(\.0*|(\.\d+)?e\+?\d{1,2})")
_PLAIN_SIGNS = str.maketrans(",−–", ".--")
_MAX_POSITION = 2**40


def first_lines(lines: Iterator[Line]) -> list[Line]:
    """Enough of them to tell a file's layout."""
    head, size = [], 0
    for line in islice(lines, _SNIFFED_LINES):
        head.append(line)
        if (size := size + len(line[1])) > _SNIFFED_CHARACTERS and len(head) > 1:
            break
    return head


def split_rows(lines: Iterable[Line], delimiter: str, source: str) -> Iterator[Row]:
    """Quoted cells may hold the delimiter. Rows without content are dropped."""
    first: int | None = None
    is_over, size = False, 0

    def texts() -> Iterator[str]:
        nonlocal first, is_over, size
        for number, text in lines:
            first, size = (number, 0) if first is None else (first, size + len(text) + 1)
            if size > _MAX_QUOTE_LENGTH:
                break
            yield text.strip(" ") + "\n"
        is_over = True

    for cells in _reader(texts(), delimiter):
        assert first is not None
        if is_over or (size and _swallows_rows(cells, delimiter)):
            raise DataError.at(source, first, 'a quote (") is not closed in its row; remove it')
        if any(stripped := [cell.strip() for cell in cells]):
            yield first, stripped
        first = None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    further = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(delimiter) >= max(len(cells) - 1, 1) for line in further)


def cells_of(text: str, delimiter: str) -> list[str]:
    return next(_reader([text.strip(" ")], delimiter), [])


def as_one_cell(line: str) -> str:
    """Spreadsheets and R put quotes around lines, and empty cells after them."""
    text = line.strip().rstrip(",;\t ")
    return text[1:-1].strip() if text[:1] + text[-1:] in ('""', "“”") else text


def split_line(text: str) -> list[str]:
    """The cells of one line of coordinates, by its first separator. No quote spans lines."""
    text = text.strip(" ").rstrip(",;")
    if '"' not in text and " " not in text and "\t" in text:
        return text.rstrip("\t").split("\t")
    delimiter = _delimiter_of(text)
    if delimiter in "\t " and text.strip().count("\t") < 2:
        text, delimiter = text.replace("\t", " ").replace("\xa0", " "), " "
    cells = cells_of(text.replace('"', "") if text.count('"') % 2 else text, delimiter)
    while cells and not cells[-1].strip():
        cells.pop()
    # A spreadsheet that took the whole line for one cell has put quotes around it.
    if len(cells) == 1 and text.startswith('"') and '"' not in cells[0]:
        return split_line(cells[0])
    return [cell.strip() for cell in cells]


def _delimiter_of(text: str) -> str:
    found = _FIRST_SEPARATOR.match(text)
    if text.count("\t") >= 2 or not found:
        return "\t"
    if found[1] == " " and not any(map(is_position_like, text.split(maxsplit=4)[1:4])):
        unquoted = _QUOTED.sub("", text)  # The space may lie within the first cell.
        return next((mark for mark in ";," if unquoted.count(mark) >= 2), " ")
    return found[1]


def title(cell: str) -> str:
    """A column's title without its case and punctuation."""
    return re.sub(r"[^a-z0-9]", "", cell.lower())


def parse_position(cell: str) -> int | None:
    """A whole number, also as 1,200,000 or 1200000.0 or R's 1.2e+06.

    Excel's 1.23E+08 has lost digits, and is no position.
    """
    if cell.isascii() and cell.isdigit():
        value = float(cell)
    elif _GROUPED_DIGITS.fullmatch(cell):
        value = float(re.sub(r"\D", "", cell))
    else:
        value = float(cell) if _ROUND_NUMBER.fullmatch(cell) else 0.5
    return int(value) if value.is_integer() and value < _MAX_POSITION else None


def is_position_like(cell: str) -> bool:
    """Also true of a position that a spreadsheet has rounded, so that it is refused as one."""
    return parse_position(cell) is not None or bool(
        _ROUND_NUMBER.fullmatch(cell.lower().replace(",", "."))
    )


def may_be_thousands(cells: Iterable[str]) -> bool:
    """Whether there are commas, and all of them stand as in 1,200."""
    with_commas = [cell for cell in cells if "," in cell]
    return bool(with_commas) and all(map(_THOUSANDS.fullmatch, with_commas))


def is_index(cells: Sequence[str | float]) -> bool:
    """Whether these count up from 0 or 1, as pandas and R number rows and columns."""
    texts = [cell if isinstance(cell, str) else f"{cell:g}" for cell in cells]
    return any(texts == list(map(str, range(start, start + len(texts)))) for start in (0, 1))


def parse_number(cell: str) -> float:
    """NaN for a placeholder or for text. Of commas and points, the last is the decimal mark."""
    try:
        return float(cell)
    except ValueError:
        whole, _, decimals = (
            re.sub(r"[ '\xa0\u202f]", "", cell).translate(_PLAIN_SIGNS).rpartition(".")
        )
    try:
        return float(f"{whole.replace('.', '')}.{decimals}" if whole else decimals)
    except ValueError:
        return float("nan")


def _reader(texts: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_LINE_LENGTH + 2 * _MAX_QUOTE_LENGTH)
    return csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
