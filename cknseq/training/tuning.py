"""Letting a part of the training data choose the recipe, one setting after another.

A change is kept only if it lowers the validation loss by more than chance would.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cknseq.backends.protocol import map_tasks
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.splitting import split_tasks
from cknseq.inference.scoring import raw_scores
from cknseq.model.weights import Weights
from cknseq.training import settings
from cknseq.training.head import minimise
from cknseq.training.learner import Advance, Learner, scale_for
from cknseq.training.losses import HUBER, LOGISTIC
from cknseq.training.plan import ModelPlan, Plan, Recipe


class _Trial(NamedTuple):
    """A recipe with its best calibration, and its loss on each group of related sequences."""

    recipe: Recipe
    losses: np.ndarray

    def beats(self, other: "_Trial", min_z: float) -> bool:
        gains = other.losses - self.losses
        return bool(gains.mean() * math.sqrt(len(gains)) > min_z * gains.std())


def tune(plan: Plan, rng: np.random.Generator, advance: Advance) -> tuple[Recipe, list[str]]:
    """The recipe, and the names of the settings that the data had a say in."""
    (default,), options, trials = plan.candidates, plan.options, _Trials(plan, rng, advance)
    if not trials.splits:
        return default, []
    widths, aligned = default.widths, all(map(_is_aligned, plan.datasets.values()))
    if plan.chooses_width:
        widths = (*(one for one in settings.GIVEN_WIDTHS if one < widths[-1]), widths[-1])
    best, chosen = trials.of(replace(default, widths=(widths[len(widths) // 2],))), ["ridge"]

    best = trials.best(best, [_downhill(trials, best)])
    min_z = settings.MIN_Z_FOR_VALUES if plan.has_values else settings.MIN_Z
    if plan.has_values:
        outputs = (replace(best.recipe, output=one) for one in settings.OUTPUTS)
        best = trials.best(best, outputs, min_z)
        chosen.append("output")
    if options.strands is None and not plan.start and default.strands == "max":
        # Where a site's place matters, its strand may show only together with it.
        both = replace(best.recipe, position_ridge=settings.POSITION_RIDGES[0] if aligned else None)
        if trials.of(replace(both, strands="forward")).beats(trials.of(both), min_z):
            best = trials.of(replace(best.recipe, strands="forward"))
        chosen.append("strands")

    if len(widths) > 1:
        mixtures = [widths, widths[:2], widths[1:]] if plan.may_mix(best.recipe) else []
        each = [replace(best.recipe, widths=one) for one in mixtures]
        each += (replace(best.recipe, widths=(one,)) for one in reversed(widths))
        trials.learn(replace(best.recipe, widths=widths))
        best = trials.best(trials.of(each[0]), each[1:])
        chosen.append("widths")
    if aligned:
        aware = (replace(best.recipe, position_ridge=one) for one in settings.POSITION_RIDGES)
        best = trials.best(best, aware)
        chosen.append("positions")
    return best.recipe, chosen


def _downhill(trials: "_Trials", start: _Trial) -> Recipe:
    """Step the ridge up, or else down, for as long as the loss falls."""
    current = start
    for step in (settings.RIDGE_STEP, 1 / settings.RIDGE_STEP):
        for _ in range(settings.MAX_RIDGE_STEPS):
            following = trials.of(replace(current.recipe, ridge=current.recipe.ridge * step))
            if not following.beats(current, settings.MIN_Z_TO_GO_ON):
                break
            current = following
        if current is not start:
            break
    return current.recipe


def _is_aligned(task: Dataset) -> bool:
    lengths = task.sequences.lengths
    return bool(np.mean(lengths == np.median(lengths)) >= settings.ALIGNED_FRACTION)


class _Trials:
    """Short trainings with few filters, on each of a few splits."""

    def __init__(self, plan: Plan, rng: np.random.Generator, advance: Advance) -> None:
        self._plan, self._advance, self._seed = plan, advance, int(rng.integers(2**63))
        self._learners: dict[Recipe, list[Learner]] = {}
        self._trials: dict[Recipe, _Trial] = {}
        tasks = [
            one.training.sample(settings.MAX_TO_TUNE, 0, rng) for one in plan.datasets.values()
        ]
        rows = settings.VALIDATION_FRACTION * sum(len(one.names) for one in tasks)
        has_seen = plan.start.has_seen if plan.start else None
        splits = (
            split_tasks(tasks, settings.VALIDATION_FRACTION, rng, has_seen)
            for _ in range(min(math.ceil(settings.VALIDATION_ROWS / rows), settings.MAX_SPLITS))
        )
        self.splits = [one for one in splits if any(task.held_out for task in one)]

    def best(
        self, known: _Trial, recipes: Iterable[Recipe], min_z: float = settings.MIN_Z
    ) -> _Trial:
        better = (one for one in map(self.of, recipes) if one.beats(known, min_z))
        return min(better, key=lambda one: one.losses.mean(), default=known)

    def learn(self, recipe: Recipe) -> list[Learner]:
        """For each split, one that has the recipe's widths, and perhaps more."""
        key = replace(recipe, widths=(), calibration=1.0, position_ridge=None)
        known = self._learners.get(key)
        if not known or not set(recipe.widths) <= set(known[0].recipe.widths):
            self._learners[key] = [self._learner(recipe, tasks) for tasks in self.splits]
        return self._learners[key]

    def of(self, recipe: Recipe) -> _Trial:
        if recipe.position_ridge is None:
            recipe = replace(recipe, calibration=1.0)
        if recipe not in self._trials:
            self._trials[recipe] = self._validate(recipe)
        return self._trials[recipe]

    def _learner(self, recipe: Recipe, split: list[Dataset]) -> Learner:
        tasks = [one.training for one in split]
        members = [self._shortened(one) for one in self._plan.members(recipe, tasks)]
        rng = np.random.default_rng(self._seed)  # Trials then differ by their settings alone.
        return Learner(self._plan, recipe, tasks, members, rng, self._advance)

    def _shortened(self, own: ModelPlan) -> ModelPlan:
        (layer,), steps = own.architecture.layers, settings.TRIAL_STEPS
        if not self._plan.start:
            layer = replace(layer, filters=min(layer.filters, settings.TRIAL_FILTERS))
        return replace(
            own,
            architecture=replace(own.architecture, layers=(layer,)),
            shared=replace(own.shared, steps=math.ceil(steps * own.shared.steps), head_pairs=1024),
            refocus_step=int(steps * own.refocus_step),
        )

    def _validate(self, recipe: Recipe) -> _Trial:
        backend = self._plan.backend

        def test(model: Weights, task: Dataset) -> tuple[np.ndarray, float, np.ndarray]:
            assert task.held_out is not None
            scores = raw_scores(model, task.held_out.sequences, backend)[:, 0]
            return *_calibrated_losses(scores, task, recipe.output), task.held_out.groups

        models, tasks = [], []
        for learner, split in zip(self.learn(recipe), self.splits, strict=True):
            model = learner.model(recipe)
            for name, task in zip(model.tasks, split, strict=True):
                if task.held_out:
                    models.append(model.only(name))
                    tasks.append(task)
        parts, factors, groups = zip(*map_tasks(backend, test, models, tasks), strict=True)
        if recipe.position_ridge is None:
            calibration = max(round(float(np.mean(factors)), 2), settings.MIN_CALIBRATION)
            recipe = replace(recipe, calibration=calibration)
        owners = np.unique(np.concatenate(groups), return_inverse=True)[1]
        return _Trial(recipe, np.bincount(owners, np.concatenate(parts)))


def _calibrated_losses(scores: np.ndarray, task: Dataset, output: str) -> tuple[np.ndarray, float]:
    """On the held-out fold, after the best shift and factor; and that factor.

    Any output for values is judged by one loss. Classes weigh the same.
    """
    held = task.held_out
    assert held is not None
    scale = scale_for(task.training, output) if task.has_values else None
    weights = np.empty(len(scores), np.float32)
    for rows in held.class_rows:
        weights[rows] = held.weights[rows] * len(scores) / len(rows) / len(held.class_rows)
    targets = scale.normalised(held.targets) if scale else held.targets
    given = scores.astype(np.float32)
    features = np.stack([given - given.mean(), np.ones_like(given)], axis=1)
    penalty = np.diag([settings.CALIBRATION_PRIOR / len(scores), 1e-9])
    loss = HUBER if scale and not scale.saturates else LOGISTIC
    change = minimise(loss, features[:, None], targets, weights, penalty, given)
    outputs = given + features @ change
    if scale:
        plain, loss = scale_for(task.training, "linear"), HUBER
        outputs, targets = plain.normalised(scale.targets(outputs)), plain.normalised(held.targets)
    return loss.value(outputs, targets, weights).astype(np.float64), 1 + float(change[0])
