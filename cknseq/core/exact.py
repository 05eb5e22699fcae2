"""The multilayer kernel itself, which a network approaches as its layers get more anchors.

A map with values in an RKHS is known only through inner products, so each stage acts on the
matrix of those between the positions of two signals.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from cknseq.core.layer import KernelLayer
from cknseq.core.patches import Padding
from cknseq.core.pooling import GaussianPooling
from cknseq.core.signal import Signal

_CELLS_AT_ONCE = 2**23


class _Side:
    """A batch after the stages: its shape and mask, and each signal's products with itself."""

    def __init__(self, signal: Signal, stages: list[nn.Module]) -> None:
        self.flat = (signal.values * signal.weights()).flatten(2)
        self.shape = Signal(signal.values[:, :1], signal.mask)
        self.products = self.flat.mT @ self.flat
        self.steps: list[tuple[Tensor, Tensor | None]] = []
        for stage in stages:
            self._advance(stage)

    def _advance(self, stage: nn.Module) -> None:
        values, mask = self.shape
        count = values[0].numel()
        if isinstance(stage, KernelLayer):
            numbers = torch.arange(count, device=values.device).view(1, *values.shape[1:])
            patches = stage.patches(numbers)[0]
            members = patches.reshape(-1, math.prod(stage.patch_size))
            blank = values.new_zeros(len(values), 1, *patches.shape[: len(stage.patch_size)])
            self.shape = Signal(blank, stage.patch_mask(self.shape))
            sums = _patch_sums(self.products, members, members)
            squares = sums.diagonal(dim1=1, dim2=2).clamp(min=0)
            norms = squares.sqrt() * self.shape.weights().flatten(1)
            self.products = _apply_kernel(stage, sums, norms, norms)
            self.steps.append((members, norms))
        else:
            # A linear stage is the matrix that it makes of the identity.
            identity = torch.eye(count).to(values).view(1, count, *values.shape[2:])
            pooled = stage(Signal(identity.expand(len(values), *identity.shape[1:]), mask))
            matrix = pooled.values.flatten(2)
            self.shape = Signal(pooled.values[:, :1], pooled.mask)
            self.products = matrix.mT @ self.products @ matrix
            self.steps.append((matrix, None))

    def mean_weights(self) -> Tensor:
        weights = self.shape.weights().flatten(1)
        return weights / weights.sum(1, keepdim=True).clamp(min=1)


@torch.no_grad()
def exact_gram(stages: Iterable[nn.Module], x: Signal, y: Signal, mean: bool = True) -> Tensor:
    """The kernel ⟨Φ(x), Φ(y)⟩ as (batch of x, batch of y). The layers' anchors play no part.

    Args:
        stages: Layers, poolings and paddings. Stages before the first layer may be any.
        mean: The product of the last maps' means; else of the maps, position by position.
    """
    stages = list(stages)
    while stages and not isinstance(stages[0], KernelLayer):
        x, y, stages = stages[0](x), stages[0](y), stages[1:]
    for stage in stages:
        if not isinstance(stage, KernelLayer | GaussianPooling | Padding):
            name = type(stage).__name__
            raise ValueError(f"{name} has no meaning after a layer of the exact kernel")
    positions = x.values[0, 0].numel() * y.values[0, 0].numel()
    size = max(1, math.isqrt(_CELLS_AT_ONCE // positions))
    rows = []
    for left in (_Side(part, stages) for part in x.split(size)):
        blocks = [_between(stages, left, _Side(part, stages), mean) for part in y.split(size)]
        rows.append(torch.cat(blocks, 1))
    return torch.cat(rows)


def _between(stages: list[nn.Module], x: _Side, y: _Side, mean: bool) -> Tensor:
    products = torch.einsum("acu,bcv->abuv", x.flat, y.flat)
    for stage, (left, left_norms), (right, right_norms) in zip(
        stages, x.steps, y.steps, strict=True
    ):
        if left_norms is None or right_norms is None:
            products = left.mT[:, None] @ products @ right
        else:
            assert isinstance(stage, KernelLayer)
            sums = _patch_sums(products, left, right)
            products = _apply_kernel(stage, sums, left_norms[:, None], right_norms)
    if mean:
        return torch.einsum("au,abuv,bv->ab", x.mean_weights(), products, y.mean_weights())
    if products.shape[2] != products.shape[3]:
        raise ValueError("maps of different sizes have no product position by position")
    return products.diagonal(dim1=2, dim2=3).sum(2)


def _patch_sums(products: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """The products of patches: each is the sum of those of their members, pair by pair."""
    flat, width = products.flatten(-2), products.shape[-1]
    sums = flat.new_zeros(*flat.shape[:-1], len(left) * len(right))
    for rows, columns in zip(left.T, right.T, strict=True):
        sums += flat.index_select(-1, (rows[:, None] * width + columns).flatten())
    return sums.unflatten(-1, (len(left), len(right)))


def _apply_kernel(
    layer: KernelLayer, sums: Tensor, left_norms: Tensor, right_norms: Tensor
) -> Tensor:
    norms = left_norms[..., :, None] * right_norms[..., None, :]
    return norms * layer.kernel((sums / norms.clamp(min=1e-30)).clamp(-1, 1))
