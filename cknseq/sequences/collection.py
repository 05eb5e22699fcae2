"""Many encoded sequences of any lengths, in one flat array."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.sequences.alphabet import DNA, Alphabet, Codes

Indices = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Sequences:
    """Encoded sequences: number `i` is `codes[offsets[i]:offsets[i + 1]]`, from offset 0 on."""

    codes: Codes
    offsets: Indices
    alphabet: Alphabet = DNA

    @classmethod
    def of_lengths(cls, codes: Codes, lengths: Any, alphabet: Alphabet = DNA) -> Self:
        return cls(codes, _offsets(lengths), alphabet)

    @classmethod
    def join(cls, parts: Sequence["Sequences"]) -> Self:
        codes = np.concatenate([part.codes for part in parts])
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of_lengths(codes, lengths, parts[0].alphabet)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        """Select by a slice, an index array or a boolean mask."""
        return self.subsequences(self.offsets[:-1][rows], self.lengths[rows])

    @cached_property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    def subsequences(self, starts: Indices, lengths: Indices) -> Self:
        """New sequences, cut from `codes` at the given starts."""
        offsets = _offsets(lengths)
        codes = np.empty(offsets[-1], np.uint8)
        _gather(self.codes, np.ascontiguousarray(starts), offsets, codes)
        return replace(self, codes=codes, offsets=offsets)

    def part(self, start: int, stop: int) -> Self:
        """These rows, without a copy of their codes."""
        offsets = self.offsets[start : stop + 1]
        codes = self.codes[offsets[0] : offsets[-1]]
        return replace(self, codes=codes, offsets=offsets - offsets[0] if start else offsets)

    def rows_of(self, positions: Indices) -> Indices:
        """The sequence that each index into `codes` lies in."""
        return np.searchsorted(self.offsets, positions, side="right") - 1

    def strings(self) -> Iterable[str]:
        text = self.alphabet.decode(self.codes)
        return (text[a:b] for a, b in zip(self.offsets[:-1], self.offsets[1:], strict=True))

    def with_reverse_complements(self) -> Self:
        """Each sequence, followed by its reverse complement."""
        codes = np.empty(2 * len(self.codes), np.uint8)
        _both_strands(self.codes, self.offsets, self.alphabet.complement_codes, codes)
        return self.of_lengths(codes, np.repeat(self.lengths, 2), self.alphabet)

    def words(self, size: int, gap: int) -> Codes:
        """The letters from each position on, as the digits of a byte. Unknown ones have the last.

        `gap` unknown letters come before each sequence, and after the last.
        """
        unknown, count = self.alphabet.size, 2 * len(self) + 1
        starts, lengths = np.full(count, len(self.codes)), np.full(count, gap)
        starts[1::2], lengths[1::2], lengths[-1] = self.offsets[:-1], self.lengths, gap + size - 1
        padded = replace(self, codes=np.pad(self.codes, (0, gap + size), constant_values=unknown))
        words = letters = np.minimum(padded.subsequences(starts, lengths).codes, unknown)
        for shift in range(1, size):
            words = (unknown + 1) * words[:-1] + letters[shift:]
        return words

    def trimmed(self) -> Self:
        """Without unknown letters at either end."""
        starts, lengths = self.window_spans(1)
        return self if lengths.sum() == len(self.codes) else self.subsequences(starts, lengths)

    def window_spans(self, width: int) -> tuple[Indices, Indices]:
        """Where each one's first window of known letters starts, and the starts up to its last."""
        if self.codes.max(initial=0) < self.alphabet.size:
            return self.offsets[:-1], self.window_counts(width)
        starts, counts = self.window_runs(width)
        rows = self.rows_of(starts)
        firsts, ends = self.offsets[:-1].copy(), self.offsets[:-1].copy()
        present, at = np.unique(rows, return_index=True)
        firsts[present] = starts[at]
        np.maximum.at(ends, rows, starts + counts)
        return firsts, ends - firsts

    def oriented(self, reverse: Mask) -> Self:
        """With the reverse complement in place of each marked sequence."""
        if not reverse.any():
            return self
        return self.with_reverse_complements()[2 * np.arange(len(self)) + reverse]

    def window_counts(self, width: int) -> Indices:
        """How many windows of each sequence hold known letters only."""
        if self.codes.max(initial=0) < self.alphabet.size:
            return np.maximum(self.lengths - width + 1, 0)
        starts, counts = self.window_runs(width)
        return np.bincount(self.rows_of(starts), counts, len(self)).astype(np.int64)

    def letter_counts(self) -> Indices:
        """How often each known letter comes, as (sequences, letters)."""
        counts = np.empty((len(self), self.alphabet.size), np.int64)
        _count_letters(self.codes, self.offsets, counts)
        return counts

    def sample_windows(self, width: int, count: int, rng: np.random.Generator) -> Self:
        """Windows of known letters, drawn uniformly and with replacement."""
        starts, counts = self.window_runs(width)
        runs, steps = draw_from_runs(counts, count, rng)
        return self.subsequences(starts[runs] + steps, np.full(count, width))

    def padded(self, min_length: int = 0) -> Codes:
        """A row for each sequence, filled up with the code for an unknown letter."""
        length = max(self.lengths.max(initial=0), min_length)
        rows = np.full((len(self), length), self.alphabet.size, np.uint8)
        rows[np.arange(length) < self.lengths[:, None]] = self.codes
        return rows

    def one_hot(self, min_length: int = 0) -> Floats:
        """One-hot codes as (sequences, letters, length). Unknown letters and padding are zero."""
        letters = np.arange(self.alphabet.size, dtype=np.uint8)[:, None]
        return (self.padded(min_length)[:, None] == letters).astype(np.float32)

    def batches(self, bases: int) -> Iterator[Indices]:
        """Row numbers in batches of similar length that hold about `bases` when padded."""
        order = np.argsort(-self.lengths, kind="stable")
        start = 0
        while start < len(order):
            size = max(1, bases // max(int(self.lengths[order[start]]), 32))
            yield order[start : start + size]
            start += size

    def window_runs(self, width: int) -> tuple[Indices, Indices]:
        """Where each run of known letters starts that has a window, and how many it has."""
        known = self.codes < self.alphabet.size
        cuts = np.r_[self.offsets, np.flatnonzero(known[1:] != known[:-1]) + 1]
        cuts.sort(kind="stable")  # It merges the two sorted parts.
        counts = np.diff(cuts) - width + 1
        starts, counts = cuts[:-1][counts > 0], counts[counts > 0]
        return starts[known[starts]], counts[known[starts]]


def steps_within(counts: Indices) -> Indices:
    """From 0 up to each count in turn: 2, 3 gives 0, 1, 0, 1, 2."""
    return np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)


