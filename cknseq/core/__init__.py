"""Convolutional kernel networks on signals of one to three dimensions.

Layers and poolings map a `Signal` to a `Signal`, and `KernelNetwork` stacks them.
`cknseq.core.derived` holds the derived kernels.
"""

from cknseq.core.alternating import train_alternating
from cknseq.core.exact import exact_gram
from cknseq.core.groups import Group, GroupPatches, Lift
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
from cknseq.core.learning import fit_head, train_network
from cknseq.core.linalg import inverse_sqrt
from cknseq.core.network import KernelNetwork
from cknseq.core.norms import cnn_norm_bound, rkhs_norm
from cknseq.core.patches import Gradients, Padding, Patches
from cknseq.core.pooling import GaussianPooling, global_max, global_mean
from cknseq.core.signal import Signal
from cknseq.core.stability import deform, instability, lipschitz_constant, recover

__all__ = [
    "ArcCosine",
    "DotProductKernel",
    "Exponential",
    "GaussianPooling",
    "Gradients",
    "Group",
    "GroupPatches",
    "InversePolynomial",
    "KernelLayer",
    "KernelNetwork",
    "Lift",
    "Linear",
    "Padding",
    "Patches",
    "Polynomial",
    "Signal",
    "Vovk",
    "cnn_norm_bound",
    "deform",
    "exact_gram",
    "fit_head",
    "global_max",
    "global_mean",
    "instability",
    "inverse_sqrt",
    "lipschitz_constant",
    "recover",
    "rkhs_norm",
    "spherical_kmeans",
    "train_alternating",
    "train_network",
]
