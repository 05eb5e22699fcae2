"""Finding a matrix's sites in sequences."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import log_odds
from cknseq.sequences import Codes, Indices, Mask, Sequences

MIN_WIDTH = 4

_UNITS_PER_BIT = 2**12
_UNKNOWN_SCORE = -4000 * _UNITS_PER_BIT
_LOWEST_BITS = -2000  # No window of known letters scores less.
_CHUNK, _BASES_AT_ONCE = 1024, 250_000
_UNKNOWN_WORD = 256
_BASES_OF_WORDS = (np.arange(256)[:, None] >> np.array([6, 4, 2, 0])) & 3


class Sites(NamedTuple):
    """One entry for each site; `starts` index the flat codes of the sequences."""

    rows: Indices
    starts: Indices
    reverse: Mask
    scores: NDArray[np.float64]

    def select(self, chosen: NDArray[Any]) -> "Sites":
        indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Sites._make(column.take(indices) for column in self)


@dataclass(frozen=True, eq=False)
class SiteFinder:
    """Scores four bases, or one amino acid, with each look-up. No site holds an unknown letter."""

    sequences: Sequences
    both_strands: bool = True

    def best(self, probabilities: Matrix) -> Sites:
        """The best site of each sequence, which scores −∞ where there is none."""
        count, offsets = len(self.sequences), self.sequences.offsets
        best = Sites(
            np.arange(count), offsets[:-1].copy(), np.zeros(count, bool), np.full(count, -np.inf)
        )
        for rows in np.array_split(best.rows, 1 + offsets[-1] // _BASES_AT_ONCE):
            part = self.sequences[rows]
            found = SiteFinder(part, self.both_strands).windows(probabilities, _LOWEST_BITS)
            found = found.select(best_of_each(found.rows, found.scores))
            best.starts[rows[found.rows]] += found.starts - part.offsets[found.rows]
            best.reverse[rows[found.rows]], best.scores[rows[found.rows]] = (
                found.reverse,
                found.scores,
            )
        return best

    def windows(self, probabilities: Matrix, threshold: float) -> Sites:
        """Each window that reaches the threshold, in order."""
        minimum, width = (
            math.ceil(max(threshold, _LOWEST_BITS) * _UNITS_PER_BIT),
            len(probabilities),
        )
        rows, starts, packed = _scan(
            self._words, self.sequences.offsets, *self._tables(probabilities), width, minimum
        )
        return Sites(rows, starts, packed & 1 == 1, (packed >> 1) / _UNITS_PER_BIT)

    def all(self, probabilities: Matrix, threshold: float) -> Sites:
        """Each site that reaches the threshold and overlaps no better site, in order."""
        found = self.windows(probabilities, threshold)
        best_first = np.argsort(-found.scores, kind="stable")
        return found.select(without_overlaps(found.starts, best_first, len(probabilities)))

    @cached_property
    def _words(self) -> NDArray[np.uint16]:
        codes, letters = self.sequences.codes, self.sequences.alphabet.size
        if letters == 4:
            return _words(codes)
        return np.where(codes < letters, codes.astype(np.uint16), np.uint16(_UNKNOWN_WORD))

    def _tables(self, probabilities: Matrix) -> tuple[Indices, Indices]:
        """The scores of the words of each part of a window, and where that part starts."""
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
        return tables, starts


@compiled
def _words(codes: Codes) -> NDArray[np.uint16]:
    words = np.empty(len(codes), np.uint16)
    for start in range(len(codes) - 3):
        a, b, c, d = codes[start], codes[start + 1], codes[start + 2], codes[start + 3]
        words[start] = 64 * a + 16 * b + 4 * c + d if (a | b | c | d) < 4 else _UNKNOWN_WORD
    return words


@compiled
def _scan(
    words: NDArray[np.uint16],
    offsets: Indices,
    tables: Indices,
    starts: Indices,
    width: int,
    minimum: int,
) -> Indices:
    """For each hit: its row, its start, and twice its score plus 1 for the reverse strand."""
    hits, count, row = np.empty((3, _CHUNK + len(words) // 64), np.int64), 0, 0
    sums, reaching = np.empty(_CHUNK, np.int64), np.empty(_CHUNK, np.int64)
    for first in range(0, len(words) - width + 1, _CHUNK):
        size, found = min(_CHUNK, len(words) - width + 1 - first), 0
        for at in range(size):
            sums[at] = 0
        for group in range(len(starts)):
            table, shifted = tables[group], words[first + starts[group] :]
            for at in range(size):
                sums[at] += table[shifted[at]]
        for at in range(size):
            reaching[np.uintp(found)] = at
            found += bool(max(np.int32(sums[at]), np.int32((sums[at] + 2**31) >> 32)) >= minimum)
        if count + found > hits.shape[1]:
            hits = _doubled(hits)
        for hit in range(found):
            at = reaching[hit]
            while offsets[row + 1] <= first + at:
                row += 1
            forward, reverse = np.int32(sums[at]), np.int32((sums[at] + 2**31) >> 32)
            hits[0, count], hits[1, count] = row, first + at
            hits[2, count] = 2 * max(forward, reverse) + (reverse > forward)
            count += first + at + width <= offsets[row + 1]
    return hits[:, :count]


@compiled
def _doubled(values: Indices) -> Indices:
    longer = np.empty((len(values), 2 * values.shape[1]), np.int64)
    for row in range(len(values)):
        for at in range(values.shape[1]):
            longer[row, at] = values[row, at]
    return longer


@compiled
def best_of_each(rows: Indices, scores: NDArray[np.float64]) -> Indices:
    """Of hits in the order of their rows, the first best one of each row."""
    best, count = np.empty(len(rows), np.int64), 0
    for hit in range(len(rows)):
        is_first = hit == 0 or rows[hit] != rows[hit - 1]
        count += is_first
        if is_first or scores[hit] > scores[best[count - 1]]:
            best[count - 1] = hit
    return best[:count]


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