def draw_from_runs(sizes: Indices, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Uniform draws from runs of these sizes, in order: each one's run, and its place in it."""
    totals = sizes.cumsum()
    ranks = np.sort(rng.integers(0, sizes.sum(), count))
    runs = np.searchsorted(totals, ranks, side="right")
    return runs, ranks - (totals - sizes)[runs]


def is_every_row(rows: Indices, count: int) -> bool:
    return len(rows) == count and np.array_equal(rows, np.arange(count))


def distinct_values(values: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, whose hash table is many times slower than sorting."""
    values = np.sort(values)
    return np.append(values[:1], values[1:][values[1:] != values[:-1]])


def stable_order(keys: Indices) -> Indices:
    """As a stable `np.argsort` of numbers that fit 32 bits, and many times faster."""
    return np.sort((keys << 32) + np.arange(len(keys))) & (2**32 - 1)


def random_rows(size: int, count: int, leading: int, rng: np.random.Generator) -> Indices:
    """Up to `count` numbers below `size`, in order: the first `leading`, and others at random."""
    priorities = rng.random(size)
    if count >= size:
        return np.arange(size)
    priorities[:leading] = -1
    return np.flatnonzero(priorities <= np.partition(priorities, count - 1)[count - 1])[:count]


def _offsets(lengths: Any) -> Indices:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


@compiled
def _gather(codes: Codes, starts: Indices, offsets: Indices, gathered: Codes) -> None:
    for row in range(len(starts)):
        source, target = starts[row], offsets[row]
        for position in range(offsets[row + 1] - target):
            gathered[np.uintp(target + position)] = codes[np.uintp(source + position)]


@compiled
def _both_strands(codes: Codes, offsets: Indices, complement: Codes, both: Codes) -> None:
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1]
        for position in range(start, end):
            both[np.uintp(start + position)] = code = codes[np.uintp(position)]
            both[np.uintp(2 * end + start - 1 - position)] = complement[code]


@compiled
def _count_letters(codes: Codes, offsets: Indices, counts: Indices) -> None:
    for row in range(len(counts)):
        sequence = codes[offsets[row] : offsets[row + 1]]
        for letter in range(counts.shape[1]):
            count = 0
            for position in range(len(sequence)):
                count += sequence[position] == letter
            counts[row, letter] = count
