"""Blocks of numbers under a name: HOMER, CIS-BP, UniPROBE and their relatives.

A block has either four rows, perhaps led by their letters, or four columns, perhaps under
their letters and beside position numbers or the consensus. Biopython must be told which it is: each
of its four readers misreads or refuses at least three of nine real files.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.matrix_layout import Grid
from cknseq.formats.motif_text import Entry, Parsed, broken_row, build_motif, is_broken_row, numbers
from cknseq.motifs.matrix import IUPAC_LETTERS, LETTERS

_LETTER_ROW = re.compile(rf"([{IUPAC_LETTERS}])[\s:|,;\[]++(.*)", re.IGNORECASE)
_LETTER_COLUMNS = re.compile(r"(?:\w+[\s,;]+)?((?:[ACGTU](?:[\s,;]+|$)){4})", re.IGNORECASE)
_LIKE_A_ROW = re.compile(r"[ACGTU]?[\s:|\[]*+[-−]?[\d.]++([\s,;]++[^\s,;]++){2}[\s,;]++[-−]?[\d.]")
_HOMER_IN_SPACES = re.compile(rf"[{IUPAC_LETTERS}]{{4,}}+[ \xa0][^\t]*+$")
_PWMSCAN = re.compile(r"(?:log-odds|letter-probability) matrix (\S.*?)(?:: alength=|$)")
_RSAT_NUMBER = re.compile(r"^MATRIX \d+/\d+ : ")
_NAME_KEYS = re.compile(r"(Motif|Gene|(?:TF|RBP)(?=\sName))(?:\sName)?\s+(\S.*)")


@dataclass
class _Block:
    """One matrix's lines: a `header` after `>`, CIS-BP's `fields`, and any other last `title`."""

    first: Line
    header: str | None = None
    fields: dict[str, str] = field(default_factory=dict)
    title: str = ""
    grid: Grid = field(default_factory=Grid)
    last_number: int = 0
    broken_line: int = 0

    @property
    def has_rows(self) -> bool:
        return bool(self.last_number)

    @property
    def is_entry(self) -> bool:
        """Whether it is a motif, and not only text such as a comment."""
        is_named = self.header is not None or bool(self.fields)
        return self.has_rows or is_named or bool(self.grid.column_letters)

    @property
    def expects_rows(self) -> bool:
        is_headed = self.header is not None or bool(self.grid.column_letters)
        return is_headed and not self.grid.has_each_letter

    def ends_before_row(self, number: int, row: list[float]) -> bool:
        """Whether a blank line ends the matrix, which no `>`, letters or numbers delimit."""
        if len(row) == 5 and self.grid.column_letters and self.grid.rows:
            return row[0] != self.grid.rows[-1][0] + 1 and self._is_after_gap(number)
        after_gap = self._is_after_gap(number)
        if self.grid.has_each_letter:
            return after_gap or not self.grid.has_consensus
        return after_gap and not self.grid.row_letters

    def _is_after_gap(self, number: int) -> bool:
        return self.has_rows and number > self.last_number + 1 and self.header is None

    def ends_before_text(self, text: str) -> bool:
        """Whether text ends the block: after its rows, or where a part of its heading recurs."""
        if self.has_rows:
            return True
        if key := _NAME_KEYS.fullmatch(text):
            return key[1] in self.fields
        if _LETTER_COLUMNS.fullmatch(text):
            return bool(self.grid.column_letters)
        return text.startswith(">") and self.header is not None

    def add_text(self, line: Line) -> None:
        self.first, text = self.first if self.is_entry else line, line[1]
        if columns := _LETTER_COLUMNS.fullmatch(text):
            self.grid.column_letters = re.sub(r"[^ACGTU]", "", columns[1].upper())
        elif text.startswith(">"):
            self.header = text[1:].strip()
        elif key := _NAME_KEYS.fullmatch(text):
            self.fields[key[1]] = key[2]
        else:
            self.title = text


def parse_plain_matrices(lines: Sequence[Line], source: str) -> Iterator[Entry]:
    return (partial(_parse, block, source) for block in _blocks(lines) if block.is_entry)


def _blocks(lines: Sequence[Line]) -> Iterator[_Block]:
    block = _Block((1, ""))
    for line in lines:
        number, text = line
        lettered = _LETTER_ROW.fullmatch(text)
        row = numbers(cells := (lettered[2] if lettered else text).strip("[] \t"))
        is_row = row is not None or _LIKE_A_ROW.match(text) or is_broken_row(cells)
        if not is_row and (lettered or block.expects_rows):
            is_row = _ends_like_a_row(text)
        if block.ends_before_row(number, row or []) if is_row else block.ends_before_text(text):
            yield block
            block = _Block(line)
        if not is_row:
            block.add_text(line)
            continue
        block.first, block.last_number = block.first if block.has_rows else line, number
        block.grid.row_letters += lettered[1].upper() if lettered else ""
        if row is None:
            block.broken_line = block.broken_line or number
        else:
            block.grid.rows.append(row)
    yield block


def _ends_like_a_row(text: str) -> bool:
    """Whether a line is a row with a broken first cell, which must not pass for a name."""
    last = numbers(" ".join(text.split()[1:][-3:])) or []
    is_numbering = len(last) == 3 and last[0] + 2 == last[1] + 1 == last[2]
    return len(last) == 3 and not is_numbering and text[0] not in ">#"


def _parse(block: _Block, source: str) -> Parsed:
    if block.broken_line:
        raise broken_row(block.broken_line, source)
    if not block.has_rows and block.header is not None and block.title.isalpha():
        problem = "this file holds sequences, not motifs; give matrices"
        raise DataError.at(source, block.first[0], problem)
    (name, label, consensus), grid = _names(block), block.grid
    if consensus and all(len(row) == 4 for row in grid.rows) and not grid.row_letters:
        grid.column_letters = grid.column_letters or LETTERS
    rows, doubt = grid.positions(source, block.first[0]) if block.has_rows else ([], "")
    is_rna = "U" in grid.row_letters + grid.column_letters + consensus
    return build_motif(name, label, rows, block.first, source, is_rna)._replace(doubt=doubt)


def _names(block: _Block) -> tuple[str, str, str]:
    """The identifier, the label, and HOMER's consensus."""
    if header := block.header:
        cells = header.split() if _HOMER_IN_SPACES.match(header) else header.split("\t")
        if len(cells) >= 3 and numbers(cells[2]):  # HOMER: consensus, name and threshold.
            return cells[1], "", "" if cells[0].strip(IUPAC_LETTERS) else cells[0]
        if pwmscan := _PWMSCAN.match(header):
            header = pwmscan[1]
        name, *label = header.split()
        is_width = label == [str(len(block.grid.rows))]  # As in ATtRACT.
        return name, "" if is_width else " ".join(label), ""
    if fields := block.fields:
        factor = fields.get("TF") or fields.get("RBP", "")
        return fields.get("Motif") or fields.get("Gene") or factor, factor, ""
    return _RSAT_NUMBER.sub("", block.title.lstrip("#> ")), "", ""
