"""Equivariance to a finite group.

`Lift` gives each signal one view for each element. A layer treats all views alike, so acting on
the input only permutes them, and pooling over them is invariant.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn

from cknseq.core.signal import Signal

Action = Callable[[Tensor], Tensor]


class Group:
    """A finite group, as maps of (batch, channels, *positions) that are closed under composition.

    Args:
        moves: What each element does to positions. No two may be the same.
        recolourings: What each does to the input's channels; by default nothing.
    """

    def __init__(
        self, dimensions: int, moves: Sequence[Action], recolourings: Sequence[Action] | None = None
    ) -> None:
        self.moves, self.recolourings = moves, recolourings or [nn.Identity()] * len(moves)
        probe = torch.arange(5**dimensions).view(1, 1, *(5,) * dimensions)
        numbers = {tuple(move(probe).flatten().tolist()): row for row, move in enumerate(moves)}
        products = [
            [numbers.get(tuple(a(b(probe)).flatten().tolist())) for b in moves] for a in moves
        ]
        if len(numbers) < len(moves) or any(None in row for row in products):
            raise ValueError("the moves must be distinct, and closed under composition")
        self.products = torch.tensor(products)
        self.inverses = (self.products == numbers[tuple(probe.flatten().tolist())]).nonzero()[:, 1]

    def __len__(self) -> int:
        return len(self.moves)

    @classmethod
    def reverse_complement(cls) -> Self:
        """The group that reverses a sequence's positions and its channels together."""
        same: Action = nn.Identity()
        return cls(1, [same, partial(torch.flip, dims=[2])], [same, partial(torch.flip, dims=[1])])

    @classmethod
    def quarter_turns(cls) -> Self:
        """The four rotations of square images."""
        return cls(2, [partial(torch.rot90, k=turns, dims=(2, 3)) for turns in range(4)])

    def act(self, element: int, signal: Signal) -> Signal:
        values, mask = self.move(element, signal)
        return Signal(self.recolourings[element](values), mask)

    def move(self, element: int, signal: Signal) -> Signal:
        mask = None if signal.mask is None else self.moves[element](signal.mask[:, None])[:, 0]
        return Signal(self.moves[element](signal.values), mask)

    def mean(self, features: Tensor) -> Tensor:
        """The mean over each signal's views: from (n × |G|, …) to (n, …)."""
        return features.unflatten(0, (-1, len(self))).mean(1)

    def max(self, features: Tensor) -> Tensor:
        return features.unflatten(0, (-1, len(self))).amax(1)


class Lift(nn.Module):
    """From a batch of n signals to one of n × |G| views, those of one signal side by side."""

    def __init__(self, group: Group) -> None:
        super().__init__()
        self.group = group

    def forward(self, signal: Signal) -> Signal:
        views = (self.group.act(element, signal) for element in range(len(self.group)))
        values, masks = zip(*views, strict=True)
        mask = None if signal.mask is None else torch.stack(masks, 1).flatten(0, 1)
        return Signal(torch.stack(values, 1).flatten(0, 1), mask)


class GroupPatches(nn.Module):
    """Gives each view the channels of all, in its own frame: patches that span the group."""

    def __init__(self, group: Group) -> None:
        super().__init__()
        self.group = group

    def forward(self, signal: Signal) -> Signal:
        group, parts = self.group, []
        rows = torch.arange(len(signal.values)).view(-1, len(group))
        for others, inverse in zip(group.products, group.inverses.tolist(), strict=True):
            parts.append(group.move(inverse, signal.select(rows[:, others].flatten())))
        values = torch.cat([part.values for part in parts], 1)
        if signal.mask is None:
            return Signal(values)
        mask = torch.stack([part.weights()[:, 0] > 0 for part in parts]).all(0)
        return Signal(values * mask[:, None], mask)
