"""Pooling over positions. Masked positions add nothing and do not count."""

import math

import torch
from torch import Tensor, nn

from cknseq.core.signal import Signal, convolve


def global_mean(signal: Signal) -> Tensor:
    """The mean over positions, as (batch, channels); zero where all are masked."""
    weights = signal.weights().flatten(2)
    totals = signal.values.flatten(2) @ weights.mT
    return totals[..., 0] / weights.sum(2).clamp(min=1)


def global_max(signal: Signal) -> Tensor:
    """The maximum over positions, as (batch, channels); zero where all are masked."""
    counted = signal.weights().flatten(2) > 0
    peaks = signal.values.flatten(2).masked_fill(~counted, -math.inf).amax(2)
    return peaks.masked_fill(~counted.any(2), 0)


class GaussianPooling(nn.Module):
    """A Gaussian-weighted mean around every `subsampling`-th position.

    An output is masked where its centre is, so padding a signal changes none of its outputs.

    Args:
        sigma: The Gaussian's width in positions; `subsampling / √2` by default.
    """

    def __init__(self, subsampling: int, sigma: float | None = None) -> None:
        super().__init__()
        self.subsampling = subsampling
        self.sigma = subsampling / math.sqrt(2) if sigma is None else sigma
        if subsampling < 1 or self.sigma <= 0:
            raise ValueError("subsampling must be at least 1, and sigma positive")

    def forward(self, signal: Signal) -> Signal:
        weights = signal.weights()
        means = self._blur(signal.values * weights) / self._blur(weights).clamp(min=1)
        if signal.mask is None:
            return Signal(means)
        centres = (slice(None, None, self.subsampling),) * (signal.mask.ndim - 1)
        mask = signal.mask[:, *centres]
        return Signal(means * mask[:, None], mask)

    def extra_repr(self) -> str:
        return f"{self.subsampling}, sigma={self.sigma:.3g}"

    def _blur(self, values: Tensor) -> Tensor:
        """Weighted sums, with weight 1 at the centre, one dimension at a time."""
        radius = math.ceil(2 * self.sigma)
        steps = torch.arange(-radius, radius + 1).to(values)
        bell = torch.exp(-0.5 * (steps / self.sigma) ** 2)[None, None]
        for dimension in range(2, values.ndim):
            lines = values.movedim(dimension, -1)
            sums = convolve(lines.reshape(-1, 1, lines.shape[-1]), bell, self.subsampling, radius)
            values = sums.view(*lines.shape[:-1], -1).movedim(-1, dimension)
        return values
