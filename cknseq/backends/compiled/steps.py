"""One thread's part of many training steps, as one kernel, so that no thread waits for Python."""

from collections.abc import Callable

import numpy as np

from cknseq.backends.compiled.barrier import arrive
from cknseq.backends.compiled.descent import (
    SharedState,
    ThreadState,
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
from cknseq.jit.kernel import compiled_to_share
from cknseq.sequences import Floats, Indices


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
    shifted, plus_weights, slopes = state.by_sequence[0], state.by_sequence[1], state.by_sequence[2]
    first, end, count = state.first, state.first + len(state.values), len(state.errors)
    for step in range(max(waited, 0), len(rates)):
        exchanged, scores = shared.exchanged[step % 2], shared.scores[step % 2]
        bounds, shares = offsets[step * count :], scales[step * count : (step + 1) * count]
        batch = starts, rows, width, bounds, shares
        if step > waited:
            set_factors(shared, state, exchanged[first:end])
            fill_tables(state.factors, shared.factor_indices, state.tables)
            pool_products(state.tables, batch, state.pooled)
            score_blocks(shared, state, tasks[step], scores[first:end])
        if not arrive(rounds, state.thread, step + 1):
            return step
        combine_strands(
            scores, shared.weaker_strand, shifts[step], outputs[step], shifted, plus_weights
        )
        loss_slope(shifted, targets[step], weights[step], slopes)
        strand_errors(slopes, plus_weights, shared.threshold, state.errors)
        backpropagate_head(shared, state, tasks[step])
        backpropagate(state.tables, batch, state.pooled, state.sums)
        fold_tables(state.sums, shared.factor_indices, state.by_log)
        add_penalty(shared, state, exchanged)
        finish_gradient(shared, state)
        descend(shared, state, rates[step])
    return len(rates)
