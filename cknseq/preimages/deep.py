"""The pre-images of a deep model's last filters."""

import numpy as np
import torch
from torch import Tensor

from cknseq.core import KernelLayer, Signal
from cknseq.model.network import Model
from cknseq.model.weights import Weights
from cknseq.motifs.matrix import Matrix
from cknseq.preimages.single_layer import ascend, preimages
from cknseq.sequences import Floats


def deep_preimages(model: Weights) -> Matrix:
    """For each filter, the matrix over its receptive field that maximises its response.

    Each window is scaled to the sphere by the first layer, so a blank matrix has nothing to gain.
    """
    module = Model.from_weights(model).requires_grad_(False)
    length, position = _receptive_field(module)

    def objective(matrices: Floats) -> tuple[Floats, Floats]:
        leaf = torch.from_numpy(matrices).requires_grad_()
        values = _log_responses(module, leaf, position).diagonal()
        return values.detach().numpy(), torch.autograd.grad(values.sum(), leaf)[0].numpy()

    with KernelLayer.frozen(module), torch.enable_grad():
        return ascend(_starts(module, length, position).numpy(), objective)


def _receptive_field(model: Model) -> tuple[int, int]:
    """The length of an input in which a last patch touches no edge, and that patch's position."""
    stride, reach = 1, 0
    for pooling in model.poolings:
        reach += stride * (len(pooling.bell()) // 2)
        stride *= pooling.subsampling
    position = -(-reach // stride)
    return position * stride + model.architecture.width + reach, position


def _log_responses(model: Model, matrices: Tensor, position: int) -> Tensor:
    """Shape (matrices, filters). A soft window counts as much as one of letters."""
    layer = model.first_layer
    first = layer.responses(Signal(matrices)).values
    energies = layer.embed(matrices).square().sum(1, keepdim=True)
    signal = Signal(first * torch.avg_pool1d(energies, layer.patch_size[0], 1).rsqrt())
    return model.last_responses(signal).values[:, :, position].clamp(min=1e-30).log()


def _starts(model: Model, length: int, position: int) -> Tensor:
    """Of the first layer's pre-images at every offset, each filter's best."""
    pieces = torch.from_numpy(preimages(model.first_layer.letter_products().mT.numpy())).mT.float()
    _, letters, width = pieces.shape
    starts = torch.empty(model.architecture.filters, letters, length)
    best = torch.full((len(starts),), -torch.inf)
    for offset in np.unique(np.linspace(0, length - width, 32).round().astype(int)):
        margins = offset, length - width - offset
        placed = torch.nn.functional.pad(pieces, margins, value=1 / letters)
        values, rows = _log_responses(model, placed, position).max(0)
        starts[values > best], best = placed[rows[values > best]], torch.maximum(values, best)
    return starts
