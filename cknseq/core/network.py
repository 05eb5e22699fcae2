"""Layers stacked to any depth."""

import torch
from torch import Tensor, nn

from cknseq.core.layer import KernelLayer
from cknseq.core.patches import Patches
from cknseq.core.pooling import GaussianPooling
from cknseq.core.signal import Signal

_PATCHES_PER_FILTER, _MIN_PATCHES = 30, 10_000


class KernelNetwork(nn.Sequential):
    """Stages that each map a `Signal` to a `Signal`: layers, poolings and fixed inputs."""

    def forward(self, signal: Signal) -> Signal:
        # A layer's projection commutes with a pooling, after which it has fewer positions to map.
        waiting = None
        for stage in self:
            if waiting and not isinstance(stage, GaussianPooling):
                signal, waiting = waiting.project(signal), None
            if isinstance(stage, KernelLayer):
                signal, waiting = stage.responses(signal), stage
            else:
                signal = stage(signal)
        return waiting.project(signal) if waiting else signal

    @torch.no_grad()
    def fit_anchors(
        self, signal: Signal, batch_size: int = 64, generator: torch.Generator | None = None
    ) -> None:
        """Learn without labels, from the bottom up: any whitening, and k-means for each layer."""
        batches = signal.split(batch_size)
        for depth, stage in enumerate(self):
            if not isinstance(stage, KernelLayer | Patches):
                continue
            filters = len(stage.anchors) if isinstance(stage, KernelLayer) else 0
            count = max(_PATCHES_PER_FILTER * filters, _MIN_PATCHES) // len(batches) + 1
            below = KernelNetwork(*list(self)[:depth])
            with KernelLayer.frozen(below):
                patches = torch.cat(
                    [stage.sample_patches(below(batch), count, generator) for batch in batches]
                )
            if isinstance(stage, KernelLayer):
                stage.fit_anchors(patches, generator)
            else:
                stage.fit_whitening(patches)

    @torch.no_grad()
    def features(self, signal: Signal, batch_size: int = 64) -> Tensor:
        """The last maps as (batch, channels × positions), in bounded working memory."""
        with KernelLayer.frozen(self):
            return torch.cat([self(part).values.flatten(1) for part in signal.split(batch_size)])
