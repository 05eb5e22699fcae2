"""The training loop: gradient steps on the filters and the heads together."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from cknseq.backends.protocol import Backend, Batches, Loss
from cknseq.backends.torch.backend import tensor_responses
from cknseq.model.network import Model
from cknseq.sequences import Sequences
from cknseq.training import settings
from cknseq.training.plan import ModelPlan
from cknseq.training.sampling import Sampler


def run_steps(
    model: Model,
    loss: Loss,
    sampler: Sampler,
    plan: ModelPlan,
    backend: Backend,
    sample: Tensor,
    advance: Callable[[int], None],
) -> list[float]:
    """Minimise the loss, and give its curve: NaN if it diverges.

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
            rates = list(map(schedule.rate_at, range(start, min(start + plan.steps_per_draw, end))))
            drawn = sampler.draw(len(rates) * schedule.batch_pairs, augment=True)
            by_step: list[np.ndarray] = [column.reshape(len(rates), -1) for column in drawn[1:]]
            tasks, targets, weights, factors, offsets = by_step
            pooler = model.prepare(drawn.sequences, backend)
            batches = Batches(pooler, rates, tasks, targets, weights * factors, offsets)
            outputs = optimiser.run(batches).cpu()
            if not outputs.isfinite().all():
                return [math.nan]
            losses.append(loss.value(outputs, *map(torch.from_numpy, (targets, weights))).mean(1))
            advance(len(rates))
        optimiser.store()
    parts = torch.cat(losses).tensor_split(min(settings.CURVE_POINTS, schedule.steps))
    return [round(float(part.mean()), 4) for part in parts]


@torch.no_grad()
def _scores(model: Model, backend: Backend, sequences: Sequences) -> np.ndarray:
    scores = np.empty(len(sequences))
    for rows, batch in tensor_responses(model, sequences, backend):
        scores[rows] = model.logits(batch.flatten(0, 1).double())[:, 0].cpu()
    return scores
