"""The table kernels for the mean over a sequence's windows: where training spends its time.

Shapes: `pooled` and `upstream` are (blocks, sequences, LANES), and `sums` is like `tables`.
`shares` holds one over each sequence's number of windows.
"""

import numpy as np

from cknseq.fused.lanes import LANES, load, spread, store, total
from cknseq.fused.tables import TABLE, Floats, RowStarts
from cknseq.jit import compiled
from cknseq.sequences.collection import Indices

_RUN = 2048  # Windows summed in one go, which bounds the rounding error on long sequences.
_NEGLIGIBLE = 1e-40  # Of a sum of squares. Less would give denormal products, which are slow.


@compiled
def pool_products(
    tables: Floats,
    starts: tuple[int, ...],
    rows: RowStarts,
    width: int,
    offsets: Indices,
    shares: Floats,
    pooled: Floats,
) -> None:
    """Set `pooled` to the mean, over each sequence's windows, of their products of rows."""
    for block in range(len(tables)):
        first = block * len(starts) * TABLE
        for sequence in range(len(shares)):
            run, end, whole = offsets[sequence], offsets[sequence + 1] - width + 1, spread(0)
            while run < end:
                summed = spread(0)
                for window in range(run, min(run + _RUN, end)):
                    product = load(tables, first + rows[np.uintp(window)])
                    for group in range(1, len(starts)):
                        row = rows[np.uintp(window + starts[group])]
                        product *= load(tables, first + group * TABLE + row)
                    summed += product
                whole, run = whole + summed, run + _RUN
            store(pooled, (block * len(shares) + sequence) * LANES, whole * shares[sequence])


@compiled
def backpropagate(
    tables: Floats,
    starts: tuple[int, ...],
    rows: RowStarts,
    width: int,
    offsets: Indices,
    shares: Floats,
    upstream: Floats,
    sums: Floats,
) -> None:
    """Add to `sums` the gradient of ⟨upstream, pooled⟩ by the logarithms of the tables."""
    for block in range(len(tables)):
        first = block * len(starts) * TABLE
        for sequence in range(len(shares)):
            weight = load(upstream, (block * len(shares) + sequence) * LANES)
            if total(weight * weight) < _NEGLIGIBLE:  # As for every strand that lost the max.
                continue
            weight *= shares[sequence]
            for window in range(offsets[sequence], offsets[sequence + 1] - width + 1):
                product = weight
                for group in range(len(starts)):
                    row = rows[np.uintp(window + starts[group])]
                    product *= load(tables, first + group * TABLE + row)
                for group in range(len(starts)):
                    place = first + group * TABLE + rows[np.uintp(window + starts[group])]
                    store(sums, place, load(sums, place) + product)


@compiled
def weigh_windows(
    tables: Floats, starts: tuple[int, ...], rows: RowStarts, head: Floats, weights: Floats
) -> None:
    """Add to `weights` each window's products of rows, summed with the head's weights."""
    for block in range(len(tables)):
        first, scales = block * len(starts) * TABLE, load(head, block * LANES)
        for window in range(len(weights)):
            product = scales
            for group in range(len(starts)):
                row = rows[np.uintp(window + starts[group])]
                product *= load(tables, first + group * TABLE + row)
            weights[window] += total(product)
