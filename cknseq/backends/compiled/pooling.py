"""The table kernels for the mean over a sequence's windows: where training spends its time.

Shapes: `pooled` and `upstream` are (blocks, sequences, LANES), and `sums` is like `tables`.
`scales` holds one over each sequence's number of windows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from cknseq.backends.compiled.tables import AT_ONCE, TABLE, Layout, RowStarts
from cknseq.jit import compiled
from cknseq.jit.definitions import primitive
from cknseq.jit.lanes import LANES, broadcast, load, store, total
from cknseq.sequences import Floats, Indices, Sequences
from cknseq.threads import in_threads

# The groups' starts in a window, each position's row, the width, the sequences' offsets, `scales`.
Lookups = tuple[tuple[int, ...], RowStarts, int, Indices, Floats]

_SUMMED_WINDOWS = 2048  # In one go, which bounds the rounding error on long sequences.
_NEGLIGIBLE = 1e-40  # Of a sum of squares. Less would give denormal products, which are slow.


class Windows:
    """Sequences as the rows of the tables that their windows look up."""

    def __init__(self, sequences: Sequences, width: int) -> None:
        self.sequences, self.layout = sequences, Layout(width, sequences.alphabet.size)
        self._shared = self.layout.starts, self.layout.rows(sequences.codes), width
        self._scales = (1 / np.maximum(sequences.window_counts(width), 1)).astype(np.float32)

    def lookups(self, start: int, stop: int) -> Lookups:
        """What the kernels here need of some of the sequences."""
        return *self._shared, self.sequences.offsets[start : stop + 1], self._scales[start:stop]


def by_blocks(
    kernel: Callable[..., None], threads: int, tables: Floats, windows: Any, *arrays: Floats
) -> None:
    """Threads take separate blocks of filters, so their number does not change the result."""

    def run(first: int, end: int) -> None:
        kernel(tables[first:end], windows, *(array[first:end] for array in arrays))

    in_threads(run, len(tables), threads)


def mean_responses(tables: Floats, strands: Sequences, width: int, threads: int) -> Floats:
    """Shape (strands, blocks × LANES)."""
    pooled = np.empty((len(tables), len(strands), LANES), np.float32)
    windows = Windows(strands, width).lookups(0, len(strands))
    by_blocks(pool_products, threads, tables, windows, pooled)
    return pooled.swapaxes(0, 1).reshape(len(strands), -1)


@primitive(ir.IntType(64))
def _row(builder: Any, rows: Any, index: Any, step: Any) -> Any:
    """`rows[index + step]`. `AT_ONCE` steps share one load, since loads limit these kernels."""
    word, kind = index.type, ir.IntType(16 * AT_ONCE)
    several = builder.load(builder.bitcast(builder.gep(rows, [index]), kind.as_pointer()), align=2)
    shifted = builder.lshr(builder.zext(several, word), builder.mul(step, word(16)))
    return builder.and_(shifted, word(0xFFFF))


@compiled
def pool_products(tables: Floats, windows: Lookups, pooled: Floats) -> None:
    """Set `pooled` to the mean, over each sequence's windows, of their products of rows."""
    starts, rows, width, offsets, scales = windows
    for block in range(len(tables)):
        first = block * len(starts) * TABLE
        for sequence in range(len(scales)):
            run, end, whole = offsets[sequence], offsets[sequence + 1] - width + 1, broadcast(0)
            while run < end:
                summed, stop = broadcast(0), min(run + _SUMMED_WINDOWS, end)
                for window in range(run, stop, AT_ONCE):
                    for step in range(AT_ONCE):
                        if window + step == stop:
                            break
                        product = load(tables, first + _row(rows, window, step))
                        for group in range(1, len(starts)):
                            row = _row(rows, window + starts[group], step)
                            product *= load(tables, first + group * TABLE + row)
                        summed += product
                whole, run = whole + summed, run + _SUMMED_WINDOWS
            store(pooled, (block * len(scales) + sequence) * LANES, whole * scales[sequence])


@compiled
def backpropagate(tables: Floats, windows: Lookups, upstream: Floats, sums: Floats) -> None:
    """Add to `sums` the gradient of ⟨upstream, pooled⟩ by the logarithms of the tables."""
    starts, rows, width, offsets, scales = windows
    for block in range(len(tables)):
        first = block * len(starts) * TABLE
        for sequence in range(len(scales)):
            weight = load(upstream, (block * len(scales) + sequence) * LANES)
            if total(weight * weight) < _NEGLIGIBLE:  # As for every strand that lost the max.
                continue
            weight *= scales[sequence]
            end = offsets[sequence + 1] - width + 1
            for window in range(offsets[sequence], end, AT_ONCE):
                for step in range(AT_ONCE):
                    product = weight if window + step < end else broadcast(0)
                    for group in range(len(starts)):
                        row = _row(rows, window + starts[group], step)
                        product *= load(tables, first + group * TABLE + row)
                    for group in range(len(starts)):
                        index = first + group * TABLE + _row(rows, window + starts[group], step)
                        store(sums, index, load(sums, index) + product)


@compiled
def add_kmer_weights(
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
