"""What training says about itself: in messages, and in the model's history."""

import logging
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from cknseq.datasets.dataset import Dataset
from cknseq.datasets.metrics import Assessment
from cknseq.limits import WINDOW_RANGE
from cknseq.training.plan import Configuration, Plan
from cknseq.training.trainer import Trainer
from cknseq.version import __version__

log = logging.getLogger(__name__)

RELIABLE_POSITIVES = 100  # With fewer, only a strong motif shows.
_STORED_OPTIONS = "top", "unsupervised", "mask_lowercase"
_STORED_NAMES = {  # As `cknseq info` has released them.
    "subsampling_threshold": "least_error",
    "mirror_weight": "mirror_share",
    "negative_weight": "rarity",
    "task_rate": "own_rate",
}


class Outcome(NamedTuple):
    """What a training run found. `chosen` has the choices of tuning, in words."""

    trainer: Trainer
    chosen: dict[str, str]
    detection_auprc: float | None
    assessments: dict[str, Assessment]


def announce(tasks: list[Dataset]) -> None:
    count = sum(len(task.training.positives) for task in tasks)
    held = sum(len(task.class_rows[0]) for task in tasks) - count
    several = f" of {len(tasks):,} tasks" if len(tasks) > 1 else ""
    noun, against = ("values", "") if tasks[0].has_values else ("positives", _against(tasks))
    unit = "" if tasks[0].split_unit == "sequences" else f", in whole {tasks[0].split_unit}"
    rest = f"; {held:,} more are held out{unit}" if held else ""
    log.info(f"training on {count:,} {noun}{several}{against}{rest}")
    if count + held < RELIABLE_POSITIVES:
        log.warning(f"with under {RELIABLE_POSITIVES} {noun}, only a strong motif will show")


def _against(tasks: list[Dataset]) -> str:
    negatives = " or ".join(dict.fromkeys(task.kind.words for task in tasks))
    if len(tasks) == 1 and (given := tasks[0].training.negatives):
        negatives = f"{len(given):,} {negatives}"
    mined = ", random windows and hard ones" * any(task.background for task in tasks)
    return f" against {negatives}{mined}"


def announce_choices(config: Configuration, tried: list[str]) -> dict[str, str]:
    """Log and return the choice for each setting that was tried, in words."""
    factor = max(config.ridge, 1 / config.ridge)
    ridge = f"{factor:.0f} times {'stronger' if config.ridge > 1 else 'weaker'}"
    words = {
        "ridge": f"{'the usual' if factor == 1 else ridge} regularisation",
        "strands": "the given strand alone" if config.strands == "forward" else "both strands",
        "output": f"a {config.output} output",
        "positions": f"weights that {'depend on' if config.position_ridge else 'ignore'} position",
    }
    if chosen := {setting: words[setting] for setting in tried}:
        log.info(f"validation data chose {'; '.join(chosen.values())}")
    return chosen


def report(plan: Plan, outcome: Outcome) -> None:
    is_multitask = len(plan.datasets) > 1
    if favouring := outcome.trainer.favouring_strong:
        where = f" in {len(favouring):,} task(s)" if is_multitask else ""
        log.info(
            f"earlier positives score higher{where}, so they count more, as the stronger peaks"
        )
    for task in plan.datasets:
        prefix = f"{task}: " if is_multitask else ""
        if assessment := outcome.assessments.get(task):
            log.info(f"{prefix}held-out {_in_words(assessment)}")
        elif plan.holdout:
            log.warning(
                f"{prefix}the sequences are too few or too alike to hold any out, so the model is "
                "untested"
            )
    if outcome.detection_auprc is not None:
        log.info(f"held-out auPRC among random windows: {outcome.detection_auprc:.3f}")
    if plan.refits:
        log.info("after this test the model learnt those sequences too; --holdout keeps them out")


def _in_words(assessment: Assessment) -> str:
    scores = assessment.summary
    if assessment.has_values:
        return (
            f"Pearson's r {scores['pearson']:.3f}{' between logarithms' * scores['log_values']}, "
            f"Spearman's {scores['spearman']:.3f} ({scores['sequences']:,} sequences)"
        )
    return (
        f"auROC {scores['auroc']:.3f}, auPRC {scores['auprc']:.3f} ({scores['positives']:,} "
        f"positives against {scores['negatives']:,} {assessment.negatives_in_words})"
    )


def history(plan: Plan, outcome: Outcome) -> dict[str, Any]:
    """How the model was made, as its file stores it. `Metadata` reads it back."""
    training = {name: getattr(plan.options, name) for name in _STORED_OPTIONS}
    trainer, config = outcome.trainer, outcome.trainer.config
    training |= {"holdout": plan.holdout, "refitted": plan.refits}
    for name, value in asdict(trainer.members[-1].shared).items():
        training[_STORED_NAMES.get(name, name)] = value
    training |= {"backend": plan.backend.name, "device": plan.backend.device}
    training["tasks_favouring_strong"] = trainer.favouring_strong
    training["loss_curve"] = trainer.loss_curve
    training["recipe"] = asdict(config) | {"widths": list(config.widths)}
    training["chosen"] = dict(outcome.chosen)
    *narrow, widest = map(str, config.widths)
    if outcome.chosen and narrow:  # A released key, though a rule sets the widths.
        training["chosen"]["widths"] = f"widths {', '.join(narrow)} and {widest}"
    if outcome.detection_auprc is not None:
        training["detection_auprc_by_width"] = {widest: outcome.detection_auprc}
    if plan.start:
        training["init_tasks"] = list(plan.start.tasks)
    are_peaks = any(dataset.positives.coordinates for dataset in plan.datasets.values())
    if are_peaks and not isinstance(plan.reader.window, str):
        training["window"] = plan.reader.window
    elif are_peaks or plan.has_values or config.position_ridge:
        # `scan` and `variants` get the median length, on which values and positions depend.
        lengths = [task.positives.sequences.lengths for task in plan.datasets.values()]
        training["window"] = min(int(np.median(np.concatenate(lengths))), WINDOW_RANGE[1])
    data = {
        task: _data(dataset, outcome.assessments.get(task), plan.refits)
        for task, dataset in plan.datasets.items()
    }
    origin = {"package_version": __version__, "seed": plan.options.seed}
    genome = {"genome": plan.reader.genome.summary()} if plan.reader.genome else {}
    return {**origin, "training": training, "data": data, **genome}


def _data(dataset: Dataset, assessment: Assessment | None, refits: bool) -> dict[str, Any]:
    learnt = dataset if refits else dataset.training
    data = {
        "inputs": list(dataset.inputs),
        "positives": len(learnt.positives),
        "negatives": len(learnt.negatives) if learnt.negatives else None,
        "negatives_kind": dataset.negatives_kind,
        "held_out": assessment.summary if assessment else None,
        "held_out_unit": dataset.split_unit if assessment else None,
    }
    if dataset.has_values:
        data["column"] = dataset.column
    if assessment and refits:  # No sequence is left to repeat the test on.
        points = assessment.points.tolist()
        data["held_out_points"] = [[float(f"{value:.6g}") for value in row] for row in points]
    return data
