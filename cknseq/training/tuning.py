"""Choosing a configuration on validation splits of the training data, one setting after another.

A change is kept only if it lowers the validation loss by more than chance would.
"""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from cknseq.backends.protocol import task_threads
from cknseq.datasets.dataset import Dataset, have_one_length
from cknseq.datasets.splitting import split_tasks
from cknseq.inference.scoring import raw_scores
from cknseq.threads import map_in_threads
from cknseq.training.head import minimise
from cknseq.training.losses import HUBER, LOGISTIC
from cknseq.training.plan import Configuration, ModelPlan, Plan
from cknseq.training.trainer import OUTPUTS, Advance, Trainer, scale_for

MAX_ROWS = 40_000  # Of each class, which bounds the time.
VALIDATION_FRACTION, VALIDATION_ROWS, MAX_SPLITS = 0.2, 1000, 3  # Few data are split several times.
RUN_STEPS, RUN_FILTERS = 0.5, 32  # Of the steps, for all splits together. They rank choices alike.
MIN_Z = 2.0  # Standard errors that a change must gain. With fewer, noise undoes good defaults.
MIN_Z_FOR_VALUES = 0.5  # For one strand and for saturation, which assays have as often as not.
RIDGE_STEP, MAX_RIDGE_STEPS, MIN_Z_TO_GO_ON = 4.0, 5, 0.5  # Only all steps together face `MIN_Z`.
POSITION_RIDGES = 1000.0, 100.0  # As so many sequences that say that position does not matter.
CALIBRATION_PRIOR, MIN_CALIBRATION = 4.0, 0.25  # Keep the factor on scores near 1, and positive.


class _Run(NamedTuple):
    """A validation run: its configuration, calibrated, and its loss on each group of sequences."""

    config: Configuration
    losses: np.ndarray

    def beats(self, other: "_Run", min_z: float) -> bool:
        gains = other.losses - self.losses
        return bool(gains.mean() * math.sqrt(len(gains)) > min_z * gains.std())


