"""The table kernels as differentiable torch functions."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cknseq.backends.compiled.local_pooling import backpropagate_locally, pool_locally
from cknseq.backends.compiled.pooling import Windows, backpropagate, by_blocks, pool_products
from cknseq.backends.compiled.tables import Layout, fold_tables, from_blocks, response_tables
from cknseq.core import GaussianPooling, Signal
from cknseq.jit.lanes import LANES
from cknseq.model.architecture import Architecture
from cknseq.model.layers import LetterLayer
from cknseq.sequences import Sequences


class _Job(NamedTuple):
    """Two kernels, the lookups that both take, and the result's shape short of its filters."""

    forward: Callable[..., None]
    backward: Callable[..., None]
    windows: tuple[Any, ...]
    shape: tuple[int, ...]


class TablePooler(Windows):
    def __init__(self, strands: Sequences, architecture: Architecture, threads: int) -> None:
        super().__init__(strands, architecture.layers[0].width)
        self._min_length = architecture.width
        self._settings = architecture.layers[0].alpha, self.layout, threads

    def globally(self, layer: LetterLayer, start: int, stop: int) -> Tensor:
        job = _Job(pool_products, backpropagate, self.lookups(start, stop), (stop - start,))
        return _Responses.apply(layer.letter_products(), job, *self._settings)

    def locally(
        self, layer: LetterLayer, pooling: GaussianPooling, start: int, stop: int
    ) -> Signal:
        rows = self.sequences[start:stop]
        known = torch.from_numpy(rows.padded(self._min_length) < rows.alphabet.size)
        mask = known.unfold(1, layer.patch_size[0], 1).all(2)
        gaussian, stride = pooling.bell().float().numpy(), pooling.subsampling
        windows = *self.lookups(start, stop)[:-1], gaussian, stride
        shape = len(rows), -(-mask.shape[1] // stride)
        job = _Job(pool_locally, backpropagate_locally, windows, shape)
        sums = _Responses.apply(layer.letter_products(), job, *self._settings)
        return pooling.normalise(sums.mT, Signal(mask[:, None].float(), mask))


class _Responses(torch.autograd.Function):
    """Sums over windows x of √k · exp(α (cos(z, x) − 1)), for each anchor z."""

    @staticmethod
    def forward(
        ctx: Any, products: Tensor, job: _Job, alpha: float, layout: Layout, threads: int
    ) -> Tensor:
        tables = response_tables(products.detach().numpy(), alpha, layout)
        pooled = np.empty((len(tables), *job.shape, LANES), np.float32)
        by_blocks(job.forward, threads, tables, job.windows, pooled)
        ctx.saved = tables, alpha, layout, job, threads
        return torch.from_numpy(pooled).movedim(0, -2).flatten(-2)[..., : len(products)]

    @staticmethod
    def backward(ctx: Any, by_response: Tensor) -> tuple[Tensor | None, ...]:
        tables, alpha, layout, job, threads = ctx.saved
        filters = by_response.shape[-1]
        padded = torch.nn.functional.pad(by_response, (0, -filters % LANES))
        upstream = padded.unflatten(-1, (-1, LANES)).movedim(-2, 0).contiguous().numpy()
        sums, by_log = layout.new_tables(len(tables)), layout.new_factors(len(tables))
        by_blocks(job.backward, threads, tables, job.windows, upstream, sums)
        fold_tables(sums, layout.factor_indices, by_log)
        by_product = from_blocks(by_log[:, :-2], filters) * (alpha / math.sqrt(layout.width))
        return torch.from_numpy(by_product.reshape(filters, layout.width, -1)).mT, *[None] * 4
