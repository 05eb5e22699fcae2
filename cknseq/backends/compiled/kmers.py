"""A one-layer model as a weight for each k-mer: a strand's score is their mean plus the bias."""

import math

import numpy as np

from cknseq.backends.compiled.pooling import add_kmer_weights
from cknseq.backends.compiled.tables import Layout
from cknseq.jit import compiled
from cknseq.jit.lanes import LANES, prefetch
from cknseq.model.kernels import kappa
from cknseq.model.weights import Weights
from cknseq.sequences import Codes, Floats
from cknseq.threads import in_threads

MAX_TABLE_WIDTH = 12  # 134 MB for both strands.

_ROWS, _AHEAD = 64, 64  # Filled at once, and prefetched.


def kmer_table(model: Weights, strands: int, threads: int) -> Floats:
    """All k-mers' weights, as (k-mers in alphabetical order, strands), from their halves."""
    (layer,), width = model.architecture.layers, model.architecture.width
    kernel, head = kappa(layer), model.head[0] * math.sqrt(width)
    table = np.empty((4 ** (width // 2), 4 ** (width - width // 2), strands), np.float32)

    def fill(first: int, end: int) -> None:
        for strand in range(strands):
            anchors = model.letter_products(strand == 1) / math.sqrt(width)
            left, right = map(partial_sums, np.split(anchors, [width // 2], axis=2))
            # Each half's maximum is taken out, so that neither factor overflows.
            peaks = right.max(0)
            factors = np.exp(layer.alpha * (right - peaks)).T
            for rows in (slice(_ROWS * chunk, _ROWS * (chunk + 1)) for chunk in range(first, end)):
                if layer.is_exponential:
                    table[rows, :, strand] = (kernel(left[rows] + peaks) * head) @ factors
                else:
                    table[rows, :, strand] = [kernel(row + right) @ head for row in left[rows]]

    in_threads(fill, math.ceil(len(table) / _ROWS), threads)
    return table.reshape(-1, strands)


def partial_sums(anchors: np.ndarray) -> np.ndarray:
    """From (filters, 4, positions) to each word's dot products, as (4 ** positions, filters)."""
    sums = np.zeros((1, len(anchors)), anchors.dtype)
    for column in anchors.T:
        sums = (sums[:, None] + column).reshape(-1, len(anchors))
    return sums


def look_up(table: Floats, width: int, codes: Codes) -> Floats:
    weights = np.empty((table.shape[1], max(len(codes) - width + 1, 0)), np.float32)
    if weights.size:
        _look_up(table, width, codes, np.zeros(_AHEAD, np.uintp), weights)
    return weights


@compiled
def _look_up(table: Floats, width: int, codes: Codes, waiting: np.ndarray, weights: Floats) -> None:
    """Both strands lie in one cache line, which is asked for well before it is read."""
    plus, minus, last, word = weights[0], weights[len(weights) - 1], table.shape[1] - 1, 0
    for position in range(len(codes) + _AHEAD):
        slot, window = np.uintp(position) % np.uintp(_AHEAD), position - _AHEAD - width + 1
        if window >= 0:
            plus[window] = table[waiting[slot], 0]
            minus[window] = table[waiting[slot], np.uintp(last)]
        word = (4 * word + (codes[np.uintp(min(position, len(codes) - 1))] & 3)) & (len(table) - 1)
        waiting[slot] = word
        prefetch(table, word * table.shape[1])
    for position in range(len(codes)):
        if codes[position] > 3:
            for window in range(max(position - width + 1, 0), min(position + 1, len(plus))):
                plus[window] = minus[window] = 0


def score_kmers(model: Weights, tables: list[Floats], codes: Codes) -> Floats:
    """The k-mers' weights from tables of triplets, where a table of all k-mers would not pay."""
    layout = Layout(model.architecture.width, model.alphabet.size)
    rows, head = layout.rows(codes), np.pad(model.head[0], (0, -model.head.size % LANES))
    weights = np.zeros((len(tables), max(len(codes) - layout.width + 1, 0)), np.float32)
    for strand, strand_tables in zip(weights, tables, strict=True):
        add_kmer_weights(strand_tables, layout.starts, rows, head, strand)
    return weights
