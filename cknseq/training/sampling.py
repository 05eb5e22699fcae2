"""An endless stream of training examples, in pairs of a positive and a negative."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cknseq.sequences.collection import Indices, Sequences
from cknseq.sequences.shuffle import dinucleotide_shuffle
from cknseq.training.examples import Examples
from cknseq.training.pool import Pool, with_flanks
from cknseq.training.recipe import CROPPED_SHARE, Recipe

_SAMPLED_RANKS, _LEAST_Z = 6000, 2.5


class Batch(NamedTuple):
    """Positives are in the even rows and negatives in the odd ones.

    Attributes:
        tasks: The task of each row.
        weights: What each row counts, to undo the preference for hard negatives.
    """

    sequences: Sequences
    tasks: Indices
    weights: np.ndarray

    def select(self, rows: Indices) -> "Batch":
        return Batch(self.sequences[rows], self.tasks[rows], self.weights[rows])


class TaskSampler:
    """The pairs of one task. A shuffled negative is never used twice."""

    def __init__(
        self, examples: Examples, recipe: Recipe, rng: np.random.Generator, width: int, threads: int
    ) -> None:
        self.recipe, self._width, self._rng, self._threads = recipe, width, rng, threads
        self.positives = examples.positives.sequences
        self.favours_strong = False
        self._flanked = with_flanks(examples)
        self._positive_rows = _Epochs(len(self.positives), rng)
        self._given = examples.negatives and examples.negatives.sequences
        self._given_rows = _Epochs(len(self._given or ()), rng)
        self.pool = Pool(examples, recipe.pool_size, width, rng) if examples.background else None

    def draw(self, pairs: int, varied: bool = False) -> Batch:
        """Varied sequences are cropped and mutated, so that few cannot be learnt by heart."""
        rows, weights = self._positive_rows.take(pairs), np.ones((pairs, 2), np.float32)
        source = self._flanked if varied else self.positives
        positives = self._vary(source[rows], self.positives.lengths[rows], varied)
        if self.pool:
            drawn, weights[:, 1] = self.pool.draw(pairs, self._rng)
            negatives = self._vary(drawn, drawn.lengths, varied)
        elif self._given:
            drawn = self._given[self._given_rows.take(pairs)]
            negatives = self._vary(drawn, drawn.lengths, varied)
        else:
            negatives = dinucleotide_shuffle(positives, self._rng, self._threads)
        paired = Sequences.join([positives, negatives])[
            np.arange(2 * pairs).reshape(2, -1).T.ravel()
        ]
        return Batch(paired, np.zeros(2 * pairs, np.int64), weights.ravel())

    def prefer_strong(self, scorer: Callable[[Sequences], np.ndarray]) -> None:
        """If earlier positives score higher, take them for the stronger, and draw them more."""
        count, half = len(self.positives), self.recipe.strong_ranks
        if half is None or count < half / 2:
            return
        rows = np.linspace(0, count - 1, min(count, _SAMPLED_RANKS)).astype(np.int64)
        ranks = scorer(self.positives[rows]).argsort(kind="stable").argsort()
        weights = 1 / (1 + np.arange(count) / half)
        if np.corrcoef(weights[rows], ranks)[0, 1] * np.sqrt(len(rows)) >= _LEAST_Z:
            self._positive_rows.prefer(weights)
            self.favours_strong = True

    def _vary(self, sequences: Sequences, own_lengths: Indices, varied: bool) -> Sequences:
        if not varied:
            return sequences
        cuts = (CROPPED_SHARE * np.maximum(own_lengths - self._width, 0)).astype(np.int64)
        lengths = own_lengths - cuts
        starts = sequences.offsets[:-1] + self._rng.integers(0, sequences.lengths - lengths + 1)
        cropped = sequences.stretches(starts, lengths)
        return replace(cropped, codes=self._mutate(cropped, self.recipe.mutation_rate))

    def _mutate(self, sequences: Sequences, rate: float) -> np.ndarray:
        """Copying letters from other places keeps the composition, and with it any GC signal."""
        codes, known = sequences.codes.copy(), sequences.alphabet.size
        targets, sources = self._rng.integers(0, len(codes), (2, int(rate * len(codes))))
        usable = (codes[targets] < known) & (codes[sources] < known)
        codes[targets[usable]] = codes[sources[usable]]
        return codes


class Sampler:
    """The pairs of all tasks in turn, so that each task weighs the same."""

    def __init__(self, tasks: Sequence[TaskSampler], rng: np.random.Generator) -> None:
        self.tasks, self._turns = tasks, _Epochs(len(tasks), rng)
        self.mean_length = float(np.mean([task.positives.lengths.mean() for task in tasks]))

    def draw(self, pairs: int, varied: bool = False) -> Batch:
        if len(self.tasks) == 1:
            return self.tasks[0].draw(pairs, varied)
        turns = self._turns.take(pairs)
        counts = np.bincount(turns, minlength=len(self.tasks)).tolist()
        parts = [task.draw(n, varied) for task, n in zip(self.tasks, counts, strict=True) if n]
        joined = Batch(
            Sequences.join([part.sequences for part in parts]),
            np.sort(turns).repeat(2),
            np.concatenate([part.weights for part in parts]),
        )
        places = np.argsort(np.argsort(turns, kind="stable"))
        return joined.select((2 * places[:, None] + np.arange(2)).ravel())

    def refocus(self, scorer: Callable[[int, Sequences], np.ndarray]) -> None:
        """From now on, prefer strong positives and hard negatives, by `scorer(task, sequences)`."""
        for number, task in enumerate(self.tasks):
            task.prefer_strong(partial(scorer, number))
            if task.pool:
                task.pool.prefer(scorer(number, task.pool.windows), task.recipe.rarity)


class _Epochs:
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
        queue = np.concatenate([self._waiting, *(self._epoch() for _ in range(epochs))])
        self._waiting = queue[count:]
        return queue[:count]

    def _epoch(self) -> Indices:
        order = self._rng.permutation(self._size)
        if self._bounds is None:
            return order
        return np.searchsorted(self._bounds, np.arange(self._size) + self._rng.random())[order]


def alternating_labels(pairs: int, device: str) -> Tensor:
    """The labels of a batch."""
    return torch.tensor([1.0, 0.0], device=device).repeat(pairs)
