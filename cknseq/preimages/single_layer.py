"""From an anchor back to the probability matrix whose image is nearest to it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cknseq.model.weights import Weights
from cknseq.motifs.matrix import Matrix
from cknseq.sequences import Floats

PREIMAGE_STEPS, PREIMAGE_STEP_SIZE = 60, 0.3  # Of gradient ascent, where there is no closed form.

_GRID, _ZOOMS = np.linspace(0, 1, 17), 6  # Each zoom narrows the scale eightfold.
_LOG_SCALE_RANGE = (-3.0, 12.0)  # From a blank matrix to a consensus.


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


def embedded_preimages(model: Weights) -> Matrix:
    """For one layer on embedded letters, where the largest cosine has no closed form."""
    embedding, anchors = model.embedding, model.unit_anchors()
    assert embedding is not None

    def cosines_and_slopes(matrices: Floats) -> tuple[Floats, Floats]:
        images = embedding.T @ matrices
        images /= np.linalg.norm(images, axis=(1, 2), keepdims=True)
        cosines = (images * anchors).sum((1, 2))
        return cosines, embedding @ (anchors - cosines[:, None, None] * images)

    return ascend(preimages(model.letter_products().mT).mT.astype(np.float32), cosines_and_slopes)


def ascend(matrices: Floats, objective: Callable[[Floats], tuple[Floats, Floats]]) -> Matrix:
    """Projected gradient ascent from (filters, letters, length), to (filters, length, letters)."""
    best, best_values = matrices.copy(), np.full(len(matrices), -np.inf)
    for step in range(PREIMAGE_STEPS):
        values, slopes = objective(matrices)
        best[values > best_values] = matrices[values > best_values]
        best_values = np.maximum(values, best_values)
        slopes -= slopes.mean(1, keepdims=True)
        size = PREIMAGE_STEP_SIZE * (1 - step / PREIMAGE_STEPS)
        scales = 1 / np.abs(slopes).max((1, 2), keepdims=True).clip(min=1e-30) * size
        matrices = project_on_simplex((matrices + scales * slopes).mT).mT.astype(np.float32)
    return best.mT.astype(np.float64)


def project_on_simplex(rows: np.ndarray) -> Matrix:
    """The nearest probability vector to each row."""
    descending = -np.sort(-rows, axis=-1)
    shifts = (descending.cumsum(axis=-1) - 1) / np.arange(1, rows.shape[-1] + 1)
    return np.maximum(rows - shifts.max(axis=-1, keepdims=True), 0)
