"""Finding a matrix's sites in sequences."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.jit.byte_lanes import (
    FULL,
    LANES,
    below,
    bit_count,
    broadcast,
    load,
    look_up,
    lowest_bit,
    minimum,
    saturating_add,
)
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import log_odds
from cknseq.sequences import Codes, Indices, Mask, Sequences
from cknseq.sequences.collection import stable_order
from cknseq.sequences.hashing import mix

MIN_WIDTH = 4

_UNITS_PER_BIT = 2**12
_UNKNOWN_SCORE = -4000 * _UNITS_PER_BIT
_LOWEST_BITS = -2000  # No window of known letters scores less.
_BASES_AT_ONCE = 2**19
_SYMBOLS, _UNKNOWN_PAIR = 32, 16
_ROW_STEP = 32  # The row is stored for every so many positions.


class Sites(NamedTuple):
    """One entry for each site; `starts` index the flat codes of the sequences."""

    rows: Indices
    starts: Indices
    reverse: Mask
    scores: NDArray[np.float64]

    @classmethod
    def room_for(cls, count: int) -> "Sites":
        return cls(*(np.empty(count, kind) for kind in (np.int64, np.int64, bool, np.float64)))

    def first(self, count: int) -> "Sites":
        return Sites._make(column[:count] for column in self)

    def best_first(self) -> Indices:
        """A stable order by score, to a millionth of a bit."""
        return stable_order(np.rint(self.scores * -(2**20)).astype(np.int64))

    def select(self, chosen: NDArray[Any]) -> "Sites":
        indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Sites._make(column.take(indices) for column in self)


@dataclass(frozen=True, eq=False)
class SiteFinder:
    """Finds one matrix's sites at a time in some sequences. No site holds an unknown letter.

    Each look-up scores a symbol: two bases, or one amino acid. For DNA, a pass in bytes over many
    windows at once first rules out those that fall short of the threshold.
    """

    sequences: Sequences
    both_strands: bool = True

    def windows(self, probabilities: Matrix, threshold: float, each_strand: bool = False) -> Sites:
        """Each window that reaches the threshold, in order: on its better strand, or on each."""
        least = math.ceil(max(threshold, _LOWEST_BITS) * _UNITS_PER_BIT)
        (symbols, rows), width = self._index, len(probabilities)
        (tables, starts), offsets = self._tables(probabilities), self.sequences.offsets
        losses = _byte_losses(tables, least if self.sequences.alphabet.size == 4 else -(2**62))
        # Both strands' scores share one integer, so one addition serves both.
        packed, end = tables[..., 0] + (tables[..., 1] << 32), int(offsets[-1]) - width + 1
        parts, step = [Sites.room_for(0)], _BASES_AT_ONCE
        candidates = np.empty(min(step, max(end, 0)) + 2 * LANES, np.int64)
        rules = width, least, each_strand and self.both_strands
        for first in range(0, end, step):
            count = _candidates(symbols, starts, losses, first, min(first + step, end), candidates)
            places, room = (candidates[:count], offsets, rows), Sites.room_for(count << rules[2])
            parts.append(room.first(_hits(symbols, starts, packed, *places, *rules, room)))
        return Sites._make(map(np.concatenate, zip(*parts, strict=True)))

    def all(self, probabilities: Matrix, threshold: float) -> Sites:
        """Each site that reaches the threshold and overlaps no better site, in order."""
        found = self.windows(probabilities, threshold)
        return found.select(without_overlaps(found.starts, found.best_first(), len(probabilities)))

    @cached_property
    def _index(self) -> tuple[Codes, NDArray[np.int32]]:
        """The symbol at each position, and the row at some."""
        codes, letters = self.sequences.codes, self.sequences.alphabet.size
        symbols = np.zeros(len(codes) + LANES, np.uint8)
        if letters == 4:
            _pairs(codes, symbols)
        else:
            symbols[: len(codes)] = np.minimum(codes, letters)
        steps = np.diff(-(-self.sequences.offsets // _ROW_STEP))
        return symbols, np.arange(len(steps), dtype=np.int32).repeat(steps)

    def _tables(self, probabilities: Matrix) -> tuple[Indices, Indices]:
        """The scores (parts of a window, symbols, strands), and where each part starts."""
        forward = np.rint(log_odds(probabilities) * _UNITS_PER_BIT).astype(np.int64)
        weights = np.stack([forward, forward[::-1, ::-1] if self.both_strands else forward], 2)
        starts = np.arange(width := len(weights))
        if self.sequences.alphabet.size == 4:
            starts = np.minimum(starts[::2], width - 2)
            firsts, seconds = weights[starts], weights[starts + 1]
            firsts[-1] *= 1 - width % 2  # The last may overlap the one before it.
            weights = (firsts[:, :, None] + seconds[:, None]).reshape(len(starts), -1, 2)
        tables = np.full((len(starts), _SYMBOLS, 2), _UNKNOWN_SCORE)
        tables[:, : weights.shape[1]] = weights
        return tables, starts


def _byte_losses(tables: Indices, least: int) -> Codes:
    """How far each pair falls short of the best, scaled so that no site's sum saturates."""
    known = tables[:, :_UNKNOWN_PAIR].transpose(0, 2, 1)
    best = known.max(2, keepdims=True)
    slack = np.maximum(best.sum(0) - least, 1)
    losses = np.minimum((best - known) * ((FULL - 1) / slack), FULL).astype(np.uint8)
    return np.ascontiguousarray(np.tile(losses, LANES // _UNKNOWN_PAIR))


def best_of_each(rows: Indices, scores: NDArray[np.float64]) -> Indices:
    """Of hits in the order of their rows, the first best one of each row."""
    best = np.empty(len(rows), np.int64)
    return best[: _best_of_each(rows, scores, best)]


def without_overlaps(positions: Indices, best_first: Indices, width: int) -> Mask:
    """Of distinct, ascending positions, mark those that no better marked one overlaps."""
    kept = np.ones(len(positions), np.bool_)
    _unmark_overlaps(positions, best_first, width, kept)
    return kept


@compiled
def _pairs(codes: Codes, symbols: Codes) -> None:
    """Number each pair of bases; an unknown one at random, so that masked runs seldom pass."""
    for at in range(len(codes) - 1):
        first, second = codes[at], codes[at + 1]
        unknown = _UNKNOWN_PAIR + int(mix(np.uint64(at)) >> np.uint64(60))
        symbols[at] = 4 * first + second if (first | second) < 4 else unknown


@compiled
def _candidates(
    symbols: Codes, starts: Indices, losses: Codes, first: int, end: int, found: Indices
) -> int:
    count = 0
    for at in range(first, end, LANES):
        plus = minus = broadcast(0)
        for part in range(len(starts)):
            pairs = load(symbols, at + starts[part])
            plus = saturating_add(plus, look_up(load(losses, 2 * part * LANES), pairs))
            minus = saturating_add(minus, look_up(load(losses, (2 * part + 1) * LANES), pairs))
        lanes = below(minimum(plus, minus), FULL)
        slot, count = count, count + bit_count(lanes)
        while True:  # Four at a time, needed or not, which spares most wrong guesses at the branch.
            for _ in range(4):
                found[np.uintp(slot)] = at + lowest_bit(lanes)
                slot, lanes = slot + 1, lanes & (lanes - 1)
            if not lanes:
                break
    while count and found[count - 1] >= end:
        count -= 1
    return count


@compiled
def _hits(
    symbols: Codes,
    starts: Indices,
    tables: Indices,
    candidates: Indices,
    offsets: Indices,
    rows: NDArray[np.int32],
    width: int,
    least: int,
    each_strand: bool,
    hits: Sites,
) -> int:
    count = 0
    for at in candidates:
        both = 0
        for part in range(len(starts)):
            both += tables[part, symbols[np.uintp(at + starts[part])]]
        forward, reverse = np.int32(both), np.int32((both + 2**31) >> 32)
        row = int(rows[np.uintp(at) // np.uintp(_ROW_STEP)])
        row += offsets[np.uintp(row + 1)] <= at
        while offsets[np.uintp(row + 1)] <= at:
            row += 1
        is_inside = at + width <= offsets[np.uintp(row + 1)]
        # The worse strand is seldom a hit too, so this branch is well predicted.
        for rank in range(1 + (each_strand & (min(forward, reverse) >= least))):
            slot, score = np.uintp(count), min(forward, reverse) if rank else max(forward, reverse)
            hits.rows[slot], hits.starts[slot] = row, at
            hits.reverse[slot] = (reverse > forward) != rank
            hits.scores[slot] = score * (1 / _UNITS_PER_BIT)
            count += (score >= least) & is_inside
    return count


@compiled
def _best_of_each(rows: Indices, scores: NDArray[np.float64], best: Indices) -> int:
    count, row, top, leader = 0, -1, 0.0, 0
    for hit in range(len(rows)):
        is_first, row = rows[hit] != row, rows[hit]
        leads = is_first | (scores[hit] > top)
        top, leader = (scores[hit] if leads else top), (hit if leads else leader)
        count += is_first
        best[np.uintp(count - 1)] = leader
    return count


@compiled
def _unmark_overlaps(positions: Indices, best_first: Indices, width: int, kept: Mask) -> None:
    for site in best_first:
        if kept[site]:
            for step in range(-1, 2, 2):
                other = site + step
                while (
                    0 <= other < len(kept) and step * (positions[other] - positions[site]) < width
                ):
                    kept[other], other = False, other + step
