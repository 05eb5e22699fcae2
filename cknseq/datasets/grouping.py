"""Groups of related sequences, and drawing whole groups or regions at random."""

import numpy as np

from cknseq.jit import compiled
from cknseq.sequences import Chromosomes, Indices, Mask, Regions, Sequences
from cknseq.sequences.collection import stable_order
from cknseq.sequences.hashing import Hashes, fingerprints, minimizers

KMER, MINIMIZER_SPAN = 32, 9  # Sequences that overlap by 40 bp then share a minimizer.
MAX_KMER_COPIES = 50  # A k-mer in more sequences of a task is a repeat or an adapter.
MAX_MINIMIZERS = 8_000_000  # More are taken in several passes, to bound memory.
GROUPING_BASES = 10_000_000  # Hashed at once, for the same reason.
MIN_CHROMOSOMES = 8  # With fewer, whole chromosomes are too coarse, and blocks are held out.
MAX_BLOCK, MIN_BLOCKS = 1_000_000, 60  # Long enough to keep neighbours together, yet many.


def related_groups(sequences: Sequences, tasks: Indices | None = None) -> Indices:
    """A group number for each sequence.

    Duplicates, reverse complements and windows that overlap by 40 bp share a group. Of
    long sequences, an overlap of 31 bp and a tenth of their mean length is needed.
    """
    parents = np.arange(len(sequences))
    tasks = np.zeros_like(parents) if tasks is None else tasks
    hashes, bases = fingerprints(sequences), len(sequences.codes)
    _, originals, copy_of = np.unique(hashes, return_index=True, return_inverse=True)
    span = min(2 * bases // MAX_MINIMIZERS, bases // len(parents) // 10)
    span = max(span, MINIMIZER_SPAN)
    passes = 1 + 2 * bases // span // MAX_MINIMIZERS
    for part in range(passes):
        hashes, rows = _some_minimizers(sequences, np.sort(originals), span, part, passes)
        order = np.argsort(hashes)
        _link(parents, hashes[order], rows[order], tasks, np.zeros(tasks.max() + 1, np.int64))
    return parents[originals][copy_of]


def hold_out_regions(
    chromosomes: Chromosomes, starts: Indices, free: Mask, wanted: int, rng: np.random.Generator
) -> tuple[Regions, str]:
    """Whole chromosomes, or else blocks, that hold up to `wanted` of the positions `starts`.

    Only those are taken in which most positions are `free`.
    """
    offsets, numbers = chromosomes.offsets, np.unique(chromosomes.numbers_at(starts))
    if len(numbers) >= MIN_CHROMOSOMES:
        regions, count = _take_units(offsets, starts, free, wanted, rng)
        if count >= 0.7 * wanted:
            return regions, "chromosomes"
    extent = min(int(chromosomes.lengths[numbers].sum()), int(np.ptp(starts)))
    size = int(np.clip(extent // MIN_BLOCKS, 1, MAX_BLOCK))
    cuts = np.union1d(offsets, np.r_[starts // size, starts // size + 1] * size)
    return _take_units(cuts, starts, free, wanted, rng)[0], "blocks"


def hold_out(groups: Indices, classes: Indices, wanted: Indices, rng: np.random.Generator) -> Mask:
    """Mark whole groups at random, with at most `wanted[c]` members of class `c` in all."""
    order = stable_order(rng.permutation(groups.max(initial=0) + 1)[groups])
    held = np.zeros(len(groups), np.bool_)
    _take_groups(order, groups, classes, wanted.copy(), held)
    return held


def are_among(hashes: Hashes, others: Hashes) -> Mask:
    """`np.isin`, which is itself many times slower on millions."""
    order, others = np.argsort(hashes), np.sort(others)
    found = np.empty(len(hashes), bool)
    found[order] = others.searchsorted(hashes[order], "right") > others.searchsorted(hashes[order])
    return found


def _some_minimizers(
    sequences: Sequences, rows: Indices, span: int, part: int, parts: int
) -> tuple[Hashes, Indices]:
    """One of `parts` chunks of the minimizers of these rows, and the row of each."""
    found = []
    for some in np.array_split(rows, 1 + len(sequences.codes) // GROUPING_BASES):
        batch = sequences[some]
        hashes, ends = minimizers(batch, KMER, span)
        kept = hashes % np.uint64(parts) == part
        found.append((hashes[kept], some[batch.rows_of(ends[kept] - 1)]))
    hashes, owners = map(np.concatenate, zip(*found, strict=True))
    return hashes, owners


def _take_units(
    cuts: Indices, starts: Indices, free: Mask, wanted: int, rng: np.random.Generator
) -> tuple[Regions, int]:
    units = np.searchsorted(cuts, starts, side="right") - 1
    units = units[(2 * np.bincount(units, free) > np.bincount(units))[units]]
    held = hold_out(units, np.zeros_like(units), np.array([wanted]), rng)
    taken = np.unique(units[held])
    return Regions(cuts[taken], cuts[taken + 1]), int(held.sum())


@compiled
def _root(parents: Indices, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@compiled
def _link(
    parents: Indices, sorted_hashes: Hashes, rows: Indices, tasks: Indices, copies: Indices
) -> None:
    """Join rows with equal hashes, and leave each pointing at its group's first row.

    `copies` is room for a count in each task.
    """
    start = 0
    for stop in range(1, len(rows) + 1):
        if stop < len(rows) and sorted_hashes[stop] == sorted_hashes[start]:
            continue
        max_copies = 0
        for row in rows[start:stop]:
            copies[tasks[row]] += 1
            max_copies = max(max_copies, copies[tasks[row]])
        for row in rows[start:stop]:
            copies[tasks[row]] = 0
        if max_copies <= MAX_KMER_COPIES:
            for other in rows[start + 1 : stop]:
                first, second = _root(parents, rows[start]), _root(parents, other)
                parents[max(first, second)] = min(first, second)
        start = stop
    for row in range(len(parents)):
        parents[row] = parents[parents[row]]


@compiled
def _take_groups(
    order: Indices, groups: Indices, classes: Indices, room: Indices, held: Mask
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
