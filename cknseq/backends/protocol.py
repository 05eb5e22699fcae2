"""What every back end offers, and what training hands to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from cknseq.model.architecture import Architecture
from cknseq.model.weights import Weights
from cknseq.sequences import Codes, Floats, Indices, Sequences

if TYPE_CHECKING:
    from torch import Tensor

    from cknseq.core import GaussianPooling, Signal
    from cknseq.model.layers import LetterLayer

# From codes to k-mer weights (strands, k-mers). A k-mer with an unknown letter weighs 0.
KmerScorer = Callable[[Codes], Floats]

DECAYS, EPSILON = (0.9, 0.98), 1e-12  # Adam's, of the mean and of the square.


def bias_correction(steps: int) -> float:
    return (1 - DECAYS[1] ** steps) ** 0.5 / (1 - DECAYS[0] ** steps)


def bases_at_once(architecture: Architecture) -> int:
    """So many that the responses of all windows on a strand take 16 MB."""
    return 2**22 // max(architecture.max_filters, 32)


class Backend(Protocol):
    """What scores and trains a model. `torch_threads` is 1 where its own threads use the cores."""

    name: str
    device: str
    threads: int
    torch_threads: int

    def batch_bases(self, architecture: Architecture) -> int:
        """How much sequence to score at once."""

    def responses(self, model: Weights, sequences: Sequences) -> Iterator[tuple[Indices, Floats]]:
        """In batches: row numbers, and their mean responses (rows, strands, filters)."""

    def kmer_scorer(self, model: Weights, bases: int) -> KmerScorer:
        """For one layer and one task, and about so much sequence. Threads may share it."""

    def pooler(self, strands: Sequences, architecture: Architecture) -> Pooler: ...

    def optimiser(self, model: Weights, objective: Objective, sample: Floats) -> Optimiser:
        """`sample` holds some pooled responses (strands, filters), which scale the steps."""


class Pooler(Protocol):
    """A first layer's responses on the rows `start:stop` of some sequences, with gradients."""

    def globally(self, layer: LetterLayer, start: int, stop: int) -> Tensor:
        """Their means, as (stop − start, filters)."""

    def locally(
        self, layer: LetterLayer, pooling: GaussianPooling, start: int, stop: int
    ) -> Signal: ...


class Optimiser(Protocol):
    def run(self, batches: Batches) -> Floats:
        """Take a step on each batch, and give their outputs."""

    def model(self) -> Weights:
        """As the steps so far have left it."""


class Loss(NamedTuple):
    """A loss and its derivatives: functions of (outputs, targets, weights), element by element.

    Attributes:
        slope: The derivative of `value` by the output; `curvature` is the second.
            It also takes tensors.
        compiled_slope: `slope` as a kernel on one-dimensional arrays, which fills a fourth.
    """

    value: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    slope: Callable[[Any, Any, Any], Any]
    curvature: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    compiled_slope: Callable[[np.ndarray, Floats, Floats, np.ndarray], None]


class Objective(NamedTuple):
    """What an optimiser minimises, and how. See `training.hyperparameters`.

    Attributes:
        ridges: One for each task, as are `task_rates`.
        weaker_strand: The weight of the strand with the lower score: 0 for the max.
    """

    loss: Loss
    ridges: Sequence[float]
    task_rates: Sequence[float]
    filter_rates: Sequence[float]
    weaker_strand: float
    subsampling_threshold: float
    batch_size: int


class Batches(NamedTuple):
    """The batches of several steps, each with a learning rate. Arrays are (steps, batch size).

    Attributes:
        offsets: Added to the outputs in the loss only.
    """

    sequences: Sequences
    rates: Sequence[float]
    tasks: Indices
    targets: Floats
    weights: Floats
    offsets: Floats


def score_each_kmer(backend: Backend, model: Weights, codes: Codes) -> Floats:
    """A `KmerScorer` for any back end: a k-mer's weight is the head on its own responses."""
    starts = np.arange(len(codes) - model.architecture.width + 1)
    whole = Sequences.of_lengths(codes, [len(codes)], model.alphabet)
    kmers = whole.subsequences(starts, np.full_like(starts, model.architecture.width))
    weights = np.empty((model.architecture.strand_count, len(starts)), np.float32)
    for rows, batch in backend.responses(model, kmers):
        weights[:, rows] = np.tensordot(batch, model.head[0], 1).T
    return weights


def task_threads(backend: Backend) -> int:
    """For tasks side by side: the cores that a GPU leaves idle. On a CPU, the kernels use them."""
    return 1 if backend.device == "cpu" else backend.threads
