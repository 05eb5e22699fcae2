"""The heads for fixed filters: their convex fit, and each filter's importance in them."""

from dataclasses import replace

import numpy as np

from cknseq.backends.protocol import Backend, Loss
from cknseq.inference.scoring import responses
from cknseq.model.weights import Weights
from cknseq.sequences import Floats
from cknseq.training.hyperparameters import Hyperparameters
from cknseq.training.sampling import Sampler

NEWTON_ITERATIONS, NEWTON_TOLERANCE = 30, 1e-4  # A smaller gain is under the sampling error.
NEWTON_DAMPING = 1e-5  # Of each diagonal entry: filters may coincide, and differ widely in scale.
LINE_SEARCH_HALVINGS = 12  # A shorter step would gain nothing.


def fit_heads(
    model: Weights, loss: Loss, sampler: Sampler, shared: Hyperparameters, backend: Backend
) -> tuple[Weights, Floats]:
    """The model with heads fitted on new samples; and the last one's responses (strands, filters).

    Where gradient steps follow, all tasks start from one head.
    """
    apart = [([row], task, task.hyperparameters.ridge) for row, task in enumerate(sampler.tasks)]
    together = [(slice(None), sampler, min(ridge for *_, ridge in apart))]
    heads = np.empty((len(model.tasks), model.architecture.filters + 1), np.float32)
    for rows, source, ridge in together if shared.steps else apart:
        batch = source.draw(shared.head_pairs, augment=True)
        pooled = responses(model, batch.sequences, backend)
        heads[rows] = fit_head(model, loss, pooled, batch.targets, batch.weights, ridge)
    fitted = replace(model, head=heads[:, :-1].copy(), bias=heads[:, -1].copy())
    return fitted, pooled.reshape(-1, pooled.shape[2])


def fit_head(
    model: Weights, loss: Loss, pooled: Floats, targets: Floats, weights: Floats, ridge: float
) -> np.ndarray:
    """The head v and then the bias that minimise the mean loss + (ridge/2) vᵀ κ(ZᵀZ) v.

    `pooled` holds the responses (sequences, strands, filters).
    """
    if model.architecture.strands == "mean":
        pooled = pooled.mean(1, keepdims=True)
    features = np.pad(pooled, ((0, 0), (0, 0), (0, 1)), constant_values=1)
    return minimise(loss, features, targets, weights, np.pad(ridge * model.gram(), (0, 1)))


def minimise(
    loss: Loss,
    features: Floats,
    targets: Floats,
    weights: Floats,
    penalty: np.ndarray,
    offsets: Floats | float = 0.0,
    iterations: int = NEWTON_ITERATIONS,
) -> np.ndarray:
    """The w that minimises the mean loss(max over strands of features @ w + offsets) + wᵀPw / 2.

    `features` is (sequences, strands, size), and P the `penalty`. The loss is only piecewise
    smooth, so each damped Newton step holds the winning strands fixed, with a line search.
    """
    count, strands, size = features.shape

    def scores(head: np.ndarray) -> Floats:
        flat = features.reshape(-1, size) @ head.astype(np.float32)
        return flat.reshape(count, strands).T.copy()

    def objective(head: np.ndarray) -> float:
        outputs = scores(head).max(0) + offsets
        return float(loss.value(outputs, targets, weights).mean() + head @ penalty @ head / 2)

    def newton_step(head: np.ndarray) -> np.ndarray:
        both = scores(head)
        outputs = both.max(0) + offsets
        rows = features[np.arange(count), both.argmax(0)] if strands > 1 else features[:, 0]
        gradient = (loss.slope(outputs, targets, weights) @ rows).astype(np.float64) / count
        scaled = rows * np.sqrt(loss.curvature(outputs, targets, weights).clip(min=1e-6))[:, None]
        hessian = (scaled.T @ scaled).astype(np.float64) / count + penalty
        damping = np.diag(NEWTON_DAMPING * hessian.diagonal() + 1e-30)
        return np.linalg.solve(hessian + damping, gradient + penalty @ head)

    current = objective(head := np.zeros(size))
    for _ in range(iterations):
        step = newton_step(head)
        trials = (head - 0.5**halvings * step for halvings in range(LINE_SEARCH_HALVINGS))
        values = ((objective(trial), trial) for trial in trials)
        lower, head = next((pair for pair in values if pair[0] < current), (current, head))
        if current - lower < NEWTON_TOLERANCE:
            break
        current = lower
    return head


def with_importance(model: Weights, sampler: Sampler, backend: Backend) -> Weights:
    """Split the slope of scores on targets, which for classes is their gap, among the filters."""
    importance = np.empty_like(model.head)
    for row, task in enumerate(sampler.tasks):
        task.negatives.stop_mining()
        batch, head = task.draw(task.hyperparameters.head_pairs), model.head[row]
        pooled = responses(model, batch.sequences, backend)
        if model.architecture.strands == "max":
            pooled = pooled[np.arange(len(pooled)), (pooled @ head).argmax(1), None]
        means, deviations = pooled.mean(1), batch.targets - batch.targets.mean()
        slopes = head * (deviations @ (means - means.mean(0)))
        importance[row] = slopes / max(deviations @ deviations, 1e-30)
    return replace(model, importance=importance)
