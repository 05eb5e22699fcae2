"""The choice of back end, device and threads."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from cknseq.checks import check_choice, thread_count
from cknseq.core import Exponential, GaussianPooling, KernelLayer, Signal
from cknseq.errors import OptionError
from cknseq.fused.choices import BACKENDS, DEVICES, FUSED_WIDTHS
from cknseq.fused.cpu import TablePooler
from cknseq.fused.letters import LetterLayer
from cknseq.fused.reference import ReferencePooler
from cknseq.sequences.collection import Sequences

log = logging.getLogger(__name__)


class Pooler(Protocol):
    """Sequences made ready for one back end."""

    def __call__(self, layer: LetterLayer, start: int, stop: int) -> Tensor:
        """Each anchor's mean response on these rows, as (stop − start, filters)."""

    def locally(
        self, layer: LetterLayer, pooling: GaussianPooling, start: int, stop: int
    ) -> Signal:
        """The responses after a Gaussian pooling."""


@dataclass(frozen=True)
class Backend:
    name: str
    device: str
    threads: int

    def prepare(self, sequences: Sequences, width: int, least_length: int = 0) -> Pooler:
        """For a first layer of this width. Shorter sequences are padded to `least_length`."""
        least_length = max(width, least_length)
        if self.name == "reference":
            return ReferencePooler(sequences, least_length, self.device)
        return TablePooler(sequences, width, least_length, self.threads)

    def batch_letters(self, filters: int, is_deep: bool) -> int:
        """How many letters to score at once. Only one fused layer keeps no window's responses."""
        return (2**22 if self.name == "reference" or is_deep else 2**26) // max(filters, 32)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Give the cores to either torch or the table kernels, never to both."""
        before = torch.get_num_threads()
        torch.set_num_threads(self.threads if self.name == "reference" else 1)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def choose_backend(
    layer: KernelLayer, backend: str = "auto", device: str = "auto", threads: int | None = None
) -> Backend:
    check_choice("backend", backend, BACKENDS)
    check_choice("device", device, DEVICES)
    obstacle = _obstacle_to_fusing(layer, device)
    if backend == "fused" and obstacle:
        raise OptionError(f"the fused back end {obstacle}; choose the back end 'auto'")
    name = "reference" if backend == "reference" or obstacle else "fused"
    device = "cpu" if name == "fused" else _choose_device(device)
    chosen = Backend(name, device, thread_count(threads))
    reason = f" (the fused one {obstacle})" if backend == "auto" and obstacle else ""
    where = f"{chosen.threads} CPU thread(s)" if device == "cpu" else "the GPU"
    log.info(f"back end: {name}, on {where}{reason}")
    return chosen


def _choose_device(device: str) -> str:
    if device == "cpu":
        return device
    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        cause = "no GPU is visible" if torch.version.cuda else "this torch was built without CUDA"
        raise OptionError(f"cannot use the device 'cuda': {cause}; choose 'cpu'")
    return "cpu"


def _obstacle_to_fusing(layer: KernelLayer, device: str) -> str | None:
    if not isinstance(layer.kernel, Exponential):
        return "needs the exponential kernel"
    if layer.patch_size[0] not in FUSED_WIDTHS:
        return f"needs a width from {FUSED_WIDTHS[0]} to {FUSED_WIDTHS[-1]}"
    if device == "cuda":
        return "needs the CPU"
    return None
