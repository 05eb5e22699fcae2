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
from cknseq.backends.compiled.pooling import Lookups, backpropagate, pool_products
from cknseq.backends.compiled.tables import fill_tables, fold_tables
from cknseq.backends.protocol import DECAYS, EPSILON
from cknseq.jit.kernel import compiled_to_share
from cknseq.sequences import Floats, Indices


class SharedState(NamedTuple):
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


@compiled_to_share
def take_steps(
    shared: SharedState,
    state: ThreadState,
    windows: Lookups,
    batches: tuple[np.ndarray, Indices, Floats, Floats, Floats],
    loss_slope: Callable[..., None],
    outputs: Floats,
    rounds: Indices,
    waited: int,
) -> int:
    """Take the steps after `waited`, which is −1 at first.

    Gives the step at which other threads keep this one waiting, or the number of steps.
    """
    starts, rows, width, offsets, scales = windows
    rates, tasks, targets, weights, shifts = batches
    values, size, biases, gradient = state.values, shared.size, shared.biases, state.gradient
    factors, tables, pooled = state.factors, state.tables, state.pooled
    indices = shared.factor_indices
    shifted, plus_weights, slopes = state.by_sequence[0], state.by_sequence[1], state.by_sequence[2]
    first, end, count = state.first, state.first + len(values), len(state.errors)
    for step in range(max(waited, 0), len(rates)):
        exchanged, scores = shared.exchanged[step % 2], shared.scores[step % 2]
        bounds, shares = offsets[step * count :], scales[step * count : (step + 1) * count]
        batch = starts, rows, width, bounds, shares
        if step > waited:
            shown = exchanged[first:end]
            set_factors(
                values,
                shared.letters,
                shared.slope,
                shared.scale,
                factors,
                state.backgrounds,
                shown,
            )
            fill_tables(factors, indices, tables)
            pool_products(tables, batch, pooled)
            score_blocks(values, size, biases, pooled, tasks[step], scores[first:end])
        if not arrive(rounds, state.thread, step + 1):
            return step
        combine_strands(
            scores, shared.weaker_strand, shifts[step], outputs[step], shifted, plus_weights
        )
        loss_slope(shifted, targets[step], weights[step], slopes)
        strand_errors(slopes, plus_weights, shared.threshold, state.errors)
        backpropagate_head(values, size, biases, pooled, tasks[step], state.errors, gradient)
        backpropagate(tables, batch, pooled, state.sums)
        fold_tables(state.sums, indices, state.by_log)
        pulls = state.by_log_background
        add_penalty(
            exchanged, first, shared.ridges, shared.alpha, state.backgrounds, pulls, gradient
        )
        finish_gradient(
            values, shared.letters, biases, shared.slope, factors, state.by_log, pulls, gradient
        )
        descend(values, size, gradient, state.moments, state.rates, rates[step], DECAYS, EPSILON)
    return len(rates)
