"""Carrying out a plan: choose a recipe, train and test it, and then learn the held-out fold too."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from cknseq.datasets.metrics import Assessment
from cknseq.datasets.splitting import random_streams
from cknseq.inference.scoring import assess
from cknseq.model.weights import Metadata, Weights
from cknseq.options import Progress
from cknseq.progress import progress as progress_bar
from cknseq.sequences.collection import distinct_values
from cknseq.sequences.hashing import fingerprints
from cknseq.training import settings
from cknseq.training.history import Outcome, announce, announce_choices, history, report
from cknseq.training.learner import Learner
from cknseq.training.model_selection import select_model
from cknseq.training.plan import Plan
from cknseq.training.tuning import tune


class Fitted(NamedTuple):
    """`assessments` has each task with a held-out fold."""

    model: Weights
    assessments: dict[str, Assessment]


def fit(plan: Plan, progress: Progress | None = None) -> Fitted:
    announce(list(plan.datasets.values()))
    total = _total_steps(plan)
    # numpy's own threads would compete with ours, and their number would change the rounding.
    with (
        threadpool_limits(1, "blas"),
        np.errstate(all="ignore"),
        progress_bar("training", total, "step") as draw,
    ):
        model, outcome = _learn(plan, _Steps(total, draw, progress))
    learnt = (one if plan.refits else one.training for one in plan.datasets.values())
    hashes = [fingerprints(one.sequences).astype(np.uint32) for one in learnt]
    seen = distinct_values(np.concatenate([*hashes, (plan.start or model).seen]))
    model = replace(model, seen=seen, metadata=Metadata.of(history(plan, outcome)))
    report(plan, outcome)
    return Fitted(model, outcome.assessments)


def _learn(plan: Plan, steps: "_Steps") -> tuple[Weights, Outcome]:
    recipes, chosen, seed = plan.candidates, {}, plan.options.seed
    if plan.is_tuned:
        recipe, names = tune(plan, np.random.default_rng([seed, 1]), steps.advance)
        recipes, chosen = (recipe,), announce_choices(recipe, names)
    tasks = [one.training for one in plan.datasets.values()]
    learners = [
        Learner(plan, one, tasks, plan.members(one, tasks), random_streams(seed)[1], steps.advance)
        for one in recipes
    ]
    models = [one.model(one.recipe) if plan.refits else one.final_model() for one in learners]
    best, by_width = select_model(models, plan)
    rng, learner, model = random_streams(seed)[2], learners[best], models[best]
    assessments = {
        task: assess(model.only(task), dataset.held_out, plan.backend, rng)[0]
        for task, dataset in plan.datasets.items()
        if dataset.held_out
    }
    if plan.refits:
        learner.refit(list(plan.datasets.values()), steps.advance)
        model = learner.final_model()
    steps.finish()
    return model, Outcome(learner, chosen, by_width, assessments)


def _total_steps(plan: Plan) -> int:
    """How many tuning takes can only be estimated."""
    tasks = [one.training for one in plan.datasets.values()]
    each = [[own.shared for own in plan.members(one, tasks)] for one in plan.candidates]
    total = sum(own.steps for members in each for own in members)
    total += plan.refits * sum(own.for_refit().steps for own in each[0])
    return total + plan.is_tuned * int(
        settings.USUAL_TRIALS * settings.TRIAL_STEPS * each[0][0].steps
    )


class _Steps:
    """Counts them, for the bar and for the caller."""

    def __init__(
        self, total: int, draw: Callable[[int], object], progress: Progress | None
    ) -> None:
        self._total, self._done, self._draw, self._progress = total, 0, draw, progress

    def advance(self, steps: int) -> None:
        before, self._done = self._done, min(self._done + steps, self._total - 1)
        self._draw(self._done - before)
        if self._progress and self._done > before:
            self._progress(self._done, self._total)

    def finish(self) -> None:
        if self._progress and self._total:
            self._progress(self._total, self._total)
