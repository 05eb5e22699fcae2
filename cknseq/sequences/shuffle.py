"""Shuffles that keep every dinucleotide count.

A sequence is an Eulerian path in the multigraph of its adjacent letters. A uniformly random
path comes from a uniformly random tree of last exits towards the final letter (Wilson's
algorithm) and a uniformly random order of all other exits.
"""

from dataclasses import replace

import numpy as np

from cknseq.compiled import compiled, in_threads
from cknseq.sequences.alphabet import Codes
from cknseq.sequences.collection import Indices, Sequences
from cknseq.sequences.hashing import GOLDEN_GAMMA, Hashes, mix


def dinucleotide_shuffle(
    sequences: Sequences, rng: np.random.Generator, threads: int = 1
) -> Sequences:
    """One shuffle of each sequence, uniform over all with the same dinucleotide counts.

    Unknown letters stay in place, and each stretch between them is shuffled by itself.
    """
    codes = sequences.codes.copy()
    states = rng.integers(0, 2**64, len(sequences), np.uint64)

    def shuffle_rows(start: int, stop: int) -> None:
        offsets = sequences.offsets[start : stop + 1]
        _shuffle_all(codes, offsets, states[start:stop], sequences.alphabet.size)

    in_threads(shuffle_rows, len(sequences), threads)
    return replace(sequences, codes=codes)


@compiled
def _shuffle_all(codes: Codes, offsets: Indices, states: Hashes, letters: int) -> None:
    longest = 0
    for row in range(len(states)):
        longest = max(longest, offsets[row + 1] - offsets[row])
    exits = np.empty(longest, np.uint8)
    scratch = np.empty((4, letters), np.int64)
    for row in range(len(states)):
        start, state = offsets[row], states[row]
        for stop in range(offsets[row], offsets[row + 1] + 1):
            if stop == offsets[row + 1] or codes[stop] >= letters:
                if stop - start > 3:
                    state = _shuffle_stretch(codes[start:stop], state, exits, scratch)
                start = stop + 1


@compiled
def _below(state: np.uint64, bound: int) -> int:
    return int(((mix(state) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@compiled
def _shuffle_stretch(stretch: Codes, state: np.uint64, exits: Codes, scratch: Indices) -> np.uint64:
    # The unused exits of a letter are exits[first[letter]:end[letter]].
    first, end, last_exit, in_tree = scratch[0], scratch[1], scratch[2], scratch[3]
    letters, final = len(first), stretch[len(stretch) - 1]
    for letter in range(letters):
        end[letter] = 0
    for position in range(len(stretch) - 1):
        end[stretch[position]] += 1
    total = 0
    for letter in range(letters):
        in_tree[letter] = letter == final or end[letter] == 0
        first[letter], total = total, total + end[letter]
        end[letter] = first[letter]
    for position in range(len(stretch) - 1):
        exits[end[stretch[position]]] = stretch[position + 1]
        end[stretch[position]] += 1

    for origin in range(letters):
        letter = origin
        while not in_tree[letter]:
            state += GOLDEN_GAMMA
            last_exit[letter] = first[letter] + _below(state, end[letter] - first[letter])
            letter = exits[last_exit[letter]]
        letter = origin
        while not in_tree[letter]:
            in_tree[letter] = True
            chosen, back = last_exit[letter], end[letter] - 1
            exits[chosen], exits[back] = exits[back], exits[chosen]
            letter = exits[back]

    for letter in range(letters):
        free = exits[first[letter] : end[letter]]
        for back in range(len(free) - 1 - (letter != final), 0, -1):
            state += GOLDEN_GAMMA
            chosen = _below(state, back + 1)
            free[chosen], free[back] = free[back], free[chosen]

    letter = stretch[0]
    for position in range(1, len(stretch)):
        first[letter] += 1
        letter = stretch[position] = exits[first[letter] - 1]
    return state
