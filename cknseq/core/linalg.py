"""The inverse square root of a kernel matrix."""

from typing import Any

import torch
from torch import Tensor


def inverse_sqrt(matrix: Tensor, ridge: float = 0.0) -> Tensor:
    """(A + ridge · I)^(−1/2) for a symmetric positive semi-definite A.

    The gradient is exact also at repeated eigenvalues, where that of `eigh` is infinite.
    """
    return _InverseSqrt.apply(matrix, ridge)


class _InverseSqrt(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Tensor, ridge: float) -> Tensor:
        eigenvalues, vectors = torch.linalg.eigh(matrix.double())
        roots = (eigenvalues.clamp(min=0) + ridge).sqrt()
        ctx.save_for_backward(roots, vectors)
        return ((vectors / roots) @ vectors.T).to(matrix.dtype)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        roots, vectors = ctx.saved_tensors
        # The divided differences of e^(−1/2), with the factor e_i − e_j cancelled.
        slopes = -1 / (roots[:, None] * roots * (roots[:, None] + roots))
        rotated = vectors.T @ gradient.double() @ vectors
        return (vectors @ (slopes * rotated) @ vectors.T).to(gradient.dtype), None
