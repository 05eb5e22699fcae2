"""From the names that a user gave to a back end."""

import logging

from cknseq.backends.compiled.backend import CompiledBackend, obstacle_to_tables
from cknseq.backends.protocol import Backend
from cknseq.checks import check_choice, thread_count
from cknseq.errors import OptionError
from cknseq.model.architecture import Architecture
from cknseq.options import BACKENDS, DEVICES

log = logging.getLogger(__name__)


def choose_backend(
    architecture: Architecture, name: str, device: str, threads: int | None, trains: bool = False
) -> Backend:
    """The compiled one scores any single layer; gradients and deeper layers need its tables."""
    check_choice("backend", name, BACKENDS)
    check_choice("device", device, DEVICES)
    obstacle = obstacle_to_tables(architecture) if trains or architecture.is_deep else None
    obstacle = obstacle or ("needs the CPU" if device == "cuda" else None)
    if name == "fused" and obstacle:
        raise OptionError(f"the fused back end {obstacle}; choose the back end 'auto'")
    backend: Backend = CompiledBackend(thread_count(threads))
    if name == "reference" or obstacle:
        from cknseq.backends.torch.backend import TorchBackend, choose_device

        backend = TorchBackend(backend.threads, choose_device(device))
    reason = f" (the fused one {obstacle})" if name == "auto" and obstacle else ""
    where = f"{backend.threads} CPU thread(s)" if backend.device == "cpu" else "the GPU"
    log.info(f"back end: {backend.name}, on {where}{reason}")
    return backend
