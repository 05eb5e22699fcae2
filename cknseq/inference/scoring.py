"""Scores of any number of sequences, in bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cknseq.backends.protocol import Backend
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.metrics import Assessment, change_scores
from cknseq.datasets.pairs import Pairs
from cknseq.errors import DataError
from cknseq.model.weights import Weights
from cknseq.sequences import Floats, Indices, Sequences

CHUNK = 2**20  # Bases or values in the working arrays of one thread.
WINDOW_BASES = 5_000_000  # Of windows that are cut from a genome at once.


def score(model: Weights, sequences: Sequences, backend: Backend) -> NDArray[np.float64]:
    """Logits or values (sequences, tasks); NaN for a sequence without a window of known letters."""
    return model.in_units(raw_scores(model, sequences, backend))


def raw_scores(model: Weights, sequences: Sequences, backend: Backend) -> NDArray[np.float64]:
    """Scores (sequences, tasks) before the scale of any values."""
    return model.combine_strands(strand_scores(model, sequences, backend), axis=1)


def strand_scores(model: Weights, sequences: Sequences, backend: Backend) -> NDArray[np.float64]:
    """Raw scores (sequences, strands, tasks)."""
    scores = np.zeros((len(sequences), model.architecture.strand_count, len(model.tasks)))
    if model.profile is None:
        for rows, batch in backend.responses(model, sequences):
            scores[rows] = _apply_heads(batch, model.head)
            if model.architecture.is_deep:  # A short sequence may fall between its samples.
                scores[rows[~np.all(batch.any(2), 1)]] = np.nan
    else:
        heads = model.head[:, None] + model.profile
        for rows, strand, number, batch in binned_responses(model, sequences, backend):
            scores[rows, strand] += _apply_heads(batch, heads[:, number])
    scores[sequences.window_counts(model.architecture.width) == 0] = np.nan
    return scores + model.bias


def _apply_heads(pooled: Floats, heads: Floats) -> NDArray[np.float64]:
    """pooled @ heads.T row by row, or the rounding would depend on the size of the batch."""
    rows, columns = (np.ascontiguousarray(array, np.float64) for array in (pooled, heads))
    return np.vecdot(rows[..., None, :], columns)


def binned_responses(
    model: Weights, sequences: Sequences, backend: Backend
) -> Iterator[tuple[Indices, int, int, Floats]]:
    """In batches: rows, a strand, its bin, and what that bin adds to the mean responses."""
    width, bins = model.architecture.width, model.architecture.bins
    starts, counts = sequences.window_spans(width)
    totals = sequences.window_counts(width)
    for number in range(bins):
        # The inverse of `Architecture.bins_of`.
        first, end = ((2 * counts * edge + bins) // (2 * bins) for edge in (number, number + 1))
        part = sequences.subsequences(starts + first, (end - first + width - 1) * (end > first))
        shares = (part.window_counts(width) / np.maximum(totals, 1)).astype(np.float32)
        for rows, batch in backend.responses(model, part):
            for strand, on_strand in enumerate((number, bins - 1 - number)[: batch.shape[1]]):
                yield rows, strand, on_strand, batch[:, strand] * shares[rows, None]


def responses(model: Weights, sequences: Sequences, backend: Backend) -> Floats:
    """Mean responses (sequences, strands, filters)."""
    shape = len(sequences), model.architecture.strand_count, model.architecture.filters
    pooled = np.empty(shape, np.float32)
    for rows, batch in backend.responses(model, sequences):
        pooled[rows] = batch
    return pooled


def assess(
    model: Weights, dataset: Dataset, backend: Backend, rng: np.random.Generator
) -> list[Assessment]:
    """How each task's head ranks the positives among the negatives, or follows the values."""
    positives = _as_targets(model, dataset.positives.sequences, dataset, backend)
    if dataset.has_values:
        known = ~np.isnan(positives[:, 0])
        measured = dataset.targets[known]
        return [Assessment.of_values(measured, task, dataset.is_log) for task in positives[known].T]
    negatives = score(model, dataset.draw_negatives(model.architecture.width, rng), backend)
    pairs = zip(positives.T, negatives.T, strict=True)
    return [Assessment.of_classes(*pair, dataset.negatives_kind) for pair in pairs]


def assess_changes(
    model: Weights, pairs: Pairs, dataset: Dataset, backend: Backend
) -> dict[str, Any]:
    """How one task's predicted changes follow the measured ones."""
    before = _as_targets(model, pairs.references, dataset, backend)[:, 0]
    changes = _as_targets(model, pairs.mutants, dataset, backend)[:, 0] - before
    if not (known := ~np.isnan(changes)).any():
        raise DataError(f"{dataset.sources[0]} has no pair that is long enough for the model")
    return change_scores(pairs.changes[known], changes[known])


def _as_targets(
    model: Weights, sequences: Sequences, dataset: Dataset, backend: Backend
) -> NDArray[np.float64]:
    """Scores on the scale of the dataset's targets."""
    scores = score(model, sequences, backend)
    if dataset.is_log and model.scales:  # A model of the plain values may predict 0 or less.
        return np.log2(np.where(scores <= 0, 2 ** dataset.targets.min(), scores))
    return scores
