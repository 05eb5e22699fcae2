"""Shuffles that keep every dinucleotide count.

A sequence is an Eulerian path in the multigraph of its adjacent letters. A uniformly random
path comes from a uniformly random tree of last exits towards the final letter (Wilson's
algorithm) and a uniformly random order of all other exits.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.sequences.alphabet import Codes
from cknseq.sequences.collection import Sequences
from cknseq.sequences.hashing import GOLDEN_GAMMA, Hashes, mix
from cknseq.threads import in_threads

Unsigned = NDArray[np.uint64]  # Or numba would check each index for a minus sign.

_ONE = np.uint64(1)


def dinucleotide_shuffle(
    sequences: Sequences, rng: np.random.Generator, threads: int = 1
) -> Sequences:
    """One shuffle of each sequence, uniform over all with the same dinucleotide counts.

    Unknown letters stay in place, and each stretch between them is shuffled by itself.
    """
    codes = sequences.codes.copy()
    states = rng.integers(0, 2**64, len(sequences), np.uint64)

    letters, longest = sequences.alphabet.size, sequences.lengths.max(initial=0)

    def shuffle_rows(start: int, stop: int) -> None:
        # Spare room keeps the threads off each other's cache lines.
        exits, room = np.empty(longest + 64, np.uint8), np.empty((4, letters + 8), np.uint64)
        offsets = sequences.offsets[start : stop + 1].view(np.uint64)
        _shuffle(codes, offsets, states[start:stop], exits, *room[:, :letters])

    in_threads(shuffle_rows, len(sequences), threads)
    return replace(sequences, codes=codes)


@compiled
def _below(state: np.uint64, bound: np.uint64) -> np.uint64:
    return ((mix(state) >> np.uint64(32)) * bound) >> np.uint64(32)


@compiled
def _shuffle(
    codes: Codes,
    offsets: Unsigned,
    states: Hashes,
    exits: Codes,
    first: Unsigned,
    end: Unsigned,
    last_exit: Unsigned,
    in_tree: Unsigned,
) -> None:
    """The unused exits of a letter are `exits[first[letter]:end[letter]]`."""
    letters, row, start = np.uint64(len(first)), 0, offsets[0]
    state = states[0] if len(states) else _ONE
    while row < len(states):
        for letter in range(letters):
            end[letter] = 0
        stop, row_end = start, offsets[row + 1]
        while stop < row_end and codes[stop] < letters:
            end[codes[stop]] += _ONE
            stop += _ONE

        # The stretch of known letters is now start:stop, and `end` counts them.
        if stop - start > np.uint64(3):
            final, total = codes[stop - _ONE], np.uint64(0)
            end[final] -= _ONE
            for letter in range(letters):
                in_tree[letter] = letter == final or end[letter] == 0
                first[letter], total = total, total + end[letter]
                end[letter] = first[letter]
            for position in range(start, stop - _ONE):
                exits[end[codes[position]]] = codes[position + _ONE]
                end[codes[position]] += _ONE

            # The tree of last exits, by loop-erased walks.
            for origin in range(letters):
                at = np.uint64(origin)
                while not in_tree[at]:
                    state += GOLDEN_GAMMA
                    last_exit[at] = first[at] + _below(state, end[at] - first[at])
                    at = np.uint64(exits[last_exit[at]])
                at = np.uint64(origin)
                while not in_tree[at]:
                    in_tree[at] = True
                    chosen, back = last_exit[at], end[at] - _ONE
                    exits[chosen], exits[back] = exits[back], exits[chosen]
                    at = np.uint64(exits[back])

            # All other exits, in random order.
            for letter in range(letters):
                low, high = first[letter], end[letter]
                if letter != final and high > low:
                    high -= _ONE
                while high > low + _ONE:
                    state += GOLDEN_GAMMA
                    chosen, high = low + _below(state, high - low), high - _ONE
                    exits[chosen], exits[high] = exits[high], exits[chosen]

            code = codes[start]
            for position in range(start + _ONE, stop):
                taken = first[code]
                first[code] = taken + _ONE
                code = codes[position] = exits[taken]

        if stop < row_end:
            start = stop + _ONE
        else:
            start, row = stop, row + 1
            state = states[row] if row < len(states) else state
