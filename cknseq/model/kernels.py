"""κ of each kernel in numpy. `cknseq.core.kernels` defines them, and a test keeps both equal."""

from collections.abc import Callable

import numpy as np

from cknseq.model.architecture import LayerSettings


def _arc_cosine(cosines: np.ndarray) -> np.ndarray:
    cosines = cosines.clip(-1, 1)
    return (np.sqrt(1 - cosines**2) + (np.pi - np.arccos(cosines)) * cosines) / np.pi


def kappa(layer: LayerSettings) -> Callable[[np.ndarray], np.ndarray]:
    kernels: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "exponential": lambda cosines: np.exp(layer.alpha * (cosines - 1)),
        "arc-cosine": _arc_cosine,
        "inverse-polynomial": lambda cosines: 1 / (2 - cosines),
        "linear": lambda cosines: cosines,
        "polynomial": lambda cosines: ((1 + cosines) / 2) ** 2,
        "vovk": lambda cosines: (1 + cosines + cosines**2) / 3,
    }
    return kernels[layer.kernel]
