"""Training one network on a table with a value for every sequence and task.

A sequence is read once for all tasks, so a step costs about the same however many there are.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from cknseq.backends.protocol import Backend
from cknseq.backends.torch.adam import Adam
from cknseq.backends.torch.threads import torch_threads
from cknseq.datasets.metrics import Assessment
from cknseq.inference.scoring import responses
from cknseq.model.architecture import Architecture
from cknseq.model.network import Model
from cknseq.model.scale import Scale
from cknseq.model.weights import Weights
from cknseq.options import DEFAULT_LAYER
from cknseq.progress import progress
from cknseq.sequences import Floats, Indices, Sequences
from cknseq.training.hyperparameters import Hyperparameters
from cknseq.training.initialisation import with_first_layer

SIGMA = 0.25  # Values depend on single sites more than classes do, so filters are more specific.
BATCH_SIZE, BATCHES_PER_DRAW = 128, 50
LEARNING_RATE, HEAD_RATE, HEAD_DECAY = 0.04, 0.3, 0.3
# Far stronger ones win on few rows, which the filters have partly learnt by heart.
RIDGES = 10 ** np.arange(1, 6.1, 0.25)


def fit_table(
    untrained: Weights,
    sequences: Sequences,
    values: Floats,
    residuals: Floats,
    folds: tuple[Indices, Indices, Indices],
    backend: Backend,
    rng: np.random.Generator,
) -> tuple[Weights, list[Assessment]]:
    """A model of `values` (sequences, tasks) that has learnt all rows, and its test before that.

    Args:
        residuals: The values less what composition explains. The filters learn these, so that
            they are spent on motifs.
        folds: The rows for training, for choosing the head's ridge, and for the test.
    """
    training, validation, test = folds
    steps = max(100, int(0.6 * len(training) ** 0.75))
    schedule = Hyperparameters(steps, 0, 0, 0, learning_rate=LEARNING_RATE)
    start = with_first_layer(untrained, [sequences], rng, iterations=2)
    trainer = _FilterTrainer(start, sequences, residuals, backend, rng)
    with progress("training", steps + schedule.for_refit().steps, "step") as advance:
        model = trainer.run(training, schedule, advance)
        features = responses(model, sequences, backend).mean(1)
        head = _RidgeHead(features[training], values[training])
        errors = [
            np.square(head.predict(features[validation], ridge) - values[validation]).sum()
            for ridge in RIDGES
        ]
        ridge = float(RIDGES[np.argmin(errors)])
        pairs = zip(values[test].T, head.predict(features[test], ridge).T, strict=True)
        assessments = [Assessment.of_values(*pair, is_log=False) for pair in pairs if len(test) > 2]
        model = trainer.run(np.arange(len(sequences)), schedule.for_refit(), advance)
    head = _RidgeHead(responses(model, sequences, backend).mean(1), values)
    return head.put_on(model, ridge), assessments


class _FilterTrainer:
    """Least squares, through a head on the responses as standardised in each batch."""

    def __init__(
        self,
        start: Weights,
        sequences: Sequences,
        targets: Floats,
        backend: Backend,
        rng: np.random.Generator,
    ) -> None:
        self._sequences, self._targets, self._backend, self._rng = sequences, targets, backend, rng
        self._spread = max(float(targets.std()), 1e-20)
        self._model = Model.from_weights(start).to(backend.device)
        filters = start.architecture.filters
        self._head = torch.zeros(filters, len(start.tasks), device=backend.device).requires_grad_()
        self._parameters = [self._model.first_layer.anchors, self._head]
        self._adam = Adam(self._parameters, [1.0, HEAD_RATE / math.sqrt(filters)])

    def run(
        self, rows: Indices, schedule: Hyperparameters, advance: Callable[[int], object]
    ) -> Weights:
        order = np.resize(self._rng.permutation(rows), (schedule.steps, BATCH_SIZE))
        with torch_threads(self._backend.torch_threads), torch.enable_grad():
            for first in range(0, schedule.steps, BATCHES_PER_DRAW):
                batches = order[first : first + BATCHES_PER_DRAW]
                self._steps(
                    batches, list(map(schedule.rate_at, range(first, first + len(batches))))
                )
                advance(len(batches))
        return self._model.to_weights()

    def _steps(self, batches: Indices, rates: list[float]) -> None:
        model, size = self._model, BATCH_SIZE * self._model.architecture.strand_count
        pooler = model.prepare(self._sequences[batches.ravel()], self._backend)
        targets = torch.from_numpy(self._targets[batches] / self._spread).to(self._head)
        for step, rate in enumerate(rates):
            pooled = model.pooled(pooler, step * size, (step + 1) * size)
            features = pooled.unflatten(0, (BATCH_SIZE, -1)).mean(1)
            # Means differ by orders of magnitude, and their squares would underflow.
            features = features / features.mean(0).clamp(min=1e-30) - 1
            features = features * (features.square().mean(0) + 1e-6).rsqrt()
            loss = (features @ self._head - targets[step]).square().mean()
            loss = loss + HEAD_DECAY * self._head.square().mean(1).sum()
            gradients = torch.autograd.grad(loss, self._parameters)
            with torch.no_grad():
                self._adam.step(gradients, rate)
                model.first_layer.anchors.copy_(model.first_layer.unit_anchors())


class _RidgeHead:
    """Ridge regression on standardised features, solved once for any ridge."""

    def __init__(self, features: Floats, values: Floats) -> None:
        self._means, self._offsets = features.mean(0, np.float64), values.mean(0, np.float64)
        self._spreads = features.std(0, np.float64) + 1e-3 * self._means + 1e-30
        scaled = ((features - self._means) / self._spreads).astype(np.float32)
        self._variances, self._axes = np.linalg.eigh((scaled.T @ scaled).astype(np.float64))
        self._products, self._totals = scaled.T @ values, values.var(0) * len(values)

    def predict(self, features: Floats, ridge: float) -> np.ndarray:
        return (features - self._means) / self._spreads @ self._weights(ridge) + self._offsets

    def put_on(self, model: Weights, ridge: float) -> Weights:
        weights = self._weights(ridge)
        head = weights / self._spreads[:, None]
        importance = weights * self._products / self._totals
        return replace(
            model,
            head=np.ascontiguousarray(head.T, np.float32),
            bias=(self._offsets - self._means @ head).astype(np.float32),
            importance=np.ascontiguousarray(importance.T, np.float32),
            scales=(Scale(0.0, 1.0, saturates=False, is_log=False),) * len(model.tasks),
        )

    def _weights(self, ridge: float) -> np.ndarray:
        return self._axes @ (self._axes.T @ self._products / (self._variances + ridge)[:, None])


def table_architecture(sequences: Sequences, both_strands: bool) -> Architecture:
    """One layer, whose filters fit between the unknown letters of at least half of the rows."""
    widths = range(DEFAULT_LAYER.width, 0, -1)
    width = next(width for width in widths if np.median(sequences.window_counts(width)) > 0)
    layer = replace(DEFAULT_LAYER, width=width, sigma=SIGMA)
    return Architecture((layer,), "mean" if both_strands else "forward")
