"""An endless stream of training batches, in which any two classes are balanced."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cknseq.datasets.dataset import Dataset
from cknseq.datasets.streams import Epochs, Scorer
from cknseq.model.scale import Scale
from cknseq.sequences import Floats, Indices, Sequences
from cknseq.training.hyperparameters import Hyperparameters

CROPPED_FRACTION = 0.1  # Cut off each drawn sequence, so that none is seen twice the same.
RANKED_SAMPLE, MIN_RANK_Z = 6000, 2.5  # The test of whether the input is sorted by strength.


class Batch(NamedTuple):
    """Training examples. Each array has an entry for each sequence.

    Attributes:
        weights: The importance weights of hard negatives, and else 1.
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
    """Pairs of a positive and a negative of one task; with a `scale`, of any two measured rows."""

    def __init__(
        self,
        task: int,
        dataset: Dataset,
        hyperparameters: Hyperparameters,
        width: int,
        rng: np.random.Generator,
        scale: Scale | None = None,
        threads: int = 1,
    ) -> None:
        self.hyperparameters = hyperparameters
        self.favours_strong = False
        self.negatives = dataset.kind.stream(
            dataset.positives, hyperparameters.pool_size, width, rng
        )
        self.negatives.threads = threads
        self._task, self._width, self._scale, self._rng = task, width, scale, rng
        self._class_weights = np.ones(2, np.float32)
        self.draw_from(dataset)

    def draw_from(self, dataset: Dataset) -> None:
        """Go on with more data. A genome's pool and a preference for strong peaks stay."""
        self._dataset = dataset
        self._shiftable = dataset.kind.shiftable(dataset.positives)
        self._epochs = Epochs(len(dataset.positives), self._rng)
        self.negatives.draw_from(dataset.classes)
        if self.favours_strong:
            self._epochs.prefer(self._rank_weights())

    def draw(self, pairs: int, augment: bool = False) -> Batch:
        """`2 * pairs` examples. Augmenting crops and mutates them, against overfitting."""
        if self._scale:
            return self._draw_values(2 * pairs, self._scale, augment)
        rows, plain = self._epochs.take(pairs), self._dataset.positives.sequences
        positives = (self._shiftable if augment else plain)[rows]
        if augment:
            positives = self._augmented(positives, plain.lengths[rows])
        weights = np.ones((pairs, 2), np.float32)
        negatives, weights[:, 1] = self.negatives.draw(
            positives, lambda drawn: self._augmented(drawn, drawn.lengths) if augment else drawn
        )
        return Batch(
            Sequences.join([positives, negatives])[np.arange(2 * pairs).reshape(2, -1).T.ravel()],
            np.full(2 * pairs, self._task),
            np.tile(np.array([1, 0], np.float32), pairs),
            weights.ravel(),
            np.tile(self._class_weights, pairs),
            np.full(2 * pairs, -np.log(self._class_weights)[1]),
        )

    def refocus(self, scorer: Scorer) -> None:
        """From now on, prefer hard negatives, and earlier positives if they score higher."""
        positives, half = self._dataset.positives.sequences, self.hyperparameters.strong_ranks
        if half is not None and (count := len(positives)) >= half / 2:
            rows = np.linspace(0, count - 1, min(count, RANKED_SAMPLE)).astype(np.int64)
            ranks = scorer(positives[rows]).argsort(kind="stable").argsort()
            weights = self._rank_weights()
            if np.corrcoef(weights[rows], ranks)[0, 1] * np.sqrt(len(rows)) >= MIN_RANK_Z:
                self._epochs.prefer(weights)
                self.favours_strong = True
        self._class_weights[1] = self.hyperparameters.negative_weight
        self.negatives.mine(scorer, self.hyperparameters.negative_weight)

    def _rank_weights(self) -> np.ndarray:
        ranks = np.arange(len(self._dataset.positives))
        return 1 / (1 + ranks / (self.hyperparameters.strong_ranks or np.inf))

    def _draw_values(self, count: int, scale: Scale, augment: bool) -> Batch:
        """Measured rows are not cropped, since any part of a sequence may add to its value."""
        rows = self._epochs.take(count)
        sequences = self._dataset.sequences[rows]
        return Batch(
            self._mutated(sequences) if augment else sequences,
            np.full(count, self._task),
            scale.normalised(self._dataset.targets[rows]),
            weights=np.ones(count, np.float32),
            class_weights=np.ones(count, np.float32),
            offsets=np.zeros(count, np.float32),
        )

    def _augmented(self, sequences: Sequences, lengths: Indices) -> Sequences:
        cuts = CROPPED_FRACTION * np.maximum(lengths - self._width, 0)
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
        self.tasks = tasks
        self._turns = Epochs(len(tasks), rng)

    def draw(self, pairs: int, augment: bool = False) -> Batch:
        if len(self.tasks) == 1:
            return self.tasks[0].draw(pairs, augment)
        turns = self._turns.take(pairs)
        counts = zip(
            self.tasks, np.bincount(turns, minlength=len(self.tasks)).tolist(), strict=True
        )
        parts = [task.draw(count, augment) for task, count in counts if count]
        order = np.argsort(np.argsort(turns, kind="stable"))
        rows = (2 * order[:, None] + np.arange(2)).ravel()
        sequences, *columns = zip(*parts, strict=True)
        arrays = (np.concatenate(column)[rows] for column in columns)
        return Batch(Sequences.join(sequences)[rows], *arrays)
