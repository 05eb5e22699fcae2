"""Gradients through the later layers of a deep model."""

import torch

from cknseq.backends.protocol import Backend
from cknseq.backends.torch.threads import torch_threads
from cknseq.core import Signal, global_mean
from cknseq.model.network import Model
from cknseq.model.weights import Weights
from cknseq.sequences import Floats, Mask


@torch.enable_grad()
def score_gradient(model: Weights, responses: Floats, known: Mask, backend: Backend) -> Floats:
    """The first task's gradient by the first layer's responses (sequences, windows, filters)."""
    module = Model.from_weights(model).to(backend.device).requires_grad_(False)
    values, mask = (torch.from_numpy(array).to(backend.device) for array in (responses, known))
    with torch_threads(backend.threads):
        last = module.last_responses(Signal(values.requires_grad_().mT, mask))
        (gradient,) = torch.autograd.grad((global_mean(last) @ module.head.weight[0]).sum(), values)
    return gradient.cpu().numpy()
