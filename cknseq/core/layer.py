"""Patch extraction and Nyström projection."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from cknseq.core.kernels import DotProductKernel
from cknseq.core.kmeans import spherical_kmeans
from cknseq.core.linalg import inverse_sqrt
from cknseq.core.signal import Signal, convolve

_LEAST_SQUARED_NORM = 1e-12


class KernelLayer(nn.Module):
    """Maps each patch x to ψ(x) = κ(ZᵀZ)^(−1/2) · ‖x‖ κ(Zᵀx / ‖x‖), for unit anchors Z.

    Takes (batch, channels, *positions) and gives (batch, filters, *patch positions), without
    padding. A patch that touches a masked position is masked, and zero.

    Args:
        patch_size: An integer for sequences, or one for each dimension.
        ridge: Added to the eigenvalues of κ(ZᵀZ), so that anchors may coincide.
    """

    def __init__(
        self,
        channels: int,
        filters: int,
        patch_size: int | Sequence[int],
        kernel: DotProductKernel,
        ridge: float = 1e-4,
    ) -> None:
        super().__init__()
        self.patch_size = (patch_size,) if isinstance(patch_size, int) else tuple(patch_size)
        self.kernel = kernel
        self.ridge = ridge
        self.anchors = nn.Parameter(torch.randn(filters, channels, *self.patch_size))

    def forward(self, signal: Signal) -> Signal:
        values, mask = self.responses(signal)
        return Signal(torch.einsum("pq,bq...->bp...", self.projection(), values), mask)

    def responses(self, signal: Signal) -> Signal:
        """K(x, z) for every patch x and anchor z: the layer short of its projection."""
        box = signal.values.new_ones(1, 1, *self.patch_size)
        squared_norms = convolve(signal.values.square().sum(1, keepdim=True), box)
        norms = squared_norms.clamp(min=_LEAST_SQUARED_NORM).sqrt()
        cosines = convolve(signal.values, self.unit_anchors()) / norms
        mask = self._patch_mask(signal)
        scales = norms if mask is None else norms * mask[:, None]
        return Signal(scales * self.kernel(cosines), mask)

    def unit_anchors(self) -> Tensor:
        """The anchors as the layer uses them. Any optimiser thus keeps them on the sphere."""
        return normalize(self.anchors.flatten(1), dim=1).view_as(self.anchors)

    def gram(self) -> Tensor:
        """κ(ZᵀZ), of shape (filters, filters)."""
        anchors = self.unit_anchors().flatten(1)
        return self.kernel(anchors @ anchors.T)

    def projection(self) -> Tensor:
        """κ(ZᵀZ)^(−1/2), of shape (filters, filters)."""
        return inverse_sqrt(self.gram(), self.ridge)

    def sample_patches(
        self, signal: Signal, count: int, generator: torch.Generator | None = None
    ) -> Tensor:
        """Up to `count` distinct unmasked patches, flattened as the anchors are."""
        patches = signal.values
        for dimension, size in enumerate(self.patch_size, 2):
            patches = patches.unfold(dimension, size, 1)
        patches = patches.movedim(1, 1 + len(self.patch_size))
        mask = self._patch_mask(Signal(signal.values, signal.weights()[:, 0] > 0))
        assert mask is not None
        places = mask.nonzero()
        chosen = places[torch.randperm(len(places), generator=generator)[:count]]
        return patches[tuple(chosen.T)].flatten(1)

    @torch.no_grad()
    def fit_anchors(self, patches: Tensor, generator: torch.Generator | None = None) -> None:
        """Set the anchors to the spherical k-means centres of flattened patches."""
        centres = spherical_kmeans(patches, len(self.anchors), generator=generator)
        self.anchors.copy_(centres.view_as(self.anchors))

    def extra_repr(self) -> str:
        filters, channels = self.anchors.shape[:2]
        return f"{channels}, {filters}, {self.patch_size}, {self.kernel}"

    def _patch_mask(self, signal: Signal) -> Tensor | None:
        if signal.mask is None:
            return None
        box = signal.values.new_ones(1, 1, *self.patch_size)
        return convolve(1 - signal.weights(), box)[:, 0] < 0.5
