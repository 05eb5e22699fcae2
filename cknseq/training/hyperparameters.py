"""The settings that nobody tunes: they follow from the size of the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cknseq.sequences import Sequences

POOL_BASES, ALL_POOLS_BASES = 20_000_000, 200_000_000  # Of genomic negatives; each is scored once.
GIVEN_RIDGE = 3.0  # Where tuning starts, relative to the ridge against shuffles.
_USUAL_WINDOWS = 90  # Of a 101 bp peak, for which the constants were chosen.
_USUAL_VALUES = 48  # Of an anchor of 12 bp. Adam turns a longer one further.


@dataclass(frozen=True)
class Hyperparameters:
    """The schedule and the regularisation of one task, as chosen on ENCODE validation splits.

    Attributes:
        steps: Adam steps, each on `batch_pairs` positives and as many negatives.
        ridge: λ in the penalty (λ/2)·‖w‖².
        mutation_rate: The fraction of bases that is replaced in each drawn sequence.
        head_pairs: The sample size for solving the head and for ranking the filters.
        subsampling_threshold: Compiled steps subsample sequences with a smaller error.
        mirror_weight: Where filters come in pairs, the reverse complement's part.
        strong_ranks: Where positives are sorted by strength, the rank that is drawn half as often
            as the first.
        pool_size: How many random windows genomic negatives are drawn from.
        negative_weight: The negative class weight, once hard negatives are mined.
        task_rate: How fast a task's head moves away from the one that all tasks share.
        filter_rates: How fast each layer's filters move, relative to the heads.
    """

    steps: int
    ridge: float
    mutation_rate: float
    head_pairs: int
    batch_pairs: int = 128
    learning_rate: float = 0.02
    warm_up_steps: int = 20
    subsampling_threshold: float = 0.0
    mirror_weight: float = 0.0
    strong_ranks: int | None = None
    pool_size: int = 0
    negative_weight: float = 1.0
    task_rate: float = 1.0
    filter_rates: tuple[float, ...] = (1.0,)

    def rate_at(self, step: int) -> float:
        """A linear rise, and then a cosine decay."""
        rise = min(1, (step + 1) / self.warm_up_steps)
        return self.learning_rate * rise * (1 + math.cos(math.pi * step / self.steps)) / 2

    @classmethod
    def for_data(cls, positives: Sequences, width: int, tasks: int = 1) -> Self:
        count = len(positives)
        effective = count * math.sqrt(tasks)  # Other tasks help, though less than more data would.
        # A site's part in the mean falls with length, so it needs a larger weight.
        dilution = float(positives.window_counts(width).mean()) / _USUAL_WINDOWS
        return cls(
            steps=int(np.clip(15 * math.sqrt(count), 250, 4000)),
            ridge=1.5e-5 / effective / dilution**2,
            mutation_rate=min(0.08, 40 / effective),
            task_rate=min(1, count / 2000),
            subsampling_threshold=0.3,
            strong_ranks=2000,
            head_pairs=int(np.clip(2 * count, 1024, 4096)),
        )

    def for_genome(self, positives: Sequences, width: int, tasks: int) -> Self:
        """For genomic negatives. Shifts along the genome take the place of most mutations."""
        bases = POOL_BASES * max(1, len(positives) / 10_000)
        windows = int(min(bases, ALL_POOLS_BASES / tasks) / positives.lengths.mean())
        return replace(
            self,
            ridge=self.ridge * np.interp(width, (12, 14, 16, 18), (10, 6, 4, 3)).item(),
            mutation_rate=self.mutation_rate / 5,
            learning_rate=1.5 * self.learning_rate,
            pool_size=min(windows, 1000 * len(positives), 1_000_000),
            negative_weight=30.0,
            strong_ranks=None,
            subsampling_threshold=0.0,
        )

    def for_given(self, count: float, has_values: bool) -> Self:
        """For given negatives or values, which unlike shuffles can be learnt by heart."""
        return replace(
            self,
            ridge=GIVEN_RIDGE * self.ridge,
            mutation_rate=max(self.mutation_rate, min(0.06, 120 / count)),
            subsampling_threshold=0.0 if has_values else self.subsampling_threshold,
            strong_ranks=None if has_values else self.strong_ranks,
        )

    def for_refit(self) -> Self:
        """For learning the held-out fold too: nearly as good as a new start."""
        return replace(
            self, steps=math.ceil(0.3 * self.steps), learning_rate=self.learning_rate / 2
        )

    def for_proteins(self) -> Self:
        """For remote homologues, which differ in most letters, in families of near copies."""
        ridge, steps = 20 * self.ridge, min(self.steps, 400)
        return replace(self, mutation_rate=0.3, ridge=ridge, steps=steps, filter_rates=(0.5,))

    def for_layers(self, sizes: Sequence[int]) -> Self:
        """For anchors of so many values in each later layer. The first comes trained."""
        rates = [math.sqrt(_USUAL_VALUES / size) for size in sizes]
        return replace(
            self,
            steps=self.steps // 2,
            batch_pairs=self.batch_pairs // 2,
            head_pairs=min(self.head_pairs, 2048),
            filter_rates=(0.3, *rates),
        )

    def for_pairs_and_shuffles(self) -> Self:
        """For pairs against shuffles, which overfit little: no negative comes twice."""
        return replace(self, ridge=self.ridge / 4, steps=max(self.steps, 500))

    def for_seeds(self) -> Self:
        """For `discover`: a slightly worse classifier, whose filters spell the same motifs."""
        return replace(
            self,
            batch_pairs=self.batch_pairs // 2,
            head_pairs=self.head_pairs // 2,
            pool_size=self.pool_size // 2,
            subsampling_threshold=1.5 * self.subsampling_threshold,
        )

    def for_trained_filters(self) -> Self:
        """For the filters of `--init`, which few data would spoil."""
        rates = tuple(self.task_rate * rate for rate in self.filter_rates)
        return replace(self, filter_rates=rates)

    @classmethod
    def for_all(cls, tasks: Sequence[Self]) -> Self:
        """The schedule of tasks that train together."""
        steps = math.sqrt(sum(task.steps**2 for task in tasks))
        return replace(max(tasks, key=lambda task: task.head_pairs), steps=int(steps))
