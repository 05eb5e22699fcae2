"""The complexity of a model: its norm in the RKHS, which bounds |f(x) − f(y)| / ‖Φ(x) − Φ(y)‖."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from cknseq.core.kernels import DotProductKernel
from cknseq.core.layer import KernelLayer


@torch.no_grad()
def rkhs_norm(layer: KernelLayer, coefficients: Tensor) -> Tensor:
    """The norm of Σ v_j K(·, z_j): √(vᵀ κ(ZᵀZ) v), for each row v of (…, filters).

    For a head w on the layer's output, v = κ(ZᵀZ)^(−1/2) w.
    """
    rows = coefficients.double()
    return ((rows @ layer.gram().double()) * rows).sum(-1).clamp(min=0).sqrt()


@torch.no_grad()
def cnn_norm_bound(
    filters: Sequence[Tensor], head: Tensor, activation: Sequence[float], kernel: DotProductKernel
) -> float:
    """An upper bound on the RKHS norm of a CNN, for the exact kernel with its patches and poolings.

    Each unit of the CNN computes ‖x‖ σ(⟨w, x⟩ / ‖x‖), where ‖x‖ is the norm of the patch in the
    kernel's own map. With C²(t) = Σ (a_j² / b_j) tʲ for σ = Σ a_j uʲ and κ = Σ b_j uʲ, the bound is
    ‖f‖² ≤ ‖w_(n+1)‖² C²(‖w_n‖² C²(…)), in Frobenius norms, or spectral ones for a linear σ.

    Args:
        filters: Each layer's weights, as (out, in, *patch size), from the bottom.
        activation: The coefficients a_j, from a_0.
    """
    pairs = zip(activation, kernel.coefficients(len(activation)), strict=True)
    ratios = [0.0 if not a else a**2 / b if b > 0 else math.inf for a, b in pairs]
    is_linear, bound = not any(ratios[:1] + ratios[2:]), 1.0
    for weights in (layer.flatten(1).double() for layer in filters):
        squared = float(torch.linalg.matrix_norm(weights, 2 if is_linear else "fro")) ** 2 * bound
        # The constant term is paid by every unit.
        terms = (
            ratio * (squared**j if j else len(weights)) for j, ratio in enumerate(ratios) if ratio
        )
        bound = sum(terms)
    return math.sqrt(bound) * float(head.norm())
