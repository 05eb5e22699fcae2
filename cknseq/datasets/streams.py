"""Endless streams of negatives for training: shuffles, given sequences, and genomic windows."""

import math
from collections.abc import Callable

import numpy as np

from cknseq.datasets.background import Background
from cknseq.sequences import Floats, Indices, Records, Sequences
from cknseq.sequences.collection import random_rows
from cknseq.sequences.shuffle import dinucleotide_shuffle

MATCHED_FRACTION, MAX_MATCHED_COPIES = 0.15, 10  # GC-matched ones keep GC from being the signal.
HARD_FRACTION = 0.7  # The other negatives are drawn evenly, which bounds the importance weights.

Augment = Callable[[Sequences], Sequences]
Scorer = Callable[[Sequences], np.ndarray]


class Stream:
    """A new shuffle of every positive that is drawn. Subclasses draw other negatives."""

    threads = 1  # They change no result.

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def draw(self, positives: Sequences, augment: Augment) -> tuple[Sequences, Floats | float]:
        """A negative for each positive, and its weight. One that may recur is augmented."""
        return dinucleotide_shuffle(positives, self._rng, self.threads), 1.0

    def draw_from(self, classes: list[Records]) -> None:
        """Go on with these positives and negatives."""

    def mine(self, scorer: Scorer, negative_weight: float) -> None:
        """From now on, prefer the negatives with high logits, if there are enough to choose."""

    def stop_mining(self) -> None:
        """Draw all negatives alike again."""


class GivenStream(Stream):
    """The dataset's own negatives, in epochs."""

    def draw(self, positives: Sequences, augment: Augment) -> tuple[Sequences, float]:
        return augment(self._negatives[self._epochs.take(len(positives))]), 1.0

    def draw_from(self, classes: list[Records]) -> None:
        self._negatives = classes[1].sequences
        self._epochs = Epochs(len(self._negatives), self._rng)


class Pool(Stream):
    """About `size` random windows of a genome, and some that are matched to the positives.

    A window is drawn with a chance q that mining may raise above its natural p. Its importance
    weight is p / q, so that the loss stays unbiased.
    """

    def __init__(
        self, genome: Background, like: Records, size: int, width: int, rng: np.random.Generator
    ) -> None:
        super().__init__(rng)
        copies = int(np.clip(MATCHED_FRACTION * size / len(like), 1, MAX_MATCHED_COPIES))
        sample = like.select(random_rows(len(like), size, 0, rng))
        matched = genome.matched(sample, copies, width, rng).sequences
        random = genome.random(like, size, rng).sequences
        parts = matched, random[random.window_counts(width) > 0]
        self.windows = Sequences.join(parts)
        sizes = list(map(len, parts))
        fractions = np.array([MATCHED_FRACTION, 1 - MATCHED_FRACTION])
        self._natural = (fractions / np.maximum(sizes, 1)).repeat(sizes)
        self._natural /= self._natural.sum()
        self.stop_mining()

    def draw(self, positives: Sequences, augment: Augment) -> tuple[Sequences, Floats]:
        rows = np.searchsorted(self._cumulative[:-1], self._rng.random(len(positives)))
        return augment(self.windows[rows]), self._natural[rows] / self._chances[rows]

    def mine(self, scorer: Scorer, negative_weight: float) -> None:
        """Draw windows about as often as they add to the gradient."""
        margins = np.clip(math.log(negative_weight) - scorer(self.windows), -30, 30)
        hard = self._natural / (1 + np.exp(margins))
        self._draw_by(HARD_FRACTION * hard / hard.sum() + (1 - HARD_FRACTION) * self._natural)

    def stop_mining(self) -> None:
        self._draw_by(self._natural)

    def _draw_by(self, chances: np.ndarray) -> None:
        self._chances = chances
        self._cumulative = chances.cumsum()


class Epochs:
    """Each number below `size` once, in random order, and then again."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self._size, self._rng = size, rng
        self._waiting: Indices = np.empty(0, np.int64)
        self._bounds: np.ndarray | None = None

    def prefer(self, weights: np.ndarray) -> None:
        """From now on, each number comes up in proportion to its weight."""
        self._bounds = (weights.cumsum() * self._size / weights.sum())[:-1]
        self._waiting = self._waiting[:0]

    def take(self, count: int) -> Indices:
        epochs = -((len(self._waiting) - count) // self._size)
        queue = np.r_[self._waiting, self._epochs(epochs)] if epochs > 0 else self._waiting
        self._waiting = queue[count:]
        return queue[:count]

    def _epochs(self, count: int) -> Indices:
        numbers = np.arange(self._size)
        if self._bounds is None:  # In one call, since an epoch of a few tasks is very short.
            return self._rng.permuted(np.tile(numbers, (count, 1)), axis=1).ravel()
        draws = ((self._rng.permutation(numbers), self._rng.random()) for _ in range(count))
        return np.concatenate(
            [np.searchsorted(self._bounds, numbers + shift)[order] for order, shift in draws]
        )
