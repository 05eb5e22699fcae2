"""The settings that nobody tunes: they follow from the size of the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cknseq.sequences.collection import Sequences

CROPPED_SHARE = 0.1
SHIFT_SHARE = 0.25  # How far a window moves along the genome in training.

_USUAL_WINDOWS = 90  # Of a 101 bp peak, for which the constants were chosen.
_USUAL_VALUES = 48  # Of an anchor of 12 letters. Adam turns a longer one further.
_POOL_LETTERS = 20_000_000
_ALL_POOLS_LETTERS = 200_000_000


@dataclass(frozen=True)
class Recipe:
    """Chosen on validation splits of ENCODE training files.

    Attributes:
        steps: Adam steps, each on `batch_pairs` positives and as many negatives.
        ridge: λ in the penalty (λ/2)·‖w‖².
        mutation_rate: The share of letters that is replaced in each drawn sequence.
        head_pairs: The sample size for solving the head and for ranking the filters.
        least_error: Compiled steps go back through only a sample of the smaller errors.
        mirror_share: Where filters come in pairs, the share of the weight that the mirror has.
        strong_ranks: Where positives are sorted by strength, the rank that is drawn half as often
            as the first.
        pool_size: How many random windows genomic negatives are drawn from.
        rarity: How many negatives the loss counts for each positive, once hard ones are mined.
        own_rate: How fast a task's head moves away from the one that all tasks share.
        filter_rates: How fast each layer's filters move, relative to the heads.
    """

    steps: int
    ridge: float
    mutation_rate: float
    head_pairs: int
    batch_pairs: int = 128
    learning_rate: float = 0.02
    warm_up_steps: int = 20
    least_error: float = 0.0
    mirror_share: float = 0.0
    strong_ranks: int | None = None
    pool_size: int = 0
    rarity: float = 1.0
    own_rate: float = 1.0
    filter_rates: tuple[float, ...] = (1.0,)

    def rate_at(self, step: int) -> float:
        """A linear rise, and then a cosine decay."""
        rise = min(1, (step + 1) / self.warm_up_steps)
        return self.learning_rate * rise * (1 + math.cos(math.pi * step / self.steps)) / 2

    @classmethod
    def for_data(cls, positives: Sequences, width: int, tasks: int = 1) -> Self:
        count = len(positives)
        effective = count * math.sqrt(tasks)  # Other tasks help, though less than more data would.
        # A site's share of the mean falls with length, so it needs a larger weight.
        dilution = float(positives.window_counts(width).mean()) / _USUAL_WINDOWS
        return cls(
            steps=int(np.clip(15 * math.sqrt(count), 250, 4000)),
            ridge=1.5e-5 / effective / dilution**2,
            mutation_rate=min(0.08, 40 / effective),
            own_rate=min(1, count / 2000),
            least_error=0.3,
            strong_ranks=2000,
            head_pairs=int(np.clip(2 * count, 1024, 4096)),
        )

    def for_genome(self, positives: Sequences, width: int, tasks: int) -> Self:
        """Shifts along the genome take the place of most mutations."""
        letters = min(_POOL_LETTERS * max(1, len(positives) / 10_000), _ALL_POOLS_LETTERS / tasks)
        return replace(
            self,
            ridge=self.ridge * np.interp(width, (12, 14, 16, 18), (10, 6, 4, 3)).item(),
            mutation_rate=self.mutation_rate / 5,
            learning_rate=1.5 * self.learning_rate,
            pool_size=min(
                int(letters / positives.lengths.mean()), 1000 * len(positives), 1_000_000
            ),
            rarity=30.0,
            strong_ranks=None,
            least_error=0.0,
        )

    def for_proteins(self) -> Self:
        """Remote homologues differ in most letters, and a family's members are near copies."""
        return replace(
            self,
            mutation_rate=0.3,
            ridge=20 * self.ridge,
            steps=min(self.steps, 400),
            filter_rates=(0.5,),
        )

    def for_layers(self, sizes: Sequence[int]) -> Self:
        """For anchors of so many values in each layer. The first layer comes trained."""
        rates = [math.sqrt(_USUAL_VALUES / size) for size in sizes[1:]]
        return replace(
            self,
            steps=self.steps // 2,
            batch_pairs=self.batch_pairs // 2,
            head_pairs=min(self.head_pairs, 2048),
            filter_rates=(0.3, *rates),
        )

    def for_pairs(self) -> Self:
        """Just under a half, so that a site still has a better strand."""
        return replace(self, mirror_share=0.45)

    def for_trained_filters(self) -> Self:
        """Few data would spoil them."""
        return replace(self, filter_rates=tuple(self.own_rate * one for one in self.filter_rates))

    @classmethod
    def for_all(cls, recipes: Sequence[Self]) -> Self:
        """The schedule of tasks that train together."""
        steps = math.sqrt(sum(recipe.steps**2 for recipe in recipes))
        return replace(
            max(recipes, key=lambda recipe: recipe.head_pairs),
            steps=int(steps),
        )
