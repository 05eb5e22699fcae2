"""The first filters of a model, by spherical k-means."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cknseq.model.weights import Weights
from cknseq.sequences import Floats, Sequences

PATCHES_PER_FILTER, MAX_WINDOWS = 100, 50_000  # The second bounds the time.


def with_first_layer(
    model: Weights, tasks: Sequence[Sequences], rng: np.random.Generator, iterations: int
) -> Weights:
    """The model with first anchors from k-means on windows that are drawn evenly from the tasks."""
    filters, width = model.architecture.filters, model.architecture.width
    count = -(-min(PATCHES_PER_FILTER * filters, MAX_WINDOWS) // len(tasks))
    windows = Sequences.join([task.sample_windows(width, count, rng) for task in tasks]).one_hot()
    patches = windows if model.embedding is None else model.embedding.T @ windows
    centres = _kmeans(_unit(patches.reshape(len(patches), -1)), filters, iterations, rng)
    return replace(model, anchors=(centres.reshape(model.anchors[0].shape),))


def _kmeans(points: Floats, clusters: int, iterations: int, rng: np.random.Generator) -> Floats:
    """`core.spherical_kmeans` without torch, whose import takes as long as a training."""
    centres = points[np.resize(rng.permutation(len(points)), clusters)]
    for _ in range(iterations):
        cosines = points @ centres.T
        nearest = cosines.argmax(1)
        order = np.argsort(nearest.astype(np.int16), kind="stable")
        filled, firsts = np.unique(nearest[order], return_index=True)
        worst_served = cosines[np.arange(len(points)), nearest].argsort(kind="stable")
        empty = np.setdiff1d(np.arange(clusters), filled)
        centres[empty] = points[np.resize(worst_served, len(empty))]
        members = np.split(points[order], firsts[1:])
        centres[filled] = _unit(np.array([cluster.sum(0) for cluster in members]))
    return centres


def _unit(rows: Floats) -> Floats:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)
