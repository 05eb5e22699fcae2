"""The torch back end, which the compiled one is tested against."""

from collections.abc import Iterator
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from cknseq.backends.protocol import Backend, KmerScorer, Objective, bases_at_once, score_each_kmer
from cknseq.backends.torch.optimiser import TorchOptimiser
from cknseq.backends.torch.threads import torch_threads
from cknseq.core import GaussianPooling, KernelLayer, Signal, global_mean
from cknseq.errors import OptionError
from cknseq.model.architecture import Architecture
from cknseq.model.layers import as_signal
from cknseq.model.network import Model
from cknseq.model.weights import Weights
from cknseq.sequences import Codes, Floats, Indices, Sequences


class TorchBackend:
    name = "reference"

    def __init__(self, threads: int, device: str = "cpu") -> None:
        self.threads, self.torch_threads, self.device = threads, threads, device

    def batch_bases(self, architecture: Architecture) -> int:
        return bases_at_once(architecture)

    def responses(self, model: Weights, sequences: Sequences) -> Iterator[tuple[Indices, Floats]]:
        return array_responses(model, sequences, self)

    def kmer_scorer(self, model: Weights, bases: int) -> KmerScorer:
        lock = Lock()  # torch's number of threads is global.

        def score(codes: Codes) -> Floats:
            with lock:
                return score_each_kmer(self, model, codes)

        return score

    def pooler(self, strands: Sequences, architecture: Architecture) -> "TorchPooler":
        return TorchPooler(strands, architecture.width, self.device)

    def optimiser(self, model: Weights, objective: Objective, sample: Floats) -> TorchOptimiser:
        return TorchOptimiser.of(model, objective, sample, self)


class TorchPooler:
    """A `Pooler` in plain torch. Sequences go to the device once, at a byte a base."""

    def __init__(self, sequences: Sequences, min_length: int, device: str) -> None:
        self._sequences, self._min_length = sequences, min_length
        arrays = np.append(sequences.codes, np.uint8(0)), sequences.offsets
        self._codes, self._offsets = (torch.from_numpy(array).to(device) for array in arrays)

    def globally(self, layer: KernelLayer, start: int, stop: int) -> Tensor:
        return global_mean(self._responses(layer, start, stop))

    def locally(
        self, layer: KernelLayer, pooling: GaussianPooling, start: int, stop: int
    ) -> Signal:
        return pooling(self._responses(layer, start, stop))

    def _responses(self, layer: KernelLayer, start: int, stop: int) -> Signal:
        length = int(self._sequences.lengths[start:stop].max(initial=self._min_length))
        positions = self._offsets[start:stop, None] + torch.arange(
            length, device=self._codes.device
        )
        inside = positions < self._offsets[start + 1 : stop + 1, None]
        letters = torch.arange(self._sequences.alphabet.size, device=inside.device)[:, None]
        one_hot = (self._codes[positions * inside][:, None] == letters) & inside[:, None]
        return layer.responses(as_signal(one_hot.to(layer.anchors)))


def choose_device(device: str) -> str:
    if device != "cpu" and torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        cause = "no GPU is visible" if torch.version.cuda else "this torch was built without CUDA"
        raise OptionError(f"cannot use the device 'cuda': {cause}; choose 'cpu'")
    return "cpu"


@torch.no_grad()
def tensor_responses(
    model: Model, sequences: Sequences, backend: Backend
) -> Iterator[tuple[Indices, Tensor]]:
    """`Backend.responses` for a module, through the back end's pooler."""
    with torch_threads(backend.torch_threads), KernelLayer.frozen(model.layers[:-1]):
        for rows in sequences.batches(backend.batch_bases(model.architecture)):
            pooler = model.prepare(sequences[rows], backend)
            pooled = model.pooled(pooler, 0, len(rows) * model.architecture.strand_count)
            yield rows, pooled.unflatten(0, (len(rows), -1))


def array_responses(
    model: Weights, sequences: Sequences, backend: Backend
) -> Iterator[tuple[Indices, Floats]]:
    batches = tensor_responses(Model.from_weights(model).to(backend.device), sequences, backend)
    return ((rows, pooled.cpu().numpy()) for rows, pooled in batches)
