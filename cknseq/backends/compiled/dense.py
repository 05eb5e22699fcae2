"""One layer by matrix products, for the kernels and widths that have no tables."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cknseq.model.kernels import kappa
from cknseq.model.weights import Weights
from cknseq.sequences import Floats, Mask, Sequences
from cknseq.threads import in_threads


def correlate(one_hot: Floats, filters: Floats) -> tuple[Floats, Mask]:
    """Each window's products (sequences, windows, filters), and whether its letters are known."""
    windows = sliding_window_view(one_hot, filters.shape[2], axis=2).swapaxes(1, 2)
    known = np.all(sliding_window_view(one_hot.any(1), filters.shape[2], axis=1), 2)
    return np.tensordot(windows, filters, ((2, 3), (1, 2))), known


def mean_responses(model: Weights, strands: Sequences, threads: int) -> Floats:
    (layer,), norm = model.architecture.layers, math.sqrt(model.architecture.width)
    anchors = model.letter_products() / norm
    means = np.empty((len(strands), layer.filters), np.float32)

    def pool(start: int, stop: int) -> None:
        cosines, known = correlate(strands[start:stop].one_hot(layer.width), anchors)
        sums = kappa(layer)(cosines).sum(1, np.float64, where=known[..., None])
        means[start:stop] = norm * sums / known.sum(1, keepdims=True).clip(min=1)

    in_threads(pool, len(strands), threads)
    return means
