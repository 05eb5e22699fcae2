"""The settings that nobody tunes: they follow from the size of the data."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cknseq.sequences.collection import Sequences

_USUAL_WINDOWS = 90  # Of a 101 bp peak, for which the constants were chosen.


@dataclass(frozen=True)
class Recipe:
    """Chosen on validation splits of ENCODE training files.

    Attributes:
        steps: Adam steps, each on `batch_pairs` positives and as many negatives.
        ridge: λ in the penalty (λ/2)·‖w‖².
        mutation_rate: The share of letters that is replaced in each drawn sequence.
        head_pairs: The sample size for solving the head and for ranking the filters.
    """

    steps: int
    ridge: float
    mutation_rate: float
    head_pairs: int
    batch_pairs: int = 128
    learning_rate: float = 0.02
    warm_up_steps: int = 20

    def rate_at(self, step: int) -> float:
        """A linear rise, and then a cosine decay."""
        rise = min(1, (step + 1) / self.warm_up_steps)
        return self.learning_rate * rise * (1 + math.cos(math.pi * step / self.steps)) / 2

    @classmethod
    def for_data(cls, positives: Sequences, width: int) -> Self:
        count = len(positives)
        # A site's share of the mean falls with length, so it needs a larger weight.
        dilution = float(positives.window_counts(width).mean()) / _USUAL_WINDOWS
        return cls(
            steps=int(np.clip(15 * math.sqrt(count), 250, 2000)),
            ridge=1.5e-5 / count / dilution**2,
            mutation_rate=min(0.08, 40 / count),
            head_pairs=int(np.clip(2 * count, 1024, 4096)),
        )
