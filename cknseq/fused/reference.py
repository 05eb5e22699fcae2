"""The plain back end: one-hot tensors through the core."""

import numpy as np
import torch
from torch import Tensor

from cknseq.core import GaussianPooling, KernelLayer, Signal, global_mean
from cknseq.sequences.collection import Sequences


def one_hot(sequences: Sequences, least_length: int = 0, device: str = "cpu") -> Tensor:
    """Shape (sequences, letters, length). Unknown letters and padding are all zero."""
    codes = torch.from_numpy(sequences.padded(least_length)).to(device)
    letters = torch.arange(sequences.alphabet.size, device=device)
    return (codes[:, None] == letters[:, None]).float()


def as_signal(encoded: Tensor) -> Signal:
    """An all-zero column is masked."""
    return Signal(encoded, encoded.ne(0).any(dim=1))


class ReferencePooler:
    """For sequences, which go to the device once at a byte a letter, or for a tensor of them."""

    def __init__(
        self, sequences: Sequences | Tensor, least_length: int, device: str = "cpu"
    ) -> None:
        self._sequences, self._least_length = sequences, least_length
        if isinstance(sequences, Sequences):
            arrays = np.append(sequences.codes, np.uint8(0)), sequences.offsets
            self._codes, self._offsets = (torch.from_numpy(one).to(device) for one in arrays)

    def __call__(self, layer: KernelLayer, start: int, stop: int) -> Tensor:
        return global_mean(self._responses(layer, start, stop))

    def locally(
        self, layer: KernelLayer, pooling: GaussianPooling, start: int, stop: int
    ) -> Signal:
        pooled: Signal = pooling(self._responses(layer, start, stop))
        return pooled

    def _responses(self, layer: KernelLayer, start: int, stop: int) -> Signal:
        encoded = self._one_hot(start, stop)
        spare = max(0, self._least_length - encoded.shape[2])
        return layer.responses(
            as_signal(torch.nn.functional.pad(encoded, (0, spare)).to(layer.anchors))
        )

    def _one_hot(self, start: int, stop: int) -> Tensor:
        if isinstance(self._sequences, Tensor):
            return self._sequences[start:stop]
        longest, device = int(self._sequences.lengths[start:stop].max()), self._codes.device
        places = self._offsets[start:stop, None] + torch.arange(longest, device=device)
        inside = places < self._offsets[start + 1 : stop + 1, None]
        letters = torch.arange(self._sequences.alphabet.size, device=device)[:, None]
        return ((self._codes[places * inside][:, None] == letters) & inside[:, None]).float()
