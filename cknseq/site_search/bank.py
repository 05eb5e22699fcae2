"""Scanning many matrices at once, with a table for each three positions.

A table holds how far a word falls short of a matrix's best one, in a byte for each matrix and
strand. The bytes are scaled so that their sum saturates just below the matrix's threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cknseq.jit import compiled
from cknseq.jit.byte_lanes import (
    FULL,
    LANES,
    below,
    broadcast,
    load,
    lowest_bit,
    minimum,
    saturating_add,
    store,
)
from cknseq.jit.lanes import aligned_zeros
from cknseq.motifs.matrix import Matrix
from cknseq.sequences import Codes, Indices, Mask, Sequences

BANK_SIZE = LANES // 2

_GROUP, _WORDS = 3, 5**3  # The fifth letter is the unknown one.
_CHUNK, _GAP = 2**15, 3  # Four windows at a time then never reach the next sequence.


@dataclass(frozen=True, eq=False)
class Words:
    """The word at each position, with unknown letters after each sequence."""

    codes: Codes
    offsets: Indices

    @classmethod
    def of(cls, sequences: Sequences, max_width: int) -> Self:
        offsets = sequences.offsets + _GAP * np.arange(len(sequences) + 1)
        codes = sequences.words(_GROUP, _GAP)[_GAP:]
        return cls(np.pad(codes, (0, max_width + 2 * _GROUP), constant_values=_WORDS - 1), offsets)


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
        """Banks for all matrices. Those of like width share one, since the widest sets its cost."""
        order = np.argsort(list(map(len, weights)), kind="stable")
        groups = (order[first : first + BANK_SIZE] for first in range(0, len(order), BANK_SIZE))
        return [
            cls._of(members, [weights[row] for row in members], thresholds[members], both_strands)
            for members in groups
        ]

    @classmethod
    def _of(
        cls, members: Indices, weights: list[Matrix], thresholds: np.ndarray, both_strands: bool
    ) -> Self:
        best = np.array([matrix.max(1).sum() for matrix in weights])
        units = np.maximum(best - thresholds, 0.01) / (FULL - 1)
        groups = -(-max(map(len, weights)) // _GROUP)
        losses = np.zeros((groups * _GROUP, 5, LANES), np.float32)
        losses[0] = FULL  # A lane without a matrix finds nothing.
        for row, (matrix, unit) in enumerate(zip(weights, units, strict=True)):
            loss = (matrix.max(1, keepdims=True) - matrix) / unit
            strands = (loss, loss[::-1, ::-1])[: 1 + both_strands]
            for lane, strand in zip((row, row + BANK_SIZE), strands, strict=False):
                losses[: len(loss), :4, lane], losses[: len(loss), 4, lane] = strand, FULL
        first, second, third = (losses[start::_GROUP] for start in range(_GROUP))
        sums = first[:, :, None, None] + second[:, None, :, None] + third[:, None, None, :]
        tables = aligned_zeros(groups * _WORDS, LANES, dtype=np.uint8)
        tables[:] = np.minimum(sums, FULL).reshape(-1, LANES)  # Rounding down loses no site.
        return cls(members, tables, best, units)

    def best(self, words: Words) -> tuple[Codes, np.ndarray]:
        """About each sequence's best score, or −∞ below the threshold.

        Gives bytes (sequences, members), and the score that each stands for (members, bytes).
        """
        scores = self.best_scores[:, None] - self.bits_per_unit[:, None] * np.arange(FULL + 1)
        scores[:, FULL] = -np.inf
        losses = np.empty((len(words.offsets) - 1, LANES), np.uint8)
        _least_losses(words.codes, words.offsets, self.tables, losses)
        return np.minimum(losses[:, :BANK_SIZE], losses[:, BANK_SIZE:]), scores

    def has_site(self, words: Words) -> Mask:
        """Shape (sequences, members): whether a window reaches the threshold, or comes close."""
        return self.best(words)[0][:, : len(self.members)] < FULL

    @property
    def width(self) -> int:
        """The width of the widest member, rounded up to whole words."""
        return len(self.tables) // _WORDS * _GROUP

    def candidates(self, words: Words) -> list[Indices]:
        """For each member and in order: twice a window's start, plus 1 for the reverse strand.

        These are all windows that reach the threshold, and a few that come close.
        """
        parts = [np.empty(0, np.int64)]
        room = np.empty(_CHUNK * LANES, np.int64)
        end = words.offsets[-1]
        for first in range(0, end, _CHUNK):
            row = int(words.offsets.searchsorted(first, "right")) - 1
            stop = min(first + _CHUNK, end)
            count = _candidates(words.codes, words.offsets, self.tables, first, stop, row, room)
            parts.append(room[:count].copy())
        found = np.concatenate(parts)
        members = (found & BANK_SIZE - 1).astype(np.uint8)
        found = found[np.argsort(members, kind="stable")]
        ends = np.bincount(members, minlength=len(self.members)).cumsum()
        return np.split(found // BANK_SIZE, ends[:-1])


@compiled
def _losses(words: Codes, tables: Codes, at: int) -> tuple[Any, Any, Any, Any]:
    """The losses of four windows from a position on, which share the loop's cost."""
    first = second = third = fourth = broadcast(0)
    for group in range(len(tables) // _WORDS):
        table, word = group * _WORDS * LANES, np.uintp(at + group * _GROUP)
        first = saturating_add(first, load(tables, table + words[word] * LANES))
        second = saturating_add(second, load(tables, table + words[word + np.uintp(1)] * LANES))
        third = saturating_add(third, load(tables, table + words[word + np.uintp(2)] * LANES))
        fourth = saturating_add(fourth, load(tables, table + words[word + np.uintp(3)] * LANES))
    return first, second, third, fourth


@compiled
def _least_losses(words: Codes, offsets: Indices, tables: Codes, losses: Codes) -> None:
    for row in range(len(offsets) - 1):
        least = broadcast(FULL)
        for at in range(offsets[row], offsets[row + 1] - _GAP, 4):
            first, second, third, fourth = _losses(words, tables, at)
            least = minimum(least, minimum(minimum(first, second), minimum(third, fourth)))
        store(losses, row * LANES, least)


@compiled
def _candidates(
    words: Codes, offsets: Indices, tables: Codes, start: int, stop: int, row: int, found: Indices
) -> int:
    """`LANES` times each start in the sequences' flat codes, plus its lane."""
    count = 0
    for at in range(start, stop, 4):
        first, second, third, fourth = losses = _losses(words, tables, at)
        if below(minimum(minimum(first, second), minimum(third, fourth)), FULL):
            for step in range(4):
                lanes = below(losses[step], FULL)
                while lanes:
                    while offsets[row + 1] <= at + step:
                        row += 1
                    found[count] = (at + step - _GAP * row) * LANES + lowest_bit(lanes)
                    count, lanes = count + 1, lanes & (lanes - 1)
    return count
