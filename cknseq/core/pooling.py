"""Pooling over positions. Masked positions add nothing and do not count."""

import math

import torch
from torch import Tensor, nn

from cknseq.core.signal import Signal, convolve

_MAX_DENSE_SIDE = 64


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

    out(u) = Σ_v h(v) x(subsampling · u + v) / Σ_v h(v), with h(v) = exp(−v² / 2σ²), over unmasked
    positions. An output is masked where its centre is, so padding changes no output.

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
        values = signal.values if signal.mask is None else signal.values * signal.weights()
        return self.normalise(self._blur(values), signal)

    def normalise(self, sums: Tensor, signal: Signal) -> Signal:
        """From the weighted sums of a signal to their means. Its values play no part."""
        scales = self._blur(signal.weights()).clamp(min=1).reciprocal()
        if signal.mask is None:
            return Signal(sums * scales)
        centres = (slice(None, None, self.subsampling),) * (signal.mask.ndim - 1)
        mask = signal.mask[:, *centres]
        return Signal(sums * (scales * mask[:, None]), mask)

    def bell(self) -> Tensor:
        """The weights along one dimension, with 1 at the centre."""
        radius = math.ceil(2 * self.sigma)
        steps = torch.arange(-radius, radius + 1, dtype=torch.float64)
        return torch.exp(-0.5 * (steps / self.sigma) ** 2)

    def extra_repr(self) -> str:
        return f"{self.subsampling}, sigma={self.sigma:.3g}"

    def _blur(self, values: Tensor) -> Tensor:
        """Weighted sums of each channel, one dimension at a time."""
        if values.ndim == 4 and values.stride(1) == 1 and max(values.shape[2:]) <= _MAX_DENSE_SIDE:
            return self._blur_by_matmul(values)
        bell, channels, axes = self.bell().to(values), values.shape[1], range(values.ndim - 2)
        for axis in axes:
            shape, strides, padding = (
                [size if other == axis else usual for other in axes]
                for size, usual in ((len(bell), 1), (self.subsampling, 1), (len(bell) // 2, 0))
            )
            filters = bell.view(1, 1, *shape).expand(channels, 1, *shape)
            values = convolve(values, filters, strides, padding, groups=channels)
        return values

    def _blur_by_matmul(self, images: Tensor) -> Tensor:
        """`_blur` for small channels-last images, where a depthwise gradient is slow."""
        rows, columns = (
            self._blur(torch.eye(size).to(images)[:, None])[:, 0].T.contiguous()
            for size in images.shape[2:]
        )
        pixels = images.movedim(1, -1)
        pixels = torch.bmm(rows.expand(len(pixels), -1, -1), pixels.flatten(2))
        lines = pixels.view(-1, images.shape[3], images.shape[1])
        lines = torch.bmm(columns.expand(len(lines), -1, -1), lines)
        return lines.unflatten(0, pixels.shape[:2]).movedim(-1, 1)
