"""The parts of a training step around the table kernels, for some blocks of filters.

`training.learner` has the same mathematics in torch, and explains it. Responses here are relative
to their filter's background.

`values` and its like are (blocks, rows, LANES). The rows are the anchor's, by position and letter,
a weight that all tasks share, each task's own weight, and the biases. `public` is what threads
show each other: the anchor's rows, and each task's head.
"""

import numpy as np

from cknseq.fused.lanes import LANES, exp, load, spread, sqrt, store, total
from cknseq.fused.tables import Floats
from cknseq.jit import compiled
from cknseq.sequences.collection import Indices


@compiled
def set_factors(
    values: Floats,
    letters: int,
    slope: float,
    scale: float,
    factors: Floats,
    backgrounds: Floats,
    public: Floats,
) -> None:
    """Each position's factors have a mean of 1, and the background is `scale` times the rest."""
    size = factors.shape[1] - 2
    for block in range(len(values)):
        own, shown = block * values.shape[1] * LANES, block * public.shape[1] * LANES
        background, first = spread(scale), block * factors.shape[1] * LANES
        for position in range(0, size * LANES, letters * LANES):
            mean = spread(0)
            for place in range(position, position + letters * LANES, LANES):
                value = load(values, own + place)
                factor = exp(value * slope)
                store(public, shown + place, value)
                store(factors, first + place, factor)
                mean += factor * (1 / letters)
            for place in range(position, position + letters * LANES, LANES):
                store(factors, first + place, load(factors, first + place) / mean)
            background *= mean
        store(backgrounds, block * LANES, background)
        shared = load(values, own + size * LANES)
        for row in range(size, public.shape[1]):
            weight = shared + load(values, own + (row + 1) * LANES)
            store(public, shown + row * LANES, weight / background)


