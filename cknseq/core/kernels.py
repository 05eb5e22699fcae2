"""Dot-product kernels: K(x, y) = ‖x‖ ‖y‖ κ(cos(x, y)), scaled so that κ(1) = 1."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize


class DotProductKernel(ABC):
    """K(x, y) = ‖x‖ ‖y‖ κ(cos(x, y)). A subclass gives κ, for each cosine of a tensor."""

    @abstractmethod
    def __call__(self, cosine: Tensor) -> Tensor: ...

    def with_slope(self, cosine: Tensor) -> tuple[Tensor, Tensor]:
        """κ and κ' at each cosine, for gradients worked out by hand."""
        with torch.enable_grad():
            cosine = cosine.detach().requires_grad_()
            values = self(cosine)
            return values.detach(), torch.autograd.grad(values.sum(), cosine)[0]

    def coefficients(self, count: int) -> list[float]:
        """The first few b_j of κ(u) = Σ b_j uʲ. None is negative for a positive definite κ."""
        with torch.enable_grad():
            zero = torch.zeros((), dtype=torch.float64, requires_grad=True)
            derivatives = [self(zero)]
            while len(derivatives) < count and derivatives[-1].requires_grad:
                derivatives += torch.autograd.grad(
                    derivatives[-1], zero, create_graph=True, materialize_grads=True
                )
        found = [slope.item() / math.factorial(order) for order, slope in enumerate(derivatives)]
        return (found + [0.0] * count)[:count]

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        """K between the rows of `x` (n, d) and those of `y` (m, d), as (n, m)."""
        cosines = normalize(x, dim=1) @ normalize(y, dim=1).T
        return x.norm(dim=1)[:, None] * y.norm(dim=1) * self(cosines)


@dataclass(frozen=True)
class Linear(DotProductKernel):
    """κ(u) = u."""

    def __call__(self, cosine: Tensor) -> Tensor:
        return cosine


@dataclass(frozen=True)
class Exponential(DotProductKernel):
    """κ(u) = exp((u − 1) / σ²): on the unit sphere, a Gaussian of width σ."""

    sigma: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.sigma < math.inf:
            raise ValueError(f"sigma must be a positive number, not {self.sigma}")

    @property
    def alpha(self) -> float:
        return self.sigma**-2

    def __call__(self, cosine: Tensor) -> Tensor:
        return torch.exp(self.alpha * (cosine - 1))

    def with_slope(self, cosine: Tensor) -> tuple[Tensor, Tensor]:
        values = (cosine.detach() - 1).mul_(self.alpha).exp_()
        return values, self.alpha * values


@dataclass(frozen=True)
class InversePolynomial(DotProductKernel):
    """κ(u) = 1 / (2 − u)."""

    def __call__(self, cosine: Tensor) -> Tensor:
        return 1 / (2 - cosine)


@dataclass(frozen=True)
class Polynomial(DotProductKernel):
    """κ(u) = ((offset + u) / (offset + 1)) ** degree."""

    degree: int = 2
    offset: float = 1.0

    def __post_init__(self) -> None:
        if self.degree < 1 or self.degree % 1 or self.offset < 0:
            raise ValueError("degree must be a whole number from 1, and offset at least 0")

    def __call__(self, cosine: Tensor) -> Tensor:
        return ((self.offset + cosine) / (self.offset + 1)) ** self.degree


@dataclass(frozen=True)
class ArcCosine(DotProductKernel):
    """κ(u) = (sin θ + (π − θ) cos θ) / π, with θ = arccos u: an infinitely wide ReLU layer."""

    def __call__(self, cosine: Tensor) -> Tensor:
        return _ArcCosine.apply(cosine)

    def coefficients(self, count: int) -> list[float]:
        # κ'' = 1 / (π √(1 − u²)), whose series is integrated twice.
        def beyond_linear(order: int) -> float:
            half = order // 2 - 1
            return math.comb(2 * half, half) / 4**half / math.pi / (order * (order - 1))

        higher = (0.0 if order % 2 else beyond_linear(order) for order in range(2, count))
        return [1 / math.pi, 0.5, *higher][:count]


@dataclass(frozen=True)
class Vovk(DotProductKernel):
    """κ(u) = (1 + u + u²) / 3."""

    def __call__(self, cosine: Tensor) -> Tensor:
        return (1 + cosine + cosine**2) / 3


class _ArcCosine(torch.autograd.Function):
    """κ with its slope 1 − θ/π. At ±1, autograd would subtract two infinite terms."""

    @staticmethod
    def forward(ctx: Any, cosine: Tensor) -> Tensor:
        angle = cosine.clamp(-1, 1).acos()
        ctx.save_for_backward(angle)
        return (angle.sin() + (math.pi - angle) * angle.cos()) / math.pi

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (angle,) = ctx.saved_tensors
        return gradient * (1 - angle / math.pi)
