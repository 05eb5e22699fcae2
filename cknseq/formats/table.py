"""Lines as a table of cells, whichever program saved it.

The csv module splits them, since importing pandas would add half to a small `predict` (0.5 s).
"""

import csv
import logging
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, islice, takewhile
from typing import Any, Self, TypeVar

import numpy as np

from cknseq import limits
from cknseq.errors import DataError
from cknseq.files.reading import Line, TextFile, lines_of
from cknseq.formats.extra_cells import wide_rows

log = logging.getLogger(__name__)

Cells = tuple[str, ...]
Row = tuple[int, str | Cells]  # A file's line with its number, or a data frame's row.
AnyRow = TypeVar("AnyRow", bound=Row)

_MAX_LINES_ABOVE = 50  # Of a table, without comments.
_COMMENT = re.compile(r'\s*+"?#')
_COMMENT_MARK = re.compile(r"^\s*#[# ]*")
_DATUM = re.compile(r"^\d{5,}$|[ACGTU]{12}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.'\u2019 \xa0\u202f])\d{3}(\1\d{3})*+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})++(\.\d+)?")
_GROUP_MARK = re.compile(r"\.(?=\d{3}.*,)|['\u2019\s](?=\d{3})")
_WHOLE = re.compile(r"\d+(\.0*|(\.\d+)?e\+?\d{1,2})?")  # Excel's 1.23E+08 has lost digits.


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of text cells under their titles, with the rules by which they were split.

    Attributes:
        source: What messages call the input.
        lines: The number of each row's line. No row comes before `first_line`.
    """

    source: str
    titles: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    lines: Sequence[int] = ()
    delimiter: str = "\t"
    first_line: int = 1
    comment: re.Pattern[str] = _COMMENT

    def of(self, lines: Iterable[Row], is_trial: bool = False) -> Self:
        """The table of these lines. Quoted cells may hold the delimiter and line breaks."""
        rows: list[Cells] = []
        numbers = []
        hidden = 0
        pending: list[Row] = []
        padded: set[int] = set()

        def texts() -> Iterator[str | Cells]:
            nonlocal hidden
            for number, text in lines:
                start = text if isinstance(text, str) else text[0]
                if number >= self.first_line and (pending or not self.comment.match(start)):
                    pending.append((number, text))
                    yield text
                elif number >= self.first_line and len(self.titles) > 1:
                    cells = _uncommented(text, self.delimiter)
                    hidden += len(cells) == len(self.titles) and cells != self.titles

        for cells in _split(texts(), self.delimiter):
            may_be_open = not is_trial and "\n" in "".join(cells) and not is_split(pending)
            if may_be_open and self._swallows_rows(cells):
                problem = 'a quote (") is not closed; remove it'
                raise DataError.at(self.source, pending[0][0], problem)
            if cells and cells != self.titles:  # Tables joined with `cat` repeat their titles.
                if len(cells) == len(self.titles) and pending[-1][1][-1:] == self.delimiter == ",":
                    padded.add(len(rows))
                rows.append(cells)
                numbers.append(pending[0][0])
            if len(rows) > limits.MAX_RECORDS:
                raise DataError(f"{self.source} is over the limit of {limits.MAX_RECORDS:,} rows")
            pending.clear()
        if hidden and not is_trial:
            log.warning(f"{self.source}: {hidden:,} row(s) start with '#', and are skipped")
        table = replace(self, rows=rows, lines=numbers)
        if not is_trial:
            table._check_extra_cells([*self.rows, *table.sample.rows], padded)
        return table

    def _check_extra_cells(self, sample: Sequence[Sequence[str]], padded: set[int]) -> None:
        wide = list(wide_rows(self.rows, sample, len(self.titles), padded))
        if refused := next((row for row in wide if row.is_refused), None):
            raise self._width_error(refused.row, refused.width, refused.row in padded)
        if wide:
            error = self._width_error(wide[0].row, wide[0].width)
            log.warning(f"{error}. {len(wide):,} such row(s) are read from the left")

    def _swallows_rows(self, cells: Cells) -> bool:
        further = (text for cell in cells for text in cell.split("\n")[1:])
        is_open = cells[-1].endswith("\n")
        return is_open or any(text.count(self.delimiter) >= len(cells) - 1 for text in further)

    @cached_property
    def width(self) -> int:
        return max(map(len, self.rows), default=0)

    @property
    def leading(self) -> range:
        """The columns that are searched for a meaning. There may be thousands of samples."""
        return range(min(self.width, 100))

    @cached_property
    def keys(self) -> list[str]:
        """A title for each column, perhaps empty, as `key_of` gives it."""
        return [*map(key_of, self.titles), *[""] * (self.width - len(self.titles))]

    @cached_property
    def sample(self) -> Self:
        step = len(self.rows) // 500 + 1
        return replace(self, rows=self.rows[::step], lines=self.lines[::step])

    @property
    def regular(self) -> Self:
        """The table without the rows that are wider than most."""
        usual = statistics.median_low([len(cells) for cells in self.rows] or [0])
        kept = np.array([len(cells) <= usual for cells in self.rows])
        return self if kept.all() else self.select(kept)

    def select(self, kept: np.ndarray) -> Self:
        """The rows that a mask marks."""
        return replace(self, rows=[*compress(self.rows, kept)], lines=[*compress(self.lines, kept)])

    def cells(self, column: int | None) -> list[str]:
        index = self.width if column is None else column
        return [row[index].strip() if index < len(row) else "" for row in self.rows]

    def matching(self, column: int, pattern: str) -> np.ndarray:
        return np.fromiter(map(bool, map(re.compile(pattern).fullmatch, self.cells(column))), bool)

    def numbers(self, column: int | None) -> np.ndarray:
        """A column's numbers, NaN for text. A comma is a decimal mark, unless all are as 1,200."""
        with suppress(ValueError):
            return np.array(cells := self.cells(column), np.float64)
        values = dict.fromkeys(cells, np.nan)
        mark = "" if all(_GROUPED.fullmatch(cell) for cell in values if "," in cell) else "."
        for cell in values:
            with suppress(ValueError):
                text = _GROUP_MARK.sub("", cell[:50].replace("−", "-"))
                values[cell] = float(text.replace(",", mark))
        return np.array([values[cell] for cell in cells], np.float64)

    def whole_numbers(self, column: int | None) -> np.ndarray:
        """A column's integers, also from 1,200,000, 1200000.0 or 1.2e+06; −1 for anything else."""
        cells = self.cells(column)
        if all(map(str.isdecimal, cells)) and max(map(len, cells), default=0) < 13:
            return np.array(cells, np.int64)
        values = {cell: _whole_number(cell) for cell in set(cells)}
        return np.array([values[cell] for cell in cells], np.int64)

    def positions(self, column: int) -> np.ndarray:
        if ((positions := self.whole_numbers(column)) < 0).any():
            cell = self.cells(column)[row := int(positions.argmin())]
            rounded = "; a spreadsheet has rounded it" * ("E+" in cell)
            raise self.error(row, f"{cell[:40]!r} is no position{rounded}")
        return positions

    def title(self, column: int) -> str:
        return self.titles[column].strip() if column < len(self.titles) else ""

    def name(self, column: int) -> str:
        """What messages call a column."""
        return repr(self.title(column)[:40]) if self.title(column) else f"column {column + 1}"

    def names(self, columns: Sequence[int], most: int = 10) -> str:
        return ", ".join(map(self.name, columns[:most])) + ", …" * (len(columns) > most)

    def check_width(self, needed: int, total: int) -> None:
        for row, cells in enumerate(self.rows):
            if not needed <= len(cells) <= total:
                raise self._width_error(row, total)

    def _width_error(self, row: int, total: int, is_padded: bool = False) -> DataError:
        count = len(self.rows[row]) + is_padded
        problem = f"this row has {count} column(s) where the table has {total}"
        return self.error(row, f"{problem}; put quotes around a cell that holds a separator")

    def error(self, row: int, problem: str) -> DataError:
        where = f"line {self.lines[row]}" if self.lines else f"record {row + 1}"
        return DataError(f"{self.source}, {where}: {problem}")


