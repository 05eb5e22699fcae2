"""A batch of signals, with the positions that count."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_CONVOLUTIONS = {1: functional.conv1d, 2: functional.conv2d, 3: functional.conv3d}


class Signal(NamedTuple):
    """A batch of signals with its mask, which layers take and give.

    Attributes:
        values: Shape (batch, channels, *positions).
        mask: Shape (batch, *positions), False at padding and gaps. `None`: all count.
    """

    values: Tensor
    mask: Tensor | None = None

    def weights(self) -> Tensor:
        """The mask as ones and zeros of shape (batch, 1, *positions)."""
        if self.mask is None:
            return torch.ones_like(self.values[:, :1])
        return self.mask[:, None].to(self.values.dtype)

    def select(self, rows: slice | Tensor) -> "Signal":
        return Signal(self.values[rows], None if self.mask is None else self.mask[rows])

    def split(self, size: int) -> list["Signal"]:
        return [self.select(slice(row, row + size)) for row in range(0, len(self.values), size)]


def convolve(
    values: Tensor,
    filters: Tensor,
    stride: int | list[int] = 1,
    padding: int | list[int] = 0,
    groups: int = 1,
) -> Tensor:
    """Cross-correlation in as many dimensions as the signal has."""
    if values.is_cuda and values.ndim == 3:
        return _convolve_by_matmul(values, filters, stride, padding, groups)
    convolution = _CONVOLUTIONS[values.ndim - 2]
    return convolution(values, filters, stride=stride, padding=padding, groups=groups)


def _convolve_by_matmul(
    values: Tensor, filters: Tensor, stride: int | list[int], padding: int | list[int], groups: int
) -> Tensor:
    """conv1d without cuDNN, which is not deterministic, and rounds to TF32."""
    step, margin = (size if isinstance(size, int) else size[0] for size in (stride, padding))
    patches = functional.pad(values, (margin, margin)).unfold(2, filters.shape[2], step)
    grouped = patches.unflatten(1, (groups, -1)), filters.unflatten(0, (groups, -1))
    return torch.einsum("bgcpk,gfck->bgfp", *grouped).flatten(1, 2)
