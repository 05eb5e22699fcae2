"""Millions of sites as a table or as BED, with no Python object for each cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cknseq.formats.bed import format_bed
from cknseq.formats.loci import Locus
from cknseq.formats.tsv import format_tsv
from cknseq.jit import compiled
from cknseq.motifs.matrix import Motif
from cknseq.motifs.sites import Sites
from cknseq.report.sites import bed_score
from cknseq.sequences import Codes, Indices, Mask

_ROWS_AT_ONCE = 100_000
_LETTERS = np.frombuffer(b"ACGT", np.uint8)


@dataclass(frozen=True, eq=False)
class Places:
    """The records' loci, as columns. `origins` is where the target's position 0 would lie."""

    names: np.ndarray
    origins: Indices
    reverse: Mask

    @classmethod
    def of(cls, loci: Sequence[Locus], offsets: Indices) -> Self:
        names, starts, ends, reverse = zip(*loci, strict=True)
        origins = np.where(reverse, ends + offsets[:-1], starts - offsets[:-1])
        return cls(np.array(names, object), origins, np.array(reverse))


class SiteBlock(NamedTuple):
    """The sites of one motif."""

    motif: Motif
    places: Places
    sites: Sites
    p_values: np.ndarray
    q_values: np.ndarray
    words: Codes

    def columns(self) -> list[np.ndarray]:
        """FIMO's ten."""
        (starts, reverse), count = self._located(), len(self.words)
        letters = _LETTERS[self.words].view(f"S{self.motif.width}").ravel().astype(str)
        return [
            *(np.full(count, one, object) for one in (self.motif.name, self.motif.label)),
            *(self.places.names[self.sites.rows], starts + 1, starts + self.motif.width),
            *(np.where(reverse, "-", "+"), self.sites.scores.round(2)),
            *(self.p_values, self.q_values, letters),
        ]

    def text(self, is_bed: bool) -> Iterator[str]:
        """Each name and each score is formatted once."""
        (starts, reverse), motif = self._located(), self.motif
        rows, names = np.unique(self.sites.rows, return_inverse=True)
        _, firsts, kinds = np.unique(
            self.sites.scores.round(2), return_index=True, return_inverse=True
        )
        columns = self.sites.scores[firsts], self.p_values[firsts], self.q_values[firsts]
        figures = zip(*(one.tolist() for one in columns), strict=True)
        if is_bed:
            heads = [line[:-1] for line in format_bed([one] for one in self.places.names[rows])]
            name = next(format_bed([[motif.name]]))[:-1]
            scores = [f"{name}\t{bed_score(p)}" for _, p, _ in figures]
            tails = [f"{one}\t{strand}" for one in scores for strand in "+-"]
        else:
            labels = ([motif.name, motif.label, one] for one in self.places.names[rows])
            heads = [line[:-1] for line in format_tsv([], labels)][1:]
            scores = [f"{score:.2f}\t{p:.3g}\t{q:.3g}\t" for score, p, q in figures]
            tails = [f"{strand}\t{one}" for one in scores for strand in "+-"]
        texts = [one.encode(errors="replace") for one in heads + tails]
        ends = np.cumsum([0, *map(len, texts)])
        cells = np.c_[
            names, starts + (not is_bed), starts + motif.width, len(heads) + 2 * kinds + reverse
        ]
        letters = _LETTERS[self.words[:, : 0 if is_bed else None]]
        pool = np.frombuffer(b"".join(texts), np.uint8)
        for first in range(0, len(cells), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            size = np.diff(ends)[cells[part, ::3]].sum() + len(cells[part]) * (motif.width + 44)
            lines = np.empty(size, np.uint8)
            yield lines[: _lines(cells[part], letters[part], pool, ends, lines)].tobytes().decode()

    def _located(self) -> tuple[Indices, Mask]:
        origins, reverse = (
            self.places.origins[self.sites.rows],
            self.places.reverse[self.sites.rows],
        )
        starts = self.sites.starts
        return origins + np.where(
            reverse, -starts - self.motif.width, starts
        ), reverse != self.sites.reverse


@compiled
def _lines(cells: Indices, letters: Codes, pool: Codes, ends: Indices, lines: Codes) -> int:
    """A row of `cells` is a text's number, two whole numbers, and a text's number."""
    size = 0
    for row in range(len(cells)):
        for column in range(4):
            cell = cells[row, column]
            if column == 0 or column == 3:
                for at in range(ends[cell], ends[cell + 1]):
                    lines[size], size = pool[at], size + 1
            else:
                digits, rest = 1, cell // 10
                while rest:
                    digits, rest = digits + 1, rest // 10
                for at in range(digits):
                    lines[size + digits - 1 - at], cell = 48 + cell % 10, cell // 10
                size += digits
            if column < 3:
                lines[size], size = 9, size + 1
        for at in range(letters.shape[1]):
            lines[size], size = letters[row, at], size + 1
        lines[size], size = 10, size + 1
    return size
