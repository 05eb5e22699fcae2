"""The tables that the kernels look windows up in.

On one-hot input the exponential kernel is a product of one factor for each position. A window
is cut into groups of three bases, and each group gets a table of the 64 products. A window
of 12 then costs four rows and three multiplications, with no `exp`. An amino acid is a group by
itself.

Filters go in blocks of `LANES`, whose tables stay in cache. Where 3 does not divide
the width, the last group overlaps the one before it and ignores the bases that they share.

Shapes: `tables` (blocks, groups × ROWS, LANES) and `factors` (blocks, width × letters + 2, LANES).
The last two rows of the factors hold 1, for a letter that a group ignores, and 0.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cknseq.jit import compiled
from cknseq.jit.lanes import LANES, aligned_zeros, broadcast, load, store
from cknseq.jit.machine import processor
from cknseq.model.weights import Weights
from cknseq.sequences import Codes, Floats, Indices

RowStarts = NDArray[np.uint16]

TABLE_WIDTHS = range(4, 33)
_GROUP = 3
_UNKNOWN_ROW = 4**_GROUP  # Holds zeros, so a window with an unknown letter adds nothing.
_ROWS = _UNKNOWN_ROW + 1
TABLE = _ROWS * LANES
# The `RowStarts` in one load. Beside narrower vectors, taking them apart costs more than it saves.
AT_ONCE = 4 if processor().has_wide_floats else 1


@dataclass(frozen=True)
class Layout:
    """How windows of a width, in an alphabet of so many letters, are cut into groups."""

    width: int
    letters: int

    @property
    def _group(self) -> int:
        return _GROUP if self.letters == 4 else 1

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """A tuple, so that numba knows the number of groups and unrolls the loops over them."""
        last = self.width - self._group
        return tuple(min(start, last) for start in range(0, self.width, self._group))

    @cached_property
    def factor_indices(self) -> Indices:
        """For each row of a block's tables, where its three factors are in the block's."""
        unit_row, count = self.width * self.letters, self.letters**self._group
        spellings = np.unravel_index(np.arange(count), (self.letters,) * self._group)
        indices = np.full((len(self.starts), _ROWS, _GROUP), unit_row)
        indices[:, count:] = unit_row + 1
        for position in range(self.width):
            group = position // self._group
            step = position - self.starts[group]
            indices[group, :count, step] = position * self.letters + spellings[step]
        return LANES * indices.reshape(-1, _GROUP)

    def rows(self, codes: Codes) -> RowStarts:
        """For each position, where the row for the group of letters from there is in a table.

        Unknown rows follow, so that `AT_ONCE` can be read from any position.
        """
        rows = np.empty(len(codes) + AT_ONCE - 1, np.uint16)
        rows[max(len(codes) - _GROUP + 1, 0) :] = LANES * _UNKNOWN_ROW
        if self._group == 1:
            rows[: len(codes)] = np.where(codes < self.letters, codes, _UNKNOWN_ROW)
            rows[: len(codes)] *= LANES
        else:
            _triplet_rows(codes, rows)
        return rows

    def new_factors(self, blocks: int) -> Floats:
        factors = aligned_zeros(blocks, self.width * self.letters + 2, LANES)
        factors[:, -2] = 1
        return factors

    def new_tables(self, blocks: int) -> Floats:
        return aligned_zeros(blocks, len(self.factor_indices), LANES)


def in_blocks(values: Floats) -> Floats:
    """From (filters, rows) to (blocks, rows, LANES), with zeros in spare lanes."""
    padded = np.zeros((-(-len(values) // LANES), LANES, values.shape[1]), np.float32)
    padded.reshape(-1, values.shape[1])[: len(values)] = values
    return padded.transpose(0, 2, 1)


def from_blocks(blocks: Floats, filters: int) -> Floats:
    return blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])[:filters]


def model_tables(model: Weights, reverse: bool = False) -> Floats:
    (layer,), products = model.architecture.layers, model.letter_products(reverse)
    return response_tables(products, layer.alpha, Layout(layer.width, model.alphabet.size))


def response_tables(products: Floats, alpha: float, layout: Layout) -> Floats:
    """The tables of √k · exp(α (cos(z, x) − 1)), from products (filters, letters, width)."""
    logs = products.transpose(0, 2, 1).astype(np.float64) * (alpha / math.sqrt(layout.width))
    # With each position's largest factor taken out, no partial product overflows.
    peaks = logs.max(2, keepdims=True)
    logs -= peaks
    logs[:, 0] += peaks.sum(1) + math.log(layout.width) / 2 - alpha
    blocks = in_blocks(np.exp(logs).reshape(len(logs), -1))
    factors, tables = layout.new_factors(len(blocks)), layout.new_tables(len(blocks))
    factors[:, :-2] = blocks
    fill_tables(factors, layout.factor_indices, tables)
    return tables


@compiled
def _triplet_rows(codes: Codes, rows: RowStarts) -> None:
    for position in range(len(codes) - 2):
        first, second, third = codes[position], codes[position + 1], codes[position + 2]
        known = (first | second | third) < 4
        rows[position] = LANES * (16 * first + 4 * second + third if known else _UNKNOWN_ROW)


@compiled
def fill_tables(factors: Floats, indices: Indices, tables: Floats) -> None:
    for block in range(len(tables)):
        first = block * factors.shape[1] * LANES
        for row in range(len(indices)):
            product = load(factors, first + indices[row, 0]) * load(
                factors, first + indices[row, 1]
            )
            product *= load(factors, first + indices[row, 2])
            store(tables, (block * len(indices) + row) * LANES, product)


@compiled
def fold_tables(sums: Floats, indices: Indices, by_log: Floats) -> None:
    """Move each row of `sums` into the sums of its factors, in `by_log`, and leave it zero."""
    for block in range(len(sums)):
        for row in range(len(indices)):
            value = load(sums, (block * len(indices) + row) * LANES)
            store(sums, (block * len(indices) + row) * LANES, broadcast(0))
            for step in range(_GROUP):
                index = block * by_log.shape[1] * LANES + indices[row, step]
                store(by_log, index, load(by_log, index) + value)
