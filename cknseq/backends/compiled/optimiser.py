"""The optimiser's steps in compiled code, for one exponential layer on one-hot letters.

Each thread owns some blocks of filters through all steps. Threads wait at a barrier once a step,
and add up the blocks' scores in a fixed order, so their number changes no bit.
"""

import math
import time
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from cknseq.backends.compiled import barrier, descent
from cknseq.backends.compiled.lanes import LANES, aligned_zeros
from cknseq.backends.compiled.pooling import Arguments, Windows, backpropagate, pool_products
from cknseq.backends.compiled.tables import Layout, fill_tables, fold_tables, from_blocks, in_blocks
from cknseq.backends.protocol import Batches, Objective
from cknseq.backends.torch import adam
from cknseq.backends.torch.optimiser import TorchOptimiser
from cknseq.model.network import Model
from cknseq.sequences import Floats
from cknseq.threads import in_threads


class CompiledOptimiser(TorchOptimiser):
    def __init__(self, model: Model, objective: Objective, sample: Tensor, threads: int) -> None:
        super().__init__(model, objective, sample)
        architecture, tasks = model.architecture, len(model.tasks)
        self.layout = Layout(architecture.width, model.alphabet.size)
        self.alpha = architecture.layers[0].alpha
        self.size = architecture.width * model.alphabet.size
        self.bias_row = self.size + 1 + tasks
        anchors, weight, bias = self.parameters
        self.values = self._pack(anchors, 0, weight, bias)
        anchor_rate, own_rates, bias_rate = self.rates
        self.block_rates = self._pack(anchor_rate, self.shared_rates, own_rates, bias_rate)
        blocks, rows = len(self.values), objective.batch_size * architecture.strand_count
        # Two of each, since a thread may start the next step while another ends this one.
        self.exchanged = aligned_zeros(2, blocks, self.size + tasks, LANES)
        self.scores = aligned_zeros(2, blocks, rows)
        self.ridge_values = self.ridges[:, 0].numpy().astype(np.float32)
        max_blocks = math.ceil(blocks / threads)
        count = math.ceil(blocks / max_blocks)  # Further threads would only wait for the others.
        bounds = pairwise(blocks * number // count for number in range(count + 1))
        self._workers = [_Worker(self, slice(*pair), rows) for pair in bounds]
        self._steps = 0

    def run(self, batches: Batches) -> Tensor:
        outputs = np.empty((len(self._workers), *batches.tasks.shape), np.float32)
        rounds = barrier.new_rounds(len(self._workers))

        def work(thread: int, _: int) -> None:
            worker = self._workers[thread]
            try:
                for step, rate in enumerate(batches.rates):
                    worker.forward(batches, step)
                    while not barrier.arrive(rounds, thread, step + 1):
                        time.sleep(1e-5)
                    worker.backward(batches, step, outputs[thread, step])
                    worker.descend(rate * adam.bias_correction(self._steps + step + 1))
            finally:
                rounds[thread] = barrier.FINISHED

        try:
            in_threads(work, len(self._workers), len(self._workers))
        finally:  # An interrupt may have kept a thread from starting.
            rounds[:] = barrier.FINISHED
        self._steps += len(batches.rates)
        return torch.from_numpy(outputs[0])

    @torch.no_grad()
    def store(self) -> None:
        anchors, weight, bias = self.parameters
        rows = torch.from_numpy(from_blocks(self.values, len(anchors)))
        anchors[:] = rows[:, : self.size].unflatten(1, (self.layout.width, -1)).mT.flatten(1)
        weight[:] = rows[:, self.size] + rows[:, self.size + 1 : self.bias_row].T
        bias[:] = torch.from_numpy(self.values[0, self.bias_row :].ravel()[: len(bias)])
        super().store()

    def _pack(self, *parts: Tensor | float) -> Floats:
        """The rows that `descent` describes. Only the first block has biases."""
        anchors, weight, bias = self.parameters
        own_anchors, shared, own, biases = (
            (part * torch.ones_like(like)).numpy()
            for part, like in zip(parts, (anchors, weight[:1], weight, bias), strict=True)
        )
        by_position = own_anchors.reshape(len(anchors), -1, self.layout.width).transpose(0, 2, 1)
        blocks = in_blocks(np.c_[by_position.reshape(len(anchors), -1), shared.T, own.T])
        packed = aligned_zeros(len(blocks), self.bias_row + -(-len(bias) // LANES), LANES)
        packed[:, : self.bias_row] = blocks
        packed[0, self.bias_row :].flat[: len(bias)] = biases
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
        self._gradient = aligned_zeros(*self._values.shape)
        self._moments = aligned_zeros(2, *self._values.shape)
        self._slope = optimiser.alpha / math.sqrt(layout.width)
        self._scale = math.sqrt(layout.width) * math.exp(-optimiser.alpha)
        self._head = self._values, optimiser.size, optimiser.bias_row, self._pooled

    def forward(self, batches: Batches, step: int) -> None:
        optimiser, layout, own = self._parent, self._parent.layout, (step % 2, self._blocks)
        constants = layout.letters, self._slope, self._scale
        results = self._factors, self._backgrounds, optimiser.exchanged[own]
        descent.set_factors(self._values, *constants, *results)
        fill_tables(self._factors, layout.factor_indices, self._tables)
        pool_products(self._tables, *self._windows(batches, step), self._pooled)
        descent.score_blocks(*self._head, batches.tasks[step], optimiser.scores[own])

    def backward(self, batches: Batches, step: int, outputs: Floats) -> None:
        optimiser, layout, gradient = self._parent, self._parent.layout, self._gradient
        objective, exchanged = optimiser.objective, optimiser.exchanged[step % 2]
        shifted, plus_weights = descent.combine_strands(
            optimiser.scores[step % 2], objective.weaker_strand, batches.offsets[step], outputs
        )
        slopes = objective.loss.compiled_slope(
            shifted, batches.targets[step], batches.weights[step]
        )
        descent.strand_errors(slopes, plus_weights, objective.subsampling_threshold, self._errors)
        descent.backpropagate_head(*self._head, batches.tasks[step], self._errors, gradient)
        backpropagate(self._tables, *self._windows(batches, step), self._pooled, self._sums)
        fold_tables(self._sums, layout.factor_indices, self._by_log)
        penalty = exchanged, self._blocks.start, optimiser.ridge_values, optimiser.alpha
        descent.add_penalty(*penalty, self._backgrounds, self._by_log_background, gradient)
        constants = layout.letters, optimiser.bias_row, self._slope
        by_logs = self._by_log, self._by_log_background
        descent.finish_gradient(self._values, *constants, self._factors, *by_logs, gradient)

    def descend(self, rate: float) -> None:
        state = self._gradient, self._moments, self._rates
        descent.descend(self._values, self._parent.size, *state, rate, adam.DECAYS, adam.EPSILON)

    def _windows(self, batches: Batches, step: int) -> Arguments:
        assert isinstance(batches.pooler, Windows)
        return batches.pooler.arguments(step * len(self._errors), (step + 1) * len(self._errors))
