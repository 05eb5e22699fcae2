"""A batch of signals, with the positions that count."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_CONVOLUTIONS = {1: functional.conv1d, 2: functional.conv2d, 3: functional.conv3d}


class Signal(NamedTuple):
    """What layers take and give.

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


def convolve(values: Tensor, filters: Tensor, stride: int = 1, padding: int = 0) -> Tensor:
    """Cross-correlation in as many dimensions as the signal has."""
    return _CONVOLUTIONS[values.ndim - 2](values, filters, stride=stride, padding=padding)
