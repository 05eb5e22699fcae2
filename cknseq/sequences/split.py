"""Held-out splits that keep related sequences on one side."""

import numpy as np
from numpy.typing import NDArray

from cknseq.compiled import compiled
from cknseq.sequences.collection import Indices, Sequences
from cknseq.sequences.hashing import Hashes, fingerprints, minimizers

_MOST_MINIMIZERS = 4_000_000  # Past this the span grows, so that memory does not.
_REPEAT_COPIES = 50  # A stretch in more sequences is a repeat or an adapter, not one site.
_WORD, _LEAST_SPAN = 32, 9


def related_groups(sequences: Sequences) -> Indices:
    """A group number for each sequence.

    Duplicates, reverse complements and windows that overlap by 40 letters share a group.
    """
    parents = np.arange(len(sequences))
    _, originals, copy_of = np.unique(
        fingerprints(sequences), return_index=True, return_inverse=True
    )
    span = max(_LEAST_SPAN, 2 * len(sequences.codes) // _MOST_MINIMIZERS)
    distinct = sequences[originals]
    hashes, ends = minimizers(distinct, _WORD, span)
    order = np.argsort(hashes)
    _link(parents, hashes[order], originals[distinct.rows_of(ends - 1)[order]], _REPEAT_COPIES)
    return parents[originals][copy_of]


def hold_out(
    groups: Indices, classes: Indices, wanted: Indices, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Mark whole groups at random, with at most `wanted[c]` members of class `c` in all."""
    order = np.argsort(rng.permutation(groups.max(initial=0) + 1)[groups], kind="stable")
    held = np.zeros(len(groups), np.bool_)
    _take_groups(order, groups, classes, wanted.copy(), held)
    return held


@compiled
def _root(parents: Indices, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@compiled
def _link(parents: Indices, sorted_hashes: Hashes, rows: Indices, most_copies: int) -> None:
    """Join rows with equal hashes, and leave each pointing at its group's first row."""
    start = 0
    for stop in range(1, len(rows) + 1):
        if stop < len(rows) and sorted_hashes[stop] == sorted_hashes[start]:
            continue
        if stop - start <= most_copies:
            for other in rows[start + 1 : stop]:
                first, second = _root(parents, rows[start]), _root(parents, other)
                parents[max(first, second)] = min(first, second)
        start = stop
    for row in range(len(parents)):
        parents[row] = parents[parents[row]]


@compiled
def _take_groups(
    order: Indices, groups: Indices, classes: Indices, room: Indices, held: NDArray[np.bool_]
) -> None:
    start = 0
    for stop in range(1, len(order) + 1):
        if stop < len(order) and groups[order[stop]] == groups[order[start]]:
            continue
        fits = True
        for row in order[start:stop]:
            room[classes[row]] -= 1
            fits &= room[classes[row]] >= 0
        for row in order[start:stop]:
            held[row] = fits
            room[classes[row]] += not fits
        start = stop
