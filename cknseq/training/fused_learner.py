"""The learner's steps in compiled code, for one exponential layer on one-hot letters.

Each thread owns some blocks of filters through all steps. Threads meet once a step, to add up
the blocks' scores in a fixed order, so their number changes no bit.
"""

import math
import time
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from cknseq.core import Exponential
from cknseq.fused import descent, meeting
from cknseq.fused.backend import Backend
from cknseq.fused.cpu import TablePooler, Windows
from cknseq.fused.lanes import LANES, aligned_zeros
from cknseq.fused.pooling import backpropagate, pool_products
from cknseq.fused.tables import Floats, Layout, fill_tables, fold_tables, from_blocks, in_blocks
from cknseq.model.network import Model
from cknseq.threads import in_threads
from cknseq.training import adam
from cknseq.training.learner import Learner, Lesson
from cknseq.training.recipe import Recipe


def can_fuse(model: Model, backend: Backend) -> bool:
    is_plain = not model.architecture.is_deep and model.first_layer.embedding is None
    return backend.name == "fused" and is_plain


class FusedLearner(Learner):
    def __init__(
        self, model: Model, recipes: Sequence[Recipe], recipe: Recipe, sample: Tensor, threads: int
    ) -> None:
        super().__init__(model, recipes, recipe, sample)
        kernel, architecture = model.first_layer.kernel, model.architecture
        assert isinstance(kernel, Exponential)
        self.layout = Layout(architecture.width, model.alphabet.size)
        self.alpha, self.least_error = kernel.alpha, recipe.least_error
        self.size = architecture.width * model.alphabet.size
        self.bias_row = self.size + 1 + len(recipes)
        anchors, weight, bias = self.parameters
        self.values = self._pack(anchors, 0, weight, bias)
        anchor_rate, own_rates, bias_rate = self.rates
        self.block_rates = self._pack(anchor_rate, self.shared_rates, own_rates, bias_rate)
        blocks, rows = len(self.values), 2 * recipe.batch_pairs * architecture.strand_count
        # Two of each, since a thread may start the next step while another ends this one.
        self.public = aligned_zeros(2, blocks, self.size + len(recipes), LANES)
        self.scores = aligned_zeros(2, blocks, rows)
        self.ridge_values = self.ridges[:, 0].numpy().astype(np.float32)
        most_each = math.ceil(blocks / threads)
        count = math.ceil(blocks / most_each)  # Further threads would only wait for the others.
        bounds = pairwise(blocks * number // count for number in range(count + 1))
        self._workers = [_Worker(self, slice(*pair), rows) for pair in bounds]
        self._steps = 0

    def learn(self, lesson: Lesson) -> Tensor:
        logits = np.empty((len(self._workers), *lesson.tasks.shape), np.float32)
        rounds = meeting.new_rounds(len(self._workers))

        def work(thread: int, _: int) -> None:
            worker = self._workers[thread]
            try:
                for batch, rate in enumerate(lesson.rates):
                    worker.forward(lesson, batch)
                    while not meeting.meet(rounds, thread, batch + 1):
                        time.sleep(1e-5)
                    worker.backward(lesson, batch, logits[thread, batch])
                    worker.descend(rate * adam.unbias(self._steps + batch + 1))
            finally:
                rounds[thread] = meeting.GONE

        try:
            in_threads(work, len(self._workers), len(self._workers))
        finally:  # An interrupt may have kept a thread from starting.
            rounds[:] = meeting.GONE
        self._steps += len(lesson.rates)
        return torch.from_numpy(logits[0])

    @torch.no_grad()
    def store_head(self) -> None:
        anchors, weight, bias = self.parameters
        rows = torch.from_numpy(from_blocks(self.values, len(anchors)))
        anchors[:] = rows[:, : self.size].unflatten(1, (self.layout.width, -1)).mT.flatten(1)
        weight[:] = rows[:, self.size] + rows[:, self.size + 1 : self.bias_row].T
        bias[:] = torch.from_numpy(self.values[0, self.bias_row :].ravel()[: len(bias)])
        super().store_head()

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
    """One thread's blocks, and its room to work in."""

    def __init__(self, learner: FusedLearner, blocks: slice, rows: int) -> None:
        self._learner, self._blocks, layout = learner, blocks, learner.layout
        self._values, self._rates = learner.values[blocks], learner.block_rates[blocks]
        count = len(self._values)
        self._factors, self._by_log = layout.new_factors(count), layout.new_factors(count)
        self._tables, self._sums = layout.new_tables(count), layout.new_tables(count)
        self._backgrounds, self._by_log_background = aligned_zeros(2, count, LANES)
        self._pooled, self._errors = aligned_zeros(count, rows, LANES), aligned_zeros(rows)
        self._gradient = aligned_zeros(*self._values.shape)
        self._moments = aligned_zeros(2, *self._values.shape)
        self._slope = learner.alpha / math.sqrt(layout.width)
        self._scale = math.sqrt(layout.width) * math.exp(-learner.alpha)
        self._head = self._values, learner.size, learner.bias_row, self._pooled

    def forward(self, lesson: Lesson, batch: int) -> None:
        learner, layout, turn = self._learner, self._learner.layout, (batch % 2, self._blocks)
        constants = layout.letters, self._slope, self._scale
        results = self._factors, self._backgrounds, learner.public[turn]
        descent.set_factors(self._values, *constants, *results)
        fill_tables(self._factors, layout.places, self._tables)
        pool_products(self._tables, *self._windows(lesson, batch), self._pooled)
        descent.score_blocks(*self._head, lesson.tasks[batch], learner.scores[turn])

    def backward(self, lesson: Lesson, batch: int, logits: Floats) -> None:
        learner, layout, gradient = self._learner, self._learner.layout, self._gradient
        targets = lesson.weights[batch], lesson.priors[batch], learner.least_error
        scores, public = learner.scores[batch % 2], learner.public[batch % 2]
        descent.find_errors(scores, learner.loser_share, *targets, logits, self._errors)
        descent.spread_errors(*self._head, lesson.tasks[batch], self._errors, gradient)
        backpropagate(self._tables, *self._windows(lesson, batch), self._pooled, self._sums)
        fold_tables(self._sums, layout.places, self._by_log)
        penalty = public, self._blocks.start, learner.ridge_values, learner.alpha
        descent.add_penalty(*penalty, self._backgrounds, self._by_log_background, gradient)
        constants = layout.letters, learner.bias_row, self._slope
        by_logs = self._by_log, self._by_log_background
        descent.finish_gradient(self._values, *constants, self._factors, *by_logs, gradient)

    def descend(self, rate: float) -> None:
        state = self._gradient, self._moments, self._rates
        descent.descend(self._values, self._learner.size, *state, rate, adam.DECAYS, adam.EPSILON)

    def _windows(self, lesson: Lesson, batch: int) -> Windows:
        assert isinstance(lesson.pooler, TablePooler)
        return lesson.pooler.arguments(batch * len(self._errors), (batch + 1) * len(self._errors))
