"""Convolutional kernel networks on signals of one to three dimensions.

Layers and poolings map a `Signal` to a `Signal`, so `torch.nn.Sequential` stacks them.
"""

from cknseq.core.kernels import (
    ArcCosine,
    DotProductKernel,
    Exponential,
    InversePolynomial,
    Linear,
    Polynomial,
    Vovk,
)
from cknseq.core.kmeans import spherical_kmeans
from cknseq.core.layer import KernelLayer
from cknseq.core.linalg import inverse_sqrt
from cknseq.core.pooling import GaussianPooling, global_max, global_mean
from cknseq.core.signal import Signal

__all__ = [
    "ArcCosine",
    "DotProductKernel",
    "Exponential",
    "GaussianPooling",
    "InversePolynomial",
    "KernelLayer",
    "Linear",
    "Polynomial",
    "Signal",
    "Vovk",
    "global_max",
    "global_mean",
    "inverse_sqrt",
    "spherical_kmeans",
]
