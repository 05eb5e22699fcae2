"""Hashes of sequences that are the same on both strands, on every machine."""

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.sequences.alphabet import Codes
from cknseq.sequences.collection import Indices, Sequences

Hashes = NDArray[np.uint64]

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@compiled
def mix(value: np.uint64) -> np.uint64:
    """The output function of the SplitMix64 generator."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def fingerprints(sequences: Sequences) -> Hashes:
    """One hash for each sequence. Model files store them, so they must never change."""
    digits = _in_base_four(sequences)
    hashes = np.empty(len(digits), np.uint64)
    _fingerprints(digits.codes, digits.offsets, hashes)
    return hashes


def minimizers(sequences: Sequences, k: int, span: int) -> tuple[Hashes, Indices]:
    """The minimum hash of every `span` consecutive k-mers (k ≤ 32), and where they end.

    Two sequences that share `k + span - 1` bp, on either strand, share a minimizer.
    For proteins the k-mer is always 32 digits, or about 11 amino acids.
    """
    if (digits := _in_base_four(sequences)) is not sequences:
        hashes, ends = minimizers(digits, 32, span)
        return hashes, (ends + 2) // 3
    # Only the pages that are written take memory.
    hashes = np.empty(len(sequences.codes), np.uint64)
    ends = np.empty(len(sequences.codes), np.int64)
    recent = np.empty(span, np.uint64)
    count = _minimizers(sequences.codes, sequences.offsets, k, recent, hashes, ends)
    return hashes[:count].copy(), ends[:count].copy()


def _in_base_four(sequences: Sequences) -> Sequences:
    """The sequences in four letters: one of a larger alphabet becomes three digits."""
    if sequences.alphabet.size == 4:
        return sequences
    codes = sequences.codes[:, None]
    digits = np.where(
        codes < sequences.alphabet.size, codes >> np.array([4, 2, 0], np.uint8) & 3, np.uint8(4)
    )
    return Sequences(digits.ravel(), 3 * sequences.offsets)


@compiled
def _fingerprints(codes: Codes, offsets: Indices, hashes: Hashes) -> None:
    for row in range(len(hashes)):
        sequence = codes[offsets[row] : offsets[row + 1]]
        forward = reverse = GOLDEN_GAMMA
        for position in range(len(sequence)):
            code, opposite = sequence[position], sequence[len(sequence) - 1 - position]
            forward = mix(forward + np.uint64(code if code < 4 else 4))
            reverse = mix(reverse + np.uint64(3 - opposite if opposite < 4 else 4))
        hashes[row] = mix(min(forward, reverse))


@compiled
def _minimizers(
    codes: Codes, offsets: Indices, k: int, recent: Hashes, hashes: Hashes, ends: Indices
) -> int:
    count, span, spare_bits = 0, len(recent), np.uint64(64 - 2 * k)
    for row in range(len(offsets) - 1):
        if offsets[row + 1] - offsets[row] < k + span - 1:
            continue
        forward = reverse = minimum = reported = np.uint64(0)
        known_run = slot = 0
        for position in range(offsets[row], offsets[row + 1]):
            code = codes[position]
            known_run = known_run + 1 if code < 4 else 0
            forward = (forward << np.uint64(2)) | np.uint64(code & 3)
            reverse = (reverse >> np.uint64(2)) | (np.uint64(3 - (code & 3)) << np.uint64(62))
            if known_run < k:
                continue
            newest = mix(
                min(forward << spare_bits >> spare_bits, reverse >> spare_bits) + GOLDEN_GAMMA
            )
            slot = slot + 1 if slot + 1 < span else 0
            oldest, recent[slot] = recent[slot], newest
            if known_run < k + span - 1:
                continue
            if known_run == k + span - 1 or oldest == minimum:
                minimum = newest
                for value in recent:
                    minimum = min(minimum, value)
            minimum = min(minimum, newest)
            if minimum != reported:
                hashes[count], ends[count] = minimum, position + 1
                reported = minimum
                count += 1
    return count
