"""Which way a block of numbers is a matrix: its positions in rows or in columns."""

from dataclasses import dataclass, field

import numpy as np

from cknseq.errors import DataError
from cknseq.motifs.log_odds import from_log_odds
from cknseq.motifs.matrix import LETTERS, bases_of

_ROUNDING = 0.02  # How far the totals of positions may differ.
_DOUBT = (
    "4 × 4, which is ambiguous, and read with a row for each {}; to be sure, give them in MEME or "
    "JASPAR format"
)


@dataclass
class Grid:
    """Rows of numbers, and the letters beside or above them. Those beside may be a consensus."""

    rows: list[list[float]] = field(default_factory=list)
    row_letters: str = ""
    column_letters: str = ""

    @property
    def has_each_letter(self) -> bool:
        return sorted(self.row_letters.replace("U", "T")) == list(LETTERS)

    @property
    def has_consensus(self) -> bool:
        return self._consensus_rows() == len(self.row_letters)

    def positions(self, source: str, line: int) -> tuple[list[list[float]], str]:
        """A row for each position, in the order A, C, G, T; and any doubt about that."""
        rows = self.rows
        is_titled = len(rows) > 1 and (
            len(rows[0]) < len(rows[1]) or len(rows) == 5 == len(self.row_letters) + 1
        )
        if is_titled and _counts_up(rows[0]):
            rows = rows[1:]
        if len({len(row) for row in rows}) > 1:
            raise DataError.at(source, line, "the rows of this matrix differ in length")
        values = _without_numbering(np.array(rows))
        has_letter_rows, is_sure = self._has_letter_rows(values)
        order = (self.row_letters if has_letter_rows else self.column_letters) or LETTERS
        order = order.replace("U", "T")
        if has_letter_rows:
            values = values.T
        elif _is_numbered(values):
            values = values[:, 1:]
        if sorted(order) != list(LETTERS) or values.shape[1] != 4:
            problem = "this matrix needs four rows or four columns, for A, C, G and T"
            raise DataError.at(source, line, problem)
        doubt = "" if is_sure else _DOUBT.format("base" if has_letter_rows else "position")
        return values[:, [order.index(letter) for letter in LETTERS]].tolist(), doubt

    def _has_letter_rows(self, values: np.ndarray) -> tuple[bool, bool]:
        """Whether each row is a base rather than a position, and whether that is sure."""
        if values.shape[1] == 4 and self.column_letters:
            return False, True
        if self.row_letters and not self.has_each_letter:
            return 2 * self._consensus_rows() <= len(self.row_letters), True
        if values.shape != (4, 4):
            return bool(self.row_letters) or (len(values) == 4 and not self.column_letters), True
        # Of a square's two readings, the right one gives each position the same total.
        rows_fit, columns_fit = _are_positions(values), _are_positions(values.T)
        if self.row_letters and not self.has_consensus:
            return True, columns_fit or not rows_fit
        if rows_fit != columns_fit:
            return columns_fit, True
        is_usual_order = self.row_letters.replace("U", "T") == LETTERS
        if not (self.row_letters or rows_fit) and values.min() >= 0:
            return bool(np.ptp(values.sum(axis=0)) < np.ptp(values.sum(axis=1))), False
        is_either = (is_usual_order or not self.row_letters) and np.array_equal(values, values.T)
        return is_usual_order, is_either

    def _consensus_rows(self) -> int:
        """How many rows, read as positions, have a letter that stands for their commonest base."""
        order = (self.column_letters or LETTERS).replace("U", "T")
        return sum(
            len(row) == 4
            and any(
                value == max(row) and bases_of(letter)[LETTERS.index(base)]
                for value, base in zip(row, order, strict=True)
            )
            for letter, row in zip(self.row_letters[::-1], self.rows[::-1], strict=False)
        )


def _without_numbering(values: np.ndarray) -> np.ndarray:
    """The values without a first row or column that counts up, if only then all totals agree."""
    is_titled = len(values) > 1 and _counts_up(values[0].tolist())
    rows = [values, values[1:]] if is_titled else [values]
    readings = rows + [part[:, 1:] for part in rows if _counts_up(part[:, 0].tolist())]
    for reading in readings if len(readings) > 1 else ():
        if min(reading.shape) > 1 and (_are_positions(reading) or _are_positions(reading.T)):
            return reading
    return values


def _is_numbered(values: np.ndarray) -> bool:
    """Whether the first column numbers the positions, even beside only three bases."""
    lacks_a_base = values.shape[1] == 4 and len(values) > 4 and not _are_positions(values)
    return (values.shape[1] == 5 or lacks_a_base) and _has_steps_of_one(values[:, 0].tolist())


def _counts_up(values: list[float]) -> bool:
    return values[:1] in ([0], [1]) and _has_steps_of_one(values)


def _has_steps_of_one(values: list[float]) -> bool:
    return all(value == values[0] + step for step, value in enumerate(values))


def _are_positions(rows: np.ndarray) -> bool:
    if rows.shape[1] != 4 or rows.max() == np.inf:
        return False
    if rows.min() < 0:
        return from_log_odds(rows) is not None
    totals = rows.sum(axis=1)
    return bool(np.ptp(totals) <= _ROUNDING * totals.max())
