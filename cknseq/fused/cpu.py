"""The table kernels as differentiable torch functions."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cknseq.core import Exponential, GaussianPooling, Signal
from cknseq.fused.lanes import LANES
from cknseq.fused.letters import LetterLayer
from cknseq.fused.local import backpropagate_locally, pool_locally
from cknseq.fused.pooling import backpropagate, pool_products
from cknseq.fused.tables import Floats, Layout, RowStarts, fold_tables, from_blocks, response_tables
from cknseq.sequences.collection import Indices, Sequences
from cknseq.threads import in_threads

Windows = tuple[tuple[int, ...], RowStarts, int, Indices, Floats]


class _Job(NamedTuple):
    """Two kernels, the arguments that both take, and the result's shape short of its filters."""

    forward: Callable[..., None]
    backward: Callable[..., None]
    arguments: tuple[Any, ...]
    shape: tuple[int, ...]


class TablePooler:
    def __init__(self, sequences: Sequences, width: int, least_length: int, threads: int) -> None:
        self._sequences, self._least_length, self._threads = sequences, least_length, threads
        self._layout = layout = Layout(width, sequences.alphabet.size)
        self._shares = (1 / np.maximum(sequences.window_counts(width), 1)).astype(np.float32)
        self._lookups = layout.starts, layout.rows(sequences.codes), width

    def __call__(self, layer: LetterLayer, start: int, stop: int) -> Tensor:
        job = _Job(pool_products, backpropagate, self.arguments(start, stop), (stop - start,))
        return self._run(layer, job)

    def arguments(self, start: int, stop: int) -> Windows:
        """What the kernels in `pooling` need to know about these rows."""
        return *self._lookups, self._sequences.offsets[start : stop + 1], self._shares[start:stop]

    def locally(
        self, layer: LetterLayer, pooling: GaussianPooling, start: int, stop: int
    ) -> Signal:
        rows = self._sequences[start:stop]
        known = torch.from_numpy(rows.padded(self._least_length) < rows.alphabet.size)
        mask = known.unfold(1, layer.patch_size[0], 1).all(2)
        bell, stride = pooling.bell().float().numpy(), pooling.subsampling
        arguments = *self._lookups, self._sequences.offsets[start : stop + 1], bell, stride
        shape = len(rows), -(-mask.shape[1] // stride)
        sums = self._run(layer, _Job(pool_locally, backpropagate_locally, arguments, shape))
        return pooling.normalise(sums.mT, Signal(mask[:, None].float(), mask))

    def _run(self, layer: LetterLayer, job: _Job) -> Tensor:
        assert isinstance(layer.kernel, Exponential)
        settings = layer.kernel.alpha, self._layout, job, self._threads
        return _Responses.apply(layer.letter_products(), *settings)


class _Responses(torch.autograd.Function):
    """Sums over windows x of √k · exp(α (cos(z, x) − 1)), for each anchor z.

    Threads take separate blocks of filters, so their number does not change the result.
    """

    @staticmethod
    def forward(
        ctx: Any, products: Tensor, alpha: float, layout: Layout, job: _Job, threads: int
    ) -> Tensor:
        tables = response_tables(products.detach().numpy(), alpha, layout)
        pooled = np.empty((len(tables), *job.shape, LANES), np.float32)

        def pool(first: int, end: int) -> None:
            job.forward(tables[first:end], *job.arguments, pooled[first:end])

        in_threads(pool, len(tables), threads)
        ctx.saved = tables, alpha, layout, job, threads
        return torch.from_numpy(pooled).movedim(0, -2).flatten(-2)[..., : len(products)]

    @staticmethod
    def backward(ctx: Any, by_response: Tensor) -> tuple[Tensor | None, ...]:
        tables, alpha, layout, job, threads = ctx.saved
        filters = by_response.shape[-1]
        padded = torch.nn.functional.pad(by_response, (0, -filters % LANES))
        upstream = padded.unflatten(-1, (-1, LANES)).movedim(-2, 0).contiguous().numpy()
        sums, by_log = layout.new_tables(len(tables)), layout.new_factors(len(tables))

        def gather(first: int, end: int) -> None:
            job.backward(tables[first:end], *job.arguments, upstream[first:end], sums[first:end])

        in_threads(gather, len(tables), threads)
        fold_tables(sums, layout.places, by_log)
        by_product = from_blocks(by_log[:, :-2], filters) * (alpha / math.sqrt(layout.width))
        return torch.from_numpy(by_product.reshape(filters, layout.width, -1)).mT, *[None] * 4
