"""Counting the letters in and around sites."""

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.motifs import settings
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import log_odds
from cknseq.motifs.sites import SiteFinder, Sites
from cknseq.sequences import Codes, Indices, Mask


def letter_counts(
    finder: SiteFinder, sites: Sites, site_weights: np.ndarray, probabilities: Matrix, flank: int
) -> Matrix:
    """Shape (width + 2 × flank, letters), in the motif's orientation.

    A site that also reads well on the other strand is split between the two readings by their
    odds. Always taking the better one would bend a palindrome into one of its variants.
    """
    codes, offsets = finder.sequences.codes, finder.sequences.offsets
    weights = log_odds(probabilities)
    counts = np.zeros((len(weights) + 2 * flank, weights.shape[1]))
    firsts, ends = offsets[sites.rows], offsets[sites.rows + 1]
    fractions = np.ones(len(sites.rows))
    if finder.both_strands:
        places, reach = (
            (codes, firsts, ends, sites.starts),
            min(settings.MAX_PALINDROME_SHIFT, len(weights) // 2),
        )
        starts, scores = _best_nearby(*places, ~sites.reverse, weights, reach)
        fractions /= 1 + np.exp2(scores - _best_nearby(*places, sites.reverse, weights, 0)[1])
        _add(
            counts,
            codes,
            firsts,
            ends,
            starts - flank,
            ~sites.reverse,
            (1 - fractions) * site_weights,
        )
    _add(counts, codes, firsts, ends, sites.starts - flank, sites.reverse, fractions * site_weights)
    return counts


@compiled
def _best_nearby(
    codes: Codes,
    firsts: Indices,
    ends: Indices,
    starts: Indices,
    reverse: Mask,
    weights: Matrix,
    reach: int,
) -> tuple[Indices, NDArray[np.float64]]:
    width = len(weights)
    best_starts, best_scores = np.empty_like(starts), np.empty(len(starts))
    for site in range(len(starts)):
        best_starts[site], best_scores[site] = starts[site], -np.inf
        last = min(starts[site] + reach, ends[site] - width)
        for start in range(max(starts[site] - reach, firsts[site]), last + 1):
            score = 0.0
            for position in range(width):
                code = codes[start + position]
                if code >= 4:
                    score = -np.inf
                elif reverse[site]:
                    score += weights[width - 1 - position, 3 - code]
                else:
                    score += weights[position, code]
            if score > best_scores[site]:
                best_starts[site], best_scores[site] = start, score
    return best_starts, best_scores


@compiled
def _add(
    counts: Matrix,
    codes: Codes,
    firsts: Indices,
    ends: Indices,
    starts: Indices,
    reverse: Mask,
    fractions: NDArray[np.float64],
) -> None:
    for site in range(len(starts)):
        start = starts[site]
        for position in range(max(start, firsts[site]), min(start + len(counts), ends[site])):
            code = codes[position]
            if code < counts.shape[1] and reverse[site]:
                counts[len(counts) - 1 - (position - start), 3 - code] += fractions[site]
            elif code < counts.shape[1]:
                counts[position - start, code] += fractions[site]
