"""A pool of genomic negatives, from which the hard ones are drawn more often."""

import math

import numpy as np

from cknseq.datasets.dataset import Dataset
from cknseq.sequences import Sequences
from cknseq.training.settings import HARD_FRACTION, MATCHED_FRACTION, MAX_MATCHED_COPIES


class Pool:
    """Random windows of the genome, and some that are matched to the positives."""

    def __init__(self, dataset: Dataset, size: int, width: int, rng: np.random.Generator) -> None:
        assert dataset.background is not None
        copies = int(np.clip(MATCHED_FRACTION * size / len(dataset.names), 1, MAX_MATCHED_COPIES))
        sample = dataset.sample(size, 0, rng).positives
        matched = dataset.background.matched(sample, copies, width, rng).sequences
        random = dataset.background.random(dataset.positives, size, rng).sequences
        parts = matched, random[random.window_counts(width) > 0]
        self.windows, sizes = Sequences.join(parts), list(map(len, parts))
        fractions = np.array([MATCHED_FRACTION, 1 - MATCHED_FRACTION])
        self._natural = (fractions / np.maximum(sizes, 1)).repeat(sizes)
        self._natural /= self._natural.sum()
        self.forget()

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Sequences, np.ndarray]:
        """Windows, and importance weights that make them an unbiased sample of the pool."""
        rows = np.searchsorted(self._cumulative[:-1], rng.random(count))
        return self.windows[rows], self._natural[rows] / self._chances[rows]

    def prefer(self, logits: np.ndarray, negative_weight: float) -> None:
        """Draw windows about as often as they add to the gradient."""
        hard = self._natural / (1 + np.exp(np.clip(math.log(negative_weight) - logits, -30, 30)))
        self._draw_by(HARD_FRACTION * hard / hard.sum() + (1 - HARD_FRACTION) * self._natural)

    def forget(self) -> None:
        self._draw_by(self._natural)

    def _draw_by(self, chances: np.ndarray) -> None:
        self._chances, self._cumulative = chances, chances.cumsum()
