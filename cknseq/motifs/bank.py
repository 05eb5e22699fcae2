"""Scanning many matrices at once, with a table for each three positions.

A table holds how far a word falls short of a matrix's best one, in a byte for each matrix and
strand. The bytes are scaled so that their sum saturates just below the matrix's threshold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cknseq.jit import compiled
from cknseq.motifs.byte_lanes import (
    FULL,
    LANES,
    load,
    lowest_bit,
    minimum,
    not_full,
    saturating_add,
    store,
)
from cknseq.motifs.matrix import Matrix
from cknseq.sequences import Codes, Indices, Sequences

BANK_SIZE = LANES // 2

_GROUP, _WORDS = 3, 5**3  # The fifth letter is the unknown one.


@dataclass(frozen=True, eq=False)
class Words:
    """The word at each position, with an unknown letter after each sequence."""

    codes: Codes
    offsets: Indices

    @classmethod
    def of(cls, sequences: Sequences, max_width: int) -> Self:
        offsets = sequences.offsets + np.arange(len(sequences) + 1)
        return cls(_words(sequences.codes, sequences.offsets, max_width + 2 * _GROUP), offsets)


@dataclass(frozen=True, eq=False)
class Bank:
    """Up to `BANK_SIZE` matrices of log-odds. `members` are their numbers among all."""

    members: Indices
    tables: Codes
    best_scores: np.ndarray
    bits_per_unit: np.ndarray

    @classmethod
    def all_of(
        cls, weights: Sequence[Matrix], thresholds: np.ndarray, both_strands: bool
    ) -> list[Self]:
        """Matrices of like width share a bank, since the widest sets its cost."""
        order = np.argsort([len(one) for one in weights], kind="stable")
        groups = (order[first : first + BANK_SIZE] for first in range(0, len(order), BANK_SIZE))
        return [
            cls._of(one, [weights[row] for row in one], thresholds[one], both_strands)
            for one in groups
        ]

    @classmethod
    def _of(
        cls, members: Indices, weights: list[Matrix], thresholds: np.ndarray, both_strands: bool
    ) -> Self:
        best = np.array([one.max(1).sum() for one in weights])
        units = np.maximum(best - thresholds, 0.01) / (FULL - 1)
        groups = -(-max(map(len, weights)) // _GROUP)
        losses = np.zeros((groups * _GROUP, 5, LANES), np.float32)
        losses[0] = FULL  # A lane without a matrix finds nothing.
        for row, (matrix, unit) in enumerate(zip(weights, units, strict=True)):
            loss = (matrix.max(1, keepdims=True) - matrix) / unit
            for lane, strand in enumerate((loss, loss[::-1, ::-1])[: 1 + both_strands], 2 * row):
                losses[: len(loss), :4, lane], losses[: len(loss), 4, lane] = strand, FULL
        first, second, third = (losses[start::_GROUP] for start in range(_GROUP))
        sums = first[:, :, None, None] + second[:, None, :, None] + third[:, None, None, :]
        buffer = np.empty(sums.size + LANES, np.uint8)  # A row across cache lines costs two loads.
        tables = buffer[-buffer.ctypes.data % LANES :][: sums.size].reshape(-1, LANES)
        tables[:] = np.minimum(sums, FULL).reshape(-1, LANES)  # Rounding down loses no site.
        return cls(members, tables, best, units)

    def best(self, words: Words) -> Iterator[np.ndarray]:
        """For each member, about each sequence's best score, or −∞ below the threshold."""
        scores = self.best_scores[:, None] - self.bits_per_unit[:, None] * np.arange(FULL + 1)
        scores[:, FULL] = -np.inf
        return map(np.take, scores, _least_losses(words.codes, words.offsets, self.tables))

    def candidates(self, words: Words) -> list[Indices]:
        """For each member and in order: twice a window's start, plus 1 for the reverse strand.

        These are all windows that reach the threshold, and a few that come close.
        """
        found = _candidates(words.codes, words.offsets, self.tables)
        members = (found % LANES // 2).astype(np.uint8)
        found = found[np.argsort(members, kind="stable")]
        ends = np.bincount(members, minlength=len(self.members)).cumsum()
        return np.split(found // LANES * 2 + found % 2, ends[:-1])


@compiled
def _words(codes: Codes, offsets: Indices, padding: int) -> Codes:
    letters = np.full(len(codes) + len(offsets) + padding, 4, np.uint8)
    for row in range(len(offsets) - 1):
        source, target = codes[offsets[row] : offsets[row + 1]], letters[offsets[row] + row :]
        for at in range(len(source)):
            target[at] = min(source[at], 4)
    words = np.empty(len(letters) - 2, np.uint8)
    for at in range(len(words)):
        words[at] = 25 * letters[at] + 5 * letters[at + 1] + letters[at + 2]
    return words


@compiled
def _least_losses(words: Codes, offsets: Indices, tables: Codes) -> Codes:
    losses = np.empty((BANK_SIZE, len(offsets) - 1), np.uint8)
    lanes, full = np.empty((1, LANES), np.uint8), np.full((1, LANES), FULL, np.uint8)
    for row in range(len(offsets) - 1):
        least = load(full, 0)
        for at in range(offsets[row], offsets[row + 1] - 1, 2):  # Two share the loop's cost.
            first, second = load(tables, words[np.uintp(at)]), load(tables, words[np.uintp(at + 1)])
            for group in range(1, len(tables) // _WORDS):
                table, start = group * _WORDS, np.uintp(at + group * _GROUP)
                first = saturating_add(first, load(tables, table + words[start]))
                second = saturating_add(second, load(tables, table + words[start + np.uintp(1)]))
            least = minimum(least, minimum(first, second))
        store(lanes, 0, least)
        for member in range(BANK_SIZE):
            losses[member, row] = min(lanes[0, 2 * member], lanes[0, 2 * member + 1])
    return losses


@compiled
def _candidates(words: Codes, offsets: Indices, tables: Codes) -> Indices:
    """`LANES` times each start in the sequences' flat codes, plus its lane."""
    found, count, row = np.empty(1 << 20, np.int64), 0, 0
    for chunk in range(0, offsets[-1], 4096):
        if count + 4096 * LANES > len(found):
            longer = np.empty(2 * len(found), np.int64)
            for hit in range(count):
                longer[hit] = found[hit]
            found = longer
        for at in range(chunk, min(chunk + 4096, offsets[-1]), 2):
            first, second = load(tables, words[np.uintp(at)]), load(tables, words[np.uintp(at + 1)])
            for group in range(1, len(tables) // _WORDS):
                table, start = group * _WORDS, np.uintp(at + group * _GROUP)
                first = saturating_add(first, load(tables, table + words[start]))
                second = saturating_add(second, load(tables, table + words[start + np.uintp(1)]))
            if not_full(minimum(first, second)):
                for step in range(2):
                    lanes = not_full(second) if step else not_full(first)
                    while lanes:
                        while offsets[row + 1] <= at + step:
                            row += 1
                        found[count] = (at + step - row) * LANES + lowest_bit(lanes)
                        count, lanes = count + 1, lanes & (lanes - 1)
    return found[:count]
