"""One thread's part of many training steps, as one kernel, so that no thread waits for Python."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cknseq.backends.compiled.barrier import arrive
from cknseq.backends.compiled.descent import (
    add_penalty,
    backpropagate_head,
    combine_strands,
    descend,
    finish_gradient,
    score_blocks,
    set_factors,
    strand_errors,
)
from cknseq.backends.compiled.pooling import Arguments, backpropagate, pool_products
from cknseq.backends.compiled.tables import fill_tables, fold_tables
from cknseq.backends.protocol import DECAYS, EPSILON
from cknseq.jit.kernel import compiled_to_share
from cknseq.sequences import Floats, Indices


class Shared(NamedTuple):
    """What all threads have in common. `descent` explains the names.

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


class Own(NamedTuple):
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


@compiled_to_share
def take_steps(
    shared: Shared,
    own: Own,
    windows: Arguments,
    batches: tuple[np.ndarray, Indices, Floats, Floats, Floats],
    loss_slope: Callable[..., None],
    outputs: Floats,
    rounds: Indices,
    waited: int,
) -> int:
    """Gives the step at which the others keep it waiting, to go on from; at first that is −1."""
    (starts, rows, width, offsets, scales), (rates, tasks, targets, weights, shifts) = (
        windows,
        batches,
    )
    values, size, biases, gradient = own.values, shared.size, shared.biases, own.gradient
    factors, indices, tables, pooled = own.factors, shared.factor_indices, own.tables, own.pooled
    shifted, plus_weights, slopes = own.by_sequence[0], own.by_sequence[1], own.by_sequence[2]
    first, end, count = own.first, own.first + len(values), len(own.errors)
    for step in range(max(waited, 0), len(rates)):
        exchanged, scores = shared.exchanged[step % 2], shared.scores[step % 2]
        bounds, shares = offsets[step * count :], scales[step * count : (step + 1) * count]
        if step > waited:
            shown = exchanged[first:end]
            set_factors(
                values, shared.letters, shared.slope, shared.scale, factors, own.backgrounds, shown
            )
            fill_tables(factors, indices, tables)
            pool_products(tables, starts, rows, width, bounds, shares, pooled)
            score_blocks(values, size, biases, pooled, tasks[step], scores[first:end])
        if not arrive(rounds, own.thread, step + 1):
            return step
        combine_strands(
            scores, shared.weaker_strand, shifts[step], outputs[step], shifted, plus_weights
        )
        loss_slope(shifted, targets[step], weights[step], slopes)
        strand_errors(slopes, plus_weights, shared.threshold, own.errors)
        backpropagate_head(values, size, biases, pooled, tasks[step], own.errors, gradient)
        backpropagate(tables, starts, rows, width, bounds, shares, pooled, own.sums)
        fold_tables(own.sums, indices, own.by_log)
        pulls = own.by_log_background
        add_penalty(exchanged, first, shared.ridges, shared.alpha, own.backgrounds, pulls, gradient)
        finish_gradient(
            values, shared.letters, biases, shared.slope, factors, own.by_log, pulls, gradient
        )
        descend(values, size, gradient, own.moments, own.rates, rates[step], DECAYS, EPSILON)
    return len(rates)