@compiled
def score_blocks(
    values: Floats, size: int, biases: int, pooled: Floats, tasks: Indices, scores: Floats
) -> None:
    """What each block adds to the score of each strand. The row `biases` is the first of them."""
    strands = pooled.shape[1] // len(tasks)
    for block in range(len(values)):
        own = block * values.shape[1] * LANES
        for sequence in range(len(tasks)):
            task = np.uintp(tasks[sequence])
            weight = load(values, own + size * LANES)
            weight += load(values, own + (size + 1 + tasks[sequence]) * LANES)
            bias = values[block, np.uintp(biases) + task // np.uintp(LANES), task % np.uintp(LANES)]
            for row in range(sequence * strands, (sequence + 1) * strands):
                excess = load(pooled, (block * pooled.shape[1] + row) * LANES) - 1
                scores[block, np.uintp(row)] = total(weight * excess) + bias


@compiled
def find_errors(
    scores: Floats,
    loser_share: float,
    weights: Floats,
    priors: Floats,
    least: float,
    logits: Floats,
    errors: Floats,
) -> None:
    """The loss's slope by each strand's score, for positives in even rows.

    Errors under `least` are added up until they reach it, and the sequence that tips the sum
    stands for them all. That keeps the batch's total to within `least` / 2, and spares the others
    their backward pass.
    """
    strands, owed = len(errors) // len(logits), least / 2
    for sequence in range(len(logits)):
        plus, minus = np.uintp(sequence * strands), np.uintp(sequence * strands + strands - 1)
        forward = reverse = 0.0
        for block in range(len(scores)):
            forward, reverse = forward + scores[block, plus], reverse + scores[block, minus]
        share = 1 - loser_share if forward >= reverse else loser_share
        logits[sequence] = logit = share * forward + (1 - share) * reverse
        sign = 1.0 if sequence & 1 else -1.0
        error = weights[sequence] / (1 + np.exp(-sign * (logit + priors[sequence])))
        if error < least:
            owed += error
            error = least if owed >= least else 0.0
            owed -= error
        errors[minus] = sign * error * (1 - share) / len(logits)
        errors[plus] = sign * error * share / len(logits)


@compiled
def spread_errors(
    values: Floats,
    size: int,
    biases: int,
    pooled: Floats,
    tasks: Indices,
    errors: Floats,
    gradient: Floats,
) -> None:
    """Add to the gradient of own weights and biases, and turn `pooled` into its own gradient."""
    strands = len(errors) // len(tasks)
    for block in range(len(values)):
        own = block * values.shape[1] * LANES
        for sequence in range(len(tasks)):
            task, place = np.uintp(tasks[sequence]), own + (size + 1 + tasks[sequence]) * LANES
            weight = load(values, own + size * LANES) + load(values, place)
            for row in range(sequence * strands, (sequence + 1) * strands):
                error, response = errors[np.uintp(row)], (block * len(errors) + row) * LANES
                store(gradient, place, load(gradient, place) + (load(pooled, response) - 1) * error)
                store(pooled, response, weight * error)
                bias_row = np.uintp(biases) + task // np.uintp(LANES)
                gradient[block, bias_row, task % np.uintp(LANES)] += error


@compiled
def add_penalty(
    public: Floats,
    first_block: int,
    ridges: Floats,
    alpha: float,
    backgrounds: Floats,
    by_log_background: Floats,
    gradient: Floats,
) -> None:
    """The gradient of Σ (ridge / 2) · vᵀ κ(ZᵀZ) v, by anchors, own weights and backgrounds."""
    size = public.shape[1] - len(ridges)
    for block in range(len(gradient)):
        own = block * gradient.shape[1] * LANES
        shown = (first_block + block) * public.shape[1] * LANES
        inverse, pulls = spread(1) / load(backgrounds, block * LANES), spread(0)
        for other in range(len(public)):
            for lane in range(LANES):
                cosine = spread(-1)
                for row in range(size):
                    cosine += load(public, shown + row * LANES) * public[other, row, lane]
                gram, pull = exp(cosine * alpha), spread(0)
                for task in range(len(ridges)):
                    by_head = gram * (ridges[task] * public[other, np.uintp(size + task), lane])
                    place = own + (size + 1 + task) * LANES
                    store(gradient, place, load(gradient, place) + by_head * inverse)
                    pull += by_head * load(public, shown + (size + task) * LANES)
                pulls, pull = pulls - pull, pull * alpha
                for row in range(size):
                    place = own + row * LANES
                    store(gradient, place, load(gradient, place) + pull * public[other, row, lane])
        store(by_log_background, block * LANES, pulls)


@compiled
def finish_gradient(
    values: Floats,
    letters: int,
    biases: int,
    slope: float,
    factors: Floats,
    by_log: Floats,
    by_log_background: Floats,
    gradient: Floats,
) -> None:
    """The chain rule through `set_factors`, along the sphere. It clears `by_log` as it reads."""
    size = factors.shape[1] - 2
    for block in range(len(values)):
        own, first = block * values.shape[1] * LANES, block * factors.shape[1] * LANES
        by_mean = load(by_log_background, block * LANES)
        for letter in range(letters):  # Every window has one letter at its first position.
            by_mean -= load(by_log, first + letter * LANES)
        by_mean, radial, by_shared = by_mean * (1 / letters), spread(0), spread(0)
        for place in range(0, size * LANES, LANES):
            along = load(by_log, first + place) + by_mean * load(factors, first + place)
            along = load(gradient, own + place) + along * slope
            radial += along * load(values, own + place)
            store(gradient, own + place, along)
            store(by_log, first + place, spread(0))
        for place in range(own, own + size * LANES, LANES):
            store(gradient, place, load(gradient, place) - radial * load(values, place))
        for row in range(size + 1, biases):
            by_shared += load(gradient, own + row * LANES)
        store(gradient, own + size * LANES, by_shared)


@compiled
def descend(
    values: Floats,
    size: int,
    gradient: Floats,
    moments: Floats,
    rates: Floats,
    rate: float,
    decays: tuple[float, float],
    epsilon: float,
) -> None:
    """A step of Adam, back onto the sphere. It leaves the gradient zero."""
    for place in range(0, values.size, LANES):
        slope, mean = load(gradient, place), load(moments, place)
        square = load(moments, values.size + place)
        mean += (slope - mean) * (1 - decays[0])
        square += (slope * slope + 1e-30 - square) * (1 - decays[1])  # Never denormal.
        move = mean / (sqrt(square) + epsilon) * load(rates, place) * rate
        store(values, place, load(values, place) - move)
        store(moments, place, mean)
        store(moments, values.size + place, square)
        store(gradient, place, spread(0))
    for own in range(0, values.size, values.shape[1] * LANES):
        square = spread(1e-30)
        for place in range(own, own + size * LANES, LANES):
            square += load(values, place) * load(values, place)
        inverse = spread(1) / sqrt(square)
        for place in range(own, own + size * LANES, LANES):
            store(values, place, load(values, place) * inverse)
