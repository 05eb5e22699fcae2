"""A head that knows position, fitted to what the plain head leaves unexplained."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from cknseq.backends.protocol import Backend, Loss
from cknseq.inference.scoring import binned_responses
from cknseq.model.network import Model
from cknseq.model.weights import Weights
from cknseq.sequences import Floats
from cknseq.training import settings
from cknseq.training.head import minimise
from cknseq.training.sampling import Batch


@torch.no_grad()
def with_positions(
    model: Model,
    samples: Sequence[Batch],
    loss: Loss,
    ridge: float,
    weaker_strand: float,
    backend: Backend,
) -> Model:
    """From a sample for each task. `weaker_strand` is as in `Objective`."""
    architecture = replace(model.architecture, bins=settings.BINS)
    aware = Model(architecture, model.tasks).to(backend.device)
    aware.load_state_dict(model.state_dict(), strict=False)
    for row, (task, sample) in enumerate(zip(model.tasks, samples, strict=True)):
        weights = aware.to_weights().only(task)
        profile, bias = _fit(weights, sample, loss, ridge, weaker_strand, backend)
        aware.profile[row] = torch.from_numpy(profile - profile.mean(0))
        aware.head.weight[row] += torch.from_numpy(profile.mean(0)).to(backend.device)
        aware.head.bias[row] += bias
    return aware


def _fit(
    model: Weights, sample: Batch, loss: Loss, ridge: float, weaker_strand: float, backend: Backend
) -> tuple[Floats, float]:
    """What to add to the head in each bin, and to the bias."""
    responses, head = _responses(model, sample, weaker_strand, backend), model.head[0]
    plain, basis = responses.sum(1), _smooth_basis()
    # The more a filter counts, the more its weight may vary with position.
    scales = np.abs(head) / max(float(np.sqrt(np.mean((head * plain.std(0)) ** 2))), 1e-30)
    means = responses.mean(0)
    features = torch.from_numpy(basis.T @ ((responses - means) * scales)).flatten(1)
    scores, targets, weights = map(
        torch.from_numpy, (plain @ head + model.bias, sample.targets, sample.weights)
    )
    noise = loss.curvature(scores, targets, weights).mean().clamp(min=1e-3).double()
    penalty = torch.eye(features.shape[1]).double() * (noise * ridge / len(features))
    data = features[:, None], targets, weights
    solved = minimise(loss, *data, penalty, scores, settings.POSITION_ITERATIONS)
    profile = basis @ solved.float().numpy().reshape(basis.shape[1], -1) * scales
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
    gaps = np.subtract.outer(np.arange(settings.BINS), np.arange(settings.BINS))
    variances, axes = np.linalg.eigh(np.exp(-0.5 * (gaps / settings.BIN_SMOOTHING) ** 2))
    kept = variances > settings.MIN_BIN_VARIANCE
    return (axes[:, kept] * np.sqrt(variances[kept])).astype(np.float32)
