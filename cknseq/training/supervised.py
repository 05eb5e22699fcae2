"""Gradient steps on the filters and the heads together."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cknseq.fused.backend import Backend
from cknseq.model.network import Model
from cknseq.model.scoring import score
from cknseq.training.fused_learner import FusedLearner, can_fuse
from cknseq.training.learner import Learner, Lesson
from cknseq.training.recipe import Recipe
from cknseq.training.sampling import Sampler, alternating_labels

Progress = Callable[[int, int], None]

_LETTERS_PER_DRAW = 500_000
_CURVE_POINTS = 50
_SHARE_BEFORE_MINING, _SHARE_BEFORE_WEIGHING = 0.4, 0.15


def train_filters(
    model: Model,
    sampler: Sampler,
    recipe: Recipe,
    backend: Backend,
    sample: Tensor,
    progress: Progress | None = None,
) -> list[float]:
    """Run the recipe's steps, and give the mean loss of each fiftieth: NaN if it diverges.

    Args:
        sample: Pooled responses of some training sequences, as (strands, filters).
    """
    recipes = [task.recipe for task in sampler.tasks]
    if can_fuse(model, backend):
        learner: Learner = FusedLearner(model, recipes, recipe, sample, backend.threads)
    else:
        learner = Learner(model, recipes, recipe, sample)
    logits, fair_weights, rarities = [], [], np.ones(len(recipes), np.float32)
    is_genomic = any(task.pool for task in sampler.tasks)
    turn = int((_SHARE_BEFORE_MINING if is_genomic else _SHARE_BEFORE_WEIGHING) * recipe.steps)
    for first, end in pairwise([0, turn, recipe.steps]):
        if first:
            learner.store_head()
            sampler.refocus(
                lambda task, pool: score(model.only(model.tasks[task]), pool, backend)[:, 0]
            )
            rarities = np.array([task.recipe.rarity for task in sampler.tasks], np.float32)
        for steps in _stretches(range(first, end), sampler, recipe):
            drawn = sampler.draw(len(steps) * recipe.batch_pairs, varied=True)
            tasks, fair = drawn.tasks.reshape(len(steps), -1), drawn.weights.reshape(len(steps), -1)
            # With the prior in the loss and not in the bias, a logit of 0 still means even odds.
            weights, priors = fair.copy(), -np.log(rarities)[tasks]
            weights[:, 1::2] *= rarities[tasks[:, 1::2]]
            pooler, rates = (
                model.prepare(drawn.sequences, backend),
                list(map(recipe.rate_at, steps)),
            )
            logits.append(learner.learn(Lesson(pooler, tasks, weights, priors, rates)))
            fair_weights.append(fair)
            if not logits[-1].isfinite().all():
                return [math.nan]
            if progress:
                progress(steps.stop, recipe.steps)
    learner.store_head()
    losses = _losses(torch.cat(logits).cpu(), torch.from_numpy(np.concatenate(fair_weights)))
    parts = losses.tensor_split(min(_CURVE_POINTS, recipe.steps))
    return [round(float(part.mean()), 4) for part in parts]


def _stretches(steps: range, sampler: Sampler, recipe: Recipe) -> list[range]:
    """The steps whose batches are drawn at once."""
    letters = _LETTERS_PER_DRAW * min(len(sampler.tasks), 10)
    count = max(1, int(letters / (2 * recipe.batch_pairs * sampler.mean_length)))
    return [steps[done : done + count] for done in range(0, len(steps), count)]


def _losses(logits: Tensor, weights: Tensor) -> Tensor:
    """Each step's. Under the weights, a batch is a fair sample of equal classes."""
    labels = alternating_labels(logits.shape[1] // 2, "cpu").expand_as(logits)
    return binary_cross_entropy_with_logits(logits, labels, weights, reduction="none").mean(1)
