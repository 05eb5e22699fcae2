"""From a matrix of log-odds back to its probabilities.

A weight is w = log(p / b), so each position has Σ b · base^w = 1. Files state neither the base nor
the background b, and that equation gives both.
"""

import math

import numpy as np

from cknseq.motifs.matrix import Matrix

_LOGS_OF_BASES = {
    "natural logs": 1.0,
    "bits": math.log(2),
    "base 10": math.log(10),
    "hundredths of bits": math.log(2) / 100,  # MEME's.
}
_TOLERANCE = 0.07  # Weights may be rounded to one decimal.
_MIN_SPREAD = 0.5  # Of the odds. In small enough units, any weights pass for a flat matrix's.
_EXACT = 0.01  # A plain background that fits so well is not improved on.


def from_log_odds(weights: Matrix) -> tuple[Matrix, str] | None:
    """The probabilities and the weights' unit, or `None` if no base and background fit."""
    odds = {unit: np.exp((weights * log).clip(max=20)) for unit, log in _LOGS_OF_BASES.items()}
    odds = {unit: ratios for unit, ratios in odds.items() if np.ptp(ratios) >= _MIN_SPREAD}
    if not odds:
        return None
    # A background of 1 is for logs of probabilities.
    readings = [(ratios * share, unit) for unit, ratios in odds.items() for share in (0.25, 1)]
    if min(map(_misfit, readings)) > _EXACT and len(weights) > 4:  # Fewer rows fit any base.
        for unit, ratios in odds.items():
            background = np.linalg.lstsq(ratios, np.ones(len(ratios)), rcond=None)[0]
            if background.min() > 0.02 and abs(background.sum() - 1) < _TOLERANCE:
                readings.append((ratios * background / background.sum(), unit))
    best = min(readings, key=_misfit)
    return best if _misfit(best) <= _TOLERANCE else None


def _misfit(reading: tuple[Matrix, str]) -> float:
    """The largest error of a total. It is relative, since faint weights fit any base roughly."""
    return float(np.abs(reading[0].sum(axis=1) - 1).max() / np.ptp(reading[0]))
