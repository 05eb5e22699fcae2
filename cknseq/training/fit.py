"""Carrying out a plan: train each candidate, keep the best, and evaluate it."""

from collections.abc import Callable

import numpy as np
import torch

from cknseq.backends.torch.backend import torch_threads
from cknseq.datasets.metrics import Ranking
from cknseq.datasets.splitting import random_streams
from cknseq.errors import DataError
from cknseq.inference.scoring import rank
from cknseq.model.network import Model
from cknseq.options import Progress
from cknseq.sequences import Sequences
from cknseq.training.head import fit_heads, measure_importance
from cknseq.training.history import Trained, announce, history, report
from cknseq.training.initialisation import fit_first_layer, fit_later_layers
from cknseq.training.loop import run_steps
from cknseq.training.model_selection import select_model
from cknseq.training.pairs import first_half, mirror
from cknseq.training.plan import ModelPlan, Plan
from cknseq.training.sampling import Sampler, TaskSampler


def fit(plan: Plan, progress: Progress | None = None) -> tuple[Model, dict[str, Ranking]]:
    """The model, and its held-out ranking for each task that has one."""
    announce(list(plan.datasets.values()))
    done, total = 0, sum(candidate.shared.steps for candidate in plan.candidates)

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        if progress:
            progress(done, total)

    with torch_threads(plan.backend.torch_threads):
        candidates = [_train(plan, candidate, advance) for candidate in plan.candidates]
    weights = [one.model.to_weights() for one in candidates]
    best, by_width = select_model(weights, plan)
    rng, trained = random_streams(plan.options.seed)[2], candidates[best]
    rankings = {
        task: rank(weights[best].only(task), dataset.held_out, plan.backend, rng)[0]
        for task, dataset in plan.datasets.items()
        if dataset.held_out
    }
    model = trained.model.cpu()
    model.remember(Sequences.join([one.training.sequences for one in plan.datasets.values()]))
    model.seen = np.union1d(model.seen, plan.start.seen) if plan.start else model.seen
    model.history = history(plan, trained, rankings, by_width)
    report(plan, trained, rankings)
    return model, rankings


def _train(plan: Plan, own: ModelPlan, advance: Callable[[int], None]) -> Trained:
    rng, backend, shared = random_streams(plan.options.seed)[1], plan.backend, own.shared
    datasets = [dataset.training for dataset in plan.datasets.values()]
    samplers = [
        TaskSampler(
            number, dataset, own.tasks[number], own.architecture.width, rng, backend.threads
        )
        for number, dataset in enumerate(datasets)
    ]
    sampler, positives = Sampler(samplers, rng), [one.positives.sequences for one in datasets]
    model = Model(own.architecture, list(plan.datasets)).to(backend.device)
    if plan.start:
        model.layers.load_state_dict(Model.from_weights(plan.start).layers.state_dict())
    trained = first_half(model) if shared.mirror_weight else model
    if own.pretraining:
        first = _train(plan, own.pretraining, lambda _: None).model.first_layer
        model.first_layer.load_state_dict(first.state_dict())
        fit_later_layers(model, Sequences.join(positives), backend, rng)
    elif not plan.start:
        fit_first_layer(trained, positives, rng)
    sample, curve = fit_heads(trained, plan.loss, sampler, shared, backend), []
    if shared.steps:
        curve = run_steps(trained, plan.loss, sampler, own, backend, sample, advance)
    if shared.mirror_weight:
        mirror(trained, model, shared.mirror_weight)
    measure_importance(model, sampler, backend)
    if not all(one.isfinite().all() for one in (torch.tensor(curve), *model.state_dict().values())):
        raise DataError("training diverged; try the default kernel, sigma and width")
    favouring = [
        name for name, one in zip(model.tasks, samplers, strict=True) if one.favours_strong
    ]
    return Trained(model, shared, curve, favouring)
