"""A head that knows position, fitted to what the plain head leaves unexplained."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cknseq.backends.protocol import Backend, Loss, task_threads
from cknseq.inference.scoring import binned_responses
from cknseq.model.weights import Weights
from cknseq.sequences import Floats
from cknseq.threads import map_in_threads
from cknseq.training.head import minimise
from cknseq.training.sampling import Batch

BINS, BIN_SMOOTHING = 11, 1.2  # Neighbouring bins are alike, over about so many.
MIN_BIN_VARIANCE = 0.05  # Rougher profiles are left out, which saves time.
POSITION_ITERATIONS = 2  # Of Newton's method.


def with_positions(
    model: Weights,
    samples: Sequence[Batch],
    loss: Loss,
    ridge: float,
    weaker_strand: float,
    backend: Backend,
) -> Weights:
    """The model with a profile (tasks, bins, filters), fitted on a sample for each task.

    `weaker_strand` is as in `Objective`.
    """
    aware = replace(model, architecture=replace(model.architecture, bins=BINS))
    fit = partial(_fit, loss=loss, ridge=ridge, weaker_strand=weaker_strand, backend=backend)
    jobs = list(zip(map(aware.only, model.tasks), samples, strict=True))
    fits = map_in_threads(lambda job: fit(*job), jobs, task_threads(backend))
    profiles, biases = (np.array(column, np.float32) for column in zip(*fits, strict=True))
    means = profiles.mean(1)
    return replace(
        aware, head=model.head + means, bias=model.bias + biases, profile=profiles - means[:, None]
    )


def _fit(
    model: Weights, sample: Batch, loss: Loss, ridge: float, weaker_strand: float, backend: Backend
) -> tuple[Floats, float]:
    """What to add to the head in each bin, and to the bias."""
    responses, head = _responses(model, sample, weaker_strand, backend), model.head[0]
    plain, basis = responses.sum(1), _smooth_basis()
    # The more a filter counts, the more its weight may vary with position.
    scales = np.abs(head) / max(float(np.sqrt(np.mean((head * plain.std(0)) ** 2))), 1e-30)
    means = responses.mean(0)
    features = (basis.T @ ((responses - means) * scales)).reshape(len(plain), 1, -1)
    scores, data = plain @ head + model.bias, (sample.targets, sample.weights)
    noise = max(float(loss.curvature(scores, *data).mean()), 1e-3)
    penalty = np.eye(features.shape[2]) * (noise * ridge / len(features))
    solved = minimise(loss, features, *data, penalty, scores, POSITION_ITERATIONS)
    profile = basis @ solved.astype(np.float32).reshape(basis.shape[1], -1) * scales
    return profile, -float((profile * means).sum())


def _responses(model: Weights, sample: Batch, weaker_strand: float, backend: Backend) -> Floats:
    """Shape (sequences, bins, filters), with the strands combined as the plain head does."""
    architecture = model.architecture
    shape = len(sample.targets), architecture.strand_count, architecture.bins, architecture.filters
    responses = np.zeros(shape, np.float32)
    for rows, strand, number, batch in binned_responses(model, sample.sequences, backend):
        responses[rows, strand, number] = batch
    if architecture.strand_count == 1:
        return responses[:, 0]
    is_better = (responses.sum(2) @ model.head[0]).argmax(1)[:, None] == np.arange(2)
    shares = np.where(is_better, 1 - weaker_strand, weaker_strand).astype(np.float32)
    return np.einsum("ns,nsbf->nbf", shares, responses)


def _smooth_basis() -> Floats:
    """A square root of the Gaussian kernel between bins, as (bins, components)."""
    gaps = np.subtract.outer(np.arange(BINS), np.arange(BINS))
    variances, axes = np.linalg.eigh(np.exp(-0.5 * (gaps / BIN_SMOOTHING) ** 2))
    kept = variances > MIN_BIN_VARIANCE
    return (axes[:, kept] * np.sqrt(variances[kept])).astype(np.float32)
