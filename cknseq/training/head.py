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
        pooled = pooled_responses(model, batch.sequences, backend)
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
    """On responses (sequences, strands, filters)."""
    if model.architecture.strands == "mean":
        responses = responses.mean(1, keepdim=True)
    features = torch.nn.functional.pad(responses, (0, 1), value=1)
    penalty = torch.nn.functional.pad(ridge * model.kernel_layers[-1].gram().double(), (0, 1, 0, 1))
    head = minimise(loss, features, targets, weights, penalty)
    model.head.weight[tasks], model.head.bias[tasks] = head[:-1], head[-1]


def minimise(
    loss: Loss,
    features: Tensor,
    targets: Tensor,
    weights: Tensor,
    penalty: Tensor,
    offsets: Tensor | float = 0.0,
    iterations: int = settings.NEWTON_ITERATIONS,
) -> Tensor:
    """The weights of features (sequences, strands, size), by damped Newton steps from zero.

    Under the max over strands the loss is smooth only piecewise, so each step holds the
    winning strands fixed, and a line search on the true loss accepts it.
    """

    def objective(head: Tensor) -> float:
        outputs = (features @ head.float()).amax(1) + offsets
        return float(loss.value(outputs, targets, weights).mean() + head @ penalty @ head / 2)

    def newton_step(head: Tensor) -> Tensor:
        outputs, winners = (features @ head.float()).max(1)
        outputs += offsets
        rows = features[torch.arange(len(features), device=features.device), winners]
        gradient = (rows.T @ loss.slope(outputs, targets, weights)).double() / len(rows)
        curvatures = loss.curvature(outputs, targets, weights).clamp(min=1e-6)
        hessian = ((rows.T * curvatures) @ rows).double() / len(rows) + penalty
        damping = torch.diag(settings.NEWTON_DAMPING * hessian.diag() + 1e-30)
        return torch.linalg.solve(hessian + damping, gradient + penalty @ head)

    current = objective(head := penalty.new_zeros(len(penalty)))
    for _ in range(iterations):
        step = newton_step(head)
        trials = (head - 0.5**halvings * step for halvings in range(settings.LINE_SEARCH_HALVINGS))
        values = ((objective(trial), trial) for trial in trials)
        lower, head = next((pair for pair in values if pair[0] < current), (current, head))
        gain, current = current - lower, lower
        if gain < settings.NEWTON_TOLERANCE:
            break
    return head


@torch.no_grad()
def measure_importance(model: Model, sampler: Sampler, backend: Backend) -> None:
    """Split the slope of scores on targets, which for classes is their gap, among the filters."""
    for row, task in enumerate(sampler.tasks):
        if task.pool:
            task.pool.forget()
        batch = task.draw(task.hyperparameters.head_pairs)
        terms = pooled_responses(model, batch.sequences, backend) * model.head.weight[row]
        if model.architecture.strands == "max":
            terms = terms.take_along_dim(terms.sum(2).argmax(1)[:, None, None], dim=1)
        deviations = terms.new_tensor(batch.targets - batch.targets.mean())
        slopes = deviations @ (terms.mean(1) - terms.mean((0, 1)))
        model.importance[row] = slopes / deviations.square().sum().clamp(min=1e-30)


def pooled_responses(model: Model, sequences: Sequences, backend: Backend) -> Tensor:
    shape = len(sequences), model.architecture.strand_count, model.architecture.filters
    pooled = torch.empty(shape, device=backend.device)
    for rows, batch in tensor_responses(model, sequences, backend):
        pooled[torch.from_numpy(rows)] = batch
    return pooled
