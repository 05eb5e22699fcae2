"""Training from examples to a tested model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cknseq.fused.backend import Backend
from cknseq.model.network import Model
from cknseq.model.scoring import score
from cknseq.options import TrainingOptions
from cknseq.sequences.collection import Sequences
from cknseq.training.account import announce, describe_data, report_favouring, report_test
from cknseq.training.choice import choose_model
from cknseq.training.examples import Examples
from cknseq.training.metrics import Ranking
from cknseq.training.splitting import Split, split_tasks
from cknseq.training.stages import random_streams, train_model
from cknseq.training.supervised import Progress

_LEAST_TO_CHOOSE = 300  # Held-out positives. With fewer, noise would decide.


@dataclass(frozen=True, eq=False)
class Fitted:
    """`choices` is the number of models that the held-out data chose among."""

    model: Model
    backend: Backend
    splits: list[Split]
    rankings: list[Ranking | None]
    choices: int


def fit(
    candidates: Sequence[Model],
    tasks: Sequence[Examples],
    options: TrainingOptions,
    backend: Backend,
    progress: Progress | None = None,
    start: Model | None = None,
) -> Fitted:
    """Train the candidates in place, and keep the one that does best on held-out examples.

    Args:
        start: A model whose filters are the first ones. What it has seen is not held out.
    """
    split_rng, _, test_rng = random_streams(options.seed)
    splits = split_tasks(tasks, options.holdout, split_rng, start.has_seen if start else None)
    announce(splits)
    held = [len(split.held_out.positives) for split in splits if split.held_out]
    if sum(held) < _LEAST_TO_CHOOSE * len(splits):
        candidates = candidates[:1]
    with backend.active():
        for number, candidate in enumerate(candidates):
            own_progress = progress and _part_of(progress, number, len(candidates))
            train_model(
                candidate,
                [split.training for split in splits],
                options,
                backend,
                start,
                own_progress,
            )
        model = choose_model(candidates, splits, backend, options.seed)
        rankings = [
            rank_examples(model.only(task), split.held_out, backend, test_rng)[0]
            if split.held_out
            else None
            for task, split in zip(model.tasks, splits, strict=True)
        ]
    model.cpu()
    report_favouring(model.history["training"]["tasks_favouring_strong"], len(tasks))
    model.remember(Sequences.join([split.training.sequences for split in splits]))
    if start:
        model.seen = np.union1d(model.seen, start.seen)
        model.history["training"]["init_tasks"] = list(start.tasks)
    model.history["data"] = dict(
        zip(model.tasks, map(describe_data, splits, rankings), strict=True)
    )
    for task, split, ranking in zip(model.tasks, splits, rankings, strict=True):
        report_test(f"{task}: " if len(splits) > 1 else "", split, ranking, options.holdout)
    return Fitted(model, backend, splits, rankings, len(candidates))


def rank_examples(
    model: Model, examples: Examples, backend: Backend, rng: np.random.Generator
) -> list[Ranking]:
    """How each task's head ranks the examples."""
    positives = score(model, examples.positives.sequences, backend)
    negatives = score(model, examples.fixed_negatives(model.architecture.width, rng), backend)
    return [Ranking.of(*pair) for pair in zip(positives.T, negatives.T, strict=True)]


def _part_of(progress: Progress, number: int, count: int) -> Progress:
    return lambda done, total: progress(number * total + done, count * total)
