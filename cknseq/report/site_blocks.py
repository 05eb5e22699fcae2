"""Millions of sites as a table or as BED, with no Python object for each cell."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, starmap
from typing import Any, NamedTuple, Self

import numpy as np

from cknseq.formats.bed import bed_cell
from cknseq.formats.loci import locate
from cknseq.formats.tsv import as_cell, as_cells, format_tsv, rounded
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
        """The places of sequences by their names, which may hold coordinates."""
        places = cls(np.array(names, object), -offsets[:-1], np.zeros(len(names), bool), Introns())
        for row in (row for row, name in enumerate(names) if "-" in name and ":" in name):
            locus = locate(names[row], int(offsets[row + 1] - offsets[row]))
            places.names[row], places.reverse[row] = locus.name, locus.reverse
            shift = offsets[row + 1] if locus.reverse else -offsets[row]
            places.origins[row] = locus.start + shift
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
        """The columns that `Places.titles` names."""
        letters = self._spelled().view(f"S{self.motif.width}").ravel().astype(str)
        return [
            *(np.full(len(letters), name, object) for name in (self.motif.name, self.motif.label)),
            *self._place_columns(self.places),
            *(self.sites.scores.round(2), self.p_values, self.q_values, letters),
            *(self._place_columns(self.places.in_genome) if self.places.in_genome else ()),
        ]

    def text(self, is_bed: bool) -> Iterator[str]:
        """The lines of the table or of BED, in parts. Each name and score is formatted once."""
        pieces = self._bed_pieces() if is_bed else self._table_pieces()
        return _text(pieces, self._spelled())

    def written_figures(self) -> list[np.ndarray]:
        """The score, p-value and q-value of each site, rounded as in the table."""
        numbers, figures = self._distinct_figures()
        rows = [(float(self.spell_score(score)), p, q) for score, p, q in figures]
        return [
            np.array([rounded(row[column], digits) for row in rows])[numbers]
            for column, digits in enumerate((6, 3, 3))
        ]

    def _spelled(self) -> Codes:
        return np.frombuffer(self.letters.encode(), np.uint8).take(self.words)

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
        return [self._names(places), self._constant("\t"), *self._interval(places, 1)]

    def _constant(self, text: str) -> _Piece:
        return _Piece(_TEXT, np.zeros_like(self.sites.rows), [text])

    def _bed_pieces(self) -> list[_Piece]:
        """The pieces of BED, which is always in the genome, so a gene's name joins the motif's."""
        places, motif = self.places.in_genome or self.places, bed_cell(self.motif.name)
        start, stop, strand = self._interval(places, 0)
        pieces = [self._names(places, is_bed=True), self._constant("\t"), start, stop]
        if self.places.in_genome:
            pieces += [self._names(self.places, is_bed=True), self._constant("|")]
        return [*pieces, self._scores(lambda _, p, __: f"{motif}\t{bed_score(p)}\t"), strand]

    def _names(self, places: Places, is_bed: bool = False) -> _Piece:
        rows, numbers = np.unique(self.sites.rows, return_inverse=True)
        names = places.names[rows].tolist()
        return _Piece(_TEXT, numbers, list(map(bed_cell, names)) if is_bed else as_cells(names))

    def _interval(self, places: Places, first_position: int) -> list[_Piece]:
        starts, ends, reverse = places.locate(self.sites, self.motif.width)
        bounds = starts + first_position, ends
        return [*(_Piece(_NUMBER, bound) for bound in bounds), _Piece(_TEXT, reverse, "+-")]

    def _scores(self, spell: Callable[[float, float, float], str]) -> _Piece:
        numbers, figures = self._distinct_figures()
        return _Piece(_TEXT, numbers, list(starmap(spell, figures)))

    def _distinct_figures(self) -> tuple[Indices, Iterator[tuple[float, float, float]]]:
        """Each site's number among the distinct scores, and those with their p- and q-values."""
        scores = self.sites.scores
        _, firsts, numbers = np.unique(scores.round(6), return_index=True, return_inverse=True)
        columns = (column[firsts].tolist() for column in (scores, self.p_values, self.q_values))
        return numbers, zip(*columns, strict=True)


