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
from cknseq.sequences import Codes, Indices, Mask, Sequences

MIN_WIDTH = 4

# For each window, twice the better strand's score in fixed point, plus 1 if that is the reverse.
Packed = NDArray[np.int32]

_UNITS_PER_BIT = 2**12
_UNKNOWN_SCORE = -4000 * _UNITS_PER_BIT
_CHUNK = 1024
_UNKNOWN_WORD = 256
_BASES_OF_WORDS = (np.arange(256)[:, None] >> np.array([6, 4, 2, 0])) & 3


class Sites(NamedTuple):
    """One entry for each site; `starts` index the flat codes of the sequences."""

    rows: Indices
    starts: Indices
    reverse: Mask
    scores: NDArray[np.float64]

    def select(self, chosen: NDArray[Any]) -> "Sites":
        return Sites._make(column[chosen] for column in self)


@dataclass(frozen=True, eq=False)
class SiteFinder:
    """Scores four bases, or one amino acid, with each look-up. No site holds an unknown letter."""

    sequences: Sequences
    both_strands: bool = True

    def best(self, probabilities: Matrix) -> Sites:
        """The best site of each sequence, which scores −∞ where there is none."""
        packed = self._packed_scores(probabilities)
        positions, packed = _best(packed, self.sequences.offsets, len(probabilities))
        return _sites(np.arange(len(positions)), positions, packed)

    def all(self, probabilities: Matrix, threshold: float) -> Sites:
        """Each site that reaches the threshold and overlaps no better site, in order."""
        packed, width = self._packed_scores(probabilities), len(probabilities)
        offsets = self.sequences.offsets
        positions = np.flatnonzero(packed >= 2 * math.ceil(threshold * _UNITS_PER_BIT))
        rows = self.sequences.rows_of(positions)
        found = _sites(rows, positions, packed[positions]).select(
            positions + width <= offsets[rows + 1]
        )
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

    def _packed_scores(self, probabilities: Matrix) -> Packed:
        forward = np.rint(log_odds(probabilities) * _UNITS_PER_BIT).astype(np.int64)
        reverse = forward[::-1, ::-1] if self.both_strands else forward
        # Both strands' scores share one integer, so one addition serves both.
        weights = forward + (reverse << 32)
        letters = weights.shape[1]
        spellings = _BASES_OF_WORDS if letters == 4 else np.arange(letters)[:, None]
        count, size = spellings.shape
        starts = np.minimum(np.arange(0, len(weights), size), len(weights) - size)
        tables = np.zeros((len(starts), _UNKNOWN_WORD + 1), np.int64)
        for position, weight in enumerate(weights):
            group = position // size  # The last may overlap the one before it.
            tables[group, :count] += weight[spellings[:, position - starts[group]]]
        tables[:, _UNKNOWN_WORD] = _UNKNOWN_SCORE + (_UNKNOWN_SCORE << 32)
        return _score_windows(self._words, tables, starts, len(weights))


def _sites(rows: Indices, positions: Indices, packed: Packed) -> Sites:
    scores = np.where(packed > _UNKNOWN_SCORE, (packed >> 1) / _UNITS_PER_BIT, -np.inf)
    return Sites(rows, positions, packed & 1 == 1, scores)


@compiled
def _words(codes: Codes) -> NDArray[np.uint16]:
    words = np.empty(len(codes), np.uint16)
    for start in range(len(codes) - 3):
        a, b, c, d = codes[start], codes[start + 1], codes[start + 2], codes[start + 3]
        words[start] = 64 * a + 16 * b + 4 * c + d if (a | b | c | d) < 4 else _UNKNOWN_WORD
    return words


@compiled
def _score_windows(
    words: NDArray[np.uint16], tables: Indices, starts: Indices, width: int
) -> Packed:
    packed = np.empty(max(0, len(words) - width + 1), np.int32)
    sums = np.empty(_CHUNK, np.int64)
    for first in range(0, len(packed), _CHUNK):
        chunk = packed[first : first + _CHUNK]
        for at in range(len(chunk)):
            sums[at] = 0
        for group in range(len(starts)):
            table, shifted = tables[group], words[first + starts[group] :]
            for at in range(len(chunk)):
                sums[at] += table[shifted[at]]
        for at in range(len(chunk)):
            forward, reverse = np.int32(sums[at]), np.int32((sums[at] + 2**31) >> 32)
            chunk[at] = 2 * max(forward, reverse) + (reverse > forward)
    return packed


@compiled
def _best(packed: Packed, offsets: Indices, width: int) -> tuple[Indices, Packed]:
    positions, best = np.empty(len(offsets) - 1, np.int64), np.empty(len(offsets) - 1, np.int32)
    for row in range(len(positions)):
        windows = packed[offsets[row] : max(0, offsets[row + 1] - width + 1)]
        top, at = np.int32(_UNKNOWN_SCORE), 0
        for index in range(len(windows)):
            top = max(top, windows[index])
        while at < len(windows) - 1 and windows[at] >> 1 != top >> 1:
            at += 1
        positions[row] = offsets[row] + at
        best[row] = windows[at] if top > _UNKNOWN_SCORE else top
    return positions, best


@compiled
def without_overlaps(positions: Indices, best_first: Indices, width: int) -> Mask:
    """Of distinct, ascending positions, mark those that no better marked one overlaps."""
    kept = np.ones(len(positions), np.bool_)
    for site in best_first:
        if kept[site]:
            for other in range(max(0, site - width), min(len(positions), site + width)):
                if other != site and abs(positions[other] - positions[site]) < width:
                    kept[other] = False
    return kept
