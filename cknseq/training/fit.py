"""Carrying out a plan: choose a recipe, train and test it, and then learn the held-out fold too."""

from typing import NamedTuple

import numpy as np

from cknseq.backends.torch.backend import torch_threads
from cknseq.datasets.metrics import Assessment
from cknseq.datasets.splitting import random_streams
from cknseq.inference.scoring import assess
from cknseq.model.network import Model
from cknseq.options import Progress
from cknseq.sequences import Sequences
from cknseq.training import settings
from cknseq.training.history import Outcome, announce, announce_choices, history, report
from cknseq.training.learner import Learner
from cknseq.training.model_selection import select_model
from cknseq.training.plan import Plan
from cknseq.training.tuning import tune


class Fitted(NamedTuple):
    """`assessments` has each task with a held-out fold."""

    model: Model
    assessments: dict[str, Assessment]


def fit(plan: Plan, progress: Progress | None = None) -> Fitted:
    announce(list(plan.datasets.values()))
    with torch_threads(plan.backend.torch_threads):
        model, outcome = _learn(plan, _Steps(plan, progress))
    learnt = (one if plan.refits else one.training for one in plan.datasets.values())
    model.remember(Sequences.join([one.sequences for one in learnt]))
    model.seen = np.union1d(model.seen, plan.start.seen) if plan.start else model.seen
    model.history = history(plan, outcome)
    report(plan, outcome)
    return Fitted(model, outcome.assessments)


def _learn(plan: Plan, steps: "_Steps") -> tuple[Model, Outcome]:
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
    weights = [one.to_weights() for one in models]
    best, by_width = select_model(weights, plan)
    rng, learner, model = random_streams(seed)[2], learners[best], models[best]
    assessments = {
        task: assess(weights[best].only(task), dataset.held_out, plan.backend, rng)[0]
        for task, dataset in plan.datasets.items()
        if dataset.held_out
    }
    if plan.refits:
        learner.refit(list(plan.datasets.values()), steps.advance)
        model = learner.final_model()
    steps.finish()
    return model.cpu(), Outcome(learner, chosen, by_width, assessments)


class _Steps:
    """Counts them for a progress bar. How many tuning takes can only be estimated."""

    def __init__(self, plan: Plan, progress: Progress | None) -> None:
        tasks = [one.training for one in plan.datasets.values()]
        each = [[own.shared for own in plan.members(one, tasks)] for one in plan.candidates]
        self._total = sum(own.steps for members in each for own in members)
        self._total += plan.refits * sum(own.for_refit().steps for own in each[0])
        self._total += plan.is_tuned * int(
            settings.USUAL_TRIALS * settings.TRIAL_STEPS * each[0][0].steps
        )
        self._done, self._progress = 0, progress

    def advance(self, steps: int) -> None:
        before, self._done = self._done, min(self._done + steps, self._total - 1)
        if self._progress and self._done > before:
            self._progress(self._done, self._total)

    def finish(self) -> None:
        if self._progress and self._total:
            self._progress(self._total, self._total)
