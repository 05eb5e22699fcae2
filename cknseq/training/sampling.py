"""An endless stream of balanced training examples."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cknseq.sequences.collection import Indices, Sequences
from cknseq.sequences.shuffle import dinucleotide_shuffle
from cknseq.training.examples import Examples

_CROPPED_SHARE = 0.1


class Sampler:
    """Draws pairs of a positive and a negative. A shuffled negative is never used twice."""

    def __init__(
        self, examples: Examples, rng: np.random.Generator, width: int, threads: int = 1
    ) -> None:
        self._positives = _Epochs(examples.positives.sequences, rng)
        self._negatives = examples.negatives and _Epochs(examples.negatives.sequences, rng)
        self._width, self._rng, self._threads = width, rng, threads
        self.mean_length = float(examples.positives.sequences.lengths.mean())

    def draw(self, pairs: int, mutation_rate: float = 0) -> Sequences:
        """Positives in the even rows and negatives in the odd ones.

        With a mutation rate the sequences are also cropped, so that a small set cannot be
        learnt by heart.
        """
        positives = self._vary(self._positives.take(pairs), mutation_rate)
        if self._negatives:
            negatives = self._vary(self._negatives.take(pairs), mutation_rate)
        else:
            negatives = dinucleotide_shuffle(positives, self._rng, self._threads)
        return Sequences.join([positives, negatives])[np.arange(2 * pairs).reshape(2, -1).T.ravel()]

    def _vary(self, sequences: Sequences, mutation_rate: float) -> Sequences:
        if not mutation_rate:
            return sequences
        lengths = sequences.lengths
        cuts = (_CROPPED_SHARE * np.maximum(lengths - self._width, 0)).astype(np.int64)
        starts = sequences.offsets[:-1] + self._rng.integers(0, cuts + 1)
        cropped = sequences.stretches(starts, lengths - cuts)
        return replace(cropped, codes=self._mutate(cropped, mutation_rate))

    def _mutate(self, sequences: Sequences, rate: float) -> np.ndarray:
        """Copying letters from other places keeps the composition, and with it any GC signal."""
        codes, known = sequences.codes.copy(), sequences.alphabet.size
        targets, sources = self._rng.integers(0, len(codes), (2, int(rate * len(codes))))
        usable = (codes[targets] < known) & (codes[sources] < known)
        codes[targets[usable]] = codes[sources[usable]]
        return codes


class _Epochs:
    """Each sequence once, in random order, and then again."""

    def __init__(self, sequences: Sequences, rng: np.random.Generator) -> None:
        self._sequences, self._rng = sequences, rng
        self._waiting: Indices = np.empty(0, np.int64)

    def take(self, count: int) -> Sequences:
        size = len(self._sequences)
        epochs = -((len(self._waiting) - count) // size)
        queue = np.concatenate(
            [self._waiting, *(self._rng.permutation(size) for _ in range(epochs))]
        )
        self._waiting = queue[count:]
        return self._sequences[queue[:count]]


def alternating_labels(pairs: int, device: str) -> Tensor:
    """The labels of what `Sampler.draw` gives."""
    return torch.tensor([1.0, 0.0], device=device).repeat(pairs)
