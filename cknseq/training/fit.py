"""Carrying out a plan: tune, train and test, and then learn the held-out fold too."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from cknseq.datasets.metrics import Assessment, Ranking
from cknseq.datasets.splitting import random_streams
from cknseq.inference.scoring import assess, score
from cknseq.model.weights import Metadata, Weights
from cknseq.options import Progress
from cknseq.progress import progress as progress_bar
from cknseq.sequences.collection import distinct_values
from cknseq.sequences.hashing import fingerprints
from cknseq.training.history import Outcome, announce, announce_choices, history, report
from cknseq.training.plan import Plan
from cknseq.training.trainer import Advance, Trainer
from cknseq.training.tuning import RUN_STEPS, tune

USUAL_RUNS = 6  # Of tuning, for the progress bar.
DETECTION_BASES = 10_000_000  # Of random windows, so that the positives are rare among them.
MIN_TO_DETECT = 300  # Held-out positives. With fewer, their auPRC is mostly noise.


class Fitted(NamedTuple):
    """A trained model, and the test of each task that has a held-out fold."""

    model: Weights
    assessments: dict[str, Assessment]


def fit(plan: Plan, progress: Progress | None = None) -> Fitted:
    announce(list(plan.datasets.values()))
    total, done = _total_steps(plan), 0

    def advance(steps: int) -> None:
        nonlocal done
        draw(steps := min(steps, total - 1 - done))  # The total may be an underestimate.
        done += steps
        if progress and steps > 0:
            progress(done, total)

    # numpy's own threads would compete with ours, and their number would change the rounding.
    with (
        threadpool_limits(1, "blas"),
        np.errstate(all="ignore"),
        progress_bar("training", total, "step") as draw,
    ):
        model, outcome = _learn(plan, advance)
    if progress and total:
        progress(total, total)
    learnt = (task if plan.refits else task.training for task in plan.datasets.values())
    hashes = [fingerprints(task.sequences).astype(np.uint32) for task in learnt]
    seen = distinct_values(np.concatenate([*hashes, (plan.start or model).seen]))
    model = replace(model, seen=seen, metadata=Metadata.of(history(plan, outcome)))
    report(plan, outcome)
    return Fitted(model, outcome.assessments)


def _learn(plan: Plan, advance: Advance) -> tuple[Weights, Outcome]:
    config, tried = tune(plan, advance)
    chosen = announce_choices(config, tried)
    _, rng, test_rng = random_streams(plan.options.seed)
    tasks = [task.training for task in plan.datasets.values()]
    trainer = Trainer(plan, config, tasks, plan.members(config, tasks), rng, advance)
    model = trainer.model(config) if plan.refits else trainer.final_model()
    assessments = {
        name: assess(model.only(name), task.held_out, plan.backend, test_rng)[0]
        for name, task in plan.datasets.items()
        if task.held_out
    }
    detection = None if plan.is_quick else _detection_auprc(model, plan)
    if plan.refits:
        trainer.refit(list(plan.datasets.values()), advance)
        model = trainer.final_model()
    return model, Outcome(trainer, chosen, detection, assessments)


def _detection_auprc(model: Weights, plan: Plan) -> float | None:
    """The auPRC of held-out positives among random windows: its geometric mean over the tasks."""
    rng, areas = np.random.default_rng(plan.options.seed), []
    for name, task in plan.datasets.items():
        if (held := task.held_out) and held.background and len(held.names) >= MIN_TO_DETECT:
            count = int(DETECTION_BASES / len(plan.datasets) / held.sequences.lengths.mean()) + 1
            classes = held.sequences, held.background.random(held.positives, count, rng).sequences
            scores = (score(model.only(name), part, plan.backend)[:, 0] for part in classes)
            areas.append(Ranking.of(*(np.nan_to_num(part, nan=-1e30) for part in scores)).auprc)
    return round(float(np.exp(np.log(areas).mean())), 4) if areas else None


def _total_steps(plan: Plan) -> int:
    """How many tuning takes can only be estimated."""
    members = plan.members(plan.config, [task.training for task in plan.datasets.values()])
    total = sum(member.shared.steps for member in members)
    total += plan.refits * sum(member.shared.for_refit().steps for member in members)
    return total + plan.is_tuned * int(USUAL_RUNS * RUN_STEPS * members[0].shared.steps)
