"""Counting the letters in and around sites."""

import numpy as np

from cknseq.jit import compiled
from cknseq.motifs import settings
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import log_odds
from cknseq.motifs.sites import SiteFinder, Sites
from cknseq.sequences import Codes, Indices


def letter_counts(
    finder: SiteFinder, sites: Sites, site_weights: np.ndarray, probabilities: Matrix, flank: int
) -> Matrix:
    """Shape (width + 2 × flank, letters), in the motif's orientation.

    A site that also reads well on the other strand is split between the two readings by their
    odds. Always taking the better one would bend a palindrome into one of its variants.
    """
    sequences, weights = finder.sequences, log_odds(probabilities)
    width, letters = weights.shape
    # By strand, and with a column for unknown letters.
    counts, tables = (
        np.zeros((2, width + 2 * flank, letters + 1)),
        np.full((2, width, letters + 1), -np.inf),
    )
    tables[..., :letters] = weights, weights[::-1, ::-1]
    reach = min(settings.MAX_PALINDROME_SHIFT, width // 2) if finder.both_strands else -1
    _count(sequences.codes, sequences.offsets, sites, site_weights, tables, reach, flank, counts)
    return counts[0, :, :letters] + counts[1, ::-1, letters - 1 :: -1]


@compiled
def _count(
    codes: Codes,
    offsets: Indices,
    sites: Sites,
    weights: np.ndarray,
    tables: Matrix,
    reach: int,
    flank: int,
    counts: Matrix,
) -> None:
    for site in range(len(weights)):
        start, strand, row = sites.starts[site], int(sites.reverse[site]), sites.rows[site]
        first, end, other, rival = offsets[row], offsets[row + 1], start, -np.inf
        for at in range(max(start - reach, first), min(start + reach, end - tables.shape[1]) + 1):
            score = _score(codes, at, tables[1 - strand])
            other, rival = (at if score > rival else other), max(rival, score)
        share = 1 / (1 + 2.0 ** (rival - _score(codes, start, tables[strand])))
        _add(codes, first, end, start - flank, share * weights[site], counts[strand])
        _add(codes, first, end, other - flank, (1 - share) * weights[site], counts[1 - strand])


@compiled
def _score(codes: Codes, start: int, table: Matrix) -> float:
    score, unknown = 0.0, table.shape[1] - 1
    for position in range(len(table)):
        score += table[position, np.uintp(min(codes[np.uintp(start + position)], unknown))]
    return score


@compiled
def _add(codes: Codes, first: int, end: int, start: int, weight: float, counts: Matrix) -> None:
    for at in range(max(start, first), min(start + len(counts), end)):
        letter = min(codes[np.uintp(at)], counts.shape[1] - 1)
        counts[np.uintp(at - start), np.uintp(letter)] += weight
