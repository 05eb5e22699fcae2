"""The optimiser's steps in compiled code, for one exponential layer on one-hot letters.

Each thread owns some blocks of filters through all steps. Threads wait at a barrier once a step,
and add up the blocks' scores in a fixed order, so their number changes no bit.
"""

import math
import time
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from cknseq.backends.compiled import barrier
from cknseq.backends.compiled.descent import SharedState, ThreadState
from cknseq.backends.compiled.pooling import Windows
from cknseq.backends.compiled.steps import take_steps
from cknseq.backends.compiled.tables import Layout, from_blocks, in_blocks
from cknseq.backends.protocol import Batches, Objective, bias_correction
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
        weight = model.head * background
        rates = 1 / np.maximum(sample.std(0, ddof=1) / background, 0.01)
        self.values = self._pack(anchors, 0, weight, model.bias + weight.sum(1))
        own_rates = rates * np.array(objective.task_rates)[:, None] if tasks > 1 else rates
        self.block_rates = self._pack(objective.filter_rates[0], rates * (tasks > 1), own_rates, 1)
        blocks, rows = len(self.values), objective.batch_size * architecture.strand_count
        self._shared = SharedState(
            self.layout.letters,
            self.size,
            self.bias_row,
            self.alpha,
            slope=self.alpha / math.sqrt(architecture.width),
            scale=math.sqrt(architecture.width) * math.exp(-self.alpha),
            weaker_strand=float(objective.weaker_strand),
            threshold=float(objective.subsampling_threshold),
            factor_indices=self.layout.factor_indices,
            ridges=(np.array(objective.ridges) / tasks).astype(np.float32),
            exchanged=aligned_zeros(2, blocks, self.size + tasks, LANES),
            scores=aligned_zeros(2, blocks, rows),
        )
        max_blocks = math.ceil(blocks / threads)
        count = math.ceil(blocks / max_blocks)  # Further threads would only wait for the others.
        bounds = pairwise(blocks * number // count for number in range(count + 1))
        self._workers = [self._thread_state(thread, *pair) for thread, pair in enumerate(bounds)]
        self._steps = 0

    def run(self, batches: Batches) -> Floats:
        strands, steps = strands_of(batches.sequences, self._start.architecture), len(batches.rates)
        windows = Windows(strands, self.layout.width).lookups(0, len(strands))
        corrections = [bias_correction(self._steps + step + 1) for step in range(steps)]
        rates = np.multiply(batches.rates, corrections)
        columns = rates, batches.tasks, batches.targets, batches.weights, batches.offsets
        outputs = np.empty((len(self._workers), *batches.tasks.shape), np.float32)
        rounds = barrier.new_rounds(len(self._workers))

        def work(thread: int, _: int) -> None:
            data = self._shared, self._workers[thread], windows, columns
            take = partial(
                take_steps, *data, self.objective.loss.compiled_slope, outputs[thread], rounds
            )
            try:
                step = -1
                while (step := take(step)) < steps:
                    time.sleep(1e-5)
            finally:
                rounds[thread] = barrier.FINISHED

        try:
            in_threads(work, len(self._workers), len(self._workers))
        finally:  # An interrupt may have kept a thread from starting.
            rounds[:] = barrier.FINISHED
        self._steps += steps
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
        anchors, shared, by_task, biases = (
            np.broadcast_to(part, like.shape) for part, like in zip(parts, likes, strict=True)
        )
        blocks = in_blocks(np.c_[anchors.mT.reshape(len(anchors), -1), shared.T, by_task.T])
        packed = aligned_zeros(len(blocks), self.bias_row + -(-len(biases) // LANES), LANES)
        packed[:, : self.bias_row] = blocks
        packed[0, self.bias_row :].flat[: len(biases)] = biases
        return packed

    def _thread_state(self, thread: int, first: int, end: int) -> ThreadState:
        values, layout, count = self.values[first:end], self.layout, end - first
        strands = self._shared.scores.shape[2]
        return ThreadState(
            thread,
            first,
            values,
            self.block_rates[first:end],
            gradient=aligned_zeros(*values.shape),
            moments=aligned_zeros(2, *values.shape),
            factors=layout.new_factors(count),
            by_log=layout.new_factors(count),
            tables=layout.new_tables(count),
            sums=layout.new_tables(count),
            backgrounds=aligned_zeros(count, LANES),
            by_log_background=aligned_zeros(count, LANES),
            pooled=aligned_zeros(count, strands, LANES),
            errors=aligned_zeros(strands),
            by_sequence=np.empty((3, self.objective.batch_size)),
        )
