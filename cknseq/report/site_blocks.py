"""Millions of sites as a table or as BED, with no Python object for each cell."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from cknseq.formats.bed import format_bed
from cknseq.formats.loci import locate
from cknseq.formats.tsv import as_cell, as_cells
from cknseq.jit import compiled
from cknseq.motifs.matrix import LETTERS, Motif
from cknseq.sequences import Codes, Indices, Mask, Records
from cknseq.sequences.introns import Introns
from cknseq.site_search.finder import Sites

SITE_COLUMNS = (  # FIMO's: 1-based and closed, with the sequence in the motif's orientation.
    *("motif_id", "motif_alt_id", "sequence_name", "start", "stop", "strand"),
    *("score", "p-value", "q-value", "matched_sequence"),
)
ROWS_AT_ONCE = 100_000

_GENOME_COLUMNS = "chrom", "chrom_start", "chrom_stop", "chrom_strand"
_TEXT, _NUMBER, _WORD = range(3)  # The kinds of a line's pieces.


@dataclass(frozen=True, eq=False)
class Places:
    """The records' loci, as columns. `origins` is where the target's position 0 would lie.

    Where the records are genes' promoters, `in_genome` has their loci there.
    """

    names: np.ndarray
    origins: Indices
    reverse: Mask
    introns: Introns
    in_genome: "Places | None" = None

    @classmethod
    def of(cls, records: Records) -> Self:
        offsets, located = records.sequences.offsets, records.coordinates
        if located is None:
            return cls.of_names(records.names, offsets)
        names, starts = located.named()
        origins = starts + np.where(located.reverse, offsets[1:], -offsets[:-1])
        introns = located.introns.placed(starts)
        return cls(np.array(names, object), origins, located.reverse, introns)

    @classmethod
    def of_names(cls, names: Sequence[str], offsets: Indices) -> Self:
        """A name may hold coordinates."""
        places = cls(np.array(names, object), -offsets[:-1], np.zeros(len(names), bool), Introns())
        for row in (row for row, name in enumerate(names) if ":" in name):
            locus = locate(names[row], int(offsets[row + 1] - offsets[row]))
            places.names[row], places.reverse[row] = locus.name, locus.reverse
            places.origins[row] = locus.start + (
                offsets[row + 1] if locus.reverse else -offsets[row]
            )
        return places

    def within_genes(self, genes: Sequence[str], offsets: Indices) -> "Places":
        reverse = np.zeros(len(genes), bool)
        return Places(np.array(genes, object), -offsets[:-1], reverse, Introns(), self)

    @property
    def titles(self) -> tuple[str, ...]:
        return SITE_COLUMNS + (_GENOME_COLUMNS if self.in_genome else ())

    def locate(self, sites: Sites, width: int) -> tuple[Indices, Indices, Mask]:
        """Each site's 0-based start and its end, and whether it is on the minus strand."""
        origins, reverse = self.origins[sites.rows], self.reverse[sites.rows]
        starts = origins + np.where(reverse, -sites.starts - width, sites.starts)
        return *self.introns.spans(sites.rows, starts, width), reverse != sites.reverse


class _Piece(NamedTuple):
    """A part of every line: one of some `texts`, a number and a tab, or the site's letters."""

    kind: int
    values: np.ndarray
    texts: Sequence[str] = ()


