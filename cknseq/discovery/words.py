"""Enriched words, as seeds for what the model's filters passed over."""

from functools import cache
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.copies import masked
from cknseq.enrichment.statistics import binomial_bits
from cknseq.jit import compiled
from cknseq.motifs.matrix import Matrix
from cknseq.sequences import Codes, Indices, Mask
from cknseq.threads import map_in_threads

WORDS = 20  # Each costs a pass over the sample.

# The bases before a gap, the gap, and those after it.
_SHAPES = [(4, 0, 4), (4, 0, 3), *((3, gap, 3) for gap in range(12)), (4, 1, 4), (4, 2, 4)]
_LONGEST = max(map(sum, _SHAPES))
_FIELD, _CHANCE_UNITS = 21, 2**32  # The bits of a count, which suffice for any sample.

# Of known bases: their starts, ends and rows, and those rows' classes and chances.
Runs = tuple[Indices, Indices, Indices, Mask, np.ndarray]


def enriched_words(contrast: Contrast, free: Mask, threads: int = 1) -> list[Matrix]:
    """The most enriched words within `free` positions. In this module, 4 spells a gap."""
    if contrast.sequences.alphabet.size != 4:
        return []
    sequences = masked(contrast.sequences, ~free)
    codes, (starts, counts) = np.pad(sequences.codes & 3, (0, 3)), sequences.window_runs(1)
    fours = 64 * codes[:-3] + 16 * codes[1:-2] + 4 * codes[2:-1] + codes[3:]
    rows = sequences.rows_of(starts)
    runs = starts, starts + counts, rows, contrast.is_positive[rows], contrast.chances[rows]

    def best_of(shape: tuple[int, int, int]) -> list[tuple[float, str]]:
        before, gap, after = shape
        size = before + after
        totals, bits = np.zeros((4**size, 2), np.int64), np.empty(4**size)
        _count(fours, runs, shape, totals)
        is_folded = contrast.finder.both_strands and (before == after or not gap)
        _bits(totals, _opposites(size) if is_folded else np.arange(4**size), bits)
        bits -= size
        words = np.argpartition(-bits, WORDS)[:WORDS].tolist()
        texts = {word: np.base_repr(word, 4).zfill(size) for word in words}
        return [(bits[word], t[:before] + "4" * gap + t[before:]) for word, t in texts.items()]

    found = chain.from_iterable(map_in_threads(best_of, _SHAPES, threads))
    rows = np.r_[np.eye(4), np.full((1, 4), 0.25)]
    return [
        rows[list(map(int, word))]
        for word in _distinct([word for _, word in sorted(found, reverse=True)])
    ]


@cache
def _opposites(size: int) -> Indices:
    """Each word's reverse complement."""
    return np.arange(4**size)[::-1].reshape([4] * size).T.ravel()


def _distinct(words: list[str]) -> list[str]:
    """The words that do not agree with a better one over most of their letters."""
    spelled = np.array([list(map(int, word.ljust(_LONGEST, "4"))) for word in words])
    bases, letters = np.eye(5, 4, dtype=np.float32)[spelled], (spelled < 4).sum(1)
    is_left, kept = np.ones(len(words), bool), list[str]()
    while is_left.any() and len(kept) < WORDS:
        kept.append(words[best := int(is_left.argmax())])
        strands = np.pad([bases[best], bases[best, ::-1, ::-1]], ((0, 0), (_LONGEST,) * 2, (0, 0)))
        placed = sliding_window_view(strands, bases.shape[1:], (1, 2)).reshape(-1, _LONGEST, 4)
        others = placed.sum(2, keepdims=True) - placed
        same = np.tensordot(bases, placed, ((1, 2), (1, 2)))
        different = np.tensordot(bases, others, ((1, 2), (1, 2)))
        is_left &= ~((different == 0) & (same >= np.maximum(5, letters - 2)[:, None])).any(1)
    return kept


@compiled
def _bits(totals: Indices, opposites: Indices, bits: np.ndarray) -> None:
    for word in range(len(bits)):
        other, mask = opposites[word], (1 << _FIELD) - 1
        counts = totals[word, 0] + totals[other, 0] * (other != word)
        chances = totals[word, 1] + totals[other, 1] * (other != word)
        found, total = float(counts & mask), float(counts >> _FIELD & mask)
        bits[word] = binomial_bits(found, chances / _CHANCE_UNITS, total)


@compiled
def _count(fours: Codes, runs: Runs, shape: tuple[int, int, int], totals: Indices) -> None:
    """Count each word's sequences, over runs of known bases, of which `fours` has four a byte.

    A word's first number packs the positives that have it, all that do, and the last of their rows.
    The second is the sum of their chances.
    """
    starts, ends, rows, is_positive, chances = runs
    before, gap, after = shape
    for run in range(len(starts)):
        mark, chance = rows[run] + 1, int(chances[run] * _CHANCE_UNITS)
        step = (mark << 2 * _FIELD) + (1 << _FIELD) + is_positive[run]
        for at in range(starts[run], ends[run] - before - gap - after + 1):
            first, second = int(fours[np.uintp(at)]), int(fours[np.uintp(at + before + gap)])
            word = np.uintp(first >> 8 - 2 * before << 2 * after | second >> 8 - 2 * after)
            if totals[word, 0] >> 2 * _FIELD != mark:
                totals[word, 0] = (totals[word, 0] & (1 << 2 * _FIELD) - 1) + step
                totals[word, 1] += chance
