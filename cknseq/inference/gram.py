"""Exact Gram matrices of sequences under a convolutional kernel."""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from cknseq.core import Signal, exact_gram
from cknseq.jit import compiled
from cknseq.jit.byte_lanes import bit_count
from cknseq.model.layers import as_signal
from cknseq.model.network import Model
from cknseq.sequences import Indices, Sequences
from cknseq.sequences.collection import steps_within
from cknseq.threads import map_in_threads

Gram = NDArray[np.float64]

_BITS = 64
_LOW_BITS = np.uint64(0x5555555555555555)  # Of each base.
_BATCH_BASES = 2500  # Each pair of batches makes a matrix of all their positions.


def convolutional_gram(
    model: Model, rows: Sequences, columns: Sequences | None, threads: int
) -> Gram:
    """The kernel that the model's features approach; on two strands, that of their mean.

    Only the model's settings count. Without `columns`, the rows are both.
    """
    others = model.strands_of(rows if columns is None else columns)
    strands, is_square = model.architecture.strand_count, columns is None
    if not counts_matches(model):
        gram = _through_the_core(model, model.strands_of(rows), others)
        gram = gram.reshape(len(rows), strands, -1, strands).mean((1, 3))
        return (gram + gram.T) / 2 if is_square else gram
    # With one layer, reverse-complementing both sequences changes nothing, so one is enough.
    gram = np.zeros((len(rows), len(others) // strands))
    ours, theirs = _words(model, rows), _words(model, others)
    width = model.architecture.width
    values = width * model.first_layer.kernel(1 - torch.arange(width + 1).double() / width).numpy()
    fill = partial(_mean_kernels, *ours, *theirs, values, strands, is_square, gram)
    # Taking every other row gives the threads equal parts of the triangle.
    map_in_threads(lambda first_row: fill(first_row, threads), range(threads), threads)
    return gram


def self_kernels(model: Model, sequences: Sequences) -> NDArray[np.float64]:
    """The diagonal of the Gram matrix."""
    size = 16 if counts_matches(model) else 1
    parts = (sequences[first : first + size] for first in range(0, len(sequences), size))
    return np.concatenate([convolutional_gram(model, part, None, 1).diagonal() for part in parts])


def counts_matches(model: Model) -> bool:
    """Whether two windows' kernel follows from one comparison of two integers."""
    architecture = model.architecture
    is_plain = not architecture.is_deep and model.alphabet.size == 4
    return is_plain and 2 * architecture.width <= _BITS


def _through_the_core(model: Model, rows: Sequences, columns: Sequences) -> Gram:
    pairs = zip(model.kernel_layers, model.poolings, strict=False)
    stages = [*(stage for pair in pairs for stage in pair), model.kernel_layers[-1]]
    gram = np.empty((len(rows), len(columns)))

    def signal(sequences: Sequences) -> Signal:
        encoded = torch.from_numpy(sequences.one_hot(model.architecture.width))
        return Signal(model.first_layer.embed(encoded).double(), as_signal(encoded).mask)

    for some in rows.batches(_BATCH_BASES):
        for others in columns.batches(_BATCH_BASES):
            signals = signal(rows[some]), signal(columns[others])
            gram[np.ix_(some, others)] = exact_gram(stages, *signals)
    return gram


def _words(model: Model, sequences: Sequences) -> tuple[NDArray[np.uint64], Indices]:
    """The windows of known letters, two bits a base, and where each sequence's start."""
    width = model.architecture.width
    firsts, counts = sequences.window_runs(width)
    starts = firsts.repeat(counts) + steps_within(counts)
    words = np.zeros(len(starts), np.uint64)
    for step in range(width):
        words = 4 * words + sequences.codes[starts + step]
    return words, starts.searchsorted(sequences.offsets)


@compiled
def _mismatches(first: np.uint64, second: np.uint64) -> np.uint64:
    differing = first ^ second
    return np.uint64(bit_count((differing | (differing >> np.uint64(1))) & _LOW_BITS))


@compiled
def _mean_kernels(
    words: NDArray[np.uint64],
    offsets: Indices,
    others: NDArray[np.uint64],
    other_offsets: Indices,
    values: NDArray[np.float64],
    strands: int,
    is_square: bool,
    gram: Gram,
    first_row: int,
    row_step: int,
) -> None:
    for row in range(first_row, len(gram), row_step):
        ours = words[offsets[row] : offsets[row + 1]]
        for column in range(row + 1 if is_square else gram.shape[1]):
            theirs = others[other_offsets[strands * column] : other_offsets[strands * (column + 1)]]
            total = 0.0
            for word in ours:
                part = 0.0
                for index in range(len(theirs)):
                    part += values[_mismatches(word, theirs[index])]
                total += part
            gram[row, column] = total / max(len(ours) * len(theirs), 1)
            if is_square:
                gram[column, row] = gram[row, column]
