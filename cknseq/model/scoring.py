"""Scores of any number of sequences, in bounded memory."""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cknseq.fused.backend import Backend
from cknseq.model.network import Model
from cknseq.sequences.collection import Indices, Sequences


def on_device(model: Model, backend: Backend) -> Model:
    """The model on the back end's device. The caller's own stays where it is."""
    is_there = model.head.weight.device.type == backend.device
    return model if is_there else copy.deepcopy(model).to(backend.device)


def score(model: Model, sequences: Sequences, backend: Backend) -> NDArray[np.float64]:
    """Logits (sequences, tasks); NaN for a sequence without a window of known letters."""
    logits = np.empty((len(sequences), len(model.tasks)))
    with torch.no_grad():
        for rows, batch in _batches(model, sequences, backend):
            # In single precision, a sum's rounding would depend on the size of the batch.
            logits[rows] = model.logits(batch.flatten(0, 1).double()).cpu().numpy()
    logits[sequences.window_counts(model.architecture.width) == 0] = np.nan
    return logits


def responses(model: Model, sequences: Sequences, backend: Backend) -> Tensor:
    """Mean responses (sequences, strands, filters), on the back end's device."""
    shape = len(sequences), model.architecture.strand_count, model.architecture.filters
    pooled = torch.empty(shape, device=backend.device)
    with torch.no_grad():
        for rows, batch in _batches(model, sequences, backend):
            pooled[torch.from_numpy(rows)] = batch
    return pooled


def _batches(
    model: Model, sequences: Sequences, backend: Backend
) -> Iterator[tuple[Indices, Tensor]]:
    architecture = model.architecture
    for rows in sequences.batches(backend.batch_letters(architecture.filters)):
        strands = model.strands_of(sequences[rows])
        pooled = backend.prepare(strands, architecture.width)(model.first_layer, 0, len(strands))
        yield rows, pooled.unflatten(0, (len(rows), -1))
