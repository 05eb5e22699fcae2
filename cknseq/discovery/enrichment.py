"""Whether sequences with a site are positives more often than their strata predict.

A sequence gets a point for each bit by which its best site passes a threshold, up to a limit.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from cknseq.discovery import settings
from cknseq.discovery.contrast import Contrast
from cknseq.jit import compiled
from cknseq.motifs.sites import Sites, best_of_each
from cknseq.sequences import Indices, Mask


class Enrichment(NamedTuple):
    """`bits` is −log₂ p at the best threshold and spread, with no correction for that choice."""

    bits: float
    spread: float


def penalties_of(contrast: Contrast, hits: Sites, width: int, spread: float) -> np.ndarray:
    """How many bits each hit loses for its distance from the summit."""
    return _penalties(spread).take(_distances(contrast, hits, width), mode="clip")


def best_sites(contrast: Contrast, hits: Sites, width: int, spread: float) -> Sites:
    """One for each sequence that has any, with the penalty in its score."""
    scores = hits.scores + penalties_of(contrast, hits, width, spread)
    return hits._replace(scores=scores).select(best_of_each(hits.rows, scores))


def enrichment(contrast: Contrast, hits: Sites, width: int) -> Enrichment:
    distances, options = _distances(contrast, hits, width), []
    for spread in settings.SPREADS:
        scores = hits.scores + _penalties(spread).take(distances, mode="clip")
        options.append(
            (
                *best_threshold(hits.rows, scores, contrast.is_positive, contrast.chances),
                spread,
                scores,
            )
        )
    _, threshold, spread, scores = max(options, key=lambda option: option[0])
    best = best_of_each(hits.rows, scores)
    rows, points = (
        hits.rows[best],
        np.floor(scores[best] - threshold + 1).clip(0, settings.MAX_POINTS),
    )
    rows, points = rows[points > 0], points[points > 0]
    observed = float(points @ contrast.is_positive[rows])
    return Enrichment(
        tail_bits(contrast.chances[rows], points, np.ones(len(rows)), observed), spread
    )


@compiled
def best_threshold(
    rows: Indices, scores: np.ndarray, is_positive: Mask, chances: np.ndarray
) -> tuple[float, float]:
    """About the bits at the threshold where they are most, and that threshold."""
    levels, top = settings.THRESHOLDS + settings.MAX_POINTS - 1, -np.inf
    found, expected, counts = np.zeros(levels), np.zeros(levels), np.zeros(levels)
    for hit in range(len(rows)):
        top = max(top, scores[hit])
        if hit + 1 == len(rows) or rows[hit + 1] != rows[hit]:
            if top >= settings.MIN_SCORE:
                level = min(int(top - settings.MIN_SCORE), levels - 1)
                found[level] += is_positive[rows[hit]]
                expected[level] += chances[rows[hit]]
                counts[level] += 1
            top = -np.inf
    bits, level = best_first_level(found, expected, counts)
    return bits, settings.MIN_SCORE + level


@compiled
def best_first_level(
    found: np.ndarray, expected: np.ndarray, counts: np.ndarray
) -> tuple[float, int]:
    """From the positives, the sum of the chances and the sequences whose best site is at each."""
    levels = len(found)
    best, best_level, points = 0.0, 0, np.empty(levels)
    for level in range(levels):
        expected[level] /= max(counts[level], 1)
    for first in range(settings.THRESHOLDS):
        observed = 0.0
        for level in range(levels):
            points[level] = max(0, min(level - first + 1, settings.MAX_POINTS))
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
    odds = np.empty(settings.MAX_POINTS + 1)
    for _ in range(settings.MAX_NEWTON_STEPS):  # To the tilt at which `observed` is the mean.
        mean, variance, factor, odds[0] = 0.0, 0.0, math.exp(tilt), 1.0
        for value in range(1, len(odds)):
            odds[value] = odds[value - 1] * factor
        for at in range(len(chances)):
            winning = chances[at] * odds[int(points[at])]
            winning /= 1 - chances[at] + winning
            mean += counts[at] * points[at] * winning
            variance += counts[at] * points[at] ** 2 * winning * (1 - winning)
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


@cache
def _penalties(spread: float) -> np.ndarray:
    """In bits, by distance. The last holds for all beyond."""
    floor = settings.DISTAL_FRACTION
    return np.log2(floor + (1 - floor) * np.exp(-np.arange(1000) / spread))


def _distances(contrast: Contrast, hits: Sites, width: int) -> Indices:
    return np.abs(hits.starts + width / 2 - contrast.centres.take(hits.rows)).astype(np.int64)
