"""An exact test of whether positives have a site more often than negatives."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cknseq.discovery import settings
from cknseq.discovery.contrast import Contrast
from cknseq.sequences import Indices, Mask

LogChances = NDArray[np.float64]


def log10_p_value(contrast: Contrast, positives: Mask, negatives: Mask, width: int) -> float:
    """The chance of this many positives with a site, were labels swapped within strata.

    A positive and its shuffles form a stratum, so length and composition cancel exactly. Given
    negatives are stratified by their number of windows.
    """
    if contrast.shuffles:
        hits = positives + negatives.reshape(-1, contrast.shuffles).sum(axis=1)
        parts = list(_binomials(hits, contrast.shuffles + 1))
    else:
        finders = contrast.positives, contrast.negatives
        windows = np.concatenate([finder.sequences.window_counts(width) for finder in finders])
        parts = list(_hypergeometrics(windows, positives, negatives))
    return _log_tail(parts, int(positives.sum())) / math.log(10)


def _binomials(hits: Indices, size: int) -> Iterator[LogChances]:
    for hit_count, strata in zip(*np.unique(hits, return_counts=True), strict=True):
        counts = np.arange(strata + 1)
        if hit_count == size:
            yield np.where(counts == strata, 0, -np.inf)
        elif hit_count:
            chance = hit_count / size
            odds = counts * math.log(chance) + (strata - counts) * math.log1p(-chance)
            yield _log_choose(strata, counts) + odds


def _hypergeometrics(windows: Indices, positives: Mask, negatives: Mask) -> Iterator[LogChances]:
    count = int(np.clip(len(windows) // settings.MIN_STRATUM, 2, settings.MAX_STRATA))
    edges = np.unique(np.quantile(windows, np.arange(1, count) / count))
    # A length that many sequences have exactly is a stratum of its own.
    strata = np.searchsorted(edges, windows) + np.searchsorted(edges, windows, side="right")
    has_site = np.r_[positives, negatives]
    for stratum in np.unique(strata):
        inside = strata == stratum
        size, drawn, hits = inside.sum(), inside[: len(positives)].sum(), has_site[inside].sum()
        counts = np.arange(min(drawn, hits) + 1)
        yield (
            _log_choose(hits, counts)
            + _log_choose(size - hits, drawn - counts)
            - _log_choose(size, np.array([drawn]))
        )


def _log_choose(total: int, counts: Indices) -> LogChances:
    factorials = np.r_[0, np.cumsum(np.log(np.arange(1, total + 1)))]
    inside = np.minimum(counts, total)
    logs = factorials[total] - factorials[inside] - factorials[total - inside]
    return np.where(counts <= total, logs, -np.inf)


def _log_tail(parts: list[LogChances], observed: int) -> float:
    """log P(sum ≥ observed) for independent counts.

    Such chances underflow, so each part is tilted by exp(θ · count) until the sum's mean is the
    observed value, and the tilt is undone on the logarithm.
    """
    if not observed:
        return 0.0

    def tilted(theta: float) -> tuple[list[NDArray[np.float64]], float]:
        logs = [part + theta * np.arange(len(part)) for part in parts]
        scales = [np.logaddexp.reduce(part) for part in logs]
        return [np.exp(part - scale) for part, scale in zip(logs, scales, strict=True)], sum(scales)

    low, high = 0.0, 24.0
    for _ in range(14):
        theta = (low + high) / 2
        chances, log_scale = tilted(theta)
        mean = sum(part @ np.arange(len(part)) for part in chances)
        low, high = (theta, high) if mean < observed else (low, theta)
    total = np.ones(1)
    for part in chances:
        total = np.convolve(total, part)
    tail = total[observed:] @ np.exp(-theta * np.arange(len(total) - observed))
    return min(0.0, math.log(tail) + log_scale - theta * observed)
