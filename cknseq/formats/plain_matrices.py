"""Blocks of numbers under a name: HOMER, CIS-BP, UniPROBE and their relatives.

A block has either four rows, perhaps led by their letters, or four columns, perhaps under
their letters and beside position numbers or the consensus. Biopython must be told which it is: each
of its four readers misreads or refuses at least three of nine real files.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.motif_text import broken_row, build_motif, numbers, refuse_broken_row
from cknseq.motifs.matrix import LETTERS, Motif

_LETTER_ROW = re.compile(r"([ACGTURYSWKMBDHVN])[\s:|,;\[]++(.*)", re.IGNORECASE)
_LETTER_COLUMNS = re.compile(r"(?:\w+[\s,;]+)?((?:[ACGTU](?:[\s,;]+|$)){4})", re.IGNORECASE)
_HOMER_IN_SPACES = re.compile(r"[ACGTURYSWKMBDHVN]{4,}+[ \xa0][^\t]*+$")
_ROUNDING = 0.02  # How far the totals of positions may differ.
_NAME_KEYS = re.compile(r"(Motif|Gene|TF Name)\s+(\S.*)")


@dataclass
class _Block:
    titles: list[Line] = field(default_factory=list)
    rows: list[list[float]] = field(default_factory=list)
    row_letters: str = ""
    column_letters: str = ""
    first: Line = (1, "")
    last_number: int = 0
    is_named: bool = False


def parse_plain_matrices(lines: Sequence[Line], source: str) -> Iterator[Motif]:
    for count, block in enumerate(_blocks(lines, source), 1):
        name, label = _names(block.titles)
        rows = _positions(block, source)
        yield build_motif(name or f"matrix_{count}", label, rows, block.first, source)


def _blocks(lines: Sequence[Line], source: str) -> Iterator[_Block]:
    block = _Block()
    for line in lines:
        number, text = line
        lettered = _LETTER_ROW.fullmatch(text)
        row = numbers((lettered[2] if lettered else text).strip("[] \t"))
        is_named = block.is_named
        after_gap = number > block.last_number + 1 and not (is_named or block.row_letters)
        is_whole = sorted(block.row_letters) == list(LETTERS)
        if block.rows and (row is None or after_gap or (is_whole and len(block.rows[0]) != 4)):
            yield block
            block = _Block()
        elif is_named and text.startswith(">"):
            raise _no_matrix(block, source)
        if row is not None:
            block.first, block.last_number = block.first if block.rows else line, number
            block.rows.append(row)
            block.row_letters += lettered[1].upper().replace("U", "T") if lettered else ""
        elif columns := _LETTER_COLUMNS.fullmatch(text):
            block.column_letters = _letters(columns[1])
        elif re.match(r"[ACGT]?[\s:|\[]*+[\d.]++([\s,;]++[^\s,;]++){2}[\s,;]++[\d.]", text):
            raise broken_row(number, source)
        else:
            refuse_broken_row((number, lettered[2].strip("] ") if lettered else text), source)
            block.titles.append(line)
            block.is_named |= text.startswith(">")
    if block.rows:
        yield block
    elif block.is_named:
        raise _no_matrix(block, source)


def _no_matrix(block: _Block, source: str) -> DataError:
    number, text = block.titles[-1]
    if text.isalpha():
        return DataError.at(source, number, "this file holds sequences, not motifs; give matrices")
    return DataError.at(source, number, "no matrix follows this name; the file may be cut short")


def _letters(text: str) -> str:
    return re.sub(r"[^ACGT]", "", text.upper().replace("U", "T"))


def _names(titles: list[Line]) -> tuple[str, str]:
    texts = [text for _, text in titles]
    if header := next((text[1:].strip() for text in texts if text.startswith(">")), None):
        cells = header.split() if _HOMER_IN_SPACES.match(header) else header.split("\t")
        if len(cells) >= 3 and numbers(cells[2]):  # HOMER: consensus, name and threshold.
            return cells[1], ""
        name, *label = header.split()
        return name, " ".join(label)
    fields = {match[1]: match[2] for text in texts if (match := _NAME_KEYS.fullmatch(text))}
    if fields:
        return fields.get("Motif") or fields.get("Gene", ""), fields.get("TF Name", "")
    return texts[-1].lstrip("#> ") if texts else "", ""


def _positions(block: _Block, source: str) -> list[list[float]]:
    """A row for each position, in the order A, C, G, T."""
    rows = block.rows
    if len(rows[0]) == 4 and block.row_letters and sorted(block.row_letters) != list(LETTERS):
        # The letters are a consensus.
        block.row_letters, block.column_letters = "", block.column_letters or LETTERS
    is_titled = len(rows) > 1 and (
        len(rows[0]) < len(rows[1]) or len(rows) == 5 == len(block.row_letters) + 1
    )
    if is_titled and _counts_up(rows[0]):
        rows = rows[1:]
    if len({len(row) for row in rows}) > 1:
        raise DataError.at(source, block.first[0], "the rows of this matrix differ in length")
    values = _without_numbering(np.array(rows))
    if block.row_letters or (not block.column_letters and _has_letter_rows(values)):
        values = values.T
    elif values.shape[1] == 5 and (np.diff(values[:, 0]) == 1).all():
        values = values[:, 1:]
    order = block.row_letters or block.column_letters or LETTERS
    if sorted(order) != list(LETTERS) or values.shape[1] != 4:
        problem = "this matrix needs four rows or four columns, for A, C, G and T"
        raise DataError.at(source, block.first[0], problem)
    return values[:, [order.index(letter) for letter in LETTERS]].tolist()


def _without_numbering(values: np.ndarray) -> np.ndarray:
    """A first row or column that counts up is no data if only without it all totals agree."""
    rows = [values, values[1:]] if _counts_up(values[0].tolist()) else [values]
    readings = rows + [one[:, 1:] for one in rows if _counts_up(one[:, 0].tolist())]
    for reading in (one for one in readings if min(one.shape) > 1):
        if any(reading.shape[axis] == 4 and _agree(reading.sum(axis)) for axis in (0, 1)):
            return reading
    return values


def _counts_up(values: list[float]) -> bool:
    return values[:1] in ([0], [1]) and bool((np.diff(values) == 1).all())


def _agree(totals: np.ndarray) -> bool:
    return bool(np.ptp(totals) <= _ROUNDING * totals.max())


def _has_letter_rows(values: np.ndarray) -> bool:
    """Of a square's two readings, the right one gives each position the same total."""
    if values.shape == (4, 4):
        by_row, by_column = values.sum(axis=1), values.sum(axis=0)
        return not _agree(by_row) and bool(np.ptp(by_column) < np.ptp(by_row))
    return len(values) == 4
