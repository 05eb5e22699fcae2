"""Finding a matrix's sites in sequences."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import log_odds
from cknseq.sequences.alphabet import Codes
from cknseq.sequences.collection import Indices, Sequences

LEAST_WIDTH = 4

# For each window, twice the better strand's score in fixed point, plus 1 if that is the reverse.
Marks = NDArray[np.int32]

_UNITS_PER_BIT = 2**12
_UNKNOWN_SCORE = -4000 * _UNITS_PER_BIT
_CHUNK = 1024
_UNKNOWN_WORD = 256
_LETTERS_OF_WORDS = (np.arange(256)[:, None] >> np.array([6, 4, 2, 0])) & 3


class Sites(NamedTuple):
    """One entry for each site; `starts` index the flat codes of the sequences."""

    rows: Indices
    starts: Indices
    reverse: NDArray[np.bool_]
    scores: NDArray[np.float64]

    def select(self, chosen: NDArray[Any]) -> "Sites":
        return Sites(
            self.rows[chosen], self.starts[chosen], self.reverse[chosen], self.scores[chosen]
        )


@dataclass(frozen=True, eq=False)
class SiteFinder:
    """Scores four bases, or one amino acid, with each look-up. No site holds an unknown letter."""

    sequences: Sequences
    both_strands: bool = True

    def best(self, probabilities: Matrix) -> Sites:
        """The best site of each sequence, which scores −∞ where there is none."""
        places, marks = _best(
            self._marks(probabilities), self.sequences.offsets, len(probabilities)
        )
        return _sites(np.arange(len(places)), places, marks)

    def all(self, probabilities: Matrix, threshold: float) -> Sites:
        """Each site that reaches the threshold and overlaps no better site, in order."""
        marks, offsets, width = (
            self._marks(probabilities),
            self.sequences.offsets,
            len(probabilities),
        )
        places = np.flatnonzero(marks >= 2 * math.ceil(threshold * _UNITS_PER_BIT))
        rows = self.sequences.rows_of(places)
        found = _sites(rows, places, marks[places]).select(places + width <= offsets[rows + 1])
        best_first = np.argsort(-found.scores, kind="stable")
        return found.select(without_overlaps(found.starts, best_first, width))

    def without(self, probabilities: Matrix, threshold: float, span: slice) -> Self:
        """The same sequences, with the positions `span` of every site made unknown."""
        sites, width = self.all(probabilities, threshold), len(probabilities)
        steps = np.arange(width)[span]
        steps = np.where(sites.reverse[:, None], width - 1 - steps, steps)
        codes = self.sequences.codes.copy()
        codes[sites.starts[:, None] + steps] = self.sequences.alphabet.size
        return replace(self, sequences=replace(self.sequences, codes=codes))

    @cached_property
    def _words(self) -> NDArray[np.uint16]:
        codes, letters = self.sequences.codes, self.sequences.alphabet.size
        if letters == 4:
            return _words(codes)
        return np.where(codes < letters, codes.astype(np.uint16), np.uint16(_UNKNOWN_WORD))

    def _marks(self, probabilities: Matrix) -> Marks:
        forward = np.rint(log_odds(probabilities) * _UNITS_PER_BIT).astype(np.int64)
        reverse = forward[::-1, ::-1] if self.both_strands else forward
        # Both strands' scores share one integer, so one addition serves both.
        weights = forward + (reverse << 32)
        spellings = (
            _LETTERS_OF_WORDS if weights.shape[1] == 4 else np.arange(weights.shape[1])[:, None]
        )
        count, size = spellings.shape
        starts = np.minimum(np.arange(0, len(weights), size), len(weights) - size)
        tables = np.zeros((len(starts), _UNKNOWN_WORD + 1), np.int64)
        for position, weight in enumerate(weights):
            group = position // size  # The last may overlap the one before it.
            tables[group, :count] += weight[spellings[:, position - starts[group]]]
        tables[:, _UNKNOWN_WORD] = _UNKNOWN_SCORE + (_UNKNOWN_SCORE << 32)
        return _mark_windows(self._words, tables, starts, len(weights))


def _sites(rows: Indices, places: Indices, marks: Marks) -> Sites:
    scores = np.where(marks > _UNKNOWN_SCORE, (marks >> 1) / _UNITS_PER_BIT, -np.inf)
    return Sites(rows, places, marks & 1 == 1, scores)


@compiled
def _words(codes: Codes) -> NDArray[np.uint16]:
    words = np.empty(len(codes), np.uint16)
    for start in range(len(codes) - 3):
        a, b, c, d = codes[start], codes[start + 1], codes[start + 2], codes[start + 3]
        words[start] = 64 * a + 16 * b + 4 * c + d if (a | b | c | d) < 4 else _UNKNOWN_WORD
    return words


@compiled
def _mark_windows(words: NDArray[np.uint16], tables: Indices, starts: Indices, width: int) -> Marks:
    marks = np.empty(max(0, len(words) - width + 1), np.int32)
    sums = np.empty(_CHUNK, np.int64)
    for first in range(0, len(marks), _CHUNK):
        chunk = marks[first : first + _CHUNK]
        for place in range(len(chunk)):
            sums[place] = 0
        for group in range(len(starts)):
            table, shifted = tables[group], words[first + starts[group] :]
            for place in range(len(chunk)):
                sums[place] += table[shifted[place]]
        for place in range(len(chunk)):
            forward, reverse = np.int32(sums[place]), np.int32((sums[place] + 2**31) >> 32)
            chunk[place] = 2 * max(forward, reverse) + (reverse > forward)
    return marks


@compiled
def _best(marks: Marks, offsets: Indices, width: int) -> tuple[Indices, Marks]:
    places, best = np.empty(len(offsets) - 1, np.int64), np.empty(len(offsets) - 1, np.int32)
    for row in range(len(places)):
        windows = marks[offsets[row] : max(0, offsets[row + 1] - width + 1)]
        top, place = np.int32(_UNKNOWN_SCORE), 0
        for index in range(len(windows)):
            top = max(top, windows[index])
        while place < len(windows) - 1 and windows[place] >> 1 != top >> 1:
            place += 1
        places[row] = offsets[row] + place
        best[row] = windows[place] if top > _UNKNOWN_SCORE else top
    return places, best


@compiled
def without_overlaps(places: Indices, best_first: Indices, width: int) -> NDArray[np.bool_]:
    """Of distinct, ascending places, mark those that no better marked one overlaps."""
    kept = np.ones(len(places), np.bool_)
    for site in best_first:
        if kept[site]:
            for other in range(max(0, site - width), min(len(places), site + width)):
                if other != site and abs(places[other] - places[site]) < width:
                    kept[other] = False
    return kept
