"""Masks for what is no independent evidence: copies, repeats and constant flanks."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cknseq.datasets.flanks import constant_flanks
from cknseq.jit import compiled
from cknseq.jit.lanes import prefetch
from cknseq.motifs.complexity import REPEAT_COPIES
from cknseq.sequences import Codes, Indices, Mask, Sequences
from cknseq.sequences.hashing import fingerprints, mix

NEGATIVE_BASES = 4_000_000  # In a contrast. It bounds the time.
COPY_SCORE, COPY_DROP = 34, 8  # Matches less mismatches: more than two sites of one motif reach.
READ_SCORE = 0.8  # For each base of a short read, which may so have 10% errors.
COPY_KMER_BITS = 24  # Diverged copies of a repeat still share such a k-mer.
REPEAT_EXCESS = 0.3  # Of the excess sites: the fraction in repeats that is flagged.
MICROSATELLITE = 14  # In bp. Shorter tandem repeats arise by chance.
SHORT_UNITS, LONG_UNITS = (3, 4), (5, 6)  # A repeat of one or two bases is also one of four.


def masked(sequences: Sequences, hidden: Mask) -> Sequences:
    codes = sequences.codes.copy()
    codes[hidden] = sequences.alphabet.size
    return replace(sequences, codes=codes)


def without_flanks(sequences: Sequences) -> Sequences:
    """The sequences with constant flanks masked, or all reads would pass for copies of one."""
    codes = sequences.codes.copy()
    for starts, width in constant_flanks(sequences):
        for step in range(width):
            codes[step:][starts] = sequences.alphabet.size
    return replace(sequences, codes=codes)


@dataclass(frozen=True, eq=False)
class Repeats:
    """The first of some sequences, and the repeats in them that a matrix may not reveal.

    These are the positions that another sequence has too, and microsatellites of a long unit,
    of which a matrix may hold too few copies to be flagged as periodic.
    """

    sequences: Sequences
    mask: Mask

    @classmethod
    def of(cls, sequences: Sequences) -> Self:
        sample = sequences[: np.searchsorted(sequences.offsets, NEGATIVE_BASES)]
        if sequences.alphabet.size != 4:  # Related proteins are no repeats.
            return cls(sample, np.zeros(len(sample.codes), bool))
        tandem = in_microsatellites(sample, LONG_UNITS) & ~in_microsatellites(sample, SHORT_UNITS)
        return cls(sample, in_repeats(sample) | tandem)

    @cached_property
    def _fraction(self) -> float:
        return float(self.mask.mean())

    def hold(self, middles: Indices, found: float, chance: float) -> bool:
        """Whether far more of these sites lie in repeats than of all bases.

        `found` and `chance` are the fractions of positives and of negatives with a site.
        """
        inside = self.mask[middles].sum() / max(len(middles), 1)
        real = 1 - chance / max(found, 1e-9)
        return bool(inside - self._fraction > REPEAT_EXCESS * real)


def in_repeats(sequences: Sequences) -> Mask:
    """The positions that another sequence has too."""
    return np.logical_or(*copied(without_flanks(sequences)))


def in_microsatellites(
    sequences: Sequences, units: tuple[int, ...] = SHORT_UNITS + LONG_UNITS
) -> Mask:
    covered = np.zeros(len(sequences.codes), np.bool_)
    for unit in units:
        _mark_tandem(
            sequences.codes, unit, max(MICROSATELLITE, unit * REPEAT_COPIES[unit]), covered
        )
    return covered


@compiled
def _mark_tandem(codes: Codes, unit: int, min_length: int, covered: Mask) -> None:
    matches = 0
    for at in range(unit, len(codes)):
        matches = (matches + 1) * (codes[np.uintp(at)] == codes[np.uintp(at - unit)])
        if matches + unit >= min_length:
            for back in range(min_length if matches + unit == min_length else 1):
                covered[at - back] = True


def copied(sequences: Sequences) -> tuple[Mask, Mask]:
    """The positions that repeat an earlier sequence, and those that a later one repeats.

    A copy is an ungapped alignment that is longer than any site, or that spans a short read.
    """
    known = sequences.letter_counts().sum(1)
    length = int(np.median(known))
    letters = sequences.alphabet.size
    # One error spares a half of a read.
    k = min(max(length // 2, 4), int(COPY_KMER_BITS / np.log2(letters)))
    stride = 1 if length < 2 * COPY_SCORE else 4
    slots = 1 << (2 * len(sequences.codes) // stride + 1).bit_length()
    later, earlier = np.zeros((2, len(sequences.codes)), np.bool_)
    table = np.full((min(slots, 1 << 23), 2), -1, np.int32)
    seeds = np.empty((sequences.lengths.max(initial=0) + 1, 2), np.int64)
    codes, offsets, top = sequences.codes, sequences.offsets, letters ** (k - 1)
    _mark_copies(codes, offsets, letters, k, top, stride, known, table, seeds, later, earlier)
    is_repeated = np.ones(len(sequences), bool)
    is_repeated[np.unique(fingerprints(sequences), return_index=True)[1]] = False
    return later | is_repeated.repeat(sequences.lengths), earlier


@compiled
def _mark_copies(
    codes: Codes,
    offsets: Indices,
    letters: int,
    k: int,
    top: int,
    stride: int,
    known: Indices,
    table: np.ndarray,
    seeds: Indices,
    later: Mask,
    earlier: Mask,
) -> None:
    """Find copies by k-mers, and extend them. `table` holds each hash's last row and end.

    `top` is the place value of a k-mer's first letter. `seeds` is room for a row's places and
    slots. They are listed first, so that their entries are fetched from memory side by side.
    """
    for row in range(len(offsets) - 1):
        forward = reverse = run = count = 0
        for at in range(offsets[row], offsets[row + 1]):
            code = int(codes[at])
            if code >= letters:
                forward = reverse = run = 0
                continue
            forward = (forward - (codes[at - k] * top if run >= k else 0)) * letters + code
            reverse, run = (reverse >> 2) + (3 - code) * top, run + 1
            key = mix(np.uint64(min(forward, reverse) if letters == 4 else forward))
            seeds[count, 0], seeds[count, 1] = at, np.int64(key & np.uint64(len(table) - 1))
            count += (run >= k) & (key >> np.uint64(32) & np.uint64(stride - 1) == 0)
        for seed in range(count):
            prefetch(table, 2 * seeds[seed, 1])
        for seed in range(count):
            other, end = int(table[seeds[seed, 1], 0]), int(table[seeds[seed, 1], 1])
            prefetch(offsets, max(other, 0))
            prefetch(codes, max(end, 0))
        for seed in range(count):
            at, slot = seeds[seed, 0], seeds[seed, 1]
            other, end = int(table[slot, 0]), int(table[slot, 1])
            if 0 <= other < row and not later[at]:
                ours = offsets[row], offsets[row + 1]
                theirs = offsets[other], offsets[other + 1]
                for step in range(1, -2, -2):
                    mate = end if step == 1 else end - k + 1
                    right, gain = _extend(
                        codes, letters, at + 1, mate + step, 1, step, ours, theirs
                    )
                    left, score = _extend(codes, letters, at, mate, -1, -step, ours, theirs)
                    is_whole = (
                        left + right >= known[row] and score + gain >= READ_SCORE * known[row]
                    )
                    if (is_whole or score + gain >= COPY_SCORE) and (step == 1 or letters == 4):
                        for shift in range(1 - left, right + 1):
                            later[at + shift] = earlier[mate + step * shift] = True
            table[slot, 0], table[slot, 1] = row, at


@compiled
def _extend(
    codes: Codes,
    letters: int,
    at: int,
    mate: int,
    step: int,
    mate_step: int,
    ours: tuple[int, int],
    theirs: tuple[int, int],
) -> tuple[int, int]:
    """The length and score of the best ungapped extension. It takes in an end that is near."""
    room = ours[1] - at if step == 1 else at - ours[0] + 1
    room = min(room, theirs[1] - mate if mate_step == 1 else mate - theirs[0] + 1)
    room *= theirs[0] <= mate < theirs[1]
    score, best, length, best_length, flip = 0, 0, 0, 0, 3 * (step != mate_step)
    while length < room:
        code = codes[np.uintp(at + length * step)]
        other = codes[np.uintp(mate + length * mate_step)]
        if max(code, other) >= letters:
            break
        score, length = score + 2 * (code == other ^ flip) - 1, length + 1
        best_length, best = max(best_length, length * (score > best)), max(best, score)
        if score < best - COPY_DROP:
            return best_length, best
    return (length, best) if score >= best - COPY_DROP // 2 else (best_length, best)
