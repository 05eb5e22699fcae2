"""Learning with labels: the mean loss + (ridge / 2) · ‖W‖², for a linear head W."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from cknseq.core.layer import kernel_layers

Loss = Callable[[Tensor, Tensor], Tensor]

LOSSES: dict[str, Loss] = {
    "logistic": lambda outputs, targets: functional.binary_cross_entropy_with_logits(
        outputs, targets.to(outputs).view_as(outputs)
    ),
    "multiclass": functional.cross_entropy,
    "squared": lambda outputs, targets: (
        (outputs - targets.view_as(outputs)).square().sum() / (2 * len(outputs))
    ),
}


def fit_head(
    features: Tensor, targets: Tensor, loss: str, ridge: float, iterations: int = 200
) -> nn.Linear:
    """The best head for fixed features (n, d): exact for the squared loss, else by L-BFGS.

    It minimises mean loss(W x + b, y) + (ridge / 2) · ‖W‖², for W (outputs, d) and b (outputs,).

    Args:
        loss: "logistic", "multiclass" or "squared".
        targets: Shape (n,) or (n, outputs). For "multiclass": class numbers, or probabilities.
    """
    measure = loss_named(loss)
    has_class_numbers = loss == "multiclass" and targets.ndim == 1
    outputs = int(targets.max()) + 1 if has_class_numbers else targets[0].numel()
    mean = features.mean(0)
    centred, scale = features - mean, float(features.var(0).sum().sqrt().clamp(min=1e-12))
    if loss == "squared":
        columns = targets.to(features).reshape(len(features), -1)
        bias = columns.mean(0)
        weight = _ridge_regression(centred, columns - bias, ridge * len(features)).T
    else:
        # On features of unit size, the tolerances of L-BFGS mean the same for any data.
        unit = features.new_zeros(outputs, len(mean)).requires_grad_()
        bias = features.new_zeros(outputs).requires_grad_()
        optimiser = torch.optim.LBFGS(
            [unit, bias], max_iter=iterations, history_size=20, line_search_fn="strong_wolfe"
        )

        def objective() -> Tensor:
            optimiser.zero_grad()
            value = measure(functional.linear(centred, unit / scale, bias), targets)
            value = value + ridge / 2 * (unit / scale).square().sum()
            value.backward()
            return value.detach()

        optimiser.step(objective)
        weight = unit / scale
    head = nn.Linear(len(mean), outputs).to(features)
    head.load_state_dict({"weight": weight, "bias": bias - weight @ mean})
    return head


def train_network(
    model: nn.Module,
    head: nn.Module,
    batches: Iterable[tuple[float, object, Tensor]],
    loss: str,
    ridge: float = 0.0,
    rate: float = 0.01,
    head_rate: float | None = None,
) -> list[float]:
    """Adam on the anchors and the head together, with a cosine decay. Gives each step's loss.

    Args:
        model: Maps an input to the features that `head` takes.
        head: A `Linear`, or a convolution for an output at each position.
        batches: The fraction of training that is done, an input and its targets. Training can thus
            last a number of steps or a time.
        rate: About the angle by which an anchor may turn in a step.
    """
    measure = loss_named(loss)
    layers = kernel_layers(model)
    groups = [
        {"params": [layer.anchors], "peak": rate / math.sqrt(layer.anchors[0].numel())}
        for layer in layers
    ]
    groups.append({"params": list(head.parameters()), "peak": head_rate or rate})
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), eps=1e-12)
    weight = head.get_parameter("weight")
    losses = []
    for step, (done, inputs, targets) in enumerate(batches, 1):
        for layer in layers:
            layer.anchors.data = layer.unit_anchors().data
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(1, step / 20) * (1 + math.cos(math.pi * done)) / 2
        optimiser.zero_grad()
        value = measure(head(model(inputs)), targets)
        (value + ridge / 2 * weight.square().sum()).backward()
        optimiser.step()
        losses.append(value.item())
    return losses


def loss_named(name: str) -> Loss:
    if name not in LOSSES:
        raise ValueError(f"loss must be one of {', '.join(LOSSES)}, not {name!r}")
    return LOSSES[name]


def _ridge_regression(features: Tensor, targets: Tensor, ridge: float) -> Tensor:
    """W = (XᵀX + ridge · I)⁻¹ XᵀY, solved in the primal or the dual, whichever is smaller."""
    is_wide = features.shape[1] > len(features)
    gram = (features @ features.T if is_wide else features.T @ features).double()
    gram.diagonal().add_(ridge)
    solved = torch.linalg.solve(gram, (targets if is_wide else features.T @ targets).double())
    return features.T @ solved.to(features) if is_wide else solved.to(features)
