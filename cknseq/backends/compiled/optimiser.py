"""The optimiser's steps in compiled code, for one exponential layer on one-hot letters.

Each thread owns some blocks of filters through all steps. Threads wait at a barrier once a step,
and add up the blocks' scores in a fixed order, so their number changes no bit.
"""

import math
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cknseq.backends.compiled import barrier, descent
from cknseq.backends.compiled.pooling import Arguments, Windows, backpropagate, pool_products
from cknseq.backends.compiled.tables import Layout, fill_tables, fold_tables, from_blocks, in_blocks
from cknseq.backends.protocol import DECAYS, EPSILON, Batches, Objective, bias_correction
from cknseq.jit.lanes import LANES, aligned_zeros
from cknseq.model.weights import Weights, strands_of
from cknseq.sequences import Floats
from cknseq.threads import in_threads


class CompiledOptimiser:
    """`backends.torch.optimiser` explains the parameters and their rates."""

    def __init__(self, model: Weights, objective: Objective, sample: Floats, threads: int) -> None:
        architecture, tasks = model.architecture, len(model.tasks)
        self._start, self.objective = model, objective
        self.layout = Layout(architecture.width, model.alphabet.size)
        self.alpha = architecture.layers[0].alpha
        self.size = architecture.width * model.alphabet.size
        self.bias_row = self.size + 1 + tasks
        background = self._background(anchors := model.unit_anchors())
        weight, rates = (
            model.head * background,
            1 / np.maximum(sample.std(0, ddof=1) / background, 0.01),
        )
        self.values = self._pack(anchors, 0, weight, model.bias + weight.sum(1))
        own_rates = rates * np.array(objective.task_rates)[:, None] if tasks > 1 else rates
        self.block_rates = self._pack(objective.filter_rates[0], rates * (tasks > 1), own_rates, 1)
        blocks, rows = len(self.values), objective.batch_size * architecture.strand_count
        # Two of each, since a thread may start the next step while another ends this one.
        self.exchanged = aligned_zeros(2, blocks, self.size + tasks, LANES)
        self.scores = aligned_zeros(2, blocks, rows)
        self.ridge_values = (np.array(objective.ridges) / tasks).astype(np.float32)
        max_blocks = math.ceil(blocks / threads)
        count = math.ceil(blocks / max_blocks)  # Further threads would only wait for the others.
        bounds = pairwise(blocks * number // count for number in range(count + 1))
        self._workers = [_Worker(self, slice(*pair), rows) for pair in bounds]
        self._steps = 0

    def run(self, batches: Batches) -> Floats:
        windows = Windows(
            strands_of(batches.sequences, self._start.architecture), self.layout.width
        )
        outputs = np.empty((len(self._workers), *batches.tasks.shape), np.float32)
        rounds, size = barrier.new_rounds(len(self._workers)), self.scores.shape[2]

        def work(thread: int, _: int) -> None:
            worker = self._workers[thread]
            try:
                for step, rate in enumerate(batches.rates):
                    strands = windows.arguments(step * size, (step + 1) * size)
                    worker.forward(batches, strands, step)
                    while not barrier.arrive(rounds, thread, step + 1):
                        time.sleep(1e-5)
                    worker.backward(batches, strands, step, outputs[thread, step])
                    worker.descend(rate * bias_correction(self._steps + step + 1))
            finally:
                rounds[thread] = barrier.FINISHED

        try:
            in_threads(work, len(self._workers), len(self._workers))
        finally:  # An interrupt may have kept a thread from starting.
            rounds[:] = barrier.FINISHED
        self._steps += len(batches.rates)
        return outputs[0]

    def model(self) -> Weights:
        rows = from_blocks(self.values, self._start.architecture.filters)
        anchors = rows[:, : self.size].reshape(len(rows), self.layout.width, -1).mT.copy()
        weight = rows[:, self.size] + rows[:, self.size + 1 : self.bias_row].T.copy()
        bias = self.values[0, self.bias_row :].ravel()[: len(weight)] - weight.sum(1)
        head = np.ascontiguousarray(weight / self._background(anchors), np.float32)
        return replace(self._start, anchors=(anchors,), head=head, bias=bias)

    def _background(self, anchors: Floats) -> np.ndarray:
        """Each filter's mean response on random letters."""
        width = self.layout.width
        means = np.exp(anchors.astype(np.float64) * (self.alpha / math.sqrt(width))).mean(1)
        return np.exp((np.log(means).sum(1) + math.log(width) / 2 - self.alpha).clip(min=-60))

    def _pack(self, *parts: np.ndarray | float) -> Floats:
        """The rows that `descent` describes. Only the first block has biases."""
        likes = self._start.anchors[0], self._start.head[:1], self._start.head, self._start.bias
        anchors, shared, own, biases = (
            np.broadcast_to(part, like.shape) for part, like in zip(parts, likes, strict=True)
        )
        blocks = in_blocks(np.c_[anchors.mT.reshape(len(anchors), -1), shared.T, own.T])
        packed = aligned_zeros(len(blocks), self.bias_row + -(-len(biases) // LANES), LANES)
        packed[:, : self.bias_row] = blocks
        packed[0, self.bias_row :].flat[: len(biases)] = biases
        return packed


class _Worker:
    """One thread's blocks, and its buffers."""

    def __init__(self, optimiser: CompiledOptimiser, blocks: slice, rows: int) -> None:
        self._parent, self._blocks, layout = optimiser, blocks, optimiser.layout
        self._values, self._rates = optimiser.values[blocks], optimiser.block_rates[blocks]
        count = len(self._values)
        self._factors, self._by_log = layout.new_factors(count), layout.new_factors(count)
        self._tables, self._sums = layout.new_tables(count), layout.new_tables(count)
        self._backgrounds, self._by_log_background = aligned_zeros(2, count, LANES)
        self._pooled, self._errors = aligned_zeros(count, rows, LANES), aligned_zeros(rows)
        self._by_sequence = tuple(np.empty((3, optimiser.objective.batch_size)))
        self._gradient = aligned_zeros(*self._values.shape)
        self._moments = aligned_zeros(2, *self._values.shape)
        self._slope = optimiser.alpha / math.sqrt(layout.width)
        self._scale = math.sqrt(layout.width) * math.exp(-optimiser.alpha)
        self._head = self._values, optimiser.size, optimiser.bias_row, self._pooled

    def forward(self, batches: Batches, strands: Arguments, step: int) -> None:
        optimiser, layout, own = self._parent, self._parent.layout, (step % 2, self._blocks)
        constants = layout.letters, self._slope, self._scale
        results = self._factors, self._backgrounds, optimiser.exchanged[own]
        descent.set_factors(self._values, *constants, *results)
        fill_tables(self._factors, layout.factor_indices, self._tables)
        pool_products(self._tables, *strands, self._pooled)
        descent.score_blocks(*self._head, batches.tasks[step], optimiser.scores[own])

    def backward(self, batches: Batches, strands: Arguments, step: int, outputs: Floats) -> None:
        optimiser, layout, gradient = self._parent, self._parent.layout, self._gradient
        objective, exchanged = optimiser.objective, optimiser.exchanged[step % 2]
        shifted, plus_weights, slopes = self._by_sequence
        scores = optimiser.scores[step % 2], objective.weaker_strand, batches.offsets[step]
        descent.combine_strands(*scores, outputs, shifted, plus_weights)
        objective.loss.compiled_slope(shifted, batches.targets[step], batches.weights[step], slopes)
        descent.strand_errors(slopes, plus_weights, objective.subsampling_threshold, self._errors)
        descent.backpropagate_head(*self._head, batches.tasks[step], self._errors, gradient)
        backpropagate(self._tables, *strands, self._pooled, self._sums)
        fold_tables(self._sums, layout.factor_indices, self._by_log)
        penalty = exchanged, self._blocks.start, optimiser.ridge_values, optimiser.alpha
        descent.add_penalty(*penalty, self._backgrounds, self._by_log_background, gradient)
        constants = layout.letters, optimiser.bias_row, self._slope
        by_logs = self._by_log, self._by_log_background
        descent.finish_gradient(self._values, *constants, self._factors, *by_logs, gradient)

    def descend(self, rate: float) -> None:
        state = self._gradient, self._moments, self._rates
        descent.descend(self._values, self._parent.size, *state, rate, DECAYS, EPSILON)
