"""The stages of training one model: its start, its gradient steps, and its filters' importance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from cknseq.errors import DataError
from cknseq.fused.backend import Backend
from cknseq.model.network import Model
from cknseq.model.pairs import first_half, is_paired, mirror
from cknseq.model.scoring import responses
from cknseq.options import PAIRED_FILTERS, TrainingOptions
from cknseq.sequences.alphabet import PROTEIN
from cknseq.sequences.collection import Sequences
from cknseq.training.account import describe_training
from cknseq.training.examples import Examples
from cknseq.training.recipe import Recipe
from cknseq.training.sampling import Sampler, TaskSampler
from cknseq.training.stacking import stack_layers
from cknseq.training.supervised import Progress, train_filters
from cknseq.training.unsupervised import fit_anchors, solve_heads

_UNSUPERVISED_PAIRS = 16_384
_MOST_HEAD_VALUES, _MOST_HEAD_LETTERS = 2**24, 20_000_000


def random_streams(seed: int) -> list[np.random.Generator]:
    """For the split, the fitting and the test, so that none of them disturbs another."""
    return np.random.default_rng(seed).spawn(3)


def train_model(
    model: Model,
    tasks: Sequence[Examples],
    options: TrainingOptions,
    backend: Backend,
    start: Model | None,
    progress: Progress | None,
) -> None:
    rng, width = random_streams(options.seed)[1], model.architecture.width
    recipes = [_recipe(task, tasks, model, options.unsupervised) for task in tasks]
    pairs = zip(tasks, recipes, strict=True)
    sampler = Sampler([TaskSampler(*pair, rng, width, backend.threads) for pair in pairs], rng)
    recipe = Recipe.for_all(recipes)
    model.to(backend.device)
    if _takes_pairs(model, tasks, options, start):
        recipe = recipe.for_pairs()
    if start:
        model.layers.load_state_dict(start.layers.state_dict())
        recipe = recipe.for_trained_filters()
    trained = first_half(model) if recipe.mirror_share else model
    if not start:
        _start_filters(trained, tasks, options, backend, rng)
    sample = solve_heads(trained, sampler, recipe, backend)
    curve = (
        train_filters(trained, sampler, recipe, backend, sample, progress) if recipe.steps else []
    )
    if recipe.mirror_share:
        mirror(trained, model, recipe.mirror_share)
    for row, task in enumerate(sampler.tasks):
        _measure_importance(model, row, task, backend)
    if not all(one.isfinite().all() for one in (torch.tensor(curve), *model.state_dict().values())):
        raise DataError("training diverged; try the default kernel, sigma and width")
    favouring = [
        name for name, task in zip(model.tasks, sampler.tasks, strict=True) if task.favours_strong
    ]
    model.history = describe_training(options, recipe, backend, curve, favouring)


def _start_filters(
    model: Model,
    tasks: Sequence[Examples],
    options: TrainingOptions,
    backend: Backend,
    rng: np.random.Generator,
) -> None:
    positives = [task.positives.sequences for task in tasks]
    if not model.architecture.is_deep:
        fit_anchors(model, positives, rng)
        return
    first = replace(model.architecture.layers[0], subsampling=1)
    shallow = Model(replace(model.architecture, layers=(first,)), model.tasks)
    train_model(shallow, tasks, options, backend, None, None)
    stack_layers(model, shallow, Sequences.join(positives), backend, rng)


def suits_pairs(tasks: Sequence[Examples], options: TrainingOptions) -> bool:
    """Against a genome, pairs lose on long motifs such as CTCF's."""
    is_plain = options.architecture.strands == "max" and not options.architecture.is_deep
    return is_plain and not (options.unsupervised or any(task.background for task in tasks))


def _takes_pairs(
    model: Model, tasks: Sequence[Examples], options: TrainingOptions, start: Model | None
) -> bool:
    if start:
        return is_paired(start) and model.architecture.strands == "max" and not options.unsupervised
    filters = model.architecture.filters
    return suits_pairs(tasks, options) and filters >= PAIRED_FILTERS and filters % 2 == 0


def _recipe(task: Examples, tasks: Sequence[Examples], model: Model, unsupervised: bool) -> Recipe:
    recipe = Recipe.for_data(task.positives.sequences, model.architecture.width, len(tasks))
    if task.background:
        recipe = recipe.for_genome(task.positives.sequences, model.architecture.width, len(tasks))
    if model.alphabet is PROTEIN:
        recipe = recipe.for_proteins()
    if model.architecture.is_deep:
        recipe = recipe.for_layers([layer.anchors[0].numel() for layer in model.kernel_layers])
    if unsupervised:
        recipe = replace(recipe, steps=0, head_pairs=_UNSUPERVISED_PAIRS)
    longest = max(part.sequences.lengths.mean() for part in task.classes)
    affordable = min(
        _MOST_HEAD_VALUES // (4 * model.architecture.filters), int(_MOST_HEAD_LETTERS / longest)
    )
    return replace(recipe, head_pairs=min(recipe.head_pairs, affordable))


@torch.no_grad()
def _measure_importance(model: Model, row: int, task: TaskSampler, backend: Backend) -> None:
    """Split the gap between the classes' mean scores among the filters."""
    if task.pool:
        task.pool.forget()
    drawn = task.draw(task.recipe.head_pairs).sequences
    terms = responses(model, drawn, backend) * model.head.weight[row]
    if model.architecture.strands == "max":
        terms = terms.take_along_dim(terms.sum(2).argmax(1)[:, None, None], dim=1)
    model.importance[row] = (terms[0::2] - terms[1::2]).mean((0, 1))
