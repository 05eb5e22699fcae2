"""The parts of a training step around the table kernels, for some blocks of filters.

`backends.torch.optimiser` has the same mathematics in torch, and explains it. Responses here are
relative to their filter's background.

`values` and its like are (blocks, rows, LANES). The rows are the anchor's, by position and letter,
a weight that all tasks share, each task's own weight, and the biases. `exchanged` is what
threads read of each other's blocks: the anchor's rows, and each task's head.
"""

from typing import NamedTuple

import numpy as np

from cknseq.backends.protocol import DECAYS, EPSILON
from cknseq.jit import compiled
from cknseq.jit.lanes import LANES, broadcast, exp, load, sqrt, store, total
from cknseq.sequences import Floats, Indices


class SharedState(NamedTuple):
    """What all threads have in common.

    There are two of `exchanged` and of `scores`, since a thread may start the next step while
    another ends this one.
    """

    letters: int
    size: int
    biases: int
    alpha: float
    slope: float
    scale: float
    weaker_strand: float
    threshold: float
    factor_indices: Indices
    ridges: Floats
    exchanged: Floats
    scores: Floats


class ThreadState(NamedTuple):
    """A thread's blocks of filters from `first` on, and its buffers."""

    thread: int
    first: int
    values: Floats
    rates: Floats
    gradient: Floats
    moments: Floats
    factors: Floats
    by_log: Floats
    tables: Floats
    sums: Floats
    backgrounds: Floats
    by_log_background: Floats
    pooled: Floats
    errors: Floats
    by_sequence: np.ndarray


@compiled
def set_factors(shared: SharedState, state: ThreadState, exchanged: Floats) -> None:
    """Set each letter's factor, with a mean of 1 at each position, and the backgrounds."""
    values, factors, letters = state.values, state.factors, shared.letters
    size = factors.shape[1] - 2
    for block in range(len(values)):
        base, shown = block * values.shape[1] * LANES, block * exchanged.shape[1] * LANES
        background, first = broadcast(shared.scale), block * factors.shape[1] * LANES
        for position in range(0, size * LANES, letters * LANES):
            mean = broadcast(0)
            for at in range(position, position + letters * LANES, LANES):
                value = load(values, base + at)
                factor = exp(value * shared.slope)
                store(exchanged, shown + at, value)
                store(factors, first + at, factor)
                mean += factor * (1 / letters)
            for at in range(position, position + letters * LANES, LANES):
                store(factors, first + at, load(factors, first + at) / mean)
            background *= mean
        store(state.backgrounds, block * LANES, background)
        common = load(values, base + size * LANES)
        for row in range(size, exchanged.shape[1]):
            weight = common + load(values, base + (row + 1) * LANES)
            store(exchanged, shown + row * LANES, weight / background)


@compiled
def score_blocks(shared: SharedState, state: ThreadState, tasks: Indices, scores: Floats) -> None:
    """What each block adds to the score of each strand. The row `biases` is the first of them."""
    values, pooled = state.values, state.pooled
    strands = pooled.shape[1] // len(tasks)
    for block in range(len(values)):
        base = block * values.shape[1] * LANES
        for sequence in range(len(tasks)):
            task = np.uintp(tasks[sequence])
            weight = load(values, base + shared.size * LANES)
            weight += load(values, base + (shared.size + 1 + tasks[sequence]) * LANES)
            bias = values[
                block, np.uintp(shared.biases) + task // np.uintp(LANES), task % np.uintp(LANES)
            ]
            for row in range(sequence * strands, (sequence + 1) * strands):
                excess = load(pooled, (block * pooled.shape[1] + row) * LANES) - 1
                scores[block, np.uintp(row)] = total(weight * excess) + bias


@compiled
def combine_strands(
    scores: Floats,
    weaker_strand: float,
    offsets: Floats,
    outputs: Floats,
    shifted: np.ndarray,
    plus_weights: np.ndarray,
) -> None:
    """Set `outputs`, the same with their offsets, and each plus strand's weight in them."""
    strands = scores.shape[1] // len(outputs)
    for sequence in range(len(outputs)):
        plus, minus = np.uintp(sequence * strands), np.uintp(sequence * strands + strands - 1)
        forward = reverse = 0.0
        for block in range(len(scores)):
            forward, reverse = forward + scores[block, plus], reverse + scores[block, minus]
        plus_weights[sequence] = weight = 1 - weaker_strand if forward >= reverse else weaker_strand
        outputs[sequence] = output = weight * forward + (1 - weight) * reverse
        shifted[sequence] = output + offsets[sequence]


@compiled
def strand_errors(
    slopes: np.ndarray, plus_weights: np.ndarray, threshold: float, errors: Floats
) -> None:
    """The mean loss's gradient by each strand's score, from its slope by each sequence's.

    Well-classified sequences are subsampled and reweighted, which spares most their backward
    pass: slopes under `threshold` are added up, and the sequence that takes the sum past it
    stands for them all.
    """
    strands, carried = len(errors) // len(slopes), threshold / 2
    for sequence in range(len(slopes)):
        size, weight = abs(slopes[sequence]), plus_weights[sequence]
        if size < threshold:
            carried += size
            size = threshold if carried >= threshold else 0.0
            carried -= size
        slope = size if slopes[sequence] > 0 else -size
        errors[np.uintp(sequence * strands + strands - 1)] = slope * (1 - weight) / len(slopes)
        errors[np.uintp(sequence * strands)] = slope * weight / len(slopes)


