"""The heads for fixed filters: their convex fit, and each filter's importance in them."""

import torch
from torch import Tensor

from cknseq.backends.protocol import Backend, Loss
from cknseq.backends.torch.backend import tensor_responses
from cknseq.model.network import Model
from cknseq.sequences import Sequences
from cknseq.training import settings
from cknseq.training.hyperparameters import Hyperparameters
from cknseq.training.sampling import Sampler


def fit_heads(
    model: Model, loss: Loss, sampler: Sampler, shared: Hyperparameters, backend: Backend
) -> Tensor:
    """Fit the heads on new samples, and give the last one's responses as (strands, filters).

    Where gradient steps follow, all tasks start from one head.
    """
    each = [
        (slice(n, n + 1), one, one.hyperparameters.ridge) for n, one in enumerate(sampler.tasks)
    ]
    together = [(slice(None), sampler, min(ridge for *_, ridge in each))]
    for rows, source, ridge in together if shared.steps else each:
        batch = source.draw(shared.head_pairs, augment=True)
        pooled = _responses(model, batch.sequences, backend)
        targets, weights = (pooled.new_tensor(one) for one in (batch.targets, batch.weights))
        fit_head(model, rows, loss, pooled, targets, weights, ridge)
    return pooled.flatten(0, 1)


@torch.no_grad()
def fit_head(
    model: Model,
    tasks: slice,
    loss: Loss,
    responses: Tensor,
    targets: Tensor,
    weights: Tensor,
    ridge: float,
) -> None:
    """Damped Newton steps from zero, on responses (sequences, strands, filters).

    Under the max over strands the loss is smooth only piecewise, so each step holds the
    winning strands fixed, and a line search on the true loss accepts it.
    """
    if model.architecture.strands == "mean":
        responses = responses.mean(1, keepdim=True)
    features = torch.nn.functional.pad(responses, (0, 1), value=1)
    penalty = torch.nn.functional.pad(ridge * model.kernel_layers[-1].gram().double(), (0, 1, 0, 1))

    def objective(head: Tensor) -> float:
        outputs = (features @ head.float()).amax(1)
        return float(loss.value(outputs, targets, weights).mean() + head @ penalty @ head / 2)

    def newton_step(head: Tensor) -> Tensor:
        outputs, winners = (features @ head.float()).max(1)
        rows = features[torch.arange(len(features), device=features.device), winners]
        gradient = (rows.T @ loss.slope(outputs, targets, weights)).double() / len(rows)
        curvatures = loss.curvature(outputs, targets, weights).clamp(min=1e-6)
        hessian = ((rows.T * curvatures) @ rows).double() / len(rows) + penalty
        damping = torch.diag(settings.NEWTON_DAMPING * hessian.diag() + 1e-30)
        return torch.linalg.solve(hessian + damping, gradient + penalty @ head)

    current = objective(head := penalty.new_zeros(len(penalty)))
    for _ in range(settings.NEWTON_ITERATIONS):
        step = newton_step(head)
        trials = (head - 0.5**halvings * step for halvings in range(settings.LINE_SEARCH_HALVINGS))
        values = ((objective(trial), trial) for trial in trials)
        lower, head = next((pair for pair in values if pair[0] < current), (current, head))
        gain, current = current - lower, lower
        if gain < settings.NEWTON_TOLERANCE:
            break
    model.head.weight[tasks], model.head.bias[tasks] = head[:-1], head[-1]


@torch.no_grad()
def measure_importance(model: Model, sampler: Sampler, backend: Backend) -> None:
    """Split the gap between the classes' mean scores among the filters."""
    for row, task in enumerate(sampler.tasks):
        if task.pool:
            task.pool.forget()
        batch = task.draw(task.hyperparameters.head_pairs)
        terms = _responses(model, batch.sequences, backend) * model.head.weight[row]
        if model.architecture.strands == "max":
            terms = terms.take_along_dim(terms.sum(2).argmax(1)[:, None, None], dim=1)
        is_positive = torch.from_numpy(batch.targets == 1)
        model.importance[row] = (terms[is_positive] - terms[~is_positive]).mean((0, 1))


def _responses(model: Model, sequences: Sequences, backend: Backend) -> Tensor:
    shape = len(sequences), model.architecture.strand_count, model.architecture.filters
    pooled = torch.empty(shape, device=backend.device)
    for rows, batch in tensor_responses(model, sequences, backend):
        pooled[torch.from_numpy(rows)] = batch
    return pooled
