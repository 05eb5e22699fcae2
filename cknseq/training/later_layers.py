"""The first filters of a deep model's later layers, by spherical k-means."""

import numpy as np
import torch

from cknseq.backends.protocol import Backend
from cknseq.backends.torch.threads import torch_threads
from cknseq.model.network import Model
from cknseq.model.weights import Weights
from cknseq.sequences import Sequences
from cknseq.training.initialisation import PATCHES_PER_FILTER

MAX_DEEP_PATCHES = 20_000  # Bounds the time.
DEEP_SAMPLE_BASES = 100_000  # The responses of all their windows are in memory at once.


def with_later_layers(
    model: Weights, positives: Sequences, backend: Backend, rng: np.random.Generator
) -> Weights:
    with torch.no_grad(), torch_threads(backend.torch_threads):
        _fit(module := Model.from_weights(model).to(backend.device), positives, backend, rng)
    return module.to_weights()


def _fit(model: Model, positives: Sequences, backend: Backend, rng: np.random.Generator) -> None:
    rows = rng.permutation(len(positives))
    count = 1 + np.searchsorted(positives.lengths[rows].cumsum(), DEEP_SAMPLE_BASES)
    sample = positives[rows[:count]]
    generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
    strands = len(sample) * model.architecture.strand_count
    pooler = model.prepare(sample, backend)
    signal = pooler.locally(model.first_layer, model.poolings[0], 0, strands)
    for depth, layer in enumerate(model.kernel_layers[1:], 1):
        signal = model.kernel_layers[depth - 1].project(signal)
        patches = layer.sample_patches(signal, MAX_DEEP_PATCHES, generator)
        # Sites are few but long vectors, and the kernel's error grows with the squared length.
        energies = patches.square().sum(1).cpu() + 1e-30
        size = PATCHES_PER_FILTER * len(layer.anchors)
        drawn = torch.multinomial(energies, size, replacement=True, generator=generator)
        layer.fit_anchors(patches[drawn], generator)
        if depth < len(model.poolings):
            signal = model.poolings[depth](layer.responses(signal))
