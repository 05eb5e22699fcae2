"""From an anchor back to the probability matrix whose image is nearest to it."""

import numpy as np
from numpy.typing import NDArray

from cknseq.motifs.matrix import Matrix

_GRID = np.linspace(0, 1, 17)
_ZOOMS = 6
_LOG_SCALE_RANGE = (-3.0, 12.0)


def preimages(anchors: NDArray[np.floating]) -> Matrix:
    """For anchors (filters, width, letters), the matrices y that minimise ‖φ(y/‖y‖) − φ(z)‖.

    With an increasing κ that is the largest cosine between y and z. Unless y is scaled to the
    sphere, the homogeneous kernel rewards a small ‖y‖, and every motif comes out blank. The
    optimum is the row-wise projection of s·z on the simplex for some scale s, and the cosine
    has one peak in s, which a shrinking grid finds.
    """
    directions = anchors.astype(np.float64)
    directions /= np.linalg.norm(directions, axis=(1, 2), keepdims=True)
    low, high = (np.full(len(directions), bound) for bound in _LOG_SCALE_RANGE)
    filters = np.arange(len(directions))
    for _ in range(_ZOOMS):
        log_scales = low + (high - low) * _GRID[:, None]
        candidates = project_on_simplex(np.exp(log_scales)[..., None, None] * directions)
        cosines = (candidates * directions).sum((2, 3)) / np.linalg.norm(candidates, axis=(2, 3))
        best = cosines.round(12).argmax(axis=0)
        low = log_scales[np.maximum(best - 1, 0), filters]
        high = log_scales[np.minimum(best + 1, len(_GRID) - 1), filters]
    return candidates[best, filters]


def project_on_simplex(rows: Matrix) -> Matrix:
    """The nearest probability vector to each row."""
    descending = -np.sort(-rows, axis=-1)
    shifts = (descending.cumsum(axis=-1) - 1) / np.arange(1, rows.shape[-1] + 1)
    return np.maximum(rows - shifts.max(axis=-1, keepdims=True), 0)
