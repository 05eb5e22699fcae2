"""The start of every model: k-means filters, and the best head for them."""

import numpy as np
import torch
from torch import Tensor

from cknseq.fused.backend import Backend
from cknseq.fused.reference import one_hot
from cknseq.model.network import Model
from cknseq.model.scoring import responses
from cknseq.sequences.collection import Sequences
from cknseq.training.head import fit_head
from cknseq.training.recipe import Recipe
from cknseq.training.sampling import Sampler, alternating_labels

_WINDOWS_PER_FILTER = 100
_MOST_WINDOWS = 50_000


def fit_anchors(model: Model, sequences: Sequences, rng: np.random.Generator) -> None:
    """Spherical k-means on windows drawn from the sequences."""
    count = min(_WINDOWS_PER_FILTER * model.architecture.filters, _MOST_WINDOWS)
    windows = sequences.sample_windows(model.architecture.width, count, rng)
    patches = one_hot(windows, device=str(model.head.weight.device)).flatten(1)
    model.first_layer.fit_anchors(patches, torch.Generator().manual_seed(int(rng.integers(2**63))))


def solve_head(model: Model, sampler: Sampler, recipe: Recipe, backend: Backend) -> Tensor:
    """Fit the head on a new sample, and give the spread of each filter's response in it."""
    pooled = responses(model, sampler.draw(recipe.head_pairs, recipe.mutation_rate), backend)
    fit_head(model, pooled, alternating_labels(recipe.head_pairs, backend.device), recipe.ridge)
    return pooled.flatten(0, 1).std(0)
