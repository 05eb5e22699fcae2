"""How well scores rank positives above negatives. Tied scores form one threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Ranking:
    """How many positives and negatives reach each distinct score, from the top down."""

    thresholds: Scores
    true_positives: NDArray[np.int64]
    false_positives: NDArray[np.int64]

    @classmethod
    def of(cls, positives: Scores, negatives: Scores) -> Self:
        thresholds = -np.unique(-np.concatenate([positives, negatives]))
        reaching = (
            len(scores) - np.searchsorted(np.sort(scores), thresholds)
            for scores in (positives, negatives)
        )
        return cls(thresholds, *reaching)

    @property
    def recall(self) -> Scores:
        return self.true_positives / self.true_positives[-1]

    @property
    def precision(self) -> Scores:
        return self.true_positives / (self.true_positives + self.false_positives)

    @property
    def false_positive_rate(self) -> Scores:
        return self.false_positives / self.false_positives[-1]

    @property
    def auroc(self) -> float:
        return float(np.trapezoid(np.r_[0, self.recall], np.r_[0, self.false_positive_rate]))

    @property
    def auprc(self) -> float:
        """Average precision: the area under steps, since interpolating would flatter."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    def summary(self) -> dict[str, float | int]:
        return {
            "auroc": round(self.auroc, 6),
            "auprc": round(self.auprc, 6),
            "positives": int(self.true_positives[-1]),
            "negatives": int(self.false_positives[-1]),
        }