@compiled
def backpropagate_head(shared: SharedState, state: ThreadState, tasks: Indices) -> None:
    """Add to the gradient of own weights and biases, and turn `pooled` into its own gradient."""
    values, pooled, errors, gradient = state.values, state.pooled, state.errors, state.gradient
    strands = len(errors) // len(tasks)
    for block in range(len(values)):
        base = block * values.shape[1] * LANES
        for sequence in range(len(tasks)):
            task, at = np.uintp(tasks[sequence]), base + (shared.size + 1 + tasks[sequence]) * LANES
            weight = load(values, base + shared.size * LANES) + load(values, at)
            for row in range(sequence * strands, (sequence + 1) * strands):
                error, response = errors[np.uintp(row)], (block * len(errors) + row) * LANES
                store(gradient, at, load(gradient, at) + (load(pooled, response) - 1) * error)
                store(pooled, response, weight * error)
                bias_row = np.uintp(shared.biases) + task // np.uintp(LANES)
                gradient[block, bias_row, task % np.uintp(LANES)] += error


@compiled
def add_penalty(shared: SharedState, state: ThreadState, exchanged: Floats) -> None:
    """The gradient of Σ (ridge / 2) · vᵀ κ(ZᵀZ) v, by anchors, own weights and backgrounds."""
    ridges, alpha, gradient = shared.ridges, shared.alpha, state.gradient
    size = exchanged.shape[1] - len(ridges)
    for block in range(len(gradient)):
        base = block * gradient.shape[1] * LANES
        shown = (state.first + block) * exchanged.shape[1] * LANES
        inverse, pulls = broadcast(1) / load(state.backgrounds, block * LANES), broadcast(0)
        for other in range(len(exchanged)):
            for lane in range(LANES):
                cosine = broadcast(-1)
                for row in range(size):
                    cosine += load(exchanged, shown + row * LANES) * exchanged[other, row, lane]
                gram, pull = exp(cosine * alpha), broadcast(0)
                for task in range(len(ridges)):
                    by_head = gram * (ridges[task] * exchanged[other, np.uintp(size + task), lane])
                    at = base + (size + 1 + task) * LANES
                    store(gradient, at, load(gradient, at) + by_head * inverse)
                    pull += by_head * load(exchanged, shown + (size + task) * LANES)
                pulls, pull = pulls - pull, pull * alpha
                for row in range(size):
                    at = base + row * LANES
                    store(gradient, at, load(gradient, at) + pull * exchanged[other, row, lane])
        store(state.by_log_background, block * LANES, pulls)


@compiled
def finish_gradient(shared: SharedState, state: ThreadState) -> None:
    """The chain rule through `set_factors`, along the sphere. It clears `by_log` as it reads."""
    values, factors, by_log, gradient = state.values, state.factors, state.by_log, state.gradient
    letters = shared.letters
    size = factors.shape[1] - 2
    for block in range(len(values)):
        base, first = block * values.shape[1] * LANES, block * factors.shape[1] * LANES
        by_mean = load(state.by_log_background, block * LANES)
        for letter in range(letters):  # Every window has one letter at its first position.
            by_mean -= load(by_log, first + letter * LANES)
        by_mean, radial, by_shared = by_mean * (1 / letters), broadcast(0), broadcast(0)
        for at in range(0, size * LANES, LANES):
            along = load(by_log, first + at) + by_mean * load(factors, first + at)
            along = load(gradient, base + at) + along * shared.slope
            radial += along * load(values, base + at)
            store(gradient, base + at, along)
            store(by_log, first + at, broadcast(0))
        for at in range(base, base + size * LANES, LANES):
            store(gradient, at, load(gradient, at) - radial * load(values, at))
        for row in range(size + 1, shared.biases):
            by_shared += load(gradient, base + row * LANES)
        store(gradient, base + size * LANES, by_shared)


@compiled
def descend(shared: SharedState, state: ThreadState, rate: float) -> None:
    """A step of Adam, back onto the sphere. It leaves the gradient zero."""
    values, gradient, moments = state.values, state.gradient, state.moments
    for at in range(0, values.size, LANES):
        slope, mean = load(gradient, at), load(moments, at)
        square = load(moments, values.size + at)
        mean += (slope - mean) * (1 - DECAYS[0])
        square += (slope * slope + 1e-30 - square) * (1 - DECAYS[1])  # Never denormal.
        move = mean / (sqrt(square) + EPSILON) * load(state.rates, at) * rate
        store(values, at, load(values, at) - move)
        store(moments, at, mean)
        store(moments, values.size + at, square)
        store(gradient, at, broadcast(0))
    for base in range(0, values.size, values.shape[1] * LANES):
        square = broadcast(1e-30)
        for at in range(base, base + shared.size * LANES, LANES):
            square += load(values, at) * load(values, at)
        inverse = broadcast(1) / sqrt(square)
        for at in range(base, base + shared.size * LANES, LANES):
            store(values, at, load(values, at) * inverse)