class SiteBlock(NamedTuple):
    """Sites of one motif. `letters` are those of the codes in `words`."""

    motif: Motif
    places: Places
    sites: Sites
    p_values: np.ndarray
    q_values: np.ndarray
    words: Codes
    letters: str = LETTERS
    spell_score: Callable[[float], str] = "{:.2f}".format

    def columns(self) -> list[np.ndarray]:
        """Those of `Places.titles`."""
        letters = self._spelled(self.words).view(f"S{self.motif.width}").ravel().astype(str)
        return [
            *(np.full(len(letters), name, object) for name in (self.motif.name, self.motif.label)),
            *self._place_columns(self.places),
            *(self.sites.scores.round(2), self.p_values, self.q_values, letters),
            *(self._place_columns(self.places.in_genome) if self.places.in_genome else ()),
        ]

    def text(self, is_bed: bool) -> Iterator[str]:
        """Each name and each score is formatted once."""
        pieces = self._bed_pieces() if is_bed else self._table_pieces()
        texts = list(chain.from_iterable(piece.texts for piece in pieces))
        pool = np.frombuffer((joined := "".join(texts)).encode(errors="replace"), np.uint8)
        encoded = texts if joined.isascii() else (text.encode(errors="replace") for text in texts)
        ends = np.r_[0, np.fromiter(map(len, encoded), np.int64, len(texts)).cumsum()]
        kinds = np.array([piece.kind for piece in pieces])
        firsts = np.cumsum([0, *(len(piece.texts) for piece in pieces[:-1])]) * (kinds == _TEXT)
        room = self.motif.width + 21 * np.count_nonzero(kinds == _NUMBER)
        for first in range(0, len(self.words), ROWS_AT_ONCE):
            part = slice(first, first + ROWS_AT_ONCE)
            cells = np.column_stack([piece.values[part] for piece in pieces]) + firsts
            size = np.diff(ends)[cells[:, kinds == _TEXT]].sum() + len(cells) * (room + 1)
            lines, letters = np.empty(size, np.uint8), self._spelled(self.words[part])
            yield lines[: _lines(cells, kinds, letters, pool, ends, lines)].tobytes().decode()

    def _spelled(self, words: Codes) -> Codes:
        return np.frombuffer(self.letters.encode(), np.uint8).take(words)

    def _place_columns(self, places: Places) -> list[np.ndarray]:
        starts, ends, reverse = places.locate(self.sites, self.motif.width)
        names = places.names[self.sites.rows]
        return [names, starts + 1, ends, np.where(reverse, "-", "+")]

    def _table_pieces(self) -> list[_Piece]:
        pieces = [
            self._constant(f"{as_cell(self.motif.name)}\t{as_cell(self.motif.label)}\t"),
            *self._place_pieces(self.places),
            self._scores(lambda score, p, q: f"\t{self.spell_score(score)}\t{p:.3g}\t{q:.3g}\t"),
            _Piece(_WORD, self.sites.rows),
        ]
        if genome := self.places.in_genome:
            pieces += [self._constant("\t"), *self._place_pieces(genome)]
        return pieces

    def _place_pieces(self, places: Places) -> list[_Piece]:
        return [self._names(places, as_cells), self._constant("\t"), *self._interval(places, 1)]

    def _constant(self, text: str) -> _Piece:
        return _Piece(_TEXT, np.zeros_like(self.sites.rows), [text])

    def _bed_pieces(self) -> list[_Piece]:
        """Always in the genome, so a gene's name joins the motif's."""
        places, motif = self.places.in_genome or self.places, _bed_cells([self.motif.name])[0]
        start, stop, strand = self._interval(places, 0)
        pieces = [self._names(places, _bed_cells), self._constant("\t"), start, stop]
        if self.places.in_genome:
            pieces += [self._names(self.places, _bed_cells), self._constant("|")]
        return [*pieces, self._scores(lambda _, p, __: f"{motif}\t{bed_score(p)}\t"), strand]

    def _names(self, places: Places, spell: Callable[[list[str]], Sequence[str]]) -> _Piece:
        rows, numbers = np.unique(self.sites.rows, return_inverse=True)
        return _Piece(_TEXT, numbers, spell(places.names[rows].tolist()))

    def _interval(self, places: Places, first_position: int) -> list[_Piece]:
        starts, ends, reverse = places.locate(self.sites, self.motif.width)
        bounds = starts + first_position, ends
        return [*(_Piece(_NUMBER, bound) for bound in bounds), _Piece(_TEXT, reverse, "+-")]

    def _scores(self, spell: Callable[[float, float, float], str]) -> _Piece:
        scores = self.sites.scores
        _, firsts, numbers = np.unique(scores.round(6), return_index=True, return_inverse=True)
        figures = (column[firsts].tolist() for column in (scores, self.p_values, self.q_values))
        return _Piece(_TEXT, numbers, list(map(spell, *figures)))


def bed_score(p_value: float) -> int:
    """100 · −log10 p, up to 1,000."""
    return round(-100 * np.log10(max(p_value, 1e-10)))


def _bed_cells(names: list[str]) -> list[str]:
    return [line[:-1] for line in format_bed([name] for name in names)]


@compiled
def _lines(
    cells: Indices, kinds: Indices, letters: Codes, pool: Codes, ends: Indices, lines: Codes
) -> int:
    """A line for each row of `cells`, whose columns are the values of the pieces."""
    size = 0
    for row in range(len(cells)):
        for column in range(len(kinds)):
            cell = cells[row, column]
            if kinds[column] == _TEXT:
                for at in range(ends[cell], ends[cell + 1]):
                    lines[size], size = pool[at], size + 1
            elif kinds[column] == _NUMBER:
                digits, rest = 1, cell // 10
                while rest:
                    digits, rest = digits + 1, rest // 10
                for at in range(digits):
                    lines[size + digits - 1 - at], cell = 48 + cell % 10, cell // 10
                lines[size + digits], size = 9, size + digits + 1
            else:
                for at in range(letters.shape[1]):
                    lines[size], size = letters[row, at], size + 1
        lines[size], size = 10, size + 1
    return size
