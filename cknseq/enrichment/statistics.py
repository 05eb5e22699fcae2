"""Whether sequences with a site are positives more often than their strata predict.

A sequence gets a point for each bit by which its best site passes a threshold, up to a limit.
"""

import math
from typing import NamedTuple

import numpy as np

from cknseq.enrichment.contrast import Contrast
from cknseq.jit import compiled
from cknseq.jit.scratch import few_zeros
from cknseq.sequences import Indices, Mask
from cknseq.site_search.finder import Sites

MIN_SCORE, THRESHOLDS = 5.0, 8  # The lowest score of a site, in bits; how many are tried.
MAX_POINTS = 6  # A site gets a point for each bit from a threshold on.
DECAY_LENGTHS = math.inf, 50.0, 20.0, 8.0  # In bp: how fast sites may thin out from the summit.
DISTAL_FRACTION = 0.05  # The density of sites far from it, relative to that at the summit.
MAX_NEWTON_STEPS = 30

LEVELS = THRESHOLDS + MAX_POINTS - 1  # Of scores, a bit apart.

_DECAYS = len(DECAY_LENGTHS)
# The bits that a site loses, as (distances, decay lengths). The last holds for all beyond.
_PENALTIES = np.exp(-np.divide.outer(np.arange(1000), DECAY_LENGTHS))
_PENALTIES = np.log2(DISTAL_FRACTION + (1 - DISTAL_FRACTION) * _PENALTIES)


class Enrichment(NamedTuple):
    """−log₂ p at the best threshold and decay length, with no correction for that choice."""

    bits: float
    decay_length: float


def penalties_of(contrast: Contrast, hits: Sites, width: int, decay_length: float) -> np.ndarray:
    """How many bits each hit loses for its distance from the summit."""
    distances = np.abs(hits.starts + width / 2 - contrast.centres.take(hits.rows)).astype(np.int64)
    return _PENALTIES[:, DECAY_LENGTHS.index(decay_length)].take(distances, mode="clip")


def enrichment(contrast: Contrast, hits: Sites, width: int) -> Enrichment:
    """Test the hits at the threshold and decay length where they are most enriched."""
    rows, scores = np.empty_like(hits.rows), np.empty((len(DECAY_LENGTHS), len(hits.rows)))
    places = hits, contrast.centres, width / 2, _PENALTIES
    rows = rows[: _best_scores(*places, rows, scores)]
    choice = _best_choice(rows, scores, contrast.is_positive, contrast.chances)
    decay, level = divmod(choice, THRESHOLDS)
    (chances, kinds), levels = contrast.distinct_chances, MAX_POINTS + 1
    points = np.floor(scores[decay, : len(rows)] - (MIN_SCORE + level) + 1).clip(0, levels - 1)
    counts = np.bincount(kinds[rows] * levels + points.astype(np.int64)).astype(float)
    kinds, values = np.divmod(cells := np.flatnonzero(counts), levels)
    observed = float(points @ contrast.is_positive[rows])
    bits = tail_bits(chances[kinds], values.astype(float), counts[cells], observed)
    return Enrichment(bits, DECAY_LENGTHS[decay])


@compiled
def _best_scores(
    hits: Sites,
    centres: np.ndarray,
    half: float,
    penalties: np.ndarray,
    rows: Indices,
    best: np.ndarray,
) -> int:
    """List the rows with a hit, and their best score under each decay length."""
    count, row, tops = 0, -1, few_zeros(_DECAYS)
    for hit in range(len(hits.rows)):
        is_first, row = hits.rows[hit] != row, hits.rows[hit]
        distance = min(
            int(abs(hits.starts[hit] + half - centres[np.uintp(row)])), len(penalties) - 1
        )
        count += is_first
        for decay in range(_DECAYS):
            score = hits.scores[hit] + penalties[np.uintp(distance), decay]
            tops[decay] = max(-np.inf if is_first else tops[decay], score)
            best[decay, np.uintp(count - 1)] = tops[decay]
        rows[np.uintp(count - 1)] = row
    return count


@compiled
def _best_choice(rows: Indices, scores: np.ndarray, is_positive: Mask, chances: np.ndarray) -> int:
    """The decay's number times `THRESHOLDS`, plus the threshold's."""
    best, choice = 0.0, 0
    for decay in range(len(scores)):
        bits, level = best_threshold(rows, scores[decay], is_positive, chances)
        if bits > best:
            best, choice = bits, decay * THRESHOLDS + level
    return choice


