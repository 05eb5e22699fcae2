"""The losses that the training loop and the fit of the head can minimise."""

import math
from typing import Any

import numpy as np

from cknseq.backends.protocol import Loss
from cknseq.jit import compiled
from cknseq.sequences import Floats

HUBER_DELTA = 3.0  # In spreads. A larger error counts linearly, so that outliers pull little.


def _logistic(logits: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - targets * logits) * weights


def _sigmoid(logits: Any) -> Any:
    return 1 / (1 + math.e ** -logits.clip(min=-80))


def _logistic_slope(logits: Any, targets: Any, weights: Any) -> Any:
    return (_sigmoid(logits) - targets) * weights


def _logistic_curvature(logits: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    chances = _sigmoid(logits)
    return chances * (1 - chances) * weights


@compiled
def _compiled_logistic_slope(
    logits: np.ndarray, targets: Floats, weights: Floats, slopes: np.ndarray
) -> None:
    """In this form, targets of 0 and 1 lose no digits."""
    for row in range(len(logits)):
        logit, target, weight = logits[row], targets[row], weights[row]
        slopes[row] = (1 - target) * weight / (1 + math.exp(-logit))
        slopes[row] -= target * weight / (1 + math.exp(logit))


def _huber(outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    errors = np.abs(outputs - targets)
    bounded = np.minimum(errors, HUBER_DELTA)
    return bounded * (errors - bounded / 2) * weights


def _huber_slope(outputs: Any, targets: Any, weights: Any) -> Any:
    return (outputs - targets).clip(-HUBER_DELTA, HUBER_DELTA) * weights


def _huber_curvature(outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (np.abs(outputs - targets) < HUBER_DELTA) * weights


@compiled
def _compiled_huber_slope(
    outputs: np.ndarray, targets: Floats, weights: Floats, slopes: np.ndarray
) -> None:
    for row in range(len(outputs)):
        error = outputs[row] - targets[row]
        slopes[row] = min(max(error, -HUBER_DELTA), HUBER_DELTA) * weights[row]


HUBER = Loss(_huber, _huber_slope, _huber_curvature, _compiled_huber_slope)
LOGISTIC = Loss(_logistic, _logistic_slope, _logistic_curvature, _compiled_logistic_slope)
