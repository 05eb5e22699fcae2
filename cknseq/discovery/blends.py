"""Telling a blend of two motifs from one motif, by the dependence between its positions."""

import numpy as np

from cknseq.enrichment.matrix_scan import MatrixScan
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import with_floor

MIN_SITES = 4  # Of each motif. Fewer cannot be counted into a matrix.
BLEND_BITS = 0.9  # What one letter tells of the rest. Two positions that differ give 1.
BLEND_NOISE = 3  # Each position's share counts beyond so many times what chance gives.


def blended_motifs(scan: MatrixScan) -> list[Matrix]:
    """The two matrices, if the sites in the positives are of two motifs; otherwise none."""
    contrast, width = scan.contrast, len(scan.probabilities)
    sites = scan.curve.sites
    sites = sites.select(contrast.is_positive[sites.rows] & (sites.scores >= scan.threshold))
    if (count := len(sites.rows)) < 2 * MIN_SITES:
        return []
    words = contrast.sequences.subsequences(sites.starts, np.full(count, width))
    size = contrast.sequences.alphabet.size
    one_hot = np.eye(size, dtype=np.float32)[words.oriented(sites.reverse).codes].reshape(count, -1)
    # Each letter at each position splits the sites in two: those that have it, and the rest.
    total = one_hot.sum(0).reshape(width, size)
    having = (one_hot.T @ one_hot).reshape(-1, width, size)
    shared_bits = (_entropy(total) - _entropy(having) - _entropy(total - having)) / count
    noise_bits = (size - 1) / (2 * np.log(2) * count)
    gains = np.maximum(shared_bits - BLEND_NOISE * noise_bits, 0)
    gains = (gains * (1 - np.eye(width)).repeat(size, 0)).sum(1)
    if gains.max() < BLEND_BITS:
        return []
    parts = having[gains.argmax()], total - having[gains.argmax()]
    return [with_floor(part.astype(float) / part.sum(1, keepdims=True)) for part in parts]


def _entropy(counts: np.ndarray) -> np.ndarray:
    """At each position, in bits, summed over the sites."""
    frequencies = counts / np.maximum(counts.sum(-1, keepdims=True), 1)
    return -(counts * np.log2(np.where(counts > 0, frequencies, 1))).sum(-1)