@compiled
def best_threshold(
    rows: Indices, scores: np.ndarray, is_positive: Mask, chances: np.ndarray
) -> tuple[float, int]:
    """About the bits at the threshold where they are most, and its distance from `MIN_SCORE`."""
    # Four sets of sums take turns, so that no addition waits for the one before it.
    found, expected, counts, top = few_zeros(64), few_zeros(64), few_zeros(64), 0.0
    for hit in range(len(rows)):  # Without a branch: what does not count goes to level 0.
        top, row = max(top, scores[hit]), np.uintp(rows[hit])
        is_last = (hit + 1 == len(rows)) | (
            rows[np.uintp(min(hit + 1, len(rows) - 1))] != rows[hit]
        )
        level = min(max(int(top - MIN_SCORE + 1), 0), LEVELS) * is_last
        cell, top = np.uintp(4 * level + (hit & 3)), 0.0 if is_last else top
        found[cell] += is_positive[row]
        expected[cell] += chances[row]
        counts[cell] += 1
    _fold(found)
    _fold(expected)
    _fold(counts)
    return best_first_level(found[:LEVELS], expected[:LEVELS], counts[:LEVELS])


@compiled
def _fold(sums: np.ndarray) -> None:
    for level in range(LEVELS):
        first = 4 * level + 4
        sums[level] = sums[first] + sums[first + 1] + sums[first + 2] + sums[first + 3]


@compiled
def best_first_level(
    found: np.ndarray, expected: np.ndarray, counts: np.ndarray
) -> tuple[float, int]:
    """The best bits and level, from the positives, chances and rows at each score level."""
    levels = len(found)
    best, best_level, points = 0.0, 0, few_zeros(levels)
    for level in range(levels):
        expected[level] /= max(counts[level], 1)
    for first in range(THRESHOLDS):
        observed = 0.0
        for level in range(levels):
            points[level] = max(0, min(level - first + 1, MAX_POINTS))
            observed += points[level] * found[level]
        bits = tail_bits(expected, points, counts, observed)
        if bits > best:
            best, best_level = bits, first
    return best, best_level


@compiled
def binomial_bits(observed: float, expected: float, total: float) -> float:
    """Chernoff's bound on −log₂ p for `observed` of `total`; 0 where there is no excess."""
    if observed <= expected:
        return 0.0
    rest = total - observed
    bits = observed * math.log2(observed / expected)
    return bits + rest * math.log2(rest / (total - expected)) if rest > 0 else bits


@compiled
def tail_bits(
    chances: np.ndarray, points: np.ndarray, counts: np.ndarray, observed: float
) -> float:
    """−log₂ P(`observed` points or more), by the saddle-point approximation.

    Each entry stands for `counts` independent trials, which win `points` with their chance.
    """
    tilt, variance, log_scale = 0.0, 0.0, 0.0
    odds = few_zeros(MAX_POINTS + 1)
    for _ in range(MAX_NEWTON_STEPS):  # To the tilt at which `observed` is the mean.
        mean, variance, factor, odds[0] = 0.0, 0.0, math.exp(tilt), 1.0
        for value in range(1, len(odds)):
            odds[value] = odds[value - 1] * factor
        for at in range(len(chances)):
            winning = chances[at] * odds[int(points[at])]
            winning /= 1 - chances[at] + winning
            mean += counts[at] * points[at] * winning
            variance += counts[at] * points[at] * points[at] * winning * (1 - winning)
        if tilt == 0 and observed <= mean + 0.5:
            return 0.0
        if abs(observed - mean) <= 0.02 * math.sqrt(variance):
            break
        tilt = math.log(factor) + max(-0.4, min((observed - mean) / variance, 0.4))
    tilt = math.log(factor)
    for at in range(len(chances)):
        if counts[at] and points[at]:
            log_scale += counts[at] * math.log1p(chances[at] * (odds[int(points[at])] - 1))
    # Without this factor it is Chernoff's bound.
    factor = -math.expm1(-tilt) * math.sqrt(2 * math.pi * variance)
    return (tilt * observed - log_scale + math.log(max(factor, 1.0))) / math.log(2)


def log10_binomial_p(count: float, total: float, chance: float) -> float:
    """log₁₀ P(`count` or more of `total`), by the saddle-point approximation."""
    bits = tail_bits(np.array([chance]), np.ones(1), np.array([total], float), float(count))
    return -bits * math.log10(2)


def log10_normal_tail(z: float) -> float:
    """log₁₀ P(Z > z); from the asymptote where `erfc` underflows. scipy is slow to import."""
    if z < 30:
        return math.log10(math.erfc(z / math.sqrt(2)) / 2)
    return (-z * z / 2 - math.log(z * math.sqrt(2 * math.pi))) / math.log(10)