def sorted_bed(blocks: Iterable[SiteBlock]) -> Iterator[str]:
    """The sites as sorted BED, each once, though windows overlap."""
    numbers = defaultdict[str, int](count().__next__)  # Of chromosomes and of motifs.
    parts = [np.empty((0, 6), np.int64)]
    for block in blocks:
        starts, ends, reverse = block.places.locate(block.sites, block.motif.width)
        chromosomes = [numbers[name] for name in block.places.names[block.sites.rows]]
        motifs = np.full(len(starts), numbers[block.motif.name])
        p_values, places = np.unique(block.p_values, return_inverse=True)
        scores = np.array([bed_score(float(f"{p:.3g}")) for p in p_values.tolist()])[places]
        parts.append(np.column_stack([chromosomes, starts, ends, motifs, scores, reverse]))
    rows = np.concatenate(parts)
    names = sorted(numbers)
    rows[:, [0, 3]] = np.argsort([numbers[name] for name in names])[rows[:, [0, 3]]]
    rows = rows[np.lexsort(rows.T[::-1])]
    rows = rows[np.diff(rows, axis=0, prepend=-1).any(1)]
    cells = [f"{bed_cell(name)}\t" for name in names]
    kinds = _TEXT, _NUMBER, _NUMBER, _TEXT, _NUMBER, _TEXT
    yield from _text(list(map(_Piece, kinds, rows.T, (cells, (), (), cells, (), "+-"))))


class CountTable:
    """A `ResultTable` with a row for each record, and its number of sites of each motif."""

    def __init__(self, names: Sequence[str], motifs: Sequence[str], counts: Iterable[Any]) -> None:
        self._titles = "id", *motifs
        self._names = names
        self._counts = [cells.astype(np.min_scalar_type(cells.max(initial=0))) for cells in counts]

    def __iter__(self) -> Iterator[str]:
        yield from format_tsv(self._titles, [])
        step = 5 * ROWS_AT_ONCE // (5 + len(self._counts)) + 1
        for part in (slice(first, first + step) for first in range(0, len(self._names), step)):
            names = as_cells(self._names[part])
            pieces = [_Piece(_TEXT, np.arange(len(names)), names)]
            for column in self._counts:
                counts, numbers = np.unique(column[part], return_inverse=True)
                pieces.append(_Piece(_TEXT, numbers, [f"\t{number}" for number in counts.tolist()]))
            yield from _text(pieces)

    def columns(self) -> dict[str, Any]:
        counts = (column.astype(np.int64) for column in self._counts)
        return dict(zip(self._titles, [self._names, *counts], strict=True))


def bed_score(p_value: float) -> int:
    """BED's score for a site: 100 · −log10 p, up to 1,000."""
    return round(-100 * np.log10(max(p_value, 1e-10)))


def _text(pieces: Sequence[_Piece], words: Codes | None = None) -> Iterator[str]:
    """A line for each row of the pieces, in parts. `words` (rows, width) are letters in ASCII."""
    words = np.empty((len(pieces[0].values), 0), np.uint8) if words is None else words
    texts = list(chain.from_iterable(piece.texts for piece in pieces))
    pool = np.frombuffer((joined := "".join(texts)).encode(errors="replace"), np.uint8)
    encoded = texts if joined.isascii() else (text.encode(errors="replace") for text in texts)
    ends = np.r_[0, np.fromiter(map(len, encoded), np.int64, len(texts)).cumsum()]
    kinds = np.array([piece.kind for piece in pieces])
    firsts = np.cumsum([0, *(len(piece.texts) for piece in pieces[:-1])]) * (kinds == _TEXT)
    room = words.shape[1] + 21 * np.count_nonzero(kinds == _NUMBER) + 1
    for first in range(0, len(words), ROWS_AT_ONCE):
        part = slice(first, first + ROWS_AT_ONCE)
        cells = np.column_stack([piece.values[part] for piece in pieces]) + firsts
        size = np.diff(ends)[cells[:, kinds == _TEXT]].sum() + len(cells) * room
        lines = np.empty(size, np.uint8)
        yield str(lines[: _lines(cells, kinds, words[part], pool, ends, lines)].data, "utf-8")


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
