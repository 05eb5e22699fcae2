"""The losses that the training loop and the fit of the head can minimise."""

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cknseq.backends.protocol import Loss
from cknseq.jit import compiled
from cknseq.sequences import Floats


def _logistic(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="none")


def _logistic_slope(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return (logits.sigmoid() - targets) * weights


def _logistic_curvature(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return logits.sigmoid() * (1 - logits.sigmoid()) * weights


@compiled
def _compiled_logistic_slope(logits: np.ndarray, targets: Floats, weights: Floats) -> np.ndarray:
    """For targets of 0 and 1, where this form loses no digits."""
    slopes = np.empty_like(logits)
    for row in range(len(logits)):
        sign = 1.0 - 2.0 * targets[row]
        slopes[row] = sign * weights[row] / (1 + np.exp(-sign * logits[row]))
    return slopes


LOGISTIC = Loss(_logistic, _logistic_slope, _logistic_curvature, _compiled_logistic_slope)
