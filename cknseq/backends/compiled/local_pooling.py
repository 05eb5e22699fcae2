"""The table kernels for a first layer that others follow: Gaussian sums, not a global mean.

Shapes: `pooled` and `upstream` are (blocks, sequences, samples, LANES); see also `pooling`.
"""

import numpy as np

from cknseq.backends.compiled.tables import TABLE, RowStarts
from cknseq.jit import compiled
from cknseq.jit.lanes import LANES, broadcast, load, store
from cknseq.sequences import Floats, Indices

# As `pooling.Lookups`, with the Gaussian and the stride in place of the scales.
Lookups = tuple[tuple[int, ...], RowStarts, int, Indices, Floats, int]


def pool_locally(tables: Floats, windows: Lookups, pooled: Floats) -> None:
    """Set each sample to the sum of the products of the windows around it, under the Gaussian."""
    products = np.empty(pooled.shape[2] * windows[-1] * LANES, np.float32)
    _pool_locally(tables, windows, pooled, products)


@compiled
def _pool_locally(tables: Floats, windows: Lookups, pooled: Floats, products: Floats) -> None:
    starts, rows, width, offsets, gaussian, stride = windows
    _, sequences, samples, _ = pooled.shape
    for block in range(len(tables)):
        table = block * len(starts) * TABLE
        for sequence in range(sequences):
            lookups = rows[offsets[sequence] :]
            count = offsets[sequence + 1] - offsets[sequence] - width + 1
            for window in range(count):
                product = load(tables, table + lookups[np.uintp(window)])
                for group in range(1, len(starts)):
                    row = lookups[np.uintp(window + starts[group])]
                    product *= load(tables, table + group * TABLE + row)
                store(products, window * LANES, product)
            for sample in range(samples):
                summed, first = broadcast(0), sample * stride - len(gaussian) // 2
                for window in range(max(first, 0), min(first + len(gaussian), count)):
                    summed += load(products, window * LANES) * gaussian[np.uintp(window - first)]
                store(pooled, ((block * sequences + sequence) * samples + sample) * LANES, summed)


@compiled
def backpropagate_locally(tables: Floats, windows: Lookups, upstream: Floats, sums: Floats) -> None:
    """Add to `sums` the gradient of ⟨upstream, pooled⟩ by the logarithms of the tables."""
    starts, rows, width, offsets, gaussian, stride = windows
    (_, sequences, samples, _), radius = upstream.shape, len(gaussian) // 2
    for block in range(len(tables)):
        table = block * len(starts) * TABLE
        for sequence in range(sequences):
            lookups = rows[offsets[sequence] :]
            for window in range(offsets[sequence + 1] - offsets[sequence] - width + 1):
                product = broadcast(0)
                first = max(0, window - radius + stride - 1) // stride
                for sample in range(first, min((window + radius) // stride + 1, samples)):
                    index = ((block * sequences + sequence) * samples + sample) * LANES
                    product += load(upstream, index) * gaussian[window - sample * stride + radius]
                for group in range(len(starts)):
                    row = lookups[np.uintp(window + starts[group])]
                    product *= load(tables, table + group * TABLE + row)
                for group in range(len(starts)):
                    index = table + group * TABLE + lookups[np.uintp(window + starts[group])]
                    store(sums, index, load(sums, index) + product)
