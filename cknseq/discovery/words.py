"""Enriched words, as seeds for what the model's filters passed over."""

import numpy as np

from cknseq.discovery import settings
from cknseq.discovery.contrast import Contrast
from cknseq.discovery.enrichment import binomial_bits
from cknseq.jit import compiled
from cknseq.motifs.matrix import Matrix
from cknseq.sequences import Codes, Indices, Mask

# The bases before a gap, the gap, and those after it.
_SHAPES = [
    (4, 0, 4),
    (4, 0, 3),
    (3, 0, 3),
    *((3, gap, 3) for gap in range(1, 12)),
    (4, 1, 4),
    (4, 2, 4),
]
_LONGEST = max(map(sum, _SHAPES))


def enriched_words(contrast: Contrast, free: Mask) -> list[Matrix]:
    """The best that lie within `free` positions. Within this module, 4 spells a gap."""
    if contrast.sequences.alphabet.size != 4:
        return []
    codes, offsets = (
        np.where(free, contrast.sequences.codes, np.uint8(4)),
        contrast.sequences.offsets,
    )
    values = np.c_[contrast.is_positive, contrast.chances, np.ones(len(offsets) - 1)].astype(
        np.float32
    )
    found = []
    for before, gap, after in _SHAPES:
        size = before + after
        totals = _count(codes, offsets, values, before, gap, after).reshape(*[4] * size, 3)
        if contrast.finder.both_strands and (before == after or not gap):
            opposite = np.flip(totals, tuple(range(size))).transpose(*range(size)[::-1], size)
            totals = np.where(_is_palindrome(size)[..., None], totals, totals + opposite)
        bits = _bits(totals.reshape(-1, 3)) - size
        for word in np.argpartition(-bits, settings.WORDS)[: settings.WORDS]:
            text = "".join(map(str, np.unravel_index(word, [4] * size)))
            found.append((bits[word], text[:before] + "4" * gap + text[before:]))
    rows = np.r_[np.eye(4), np.full((1, 4), 0.25)]
    return [
        rows[list(map(int, word))]
        for word in _distinct([word for _, word in sorted(found, reverse=True)])
    ]


def _is_palindrome(size: int) -> Mask:
    digits = np.indices([4] * size)
    return (digits == 3 - digits[::-1]).all(0)


def _distinct(words: list[str]) -> list[str]:
    """A word adds nothing if it agrees with a better one where they overlap, and that is most."""
    kept: list[str] = []
    placements: list[tuple[int, int]] = []
    for word in words:
        bases = _as_bits(word)[0] << 4 * _LONGEST
        needed = max(5, len(word.replace("4", "")) - 2)
        if not any(
            (bases & other).bit_count() >= needed and not bases & mask & ~other
            for other, mask in placements
        ):
            kept.append(word)
            for strand in word, word[::-1].translate(str.maketrans("0123", "3210")):
                other, mask = _as_bits(strand)
                placements += [(other << 4 * at, mask << 4 * at) for at in range(2 * _LONGEST)]
        if len(kept) == settings.WORDS:
            break
    return kept


def _as_bits(word: str) -> tuple[int, int]:
    """A hexadecimal digit for each position: its base, and all bits where it has one."""
    return int(word.translate(str.maketrans("01234", "12480")), 16), int(
        word.translate(str.maketrans("01234", "ffff0")), 16
    )


@compiled
def _bits(totals: np.ndarray) -> np.ndarray:
    bits = np.empty(len(totals))
    for word in range(len(totals)):
        bits[word] = binomial_bits(
            float(totals[word, 0]), float(totals[word, 1]), float(totals[word, 2])
        )
    return bits


@compiled
def _count(
    codes: Codes, offsets: Indices, values: np.ndarray, before: int, gap: int, after: int
) -> np.ndarray:
    """For each word, the sums of `values` over the sequences that have it."""
    totals, width = np.zeros((4 ** (before + after), 3), np.float32), before + gap + after
    last_rows = np.full(len(totals), -1, np.int32)
    for row in range(len(values)):
        recent = run = 0
        for at in range(offsets[row], offsets[row + 1]):
            recent, run = (
                (recent << 2 | codes[at] & 3) & (4**24 - 1),
                run + 1 if codes[at] < 4 else 0,
            )
            first = recent >> 2 * (gap + after) & (1 << 2 * before) - 1
            word = first << 2 * after | recent & (1 << 2 * after) - 1
            if run >= width and last_rows[word] != row:
                last_rows[word] = row
                for column in range(3):
                    totals[word, column] += values[row, column]
    return totals
