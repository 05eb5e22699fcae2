"""From the names that a user gave to a back end."""

import logging
from importlib.util import find_spec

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
    """The back end for a model and a user's choices.

    On a CPU, the fused one scores any single layer; gradients and deeper layers need tables.
    """
    check_choice("backend", name, BACKENDS)
    check_choice("device", device, DEVICES)
    if device == "cuda":
        # The GPU's kernels have run only in an interpreter, so they are not the default.
        obstacle = _obstacle_on_gpu(architecture) if name == "fused" else "is untested on a GPU"
    else:
        obstacle = obstacle_to_tables(architecture) if trains or architecture.is_deep else None
    if name == "fused" and obstacle:
        raise OptionError(f"the fused back end {obstacle}; choose the back end 'auto'")
    backend: Backend = CompiledBackend(thread_count(threads))
    if name == "reference" or obstacle or device == "cuda":
        from cknseq.backends.torch.backend import TorchBackend, choose_device

        backend = TorchBackend(backend.threads, choose_device(device))
        if name == "fused":
            from cknseq.backends.cuda.backend import CudaBackend

            backend = CudaBackend(backend.threads, backend.device)
    reason = f" (the fused one {obstacle})" if name == "auto" and obstacle else ""
    where = f"{backend.threads} CPU thread(s)" if backend.device == "cpu" else "the GPU"
    log.info(f"back end: {backend.name}, on {where}{reason}")
    return backend


def _obstacle_on_gpu(architecture: Architecture) -> str | None:
    if architecture.is_deep or architecture.alphabet == "protein":
        return "needs one layer on DNA or RNA to use a GPU"
    return obstacle_to_tables(architecture) or (
        None if find_spec("triton") else "needs the package triton to use a GPU"
    )
