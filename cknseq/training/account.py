"""What training says about itself: in messages, and in the model's history."""

import logging
from dataclasses import asdict
from typing import Any

from cknseq.fused.backend import Backend
from cknseq.options import TrainingOptions
from cknseq.training.examples import NEGATIVES_IN_WORDS
from cknseq.training.metrics import Ranking
from cknseq.training.recipe import Recipe
from cknseq.training.splitting import Split
from cknseq.version import __version__

log = logging.getLogger(__name__)

_RELIABLE_POSITIVES = 100


def announce(splits: list[Split]) -> None:
    count = sum(len(split.training.positives) for split in splits)
    held = sum(len(split.whole.positives) for split in splits) - count
    negatives = " or ".join(dict.fromkeys(NEGATIVES_IN_WORDS[one.whole.kind] for one in splits))
    if len(splits) == 1 and (given := splits[0].training.negatives):
        negatives = f"{len(given):,} {negatives}"
    if any(split.whole.background for split in splits):
        negatives += ", random windows and hard ones"
    tasks = f" of {len(splits):,} tasks" if len(splits) > 1 else ""
    unit = "" if splits[0].unit == "sequences" else f", in whole {splits[0].unit}"
    rest = f"; {held:,} more are held out{unit}" if held else ""
    log.info(f"training on {count:,} positives{tasks} against {negatives}{rest}")
    if count + held < _RELIABLE_POSITIVES:
        log.warning(f"with under {_RELIABLE_POSITIVES} positives, only a strong motif will show")


def report_favouring(favouring: list[str], tasks: int) -> None:
    if favouring:
        where = f" in {len(favouring):,} task(s)" if tasks > 1 else ""
        log.info(
            f"earlier positives score higher{where}, so they count more, as the stronger peaks"
        )


def report_test(prefix: str, split: Split, ranking: Ranking | None, holdout: float) -> None:
    if ranking:
        counts = ranking.summary()
        log.info(
            f"{prefix}held-out auROC {ranking.auroc:.3f}, auPRC {ranking.auprc:.3f} "
            f"({counts['positives']:,} positives against {counts['negatives']:,} "
            f"{NEGATIVES_IN_WORDS[split.whole.kind]})"
        )
    elif holdout:
        log.warning(
            f"{prefix}the sequences are too few or too alike to hold any out, so the model is "
            "untested"
        )


def describe_training(
    options: TrainingOptions,
    recipe: Recipe,
    backend: Backend,
    curve: list[float],
    favouring: list[str],
) -> dict[str, Any]:
    chosen = ("top", "holdout", "unsupervised", "mask_lowercase")
    return {
        "package_version": __version__,
        "seed": options.seed,
        "training": {
            **{name: getattr(options, name) for name in chosen},
            **asdict(recipe),
            "backend": backend.name,
            "device": backend.device,
            "tasks_favouring_strong": favouring,
            "loss_curve": curve,
        },
    }


def describe_data(split: Split, ranking: Ranking | None) -> dict[str, Any]:
    training = split.training
    return {
        "inputs": list(training.inputs),
        "positives": len(training.positives),
        "negatives": len(training.negatives) if training.negatives else None,
        "negatives_kind": training.kind,
        "held_out": ranking.summary() if ranking else None,
        "held_out_unit": split.unit if ranking else None,
    }
