"""L-BFGS for a few dozen parameters. Torch's and scipy's take longer to import than a fit does."""

from collections.abc import Callable

import numpy as np

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
History = list[tuple[np.ndarray, np.ndarray, float]]  # Steps, changes of gradient, their products.

MAX_STEP = 2.0  # Of any parameter. They are logarithms, so a longer one is never to be trusted.


def minimise(
    objective: Objective, start: np.ndarray, curvatures: np.ndarray, tolerance: float, calls: int
) -> np.ndarray:
    """Minimise until a step promises less than `tolerance`, and give the best point.

    `objective` gives a value and its gradient. `curvatures` guess the Hessian's diagonal.
    """
    point, (value, gradient) = start, objective(start)
    history: History = []
    step = -gradient / curvatures
    for _ in range(calls):
        step = step / max(np.abs(step).max() / MAX_STEP, 1)
        if -(step @ gradient) < tolerance:
            break
        new_value, new_gradient = objective(point + step)
        if not new_value < value:
            step = step / 3
            continue
        if (product := step @ (change := new_gradient - gradient)) > 0:
            history.append((step, change, product))
        point, value, gradient = point + step, new_value, new_gradient
        step = _newton_step(gradient, history, curvatures) if history else 2 * step
    return point


def _newton_step(gradient: np.ndarray, history: History, curvatures: np.ndarray) -> np.ndarray:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    direction, shares = -gradient, []
    for step, change, product in reversed(history):
        shares.append(step.dot(direction) / product)
        direction -= shares[-1] * change
    _, change, product = history[-1]
    direction *= product / change.dot(change / curvatures) / curvatures
    for step, change, product in history:
        direction += (shares.pop() - change.dot(direction) / product) * step
    return direction
