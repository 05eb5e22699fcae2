"""Patches as such, and the fixed stages that prepare images for a first layer."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from cknseq.core.signal import Signal, convolve


class PatchStage(nn.Module):
    """A stage that sees a patch at each position. One that touches a masked position is masked."""

    def __init__(self, patch_size: int | Sequence[int]) -> None:
        super().__init__()
        self.patch_size = (patch_size,) if isinstance(patch_size, int) else tuple(patch_size)

    def patches(self, values: Tensor) -> Tensor:
        """A view of shape (batch, *patch positions, channels, *patch_size)."""
        for dimension, size in enumerate(self.patch_size, 2):
            values = values.unfold(dimension, size, 1)
        return values.movedim(1, 1 + len(self.patch_size))

    def patch_mask(self, signal: Signal) -> Tensor | None:
        if signal.mask is None:
            return None
        box = signal.values.new_ones(1, 1, *self.patch_size)
        return convolve(1 - signal.weights(), box)[:, 0] < 0.5

    def sample_patches(
        self, signal: Signal, count: int, generator: torch.Generator | None = None
    ) -> Tensor:
        """Up to `count` distinct unmasked patches, flattened as a layer's anchors are."""
        mask = self.patch_mask(Signal(signal.values, signal.weights()[:, 0] > 0))
        assert mask is not None
        places = mask.nonzero()
        chosen = places[torch.randperm(len(places), generator=generator)[:count]]
        return self.patches(signal.values)[tuple(chosen.T)].flatten(1)


class Patches(PatchStage):
    """Makes each patch the channels of one position, for a layer with patches of size 1.

    Args:
        centre: Take each channel's mean over the patch off it.
        whiten: If not `None`, `fit_whitening` decorrelates the patches (ZCA). This fraction of the
            mean variance is added to each, so that noise is not magnified.
    """

    filters: Tensor

    def __init__(
        self,
        channels: int,
        patch_size: int | Sequence[int],
        centre: bool = True,
        whiten: float | None = None,
    ) -> None:
        super().__init__(patch_size)
        self.whiten, area = whiten, math.prod(self.patch_size)
        self.channels, self._centring = channels * area, centre / area
        self.register_buffer(
            "filters", self._centred().view(self.channels, channels, *self.patch_size)
        )

    def forward(self, signal: Signal) -> Signal:
        mask, values = self.patch_mask(signal), convolve(signal.values, self.filters)
        return Signal(values if mask is None else values * mask[:, None], mask)

    def fit_whitening(self, patches: Tensor) -> None:
        if self.whiten is None:
            return
        centring = self._centred().double()
        centred = patches.double().cpu() @ centring
        variances, axes = torch.linalg.eigh(centred.T @ centred / len(centred))
        scales = (variances.clamp(min=0) + (self.whiten + 1e-12) * variances.mean()).rsqrt()
        self.filters.copy_(((axes * scales) @ axes.T @ centring).view_as(self.filters))

    def _centred(self) -> Tensor:
        area = math.prod(self.patch_size)
        return torch.block_diag(*[torch.eye(area) - self._centring] * (self.channels // area))


class Gradients(PatchStage):
    """Central differences: for each channel, one along each dimension. Images lose their rim."""

    def __init__(self, dimensions: int = 2) -> None:
        super().__init__((3,) * dimensions)

    def forward(self, signal: Signal) -> Signal:
        axes = range(2, signal.values.ndim)
        slopes = torch.stack(torch.gradient(signal.values, dim=list(axes)), dim=2).flatten(1, 2)
        mask, values = self.patch_mask(signal), slopes[:, :, *(slice(1, -1) for _ in axes)]
        return Signal(values if mask is None else values * mask[:, None], mask)


class Padding(nn.Module):
    """Zeros on every side, which count as signal."""

    def __init__(self, amount: int) -> None:
        super().__init__()
        self.amount = amount

    def forward(self, signal: Signal) -> Signal:
        sides = (self.amount,) * 2 * (signal.values.ndim - 2)
        mask = None if signal.mask is None else pad(signal.mask, sides, value=True)
        return Signal(pad(signal.values, sides), mask)
