"""An endless stream of training batches, in which any two classes are balanced."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cknseq.datasets.dataset import Dataset
from cknseq.datasets.settings import SHIFT_FRACTION
from cknseq.model.scale import Scale
from cknseq.sequences import Floats, Indices, Sequences
from cknseq.sequences.shuffle import dinucleotide_shuffle
from cknseq.training import settings
from cknseq.training.hard_negatives import Pool
from cknseq.training.hyperparameters import Hyperparameters


class Batch(NamedTuple):
    """Each array has an entry for each sequence.

    Attributes:
        weights: The dataset's, times the importance weights of hard negatives.
        class_weights: The further factor in the loss.
        offsets: The log prior odds under the class weights. They enter the loss and not the
            bias, so that a logit of 0 still means even odds.
    """

    sequences: Sequences
    tasks: Indices
    targets: Floats
    weights: Floats
    class_weights: Floats
    offsets: Floats


class TaskSampler:
    """Pairs of a positive and a negative of one task. A shuffle is never used twice.

    With a `scale`, a pair is any two sequences with their values.
    """

    def __init__(
        self,
        task: int,
        dataset: Dataset,
        chosen: Hyperparameters,
        width: int,
        rng: np.random.Generator,
        threads: int = 1,
        scale: Scale | None = None,
    ) -> None:
        self.hyperparameters, self.favours_strong, self.negative_weight = chosen, False, 1.0
        self._task, self._width, self._scale = task, width, scale
        self._rng, self._threads = rng, threads
        self.draw_from(dataset)
        self.pool = Pool(dataset, chosen.pool_size, width, rng) if dataset.background else None

    def draw_from(self, dataset: Dataset) -> None:
        """The pool of genomic negatives stays, and so does a preference for earlier positives."""
        self._dataset, self._flanked = dataset, _with_flanks(dataset)
        self._epochs = [_Epochs(len(rows), self._rng) for rows in dataset.class_rows]
        if self.favours_strong:
            self._epochs[0].prefer(self._rank_weights())

    def draw(self, pairs: int, augment: bool = False) -> Batch:
        """Augmented sequences are cropped and mutated, so that few cannot be learnt by heart."""
        if self._scale:
            return self._draw_values(2 * pairs, self._scale, augment)
        dataset, rng = self._dataset, self._rng
        rows = dataset.class_rows[0][self._epochs[0].take(pairs)]
        positives = (self._flanked if augment else dataset.sequences)[rows]
        if augment:
            positives = self._augmented(positives, dataset.sequences.lengths[rows])
        weights = np.stack([dataset.weights[rows]] * 2, axis=1)
        if self.pool:
            negatives, weights[:, 1] = self.pool.draw(pairs, rng)
        elif dataset.negatives:
            rows = dataset.class_rows[1][self._epochs[1].take(pairs)]
            negatives, weights[:, 1] = dataset.sequences[rows], dataset.weights[rows]
        else:
            negatives = dinucleotide_shuffle(positives, rng, self._threads)
        if augment and (self.pool or dataset.negatives):
            negatives = self._augmented(negatives, negatives.lengths)
        class_weights = np.array([1, self.negative_weight], np.float32)
        return Batch(
            Sequences.join([positives, negatives])[np.arange(2 * pairs).reshape(2, -1).T.ravel()],
            np.full(2 * pairs, self._task),
            np.tile(np.array([1, 0], np.float32), pairs),
            weights.ravel(),
            np.tile(class_weights, pairs),
            np.full(2 * pairs, -np.log(class_weights)[1]),
        )

    def refocus(self, scorer: Callable[[Sequences], np.ndarray]) -> None:
        """From now on, prefer hard negatives, and earlier positives if they score higher."""
        positives, half = self._dataset.positives.sequences, self.hyperparameters.strong_ranks
        if half is not None and (count := len(positives)) >= half / 2:
            rows = np.linspace(0, count - 1, min(count, settings.RANKED_SAMPLE)).astype(np.int64)
            ranks = scorer(positives[rows]).argsort(kind="stable").argsort()
            weights = self._rank_weights()
            if np.corrcoef(weights[rows], ranks)[0, 1] * np.sqrt(len(rows)) >= settings.MIN_RANK_Z:
                self._epochs[0].prefer(weights)
                self.favours_strong = True
        self.negative_weight = self.hyperparameters.negative_weight
        if self.pool:
            self.pool.prefer(scorer(self.pool.windows), self.negative_weight)

    def _rank_weights(self) -> np.ndarray:
        ranks = np.arange(len(self._dataset.class_rows[0]))
        return 1 / (1 + ranks / (self.hyperparameters.strong_ranks or np.inf))

    def _draw_values(self, count: int, scale: Scale, augment: bool) -> Batch:
        """They are not cropped, since any part of a sequence may add to its value."""
        dataset, rows = self._dataset, self._epochs[0].take(count)
        sequences, ones = dataset.sequences[rows], np.ones(count, np.float32)
        return Batch(
            self._mutated(sequences) if augment else sequences,
            np.full(count, self._task),
            scale.normalised(dataset.targets[rows]),
            dataset.weights[rows],
            class_weights=ones,
            offsets=0 * ones,
        )

    def _augmented(self, sequences: Sequences, lengths: Indices) -> Sequences:
        cuts = settings.CROPPED_FRACTION * np.maximum(lengths - self._width, 0)
        lengths = lengths - cuts.astype(np.int64)
        starts = sequences.offsets[:-1] + self._rng.integers(0, sequences.lengths - lengths + 1)
        return self._mutated(sequences.subsequences(starts, lengths))

    def _mutated(self, sequences: Sequences) -> Sequences:
        # Copying letters from other positions keeps the composition, and with it any GC signal.
        codes, known = sequences.codes, sequences.alphabet.size
        count = int(self.hyperparameters.mutation_rate * len(codes))
        targets, sources = self._rng.integers(0, len(codes), (2, count))
        usable = (codes[targets] < known) & (codes[sources] < known)
        codes[targets[usable]] = codes[sources[usable]]
        return sequences


class Sampler:
    """The pairs of all tasks in turn, so that each task weighs the same."""

    def __init__(self, tasks: Sequence[TaskSampler], rng: np.random.Generator) -> None:
        self.tasks, self._turns = tasks, _Epochs(len(tasks), rng)

    def draw(self, pairs: int, augment: bool = False) -> Batch:
        if len(self.tasks) == 1:
            return self.tasks[0].draw(pairs, augment)
        turns = self._turns.take(pairs)
        counts = np.bincount(turns, minlength=len(self.tasks)).tolist()
        parts = [task.draw(n, augment) for task, n in zip(self.tasks, counts, strict=True) if n]
        order = np.argsort(np.argsort(turns, kind="stable"))
        rows = (2 * order[:, None] + np.arange(2)).ravel()
        sequences, *columns = zip(*parts, strict=True)
        arrays = (np.concatenate(column)[rows] for column in columns)
        return Batch(Sequences.join(sequences)[rows], *arrays)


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


def _with_flanks(dataset: Dataset) -> Sequences:
    """The sequences, with room to shift them where their coordinates are known and unspliced."""
    if dataset.background is None or dataset.coordinates is None or dataset.coordinates.introns:
        return dataset.sequences
    starts, lengths = dataset.coordinates.starts, dataset.sequences.lengths
    reach = (SHIFT_FRACTION * lengths).astype(np.int64)
    return dataset.background.flanked(starts, lengths, reach).oriented(dataset.coordinates.reverse)
