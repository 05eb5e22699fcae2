"""Letting held-out data choose among trained models."""

import logging
from collections.abc import Sequence

import numpy as np

from cknseq.datasets.metrics import Ranking
from cknseq.inference.scoring import score
from cknseq.model.weights import Weights
from cknseq.sequences import Sequences
from cknseq.training import settings
from cknseq.training.plan import Plan

log = logging.getLogger(__name__)


def select_model(models: Sequence[Weights], plan: Plan) -> tuple[int, dict[str, float]]:
    """The best at finding held-out positives among random windows, and the auPRC by width."""
    if len(models) == 1:
        return 0, {}
    rng, areas = np.random.default_rng(plan.options.seed), []
    for task, dataset in plan.datasets.items():
        if (held_out := dataset.held_out) and held_out.background:
            bases = settings.DETECTION_BASES / len(plan.datasets)
            count = int(bases / held_out.sequences.lengths.mean()) + 1
            windows = held_out.background.random(held_out.positives, count, rng).sequences
            areas.append([_auprc(m.only(task), held_out.sequences, windows, plan) for m in models])
    means = np.exp(np.log(areas).mean(0))
    best = int(means.argmax()) if means.max() > settings.MIN_GAIN * means[0] else 0
    widths = [str(model.architecture.width) for model in models]
    by_width = {width: round(float(mean), 4) for width, mean in zip(widths, means, strict=True)}
    listed = ", ".join(f"{area:.3f} at width {width}" for width, area in by_width.items())
    log.info(f"held-out auPRC among random windows: {listed}; width {widths[best]} is kept")
    return best, by_width


def _auprc(model: Weights, positives: Sequences, windows: Sequences, plan: Plan) -> float:
    scores = (score(model, one, plan.backend)[:, 0] for one in (positives, windows))
    return Ranking.of(*(np.nan_to_num(one, nan=-1e30) for one in scores)).auprc
