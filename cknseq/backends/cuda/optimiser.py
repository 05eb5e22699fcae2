"""The optimiser's steps on a GPU: four kernels and the loss's slope, replayed as one CUDA graph."""

import numpy as np
import torch
import triton
from torch import Tensor

from cknseq.backends.cuda.descent import descend, penalise, score
from cknseq.backends.cuda.responses import layer_constants, pool
from cknseq.backends.protocol import Backend, Batches, Objective, bias_correction
from cknseq.backends.torch.optimiser import TorchOptimiser
from cknseq.model.network import Model


class CudaOptimiser(TorchOptimiser):
    """Moves the parameters of `TorchOptimiser` in place, as its steps would.

    A graph holds addresses, so the batches are copied into lasting buffers, and the number of the
    step is on the device.
    """

    def __init__(
        self, model: Model, objective: Objective, sample: Tensor, backend: Backend
    ) -> None:
        super().__init__(model, objective, sample, backend)
        anchors, weights, biases = self.parameters
        (task_count, filters), size = weights.shape, objective.batch_size
        strands, zeros = size * model.architecture.strand_count, weights.new_zeros
        self._backgrounds, self._ridges = self._background()[0], self.ridges.flatten().clone()
        self._own_rates = (torch.ones_like(weights) * self.rates[1]).contiguous()
        self._moments = [zeros(like.numel(), 2) for like in (anchors, weights, weights[0], biases)]
        self._means, self._slopes = zeros(strands, filters), zeros(strands * anchors.numel())
        self._tasks, self._columns = zeros(size, dtype=torch.int64), zeros(size, 3)
        self._strand_weights = zeros(strands)
        self._penalties = zeros(filters, task_count), torch.zeros_like(anchors)
        self._step, self._steps_taken = zeros(1, dtype=torch.int64), 0
        self._buffers: dict[str, Tensor] = {}
        self._graph: torch.cuda.CUDAGraph | None = None

    def steps(self, batches: Batches) -> Tensor:
        count, first = len(batches.rates), self._steps_taken + 1
        corrections = list(map(bias_correction, range(first, first + count)))
        self._upload(
            codes=batches.sequences.codes,
            offsets=batches.sequences.offsets,
            rates=np.multiply(batches.rates, corrections, dtype=np.float32),
            tasks=batches.tasks,
            columns=np.stack([batches.offsets, batches.targets, batches.weights], -1, dtype="f4"),
            outputs=np.zeros(batches.tasks.shape, np.float32),
        )
        self._step.zero_()
        for _ in range(count):
            if self._graph:
                self._graph.replay()
            else:
                self._launch()  # This compiles the kernels, which a capture cannot.
                self._graph = self._captured() if self._step.is_cuda else None
        self._steps_taken += count
        return self._buffers["outputs"][: batches.tasks.size].view(count, -1).clone()

    def _upload(self, **arrays: np.ndarray) -> None:
        for name, array in arrays.items():
            values = torch.from_numpy(array).flatten()
            if len(values) > len(self._buffers.get(name, ())):
                self._buffers[name] = self._step.new_empty(2 * len(values), dtype=values.dtype)
                self._graph = None
            self._buffers[name][: len(values)] = values

    def _captured(self) -> torch.cuda.CUDAGraph:
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), capture_error_mode="thread_local"):
            self._launch()
        return graph

    def _launch(self) -> None:
        anchors, weights, biases = self.parameters
        architecture, objective, given = self._model.architecture, self.objective, self._buffers
        (task_count, filters), size = weights.shape, objective.batch_size
        strands, alpha = architecture.strand_count, architecture.layers[0].alpha
        layer = layer_constants(filters, architecture.width)
        pool[size * strands, triton.cdiv(filters, layer["block"])](
            *(anchors, given["codes"], given["offsets"], self._step, self._means, self._slopes),
            *(filters, strands, alpha),
            **layer,
        )
        score[(size,)](
            *(self._means, weights, biases, self._backgrounds),
            *(given["tasks"], given["columns"], self._step),
            *(given["outputs"], self._tasks, self._columns, self._strand_weights),
            *(filters, float(objective.weaker_strand), strands, layer["block"]),
            num_warps=1,
        )
        loss_slopes = objective.loss.slope(*self._columns.T)
        penalise[(filters,)](
            *(anchors, weights, self._backgrounds, self._ridges, self._step, *self._penalties),
            *(filters, task_count, alpha),
            **layer,
        )
        descend[(filters + 1,)](
            *(anchors, weights, biases, self._backgrounds, *self._moments),
            *(self._own_rates, self.shared_rates, given["rates"], self._step),
            *(self._tasks, loss_slopes, self._strand_weights, self._means, self._slopes),
            *(*self._penalties, filters, task_count, float(objective.filter_rates[0]), alpha),
            *(size, strands, triton.next_power_of_2(size * strands)),
            *(layer["width"], layer["padded_width"]),
            num_warps=16,
        )
