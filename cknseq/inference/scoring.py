"""Scores of any number of sequences, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from cknseq.backends.protocol import Backend
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.metrics import Ranking
from cknseq.model.weights import Weights
from cknseq.sequences import Floats, Sequences


def score(model: Weights, sequences: Sequences, backend: Backend) -> NDArray[np.float64]:
    """Logits (sequences, tasks); NaN for a sequence without a window of known letters."""
    logits = np.empty((len(sequences), len(model.tasks)))
    for rows, batch in backend.responses(model, sequences):
        # In single precision, a sum's rounding would depend on the size of the batch.
        by_strand = np.tensordot(batch.astype(np.float64), model.head, (2, 1)) + model.bias
        logits[rows] = model.combine_strands(by_strand, axis=1)
        if model.architecture.is_deep:  # A short sequence may fall between its samples.
            logits[rows[~np.all(batch.any(2), 1)]] = np.nan
    logits[sequences.window_counts(model.architecture.width) == 0] = np.nan
    return logits


def responses(model: Weights, sequences: Sequences, backend: Backend) -> Floats:
    """Mean responses (sequences, strands, filters)."""
    shape = len(sequences), model.architecture.strand_count, model.architecture.filters
    pooled = np.empty(shape, np.float32)
    for rows, batch in backend.responses(model, sequences):
        pooled[rows] = batch
    return pooled


def rank(
    model: Weights, dataset: Dataset, backend: Backend, rng: np.random.Generator
) -> list[Ranking]:
    """How each task's head ranks the positives among the negatives."""
    positives = score(model, dataset.positives.sequences, backend)
    negatives = score(model, dataset.draw_negatives(model.architecture.width, rng), backend)
    return [Ranking.of(*pair) for pair in zip(positives.T, negatives.T, strict=True)]