Test = Callable[[Table], bool]


def first_lines(lines: Iterator[AnyRow]) -> list[AnyRow]:
    """Enough of the lines to tell a file's layout."""
    head = []
    count = size = 0
    for line in lines:
        head.append(line)
        count += not line[1][0].startswith("#")
        size += len(line[1])
        if count == 200 or (size > 10**7 and len(head) > 1):
            break
    return head


def head_and_chunks(file: TextFile) -> tuple[list[Line], Iterator[Line]]:
    """A file's `first_lines`, and all its chunks. `tee` would hold dozens of chunks at a time."""
    chunks = file.chunks()
    seen: list[Line] = []

    def remembered() -> Iterator[Line]:
        for chunk in chunks:
            seen.append(chunk)
            yield chunk

    return first_lines(lines_of(remembered())), chain(seen, chunks)


def is_split(head: Sequence[Row]) -> bool:
    """Whether these are the rows of a data frame, whose cells need not be found."""
    return bool(head) and not isinstance(head[0][1], str)


def find_table(head: Sequence[Row], blank: Table, is_header: Test, fits: Test) -> Table | None:
    """The first way to split a file's first lines that `fits`: delimiter, titles and first row."""
    for delimiter in "\t" if is_split(head) else "\t,;| ":
        if not (top := _top(head, replace(blank, delimiter=delimiter), is_header, fits)):
            continue
        table, skipped = top
        if found := next(filter(fits, _with_row_names(table, head)), None):
            if skipped:
                log.info(f"{blank.source}: skipped {skipped} line(s) above the table")
            return found
    return None