def tune(plan: Plan, advance: Advance) -> tuple[Configuration, list[str]]:
    """The best configuration, and the names of the settings that were tried."""
    default = plan.config
    if not plan.is_tuned or not (validator := _Validator(plan, advance)).splits:
        return default, []
    (best,) = validator.run(replace(default, widths=(default.widths[len(default.widths) // 2],)))
    best, tried, min_z = _best(best, [_downhill(validator, best)]), ["ridge"], MIN_Z
    if plan.has_values:
        min_z = MIN_Z_FOR_VALUES
        outputs = (replace(best.config, output=output) for output in OUTPUTS)
        best = _best(best, validator.run(*outputs), min_z)
        tried.append("output")
    are_aligned = all(have_one_length(task.sequences) for task in plan.datasets.values())
    if plan.options.strands is None and not plan.start and default.strands == "max":
        # Where a site's place matters, its strand may show only together with it.
        aware = replace(best.config, position_ridge=POSITION_RIDGES[0] if are_aligned else None)
        forward, both = validator.run(replace(aware, strands="forward"), aware)
        if forward.beats(both, min_z):
            (best,) = validator.run(replace(best.config, strands="forward"))
        tried.append("strands")
    if are_aligned:
        ridges = (replace(best.config, position_ridge=ridge) for ridge in POSITION_RIDGES)
        best = _best(best, validator.run(*ridges))
        tried.append("positions")
    return replace(best.config, widths=default.widths), tried


def _best(known: _Run, others: Sequence[_Run], min_z: float = MIN_Z) -> _Run:
    better = (run for run in others if run.beats(known, min_z))
    return min(better, key=lambda run: run.losses.mean(), default=known)


def _downhill(validator: "_Validator", start: _Run) -> _Run:
    """Step the ridge up, or else down, for as long as the loss falls."""
    current = start
    for step in (RIDGE_STEP, 1 / RIDGE_STEP):
        for _ in range(MAX_RIDGE_STEPS):
            (following,) = validator.run(replace(current.config, ridge=current.config.ridge * step))
            if not following.beats(current, MIN_Z_TO_GO_ON):
                break
            current = following
        if current is not start:
            break
    return current


class _Validator:
    """Short trainings with few filters on each of a few splits, and their validation losses."""

    def __init__(self, plan: Plan, advance: Advance) -> None:
        rng = np.random.default_rng([plan.options.seed, 1])
        self._plan, self._advance = plan, advance
        self._seed = int(rng.integers(2**63))
        self._trainers: dict[tuple[Configuration, int], Trainer] = {}
        self._runs: dict[Configuration, _Run] = {}
        tasks = [task.training.sample(MAX_ROWS, rng) for task in plan.datasets.values()]
        rows = VALIDATION_FRACTION * sum(len(task.names) for task in tasks)
        has_seen = plan.start.has_seen if plan.start else None
        splits = (
            split_tasks(tasks, VALIDATION_FRACTION, rng, has_seen)
            for _ in range(min(math.ceil(VALIDATION_ROWS / rows), MAX_SPLITS))
        )
        self.splits = [split for split in splits if any(task.held_out for task in split)]
        self._threads = 1
        # So few filters keep few threads busy, so each training gets one. torch has its own pool.
        if (
            len(self.splits) > 1
            and plan.backend.device == "cpu"
            and plan.backend.torch_threads == 1
        ):
            self._plan = replace(plan, backend=copy(plan.backend))
            self._threads, self._plan.backend.threads = plan.backend.threads, 1

    def run(self, *configs: Configuration) -> list[_Run]:
        """Nothing is done twice. Each training has its own generator, so threads change nothing."""
        configs = tuple(
            config if config.position_ridge else replace(config, calibration=1.0)
            for config in configs
        )
        jobs = dict.fromkeys(product(map(_trained_part, configs), range(len(self.splits))))
        new = [job for job in jobs if job not in self._trainers]
        for job, trainer in zip(new, map_in_threads(self._train, new, self._threads), strict=True):
            self._trainers[job] = trainer
            self._advance(trainer.members[0].shared.steps)
        self._runs |= {key: self._validate(key) for key in configs if key not in self._runs}
        return [self._runs[config] for config in configs]

    @np.errstate(all="ignore")
    def _train(self, job: tuple[Configuration, int]) -> Trainer:
        config, split = job
        tasks = [task.training for task in self.splits[split]]
        members = list(map(self._shortened, self._plan.members(config, tasks)))
        rng = np.random.default_rng(self._seed)  # Runs then differ by their settings alone.
        return Trainer(self._plan, config, tasks, members, rng)

    def _shortened(self, member: ModelPlan) -> ModelPlan:
        (layer,) = member.architecture.layers
        if not self._plan.start:
            layer = replace(layer, filters=min(layer.filters, RUN_FILTERS))
        fraction = RUN_STEPS / len(self.splits)
        steps = math.ceil(fraction * member.shared.steps)
        return replace(
            member,
            architecture=replace(member.architecture, layers=(layer,)),
            shared=replace(member.shared, steps=steps, head_pairs=1024),
            refocus_step=int(fraction * member.refocus_step),
        )

    def _validate(self, config: Configuration) -> _Run:
        backend = self._plan.backend

        @np.errstate(all="ignore")
        def test_split(split: int) -> list[tuple[np.ndarray, float, np.ndarray]]:
            model = self._trainers[_trained_part(config), split].model(config)
            tasks = dict(zip(model.tasks, self.splits[split], strict=True))

            def test(name: str) -> tuple[np.ndarray, float, np.ndarray]:
                held = tasks[name].held_out
                assert held is not None
                scores = raw_scores(model.only(name), held.sequences, backend)[:, 0]
                return *_calibrated_losses(scores, tasks[name], config.output), held.groups

            tested = [name for name, task in tasks.items() if task.held_out]
            return map_in_threads(test, tested, task_threads(backend))

        by_split = map_in_threads(test_split, range(len(self.splits)), self._threads)
        losses, factors, groups = zip(*(row for rows in by_split for row in rows), strict=True)
        if config.position_ridge is None:
            calibration = max(round(float(np.mean(factors)), 2), MIN_CALIBRATION)
            config = replace(config, calibration=calibration)
        owners = np.unique(np.concatenate(groups), return_inverse=True)[1]
        return _Run(config, np.bincount(owners, np.concatenate(losses)))


def _trained_part(config: Configuration) -> Configuration:
    """Without the settings that are applied after training."""
    return replace(config, calibration=1.0, position_ridge=None)


def _calibrated_losses(scores: np.ndarray, task: Dataset, output: str) -> tuple[np.ndarray, float]:
    """The held-out rows' losses after the best shift and factor on their scores; and that factor.

    Any output for values is judged by one loss. Classes weigh the same.
    """
    held = task.held_out
    assert held is not None
    scale = scale_for(task.training, output) if task.has_values else None
    weights = np.empty(len(scores), np.float32)
    for rows in held.class_rows:
        weights[rows] = len(scores) / len(rows) / len(held.class_rows)
    targets = scale.normalised(held.targets) if scale else held.targets
    given = scores.astype(np.float32)
    features = np.stack([given - given.mean(), np.ones_like(given)], axis=1)
    penalty = np.diag([CALIBRATION_PRIOR / len(scores), 1e-9])
    loss = HUBER if scale and not scale.saturates else LOGISTIC
    change = minimise(loss, features[:, None], targets, weights, penalty, given)
    outputs = given + features @ change
    if scale:
        plain, loss = scale_for(task.training, "linear"), HUBER
        outputs, targets = plain.normalised(scale.targets(outputs)), plain.normalised(held.targets)
    return loss.value(outputs, targets, weights).astype(np.float64), 1 + float(change[0])
