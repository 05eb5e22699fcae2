"""The plain back end: one-hot tensors through the core."""

import torch
from torch import Tensor

from cknseq.core import KernelLayer, Signal, global_mean
from cknseq.sequences.collection import Sequences


def one_hot(sequences: Sequences, least_length: int = 0, device: str = "cpu") -> Tensor:
    """Shape (sequences, letters, length). Unknown letters and padding are all zero."""
    codes = torch.from_numpy(sequences.padded(least_length)).to(device)
    letters = torch.arange(sequences.alphabet.size, device=device)
    return (codes[:, None] == letters[:, None]).float()


def mean_responses(layer: KernelLayer, encoded: Tensor) -> Tensor:
    """Each anchor's mean response over the windows that hold no all-zero column."""
    return global_mean(layer.responses(Signal(encoded, encoded.ne(0).any(dim=1))))


class ReferencePooler:
    def __init__(self, sequences: Sequences) -> None:
        self._sequences = sequences

    def __call__(self, layer: KernelLayer, start: int, stop: int) -> Tensor:
        anchors = layer.anchors
        encoded = one_hot(self._sequences[start:stop], anchors.shape[-1], str(anchors.device))
        return mean_responses(layer, encoded.to(anchors.dtype))
