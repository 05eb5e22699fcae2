"""The losses that the training loop and the fit of the head can minimise."""

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, huber_loss

from cknseq.backends.protocol import Loss
from cknseq.jit import compiled
from cknseq.sequences import Floats
from cknseq.training.settings import HUBER_DELTA


def _logistic(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="none")


def _logistic_slope(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return (logits.sigmoid() - targets) * weights


def _logistic_curvature(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return logits.sigmoid() * (1 - logits.sigmoid()) * weights


@compiled
def _compiled_logistic_slope(logits: np.ndarray, targets: Floats, weights: Floats) -> np.ndarray:
    """In this form, targets of 0 and 1 lose no digits."""
    slopes = np.empty_like(logits)
    for row in range(len(logits)):
        logit, target, weight = logits[row], targets[row], weights[row]
        slopes[row] = (1 - target) * weight / (1 + np.exp(-logit))
        slopes[row] -= target * weight / (1 + np.exp(logit))
    return slopes


def _huber(outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return huber_loss(outputs, targets, reduction="none", delta=HUBER_DELTA) * weights


def _huber_slope(outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return (outputs - targets).clamp(-HUBER_DELTA, HUBER_DELTA) * weights


def _huber_curvature(outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return ((outputs - targets).abs() < HUBER_DELTA) * weights


@compiled
def _compiled_huber_slope(outputs: np.ndarray, targets: Floats, weights: Floats) -> np.ndarray:
    slopes = np.empty_like(outputs)
    for row in range(len(outputs)):
        slopes[row] = (
            min(max(outputs[row] - targets[row], -HUBER_DELTA), HUBER_DELTA) * weights[row]
        )
    return slopes


HUBER = Loss(_huber, _huber_slope, _huber_curvature, _compiled_huber_slope)
LOGISTIC = Loss(_logistic, _logistic_slope, _logistic_curvature, _compiled_logistic_slope)
