"""What the readers and writers of motif files share."""

import math
import re
from collections.abc import Callable, Sequence
from io import StringIO
from typing import Any, NamedTuple

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.limits import MAX_MOTIF_WIDTH
from cknseq.motifs.log_odds import from_log_odds
from cknseq.motifs.matrix import LETTERS, RNA_LETTERS, Matrix, Motif

# Readers rebuild counts as probability × sites, so a matrix without sites gets many.
_NOMINAL_SITES = 1000
_NO_VALUE = re.compile(r"NA|NaN|None|null|Inf|#[A-Z/0]{3,}[!?]?", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d++[.,]?\d*+|[.,]\d+)([eE][+-]?\d+)?|(?i:-inf)")


class Parsed(NamedTuple):
    """A motif, without a name if its file gives none; how it was converted; what was unsure."""

    motif: Motif
    remark: str = ""
    doubt: str = ""


# One motif of a file, yet to be parsed, so that its `DataError` does not stop the others.
Entry = Callable[[], Parsed]


def site_count(motif: Motif) -> int:
    return motif.sites or _NOMINAL_SITES


def numbers(text: str) -> list[float] | None:
    """The line's numbers, or `None` if it holds anything else. Decimal commas are read too."""
    words = _words(text)
    commas = [bool(re.fullmatch(r"[1-9]\d{0,2},\d{3}", word)) for word in words if "," in word]
    if not all(map(_NUMBER.fullmatch, words)) or (commas and all(commas)):
        return None
    return [float(word.replace(",", ".")) for word in words]


def is_broken_row(text: str) -> bool:
    """Whether a line without `numbers` is a matrix row, which must not pass for a name."""
    words = _words(text)
    return len(words) >= 4 and all(
        _NUMBER.fullmatch(word) or _NO_VALUE.fullmatch(word) for word in words
    )


def broken_row(line: int, source: str) -> DataError:
    problem = "this matrix row holds something that is no number, or an ambiguous one like 1,200"
    return DataError.at(source, line, f"{problem}; write plain numbers")


def _words(text: str) -> list[str]:
    text = text.replace("−", "-")
    words = re.split(r"[\s;]+", text.strip().strip(",;"))
    if len(words) == 1 or any(word.endswith(",") for word in words):
        return re.split(r"[\s,]+", text.strip().strip(","))
    return words


def read_with_biopython(texts: list[str], kind: str, at: Line, source: str) -> list[Any]:
    """The rows of one motif. Given several, Biopython drops one that is cut short in silence."""
    from Bio import motifs

    try:
        counts = motifs.read(StringIO("\n".join(texts)), kind, strict=False).counts
        return list(zip(*map(counts.get, LETTERS), strict=True))
    except Exception as error:  # It raises even a bare `Exception`.
        problem = f"this motif lacks a whole {kind.upper()} matrix of plain numbers ({error})"
        raise DataError.at(source, at[0], problem) from error


def build_motif(
    name: str, label: str, rows: Sequence[Sequence[float]], at: Line, source: str, is_rna: bool
) -> Parsed:
    """A motif from rows of counts, probabilities or log-odds, in the order A, C, G, T."""
    subject = f"the motif {name!r}" if name else "this motif"
    if problem := _fault(rows):
        raise DataError.at(source, at[0], f"{subject} {problem}")
    values: Matrix = np.array(rows, np.float64)
    remark = ""
    if values.min() < 0:
        if not (reading := from_log_odds(values)):
            problem = "has negative entries, but is no log-odds matrix in base 2, e or 10"
            raise DataError.at(source, at[0], f"{subject} {problem}; give counts or probabilities")
        values, remark = reading[0], f"log-odds in {reading[1]}, and read as their probabilities"
    totals = values.sum(axis=1, keepdims=True)
    probabilities = np.divide(values, totals, out=np.full_like(values, 0.25), where=totals > 0)
    sites = round(float(totals.max())) if totals.max() > 1.5 else None
    letters = RNA_LETTERS if is_rna else LETTERS
    name, label = "_".join(name.split()), " ".join(label.split())
    return Parsed(Motif(name, probabilities, label, sites, letters=letters), remark)


def _fault(rows: Sequence[Sequence[float]]) -> str | None:
    if not rows:
        return "has no matrix; it is empty, or the file is cut short"
    if any(len(row) != 4 for row in rows):
        return "needs four numbers at each position, for A, C, G and T"
    if len(rows) > MAX_MOTIF_WIDTH:
        return f"has {len(rows):,} positions, and the limit is {MAX_MOTIF_WIDTH}"
    if not 0 < sum(abs(value) for row in rows for value in row if value != -math.inf) < math.inf:
        return "is all zero, or not finite"
    return None
