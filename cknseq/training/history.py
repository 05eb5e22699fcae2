"""What training says about itself: in messages, and in the model's history."""

import logging
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from cknseq.datasets.dataset import NEGATIVES_IN_WORDS, Dataset
from cknseq.datasets.metrics import Ranking
from cknseq.limits import WINDOW_RANGE
from cknseq.model.network import Model
from cknseq.training.hyperparameters import Hyperparameters
from cknseq.training.plan import Plan
from cknseq.training.settings import RELIABLE_POSITIVES
from cknseq.version import __version__

log = logging.getLogger(__name__)

_STORED_OPTIONS = "top", "holdout", "unsupervised", "mask_lowercase"
_STORED_NAMES = {  # As `cknseq info` has released them.
    "subsampling_threshold": "least_error",
    "mirror_weight": "mirror_share",
    "negative_weight": "rarity",
    "task_rate": "own_rate",
}


class Trained(NamedTuple):
    """`favouring_strong` names the tasks whose earlier positives were drawn more often."""

    model: Model
    hyperparameters: Hyperparameters
    loss_curve: list[float]
    favouring_strong: list[str]


def announce(tasks: list[Dataset]) -> None:
    count = sum(len(task.training.positives) for task in tasks)
    held = sum(len(task.class_rows[0]) for task in tasks) - count
    negatives = " or ".join(dict.fromkeys(NEGATIVES_IN_WORDS[one.negatives_kind] for one in tasks))
    if len(tasks) == 1 and (given := tasks[0].training.negatives):
        negatives = f"{len(given):,} {negatives}"
    if any(task.background for task in tasks):
        negatives += ", random windows and hard ones"
    several = f" of {len(tasks):,} tasks" if len(tasks) > 1 else ""
    unit = "" if tasks[0].split_unit == "sequences" else f", in whole {tasks[0].split_unit}"
    rest = f"; {held:,} more are held out{unit}" if held else ""
    log.info(f"training on {count:,} positives{several} against {negatives}{rest}")
    if count + held < RELIABLE_POSITIVES:
        log.warning(f"with under {RELIABLE_POSITIVES} positives, only a strong motif will show")


def report(plan: Plan, trained: Trained, rankings: dict[str, Ranking]) -> None:
    is_multitask = len(plan.datasets) > 1
    if trained.favouring_strong:
        where = f" in {len(trained.favouring_strong):,} task(s)" if is_multitask else ""
        log.info(
            f"earlier positives score higher{where}, so they count more, as the stronger peaks"
        )
    for task, dataset in plan.datasets.items():
        prefix = f"{task}: " if is_multitask else ""
        if ranking := rankings.get(task):
            counts = ranking.summary()
            log.info(
                f"{prefix}held-out auROC {ranking.auroc:.3f}, auPRC {ranking.auprc:.3f} "
                f"({counts['positives']:,} positives against {counts['negatives']:,} "
                f"{NEGATIVES_IN_WORDS[dataset.negatives_kind]})"
            )
        elif plan.options.holdout:
            log.warning(
                f"{prefix}the sequences are too few or too alike to hold any out, so the model is "
                "untested"
            )


def history(
    plan: Plan, trained: Trained, rankings: dict[str, Ranking], by_width: dict[str, float]
) -> dict[str, Any]:
    """As the model file stores it. `Metadata` reads it back."""
    training = {name: getattr(plan.options, name) for name in _STORED_OPTIONS}
    for name, value in asdict(trained.hyperparameters).items():
        training[_STORED_NAMES.get(name, name)] = value
    training |= {"backend": plan.backend.name, "device": plan.backend.device}
    training["tasks_favouring_strong"] = trained.favouring_strong
    training["loss_curve"] = trained.loss_curve
    if by_width:
        training["detection_auprc_by_width"] = by_width
    if plan.start:
        training["init_tasks"] = list(plan.start.tasks)
    if any(dataset.positives.coordinates for dataset in plan.datasets.values()):
        # For whole peaks, `scan` and `variants` get their median length.
        lengths = np.concatenate(
            [one.positives.sequences.lengths for one in plan.datasets.values()]
        )
        window = plan.reader.window
        training["window"] = (
            min(int(np.median(lengths)), WINDOW_RANGE[1]) if isinstance(window, str) else window
        )
    data = {task: _data(dataset, rankings.get(task)) for task, dataset in plan.datasets.items()}
    origin = {"package_version": __version__, "seed": plan.options.seed}
    genome = {"genome": plan.reader.genome.summary()} if plan.reader.genome else {}
    return {**origin, "training": training, "data": data, **genome}


def _data(dataset: Dataset, ranking: Ranking | None) -> dict[str, Any]:
    return {
        "inputs": list(dataset.inputs),
        "positives": len(dataset.training.positives),
        "negatives": len(dataset.training.negatives) if dataset.training.negatives else None,
        "negatives_kind": dataset.negatives_kind,
        "held_out": ranking.summary() if ranking else None,
        "held_out_unit": dataset.split_unit if ranking else None,
    }
