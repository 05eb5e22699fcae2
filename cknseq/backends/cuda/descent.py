"""Kernels for a training step after the pooling. `backends.torch.optimiser` has the formulas.

One program owns a sequence or a filter, and sums in a fixed order, so runs repeat bit for bit.

Shapes: `weights` (tasks, filters), `means` (strands of the batch, filters). A parameter's `moments`
are Adam's mean and square, side by side in a last dimension.
"""

# mypy: allow-untyped-decorators

import triton
import triton.language as tl

from cknseq.backends.cuda.responses import anchor_entries, load_anchors
from cknseq.backends.protocol import DECAYS, EPSILON

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = map(tl.constexpr, (*DECAYS, EPSILON))
_TASKS = tl.constexpr(64)  # That a program takes at a time.


@triton.jit(do_not_specialize=["filters"])
def score(
    means: tl.tensor,
    weights: tl.tensor,
    biases: tl.tensor,
    backgrounds: tl.tensor,
    all_tasks: tl.tensor,
    all_columns: tl.tensor,
    step: tl.tensor,
    outputs: tl.tensor,
    tasks: tl.tensor,
    columns: tl.tensor,
    strand_weights: tl.tensor,
    filters: tl.tensor,
    weaker_strand: tl.tensor,
    strands: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """Each sequence's output, and each strand's weight in it. The grid is the batch.

    `all_columns` has every sequence's offset, target and weight. The batch's are copied to
    `columns`, with the output added to the offset, and its tasks to `tasks`.
    """
    sequence = tl.program_id(0)
    row = tl.load(step) * tl.num_programs(0) + sequence
    task = tl.load(all_tasks + row)
    plus, minus = tl.zeros([block], tl.float32), tl.zeros([block], tl.float32)
    for first in range(0, filters, block):
        rows = first + tl.arange(0, block)
        weight = tl.load(weights + task * filters + rows, rows < filters, 0.0)
        background = tl.load(backgrounds + rows, rows < filters, 1.0)
        place = means + sequence * strands * filters + rows
        plus += weight * (tl.load(place, rows < filters, 0.0) / background - 1)
        place += (strands - 1) * filters
        minus += weight * (tl.load(place, rows < filters, 0.0) / background - 1)
    plus_score, minus_score = tl.sum(plus), tl.sum(minus)
    plus_weight = tl.where(plus_score >= minus_score, 1 - weaker_strand, weaker_strand)
    output = plus_weight * plus_score + (1 - plus_weight) * minus_score + tl.load(biases + task)
    tl.store(outputs + row, output)
    tl.store(tasks + sequence, task)
    tl.store(strand_weights + sequence * strands, plus_weight)
    if strands == 2:
        tl.store(strand_weights + sequence * strands + 1, 1 - plus_weight)
    tl.store(columns + 3 * sequence, output + tl.load(all_columns + 3 * row))
    tl.store(columns + 3 * sequence + 1, tl.load(all_columns + 3 * row + 1))
    tl.store(columns + 3 * sequence + 2, tl.load(all_columns + 3 * row + 2))


@triton.jit(do_not_specialize=["filters", "task_count"])
def penalise(
    anchors: tl.tensor,
    weights: tl.tensor,
    backgrounds: tl.tensor,
    ridges: tl.tensor,
    step: tl.tensor,
    by_heads: tl.tensor,
    by_anchors: tl.tensor,
    filters: tl.tensor,
    task_count: tl.tensor,
    alpha: tl.tensor,
    width: tl.constexpr,
    padded_width: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """The penalty's gradient by each head, as (filters, tasks), and by each anchor.

    The grid is the filters. It also counts the step, which no program of this kernel reads.
    """
    number = tl.program_id(0)
    if number == 0:
        tl.store(step, tl.load(step) + 1)
    _, _, entries, exists = anchor_entries(width, padded_width)
    anchor = tl.load(anchors + number * 4 * width + entries, exists, 0.0)
    by_anchor = tl.zeros([4 * padded_width], tl.float32)
    for first_task in range(0, task_count, _TASKS):
        tasks = first_task + tl.arange(0, _TASKS)
        is_task = tasks < task_count
        ridge = tl.load(ridges + tasks, is_task, 0.0)
        head = tl.load(weights + tasks * filters + number, is_task, 0.0) / tl.load(
            backgrounds + number
        )
        by_head = tl.zeros([_TASKS], tl.float32)
        for first in range(0, filters, block):
            rows = first + tl.arange(0, block)
            others = load_anchors(anchors, rows, filters, width, padded_width)
            gram = tl.exp(alpha * (tl.sum(others * anchor[None, :], 1) - 1))
            gram /= tl.load(backgrounds + rows, rows < filters, 1.0)
            is_inside = is_task[:, None] & (rows < filters)[None, :]
            terms = tl.load(weights + tasks[:, None] * filters + rows[None, :], is_inside, 0.0)
            terms *= ridge[:, None] * gram[None, :]
            by_head += tl.sum(terms, 1)
            by_anchor += alpha * tl.sum(tl.sum(terms * head[:, None], 0)[:, None] * others, 0)
        tl.store(by_heads + number * task_count + tasks, by_head, is_task)
    tl.store(by_anchors + number * 4 * width + entries, by_anchor, exists)


@triton.jit
def _adam(
    moments: tl.tensor, places: tl.tensor, is_inside: tl.tensor, gradient: tl.tensor
) -> tl.tensor:
    """Updates the moments, and gives the step before any rate."""
    mean = tl.load(moments + 2 * places, is_inside, 0.0)
    square = tl.load(moments + 2 * places + 1, is_inside, 0.0)
    mean += (1 - _MEAN_DECAY) * (gradient - mean)
    square += (1 - _SQUARE_DECAY) * (gradient * gradient - square)
    tl.debug_barrier()  # Several threads may hold one element, and all must have read it.
    tl.store(moments + 2 * places, mean, is_inside)
    tl.store(moments + 2 * places + 1, square, is_inside)
    return mean / (tl.sqrt(square) + _EPSILON)


@triton.jit
def _background(
    anchor: tl.tensor, alpha: tl.tensor, width: tl.constexpr, padded_width: tl.constexpr
) -> tuple[tl.tensor, ...]:
    """A filter's mean response on random letters, and the gradient of its logarithm."""
    slope = alpha * width**-0.5
    factors = tl.exp(slope * tl.reshape(anchor, [4, padded_width]))
    totals = tl.sum(factors, 0)
    logarithm = tl.sum(tl.log(totals / 4)) + tl.log(width**0.5) - alpha
    slopes = tl.reshape(slope * factors / totals[None, :], [4 * padded_width])
    return tl.exp(tl.maximum(logarithm, -60.0)), slopes


@triton.jit(do_not_specialize=["filters", "task_count"])
def descend(
    anchors: tl.tensor,
    weights: tl.tensor,
    biases: tl.tensor,
    backgrounds: tl.tensor,
    anchor_moments: tl.tensor,
    weight_moments: tl.tensor,
    shared_moments: tl.tensor,
    bias_moments: tl.tensor,
    own_rates: tl.tensor,
    shared_rates: tl.tensor,
    rates: tl.tensor,
    step: tl.tensor,
    tasks: tl.tensor,
    loss_slopes: tl.tensor,
    strand_weights: tl.tensor,
    means: tl.tensor,
    slopes: tl.tensor,
    by_heads: tl.tensor,
    by_anchors: tl.tensor,
    filters: tl.tensor,
    task_count: tl.tensor,
    filter_rate: tl.tensor,
    alpha: tl.tensor,
    batch_size: tl.constexpr,
    strands: tl.constexpr,
    padded_count: tl.constexpr,
    width: tl.constexpr,
    padded_width: tl.constexpr,
) -> None:
    """One Adam step. The grid has a program for each filter, and a last one for the biases."""
    number, rate = tl.program_id(0), tl.load(rates + tl.load(step) - 1)
    batch = tl.arange(0, padded_count)
    is_strand = batch < batch_size * strands
    owners = tl.load(tasks + batch // strands, is_strand, 0)
    errors = tl.load(loss_slopes + batch // strands, is_strand, 0.0) / batch_size
    errors *= tl.load(strand_weights + batch, is_strand, 0.0)
    if number == filters:
        for first in range(0, task_count, _TASKS):
            rows = first + tl.arange(0, _TASKS)
            bias = tl.load(biases + rows, rows < task_count)
            by_bias = tl.sum(tl.where(owners[None, :] == rows[:, None], errors[None, :], 0.0), 1)
            bias -= rate * _adam(bias_moments, rows, rows < task_count, by_bias)
            tl.store(biases + rows, bias, rows < task_count)
    else:
        _, _, entries, exists = anchor_entries(width, padded_width)
        places = number * 4 * width + entries
        anchor, background = tl.load(anchors + places, exists, 0.0), tl.load(backgrounds + number)
        relative = tl.load(means + batch * filters + number, is_strand, 0.0) / background
        pulls = errors * tl.load(weights + owners * filters + number)
        rows_of_slopes = slopes + (number * batch_size * strands + batch[:, None]) * 4 * width
        by_entry = tl.load(
            rows_of_slopes + entries[None, :], is_strand[:, None] & exists[None, :], 0.0
        )
        by_anchor = tl.sum(pulls[:, None] * by_entry, 0) / background
        by_anchor += tl.load(by_anchors + places, exists, 0.0)
        by_log_background = tl.sum(pulls * relative)

        # The step that all heads share needs the sum over the tasks before any of them moves.
        by_excess = errors * (relative - 1)
        by_shared = tl.sum(by_excess)
        for first in range(0, task_count, _TASKS):
            rows = first + tl.arange(0, _TASKS)
            is_task = rows < task_count
            penalty = tl.load(by_heads + number * task_count + rows, is_task, 0.0) / background
            by_shared += tl.sum(penalty)
            by_log_background += tl.sum(
                penalty * tl.load(weights + rows * filters + number, is_task, 0.0)
            )
        shared = tl.load(shared_rates + number) * _adam(
            shared_moments, number, number < filters, by_shared
        )
        for first in range(0, task_count, _TASKS):
            rows = first + tl.arange(0, _TASKS)
            is_task, cells = rows < task_count, rows * filters + number
            weight = tl.load(weights + cells, is_task)
            by_weight = tl.load(by_heads + number * task_count + rows, is_task, 0.0) / background
            by_weight += tl.sum(
                tl.where(owners[None, :] == rows[:, None], by_excess[None, :], 0.0), 1
            )
            move = _adam(weight_moments, number * task_count + rows, is_task, by_weight)
            weight -= rate * (shared + tl.load(own_rates + cells, is_task) * move)
            tl.store(weights + cells, weight, is_task)

        _, log_background_slopes = _background(anchor, alpha, width, padded_width)
        by_anchor -= by_log_background * log_background_slopes
        by_anchor = tl.where(exists, by_anchor - tl.sum(by_anchor * anchor) * anchor, 0.0)
        anchor -= rate * filter_rate * _adam(anchor_moments, places, exists, by_anchor)
        anchor /= tl.sqrt(tl.sum(anchor * anchor))
        tl.store(anchors + places, anchor, exists)
        background, _ = _background(anchor, alpha, width, padded_width)
        tl.store(backgrounds + number, background)
