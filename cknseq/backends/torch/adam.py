"""Adam with a rate for each element."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cknseq.backends.protocol import DECAYS, EPSILON, bias_correction


class Adam:
    """Adam, by hand: `torch.optim` has no such rates, and its import is slow."""

    def __init__(self, tensors: Sequence[Tensor], rates: Sequence[Tensor | float]) -> None:
        self._tensors = tensors
        pairs = zip(tensors, rates, strict=True)
        self._rates = _flatten([torch.ones_like(tensor) * rate for tensor, rate in pairs])
        self._mean, self._square = torch.zeros_like(self._rates), torch.zeros_like(self._rates)
        self._moves = torch.zeros_like(self._rates)
        parts = self._moves.split([tensor.numel() for tensor in tensors])
        self._move_views = [part.view_as(like) for part, like in zip(parts, tensors, strict=True)]
        self._steps = 0

    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        """Move the tensors in place."""
        for tensor, move in zip(self._tensors, self.moves(gradients, rate), strict=True):
            tensor.sub_(move)

    def moves(self, gradients: Sequence[Tensor], rate: float) -> list[Tensor]:
        """What a step takes off each tensor. They hold until the next call."""
        gradient = _flatten(gradients)
        self._steps += 1
        self._mean.lerp_(gradient, 1 - DECAYS[0])
        self._square.lerp_(gradient.mul_(gradient), 1 - DECAYS[1])
        torch.div(self._mean, self._square.sqrt().add_(EPSILON), out=self._moves).mul_(self._rates)
        self._moves *= rate * bias_correction(self._steps)
        return self._move_views


def _flatten(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors])