def _top(
    head: Sequence[Row], blank: Table, is_header: Test, fits: Test
) -> tuple[Table, int] | None:
    """The table from known titles or the first row that fits, and how many lines it skips."""
    above: list[Table] = []
    for number, text in takewhile(lambda _: len(above) < _MAX_LINES_ABOVE, head):
        titles = _uncommented(text, blank.delimiter)
        titled = replace(blank, titles=titles, first_line=number + 1)
        is_from_pandas = [key for key in titled.keys if key][:3] == ["0", "1", "2"]
        if is_from_pandas or is_header(titled):
            return titled.of(head, is_trial=True), len(above)
        if not (row := blank.of([(number, text)], is_trial=True)).rows:
            continue
        if fits(row):
            table = (above.pop() if above else blank).of(head, is_trial=True)
            below = sum(line >= number for line in table.lines)
            return (table, len(above)) if below >= len(above) else None
        is_broken_row = any(map(_DATUM.search, titles))  # It must not pass for titles.
        above.append(replace(blank, first_line=number) if is_broken_row else titled)
    return None


def _with_row_names(table: Table, head: Sequence[Row]) -> Iterator[Table]:
    """The table, after a reading with R's untitled row names if one title is lacking."""
    if table.titles[:1] == ("",) or is_split(head):  # Any row names have their place.
        yield table
        return
    texts = (f"{text}x" for number, text in head if number in table.lines)  # A last empty cell.
    widths = [len(split_line(text, table.delimiter)) for text in texts] if table.titles else []
    if 2 * widths.count(len(table.titles) + 1) > len(widths):
        yield replace(table, titles=("", *table.titles))
    yield table


def split_line(text: str | Cells, delimiter: str) -> Cells:
    return next(_split(iter([text]), delimiter))


def _uncommented(text: str | Cells, delimiter: str) -> Cells:
    if isinstance(text, str):
        return split_line(_COMMENT_MARK.sub("", text), delimiter)
    return _COMMENT_MARK.sub("", text[0]), *text[1:]


def key_of(title: str) -> str:
    """A title without case, punctuation, and what HOMER and bcftools add in brackets."""
    return re.sub(r"^\[\d+\]| \(.*|[^a-z0-9]", "", title.lower().lstrip("# "))


def _split(texts: Iterator[Any], delimiter: str) -> Iterator[Cells]:
    texts = chain(first := list(islice(texts, 1)), texts)
    if not any(isinstance(text, str) for text in first):  # A data frame's rows are cells already.
        yield from texts
        return
    csv.field_size_limit(2 * limits.MAX_LINE_LENGTH)
    ended = (
        (" ".join(text.split()) if delimiter == " " else text.rstrip(";")) + "\n" for text in texts
    )
    for cells in csv.reader(ended, delimiter=delimiter, skipinitialspace=True):
        while cells and not cells[-1].strip():
            cells.pop()
        is_unsplit = len(cells) == 1 and delimiter in ",;"  # By a spreadsheet of another locale.
        yield tuple(cells[0].split(delimiter) if is_unsplit else cells)


def _whole_number(cell: str) -> int:
    text = re.sub(r"\D", "", cell) if _THOUSANDS.fullmatch(cell) else cell
    value = float(text) if _WHOLE.fullmatch(text) else -1.0
    return int(value) if value < 2**40 and value.is_integer() else -1
