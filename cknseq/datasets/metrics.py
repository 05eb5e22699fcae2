"""How well scores rank positives above negatives, or follow measured values."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.datasets.kinds import KINDS, Measured

CURVE_POINTS, SCATTER_POINTS = 200, 600  # What is kept of a test, for its figures.

Scores = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Ranking:
    """How many positives and negatives reach each distinct score, from the top down."""

    true_positives: NDArray[np.int64]
    false_positives: NDArray[np.int64]

    @classmethod
    def of(cls, positives: Scores, negatives: Scores) -> Self:
        thresholds = -np.unique(-np.concatenate([positives, negatives]))
        reaching = (
            len(scores) - np.searchsorted(np.sort(scores), thresholds)
            for scores in (positives, negatives)
        )
        return cls(*reaching)

    @property
    def auroc(self) -> float:
        true, false = np.r_[0, self.true_positives], np.r_[0, self.false_positives]
        return float(np.trapezoid(true / true[-1], false / false[-1]))

    @property
    def auprc(self) -> float:
        """Average precision: the area under steps, since interpolating would flatter."""
        precision = self.true_positives / (self.true_positives + self.false_positives)
        return float(np.diff(self.true_positives / self.true_positives[-1], prepend=0) @ precision)


@dataclass(frozen=True, eq=False)
class Assessment:
    """A model's test on one task, in a form that its file can hold.

    Attributes:
        points: Two rows: false and true positives at some thresholds, or some measured and
            predicted values.
    """

    summary: dict[str, Any]
    points: np.ndarray
    negatives_kind: str

    @classmethod
    def of_classes(cls, positives: Scores, negatives: Scores, negatives_kind: str) -> Self:
        ranking = Ranking.of(positives, negatives)
        points = np.stack([ranking.false_positives, ranking.true_positives])
        summary = {"auroc": round(ranking.auroc, 6), "auprc": round(ranking.auprc, 6)}
        summary |= {"positives": len(positives), "negatives": len(negatives)}
        return cls(summary, _thinned(points, CURVE_POINTS), negatives_kind)

    @classmethod
    def of_values(cls, measured: Scores, predicted: Scores, is_log: bool) -> Self:
        summary = {
            "pearson": _correlation(measured, predicted),
            "spearman": _correlation(mean_ranks(measured), mean_ranks(predicted)),
            "sequences": len(measured),
            "log_values": is_log,
        }
        points = np.stack([measured, predicted])[:, np.argsort(measured, kind="stable")]
        return cls(summary, _thinned(points, SCATTER_POINTS), Measured.name)

    @property
    def has_values(self) -> bool:
        return self.negatives_kind == Measured.name

    @property
    def negatives_in_words(self) -> str:
        return KINDS[self.negatives_kind].words

    @property
    def scores(self) -> dict[str, Any]:
        """As `evaluate` and metrics.json give them."""
        return self.summary | ({} if self.has_values else {"negatives_kind": self.negatives_kind})


def change_scores(measured: Scores, predicted: Scores) -> dict[str, Any]:
    """How predicted changes follow measured ones, in size and in direction.

    Directions count where neither change is 0. Their baseline is always the commoner one.
    """
    both = (measured != 0) & (predicted != 0)
    rises, agrees = measured[both] > 0, (measured * predicted)[both] > 0
    largest = np.argsort(-np.abs(predicted[both]), kind="stable")[: -(-len(agrees) // 3)]

    def fraction(marks: np.ndarray) -> float | None:
        return round(float(marks.mean()), 6) if len(marks) else None

    return {
        "pairs": len(measured),
        "pearson": _correlation(measured, predicted),
        "spearman": _correlation(mean_ranks(measured), mean_ranks(predicted)),
        "direction": fraction(agrees),
        "direction_top_third": fraction(agrees[largest]),
        "direction_baseline": fraction(rises == (2 * rises.sum() > len(rises))),
    }


def mean_ranks(values: Scores) -> Scores:
    """Ranks from 1, in which ties share their mean."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[inverse]


def _correlation(first: Scores, second: Scores) -> float:
    """Pearson's r, or 0 where one of them is constant."""
    is_defined = np.ptp(first) > 0 and np.ptp(second) > 0
    return round(float(np.corrcoef(first, second)[0, 1]), 6) if is_defined else 0.0


def _thinned(points: np.ndarray, count: int) -> np.ndarray:
    return points[:, np.unique(np.linspace(0, points.shape[1] - 1, count).round().astype(int))]
