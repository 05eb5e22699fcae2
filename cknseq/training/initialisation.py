"""The first filters of a model, by spherical k-means."""

from collections.abc import Sequence

import numpy as np
import torch

from cknseq.backends.protocol import Backend
from cknseq.model.network import Model
from cknseq.sequences import Sequences
from cknseq.training import settings


def fit_first_layer(model: Model, tasks: Sequence[Sequences], rng: np.random.Generator) -> None:
    """On windows drawn evenly from the tasks."""
    total = min(settings.PATCHES_PER_FILTER * model.architecture.filters, settings.MAX_WINDOWS)
    count, layer = -(-total // len(tasks)), model.first_layer
    windows = [task.sample_windows(model.architecture.width, count, rng) for task in tasks]
    one_hot = torch.from_numpy(Sequences.join(windows).one_hot()).to(layer.anchors)
    layer.fit_anchors(layer.embed(one_hot).flatten(1), _generator(rng))


@torch.no_grad()
def fit_later_layers(
    model: Model, positives: Sequences, backend: Backend, rng: np.random.Generator
) -> None:
    rows = rng.permutation(len(positives))
    count = 1 + np.searchsorted(positives.lengths[rows].cumsum(), settings.DEEP_SAMPLE_BASES)
    sample, generator = positives[rows[:count]], _generator(rng)
    strands = len(sample) * model.architecture.strand_count
    signal = model.prepare(sample, backend).locally(
        model.first_layer, model.poolings[0], 0, strands
    )
    for depth, layer in enumerate(model.kernel_layers[1:], 1):
        signal = model.kernel_layers[depth - 1].project(signal)
        patches = layer.sample_patches(signal, settings.MAX_DEEP_PATCHES, generator)
        # Sites are few but long vectors, and the kernel's error grows with the squared length.
        energies = patches.square().sum(1).cpu() + 1e-30
        size = settings.PATCHES_PER_FILTER * len(layer.anchors)
        drawn = torch.multinomial(energies, size, replacement=True, generator=generator)
        layer.fit_anchors(patches[drawn], generator)
        if depth < len(model.poolings):
            signal = model.poolings[depth](layer.responses(signal))


def _generator(rng: np.random.Generator) -> torch.Generator:
    return torch.Generator().manual_seed(int(rng.integers(2**63)))
