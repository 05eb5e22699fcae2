"""Patch extraction and Nyström projection."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from cknseq.core.kernels import DotProductKernel, Exponential
from cknseq.core.kmeans import spherical_kmeans
from cknseq.core.linalg import inverse_sqrt
from cknseq.core.patches import PatchStage
from cknseq.core.signal import Signal, convolve

_MIN_SQUARED_NORM = 1e-12


class KernelLayer(PatchStage):
    """Maps each patch x to ψ(x) = κ(ZᵀZ)^(−1/2) · ‖x‖ κ(Zᵀx / ‖x‖), for unit anchors Z.

    Takes (batch, channels, *positions) and gives (batch, filters, *patch positions), without
    padding. A patch that touches a masked position is masked, and zero.

    Args:
        patch_size: An integer for sequences, or one for each dimension.
        ridge: Added to the eigenvalues of κ(ZᵀZ), so that anchors may coincide.
    """

    _inputs: "dict[KernelLayer, Signal] | None" = None

    def __init__(
        self,
        channels: int,
        filters: int,
        patch_size: int | Sequence[int],
        kernel: DotProductKernel,
        ridge: float = 1e-4,
    ) -> None:
        super().__init__(patch_size)
        self._projection: Tensor | None = None
        self.kernel = kernel
        self.ridge = ridge
        self.anchors = nn.Parameter(torch.randn(filters, channels, *self.patch_size))

    def forward(self, signal: Signal) -> Signal:
        return self.project(self.responses(signal))

    def project(self, responses: Signal) -> Signal:
        """κ(ZᵀZ)^(−1/2) times each position's responses. It commutes with linear pooling."""
        matrix = self.projection()[(..., *(None for _ in self.patch_size))]
        return Signal(convolve(responses.values, matrix), responses.mask)

    def responses(self, signal: Signal) -> Signal:
        """K(x, z) for every patch x and anchor z: the layer short of its projection."""
        if self._inputs is not None:
            self._inputs[self] = signal
        box = signal.values.new_ones(1, 1, *self.patch_size)
        squared_norms = convolve(signal.values.square().sum(1, keepdim=True), box)
        norms = squared_norms.clamp(min=_MIN_SQUARED_NORM).sqrt()
        products, mask = convolve(signal.values, self.unit_anchors()), self.patch_mask(signal)
        if mask is None and type(self.kernel) is Exponential:
            # With the norm inside the exponent, one array of the map's size is made and not five.
            alpha = self.kernel.alpha
            return Signal((products * (alpha / norms)).add_(norms.log() - alpha).exp_())
        scales = norms if mask is None else norms * mask[:, None]
        return Signal(scales * self.kernel(products * norms.reciprocal()), mask)

    def unit_anchors(self) -> Tensor:
        """The anchors as the layer uses them. Any optimiser thus keeps them on the sphere."""
        return normalize(self.anchors.flatten(1), dim=1).view_as(self.anchors)

    def gram(self) -> Tensor:
        """κ(ZᵀZ), of shape (filters, filters)."""
        anchors = self.unit_anchors().flatten(1)
        return self.kernel(anchors @ anchors.T)

    def projection(self) -> Tensor:
        """κ(ZᵀZ)^(−1/2), of shape (filters, filters)."""
        if self._projection is not None:
            return self._projection
        return inverse_sqrt(self.gram(), self.ridge)

    @staticmethod
    @contextmanager
    def frozen(module: nn.Module) -> Iterator[None]:
        """While no anchor changes, the module's layers work out their projections only once."""
        layers = kernel_layers(module)
        for layer in layers:
            layer._projection = layer.projection().detach()
        try:
            yield
        finally:
            for layer in layers:
                layer._projection = None

    @staticmethod
    @contextmanager
    def recorded(module: nn.Module) -> Iterator["dict[KernelLayer, Signal]"]:
        """Collects each layer's latest input. Hooks would miss networks that call `responses`."""
        layers = kernel_layers(module)
        inputs: dict[KernelLayer, Signal] = {}
        for layer in layers:
            layer._inputs = inputs
        try:
            yield inputs
        finally:
            for layer in layers:
                layer._inputs = None

    @torch.no_grad()
    def fit_anchors(self, patches: Tensor, generator: torch.Generator | None = None) -> None:
        """Set the anchors to the spherical k-means centres of flattened patches."""
        centres = spherical_kmeans(patches, len(self.anchors), generator=generator)
        self.anchors.copy_(centres.view_as(self.anchors))

    def extra_repr(self) -> str:
        filters, channels = self.anchors.shape[:2]
        return f"{channels}, {filters}, {self.patch_size}, {self.kernel}"


def kernel_layers(module: nn.Module) -> list[KernelLayer]:
    return [layer for layer in module.modules() if isinstance(layer, KernelLayer)]
