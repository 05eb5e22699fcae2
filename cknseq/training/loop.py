"""The training loop: gradient steps on the filters and the heads together."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from cknseq.backends.protocol import Backend, Batches, Loss
from cknseq.errors import DataError
from cknseq.inference.scoring import raw_scores
from cknseq.model.weights import Weights
from cknseq.sequences import Floats, Sequences
from cknseq.training.plan import ModelPlan
from cknseq.training.sampling import Sampler

CURVE_POINTS = 50  # A single step's loss is noisy.


def run_steps(
    model: Weights,
    loss: Loss,
    sampler: Sampler,
    plan: ModelPlan,
    backend: Backend,
    sample: Floats,
    advance: Callable[[int], None],
) -> tuple[Weights, list[float]]:
    """Minimise the loss, and give its curve too.

    Args:
        sample: Pooled responses of some training sequences, as (strands, filters).
        advance: Called with each number of further steps that are done.
    """
    optimiser = backend.optimiser(model, plan.objective(loss), sample)
    schedule, losses = plan.shared, []
    for first, end in pairwise([0, plan.refocus_step, schedule.steps]):
        if first:
            for name, task in zip(model.tasks, sampler.tasks, strict=True):
                task.refocus(partial(_scores, model.only(name), backend))
        for start in range(first, end, plan.steps_per_draw):
            rates = list(map(schedule.rate_at, range(start, end)[: plan.steps_per_draw]))
            drawn = sampler.draw(len(rates) * schedule.batch_pairs, augment=True)
            by_step: list[np.ndarray] = [column.reshape(len(rates), -1) for column in drawn[1:]]
            tasks, targets, weights, factors, offsets = by_step
            batches = Batches(drawn.sequences, rates, tasks, targets, weights * factors, offsets)
            check_finite(outputs := optimiser.run(batches))
            losses.append(loss.value(outputs, targets, weights).mean(1))
            advance(len(rates))
        model = optimiser.model()
        check_finite(*model.state().values())
    parts = np.array_split(np.concatenate(losses), min(CURVE_POINTS, schedule.steps))
    return model, [round(float(part.mean()), 4) for part in parts]


def check_finite(*arrays: np.ndarray) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise DataError("training diverged; try the default kernel, sigma and width")


def _scores(model: Weights, backend: Backend, sequences: Sequences) -> np.ndarray:
    return np.nan_to_num(raw_scores(model, sequences, backend)[:, 0], nan=model.bias.item())
