"""The readable twin of `occupancy.Windows`: the formula on one-hot windows, with autograd."""

import numpy as np
import torch
from torch import Tensor

from cknseq.discovery.occupancy import Filter, Windows, spelling_of


class TorchWindows(Windows):
    def forward(self, fitted: Filter) -> tuple[np.ndarray, np.ndarray]:
        occupancies, odds = self._forward(
            torch.tensor(fitted.weights), torch.tensor(fitted.position_logits)
        )
        return occupancies.numpy(), odds.numpy()

    def backward(self, fitted: Filter, odds: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        leaves = [
            torch.tensor(part, requires_grad=True)
            for part in (fitted.weights, fitted.position_logits)
        ]
        with torch.enable_grad():
            total = (self._forward(*leaves)[0] * torch.tensor(upstream)).sum()
        return torch.cat([part.flatten() for part in torch.autograd.grad(total, leaves)]).numpy()

    def _forward(self, weights: Tensor, position_logits: Tensor) -> tuple[Tensor, Tensor]:
        inputs, letters = self.inputs, weights.shape[1]
        one_hot = torch.tensor(spelling_of(letters)[self.symbols[:, :-2]]).flatten(1)
        distances, groups = torch.tensor(self.symbols[:, -2:]).long().T

        ratios = letters * weights.softmax(1)
        kernel = torch.exp(one_hot[:, : ratios.numel()] @ ratios.log().flatten())
        normalisers = (torch.tensor(inputs.groups[1]) @ ratios.T).prod(1)
        density = position_logits.softmax(0) @ torch.tensor(inputs.densities)
        odds = kernel / normalisers[groups] * density[distances]

        shares = torch.tensor(inputs.shares)
        return shares * torch.zeros_like(shares).index_add(0, torch.tensor(self.rows), odds), odds
