"""Gradient steps on the filters and the head together."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cknseq.errors import DataError
from cknseq.fused.backend import Backend
from cknseq.model.network import Model
from cknseq.training.learner import Learner
from cknseq.training.recipe import Recipe
from cknseq.training.sampling import Sampler, alternating_labels

Progress = Callable[[int, int], None]

_LETTERS_PER_DRAW = 500_000
_CURVE_POINTS = 50


def train_filters(
    model: Model,
    sampler: Sampler,
    recipe: Recipe,
    backend: Backend,
    spread: Tensor,
    progress: Progress | None = None,
) -> list[float]:
    """Run the recipe's steps, and give the mean loss over each fiftieth of them."""
    learner = Learner(model, recipe.ridge, spread)
    labels = alternating_labels(recipe.batch_pairs, backend.device)
    logits = torch.empty(recipe.steps, len(labels), device=backend.device)
    for step, responses in enumerate(batch_responses(model, sampler, recipe, backend)):
        logits[step] = learner.step(responses, labels, recipe.rate_at(step))
        if progress:
            progress(step + 1, recipe.steps)
    learner.store_head()
    losses = binary_cross_entropy_with_logits(logits, labels.expand_as(logits), reduction="none")
    if not all(tensor.isfinite().all() for tensor in (losses, *model.parameters())):
        raise DataError("training diverged; try the default kernel, sigma and width")
    parts = losses.cpu().tensor_split(min(_CURVE_POINTS, recipe.steps))
    return [round(float(part.mean()), 4) for part in parts]


def batch_responses(
    model: Model, sampler: Sampler, recipe: Recipe, backend: Backend
) -> Iterator[Tensor]:
    """The current filters' responses to a new batch, once for each step."""
    rows = 2 * recipe.batch_pairs * model.architecture.strand_count
    per_draw = max(1, int(_LETTERS_PER_DRAW / (2 * recipe.batch_pairs * sampler.mean_length)))
    for done in range(0, recipe.steps, per_draw):
        batches = min(per_draw, recipe.steps - done)
        drawn = sampler.draw(batches * recipe.batch_pairs, recipe.mutation_rate)
        pooler = backend.prepare(model.strands_of(drawn), model.architecture.width)
        for batch in range(batches):
            yield pooler(model.first_layer, batch * rows, (batch + 1) * rows)
