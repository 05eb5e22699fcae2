"""Patterns: matrices whose positions come from a short list of symbols, and their prior."""

import math
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from cknseq.jit import compiled
from cknseq.motifs.matrix import Matrix
from cknseq.sequences import Indices

# The prior on patterns. Any prior gives valid E-values, and one that fits real motifs gives power.
SYMBOLS = (  # The probabilities of the leading letters, and the prior of all such symbols.
    ((0.95,), 0.54),
    ((0.7,), 0.16),
    ((0.47, 0.47), 0.15),
    ((0.72, 0.24), 0.1),
    ((0.32, 0.32, 0.32), 0.05),
)
GAP_OPENS, GAP_GOES_ON, PATTERN_GOES_ON, PALINDROMES = 0.15, 0.7, 0.88, 0.25

BLANK = 0


class Symbols(NamedTuple):
    """For each symbol: its letters' probabilities, −log₂ of its prior, and its complement."""

    probabilities: Matrix
    bits: np.ndarray
    complements: Indices

    def rounded(self, matrix: Matrix, sites: float) -> Indices:
        """The pattern nearest to a matrix. A detail pays its prior only with enough `sites`."""
        return (sites * matrix @ np.log2(self.probabilities.T) - self.bits).round(6).argmax(1)


@cache
def symbols_of(letters: int) -> Symbols:
    """The symbols of an alphabet. Proteins have only single letters, which are enough."""
    rows, bits = [np.full(letters, 1 / letters)], [0.0]
    for leading, prior in SYMBOLS:
        if letters == 4 or len(leading) == 1:
            rest = (1 - sum(leading)) / (letters - len(leading))
            kind = {
                tuple(dict(zip(places, leading, strict=True)).get(n, rest) for n in range(letters))
                for places in permutations(range(letters), len(leading))
            }
            rows += map(np.array, sorted(kind))
            bits += [math.log2(len(kind) / prior)] * len(kind)
    table = np.array(rows)
    complements = np.abs(table[:, None, ::-1] - table).sum(2).argmin(1)
    return Symbols(table, np.array(bits), complements)


@compiled
def prior_bits(
    pattern: Indices, bits: np.ndarray, complements: Indices, both_strands: bool
) -> float:
    """A pattern's −log₂ prior. Symbols, gaps and the end are drawn in turn; half a palindrome."""
    first, last = 0, len(pattern) - 1
    while first < last and pattern[first] == BLANK:
        first += 1
    while first < last and pattern[last] == BLANK:
        last -= 1
    is_palindrome = both_strands
    for at in range(first, last + 1):
        is_palindrome &= pattern[at] == complements[pattern[first + last - at]]
    total, chance = bits[pattern[first]], 1 - PATTERN_GOES_ON
    for at in range(first + 1, (first + last) // 2 + 1 if is_palindrome else last + 1):
        gap = GAP_GOES_ON if pattern[at - 1] == BLANK else GAP_OPENS
        total += bits[pattern[at]]
        chance *= gap if pattern[at] == BLANK else 1 - gap
        chance *= 1 if pattern[at] == BLANK else PATTERN_GOES_ON
    if is_palindrome:  # Its width is odd or even, and its half may end in a gap.
        ends_in_gap = pattern[(first + last) // 2] == BLANK
        chance *= PALINDROMES / 2 * (1 - GAP_OPENS) * (1 - GAP_GOES_ON if ends_in_gap else 1)
    elif both_strands:  # The other strand's pattern is the same test.
        chance *= 2 * (1 - PALINDROMES)
    return total - math.log2(chance)
