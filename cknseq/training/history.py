"""What training says about itself: in messages, and in the model's history."""

import logging
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from cknseq.datasets.dataset import NEGATIVES_IN_WORDS, Dataset
from cknseq.datasets.metrics import Assessment
from cknseq.limits import WINDOW_RANGE
from cknseq.training.learner import Learner
from cknseq.training.plan import Plan, Recipe
from cknseq.training.settings import RELIABLE_POSITIVES
from cknseq.version import __version__

log = logging.getLogger(__name__)

_STORED_OPTIONS = "top", "unsupervised", "mask_lowercase"
_STORED_NAMES = {  # As `cknseq info` has released them.
    "subsampling_threshold": "least_error",
    "mirror_weight": "mirror_share",
    "negative_weight": "rarity",
    "task_rate": "own_rate",
}


class Outcome(NamedTuple):
    """`chosen` is what validation data chose; `by_width` is against a genome."""

    learner: Learner
    chosen: dict[str, str]
    by_width: dict[str, float]
    assessments: dict[str, Assessment]


def announce(tasks: list[Dataset]) -> None:
    count = sum(len(task.training.positives) for task in tasks)
    held = sum(len(task.class_rows[0]) for task in tasks) - count
    several = f" of {len(tasks):,} tasks" if len(tasks) > 1 else ""
    noun = "values" if tasks[0].has_values else "positives"
    against = "" if tasks[0].has_values else f" against {_negatives(tasks)}"
    unit = "" if tasks[0].split_unit == "sequences" else f", in whole {tasks[0].split_unit}"
    rest = f"; {held:,} more are held out{unit}" if held else ""
    log.info(f"training on {count:,} {noun}{several}{against}{rest}")
    if count + held < RELIABLE_POSITIVES:
        log.warning(f"with under {RELIABLE_POSITIVES} {noun}, only a strong motif will show")


def _negatives(tasks: list[Dataset]) -> str:
    negatives = " or ".join(dict.fromkeys(NEGATIVES_IN_WORDS[one.negatives_kind] for one in tasks))
    if len(tasks) == 1 and (given := tasks[0].training.negatives):
        negatives = f"{len(given):,} {negatives}"
    return negatives + ", random windows and hard ones" * any(task.background for task in tasks)


def announce_choices(recipe: Recipe, chosen: list[str]) -> dict[str, str]:
    """Also gives the words for each setting that was chosen."""
    *others, last = recipe.widths
    factor = f"{max(recipe.ridge, 1 / recipe.ridge):.0f} times"
    ridge = (
        "the usual"
        if recipe.ridge == 1
        else f"{factor} {'stronger' if recipe.ridge > 1 else 'weaker'}"
    )
    words = {
        "ridge": f"{ridge} regularisation",
        "strands": "the given strand alone" if recipe.strands == "forward" else "both strands",
        "output": f"a {recipe.output} output",
        "widths": f"widths {', '.join(map(str, others))} and {last}" if others else f"width {last}",
        "positions": f"weights that {'depend on' if recipe.position_ridge else 'ignore'} position",
    }
    if chosen:
        log.info(f"validation data chose {'; '.join(words[one] for one in chosen)}")
    return {one: words[one] for one in chosen}


def report(plan: Plan, outcome: Outcome) -> None:
    is_multitask = len(plan.datasets) > 1
    if favouring := outcome.learner.favouring_strong:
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
    if plan.refits:
        log.info("after this test the model learnt those sequences too; --holdout keeps them out")


def _in_words(assessment: Assessment) -> str:
    scores, kind = assessment.summary, assessment.negatives_kind
    if assessment.has_values:
        return (
            f"Pearson's r {scores['pearson']:.3f}{' between logarithms' * scores['log_values']}, "
            f"Spearman's {scores['spearman']:.3f} ({scores['sequences']:,} sequences)"
        )
    return (
        f"auROC {scores['auroc']:.3f}, auPRC {scores['auprc']:.3f} ({scores['positives']:,} "
        f"positives against {scores['negatives']:,} {NEGATIVES_IN_WORDS[kind]})"
    )


def history(plan: Plan, outcome: Outcome) -> dict[str, Any]:
    """As the model file stores it. `Metadata` reads it back."""
    training = {name: getattr(plan.options, name) for name in _STORED_OPTIONS}
    learner, by_width = outcome.learner, outcome.by_width
    training |= {"holdout": plan.holdout, "refitted": plan.refits}
    for name, value in asdict(learner.members[-1].shared).items():
        training[_STORED_NAMES.get(name, name)] = value
    training |= {"backend": plan.backend.name, "device": plan.backend.device}
    training["tasks_favouring_strong"] = learner.favouring_strong
    training["loss_curve"] = learner.loss_curve
    training |= {"recipe": {**asdict(learner.recipe), "widths": list(learner.recipe.widths)}}
    training["chosen"] = outcome.chosen
    if by_width:
        training["detection_auprc_by_width"] = by_width
    if plan.start:
        training["init_tasks"] = list(plan.start.tasks)
    are_peaks = any(dataset.positives.coordinates for dataset in plan.datasets.values())
    if are_peaks and not isinstance(plan.reader.window, str):
        training["window"] = plan.reader.window
    elif are_peaks or plan.has_values or learner.recipe.position_ridge:
        # `scan` and `variants` get the median length, on which values and positions depend.
        lengths = np.concatenate(
            [one.positives.sequences.lengths for one in plan.datasets.values()]
        )
        training["window"] = min(int(np.median(lengths)), WINDOW_RANGE[1])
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
        rounded = [[float(f"{one:.6g}") for one in row] for row in assessment.points.tolist()]
        data["held_out_points"] = rounded
    return data
