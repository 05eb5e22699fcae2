"""The fused back end on a GPU."""

from collections.abc import Iterator

import numpy as np
import torch
import triton
from torch import Tensor

from cknseq.backends.cuda.optimiser import CudaOptimiser
from cknseq.backends.cuda.responses import WINDOWS, layer_constants, pool, weigh_kmers
from cknseq.backends.protocol import KmerScorer, Objective, bases_at_once
from cknseq.backends.torch.backend import TorchBackend
from cknseq.model.architecture import Architecture
from cknseq.model.weights import Weights
from cknseq.sequences import Codes, Floats, Indices, Sequences


class CudaBackend(TorchBackend):
    """The device may also be "cpu", where Triton's interpreter runs the kernels for tests."""

    name = "fused"

    def batch_bases(self, architecture: Architecture) -> int:
        return 64 * bases_at_once(architecture)

    def responses(self, model: Weights, sequences: Sequences) -> Iterator[tuple[Indices, Floats]]:
        architecture, anchors = model.architecture, self._upload(model.unit_anchors())
        filters, strands = architecture.filters, architecture.strand_count
        layer = layer_constants(filters, architecture.width)
        for rows in sequences.batches(self.batch_bases(architecture)):
            batch, means = sequences[rows], anchors.new_empty(len(rows), strands, filters)
            codes, offsets = self._upload(batch.codes), self._upload(batch.offsets)
            pool[len(rows) * strands, triton.cdiv(filters, layer["block"])](
                *(anchors, codes, offsets, None, means, None),
                *(filters, strands, architecture.layers[0].alpha),
                **layer,
            )
            yield rows, means.cpu().numpy()

    def kmer_scorer(self, model: Weights, bases: int) -> KmerScorer:
        architecture = model.architecture
        anchors, head = self._upload(model.unit_anchors()), self._upload(model.head[0])

        def score(codes: Codes) -> Floats:
            count = max(len(codes) - architecture.width + 1, 0)
            weights = anchors.new_empty(architecture.strand_count, count)
            weigh_kmers[triton.cdiv(count, WINDOWS), len(weights)](
                *(anchors, head, self._upload(codes), weights),
                *(len(head), len(codes), architecture.layers[0].alpha),
                **layer_constants(len(head), architecture.width),
            )
            return weights.cpu().numpy()

        return score

    def optimiser(self, model: Weights, objective: Objective, sample: Floats) -> CudaOptimiser:
        return CudaOptimiser.of(model, objective, sample, self)

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array), device=self.device)
