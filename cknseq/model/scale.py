"""From a regression model's scores to the units of its values, and back."""

from dataclasses import dataclass

import numpy as np

from cknseq.checks import check_range

MAX_LOG2 = 100  # So that a wild score stays finite in single precision.


@dataclass(frozen=True)
class Scale:
    """A regression task's link from scores to values.

    target = offset + span × score, or with `saturates`, offset + span × sigmoid(score).
    With `is_log`, a target is the value's logarithm to base 2.
    """

    offset: float
    span: float
    saturates: bool
    is_log: bool

    def __post_init__(self) -> None:
        check_range("the values' offset", self.offset, (-1e300, 1e300))
        check_range("the values' span", self.span, (1e-300, 1e300))

    def normalised(self, targets: np.ndarray) -> np.ndarray:
        """What the loss compares scores with."""
        relative = (targets - self.offset) / self.span
        bounds = (0, 1) if self.saturates else (-1e6, 1e6)
        return relative.clip(*bounds).astype(np.float32)

    def targets(self, scores: np.ndarray) -> np.ndarray:
        scores = np.asarray(scores, np.float64)
        relative = (1 + np.tanh(scores / 2)) / 2 if self.saturates else scores
        return self.offset + self.span * relative

    def values(self, scores: np.ndarray) -> np.ndarray:
        targets = self.targets(scores)
        return np.exp2(targets.clip(-MAX_LOG2, MAX_LOG2)) if self.is_log else targets
