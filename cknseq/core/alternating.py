"""End-to-end learning after Mairal (2016): convex solves for the head, and SGD on the sphere."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from cknseq.core.layer import KernelLayer, kernel_layers
from cknseq.core.learning import fit_head, loss_named
from cknseq.core.linalg import inverse_sqrt
from cknseq.core.signal import Signal

_MOMENTUM, _WARM_UP_STEPS = 0.9, 20
_DAMPING, _BALANCE_DAMPING = 0.1, 0.01  # Fractions of a matrix's mean eigenvalue.
_PATCHES, _REFRESH_STEPS, _REFRESH_WEIGHT = 2048, 50, 0.25
_MAX_FEATURE_ROWS = 64  # Of each batch, for the covariance that preconditions the head.
_SOLVE_ITERATIONS = 100
_TINY = 1e-30


def train_alternating(
    model: nn.Module,
    batches: Iterable[tuple[float, object, Tensor]],
    sample: Callable[[], Iterable[tuple[object, Tensor]]],
    loss: str,
    ridge: float,
    rate: float = 0.02,
    head_rate: float = 0.005,
    rounds: int = 1,
) -> nn.Linear:
    """Trains the anchors of a model's kernel layers, and gives the best head for the result.

    Each round is a convex solve for the head, then preconditioned SGD with momentum on the
    anchors. A last solve follows. Both rates fall linearly to zero.

    Args:
        model: Maps an input to features (n, d). It is left in evaluation mode.
        batches: The fraction of training that is done, an input and its targets.
        sample: Gives the inputs and targets, in batches, on which the head is solved.
        loss: As for `fit_head`, and so are `ridge` and the targets.
        rate: The root mean square of the angles by which a layer's anchors turn in a step.
        head_rate: Of the head's preconditioned steps between solves. With 0, it stays fixed.
        rounds: How many equal parts training has.
    """
    measure = loss_named(loss)
    if rounds < 1:
        raise ValueError(f"rounds must be at least 1, not {rounds}")
    spheres = {layer: _AnchorSteps(layer) for layer in kernel_layers(model)}
    started = 0
    for step, (done, inputs, targets) in enumerate(batches):
        if started < rounds and done * rounds >= started:
            head = _HeadSteps(*_solve(model.train(), sample(), loss, ridge), ridge)
            started = int(done * rounds) + 1
        with KernelLayer.recorded(model) as signals:
            features = model(inputs)
        model.zero_grad()
        measure(head.linear(features), targets).backward()
        decay = min(1, (step + 1) / _WARM_UP_STEPS) * (1 - done)
        for layer, signal in signals.items():
            # The first few batches make up the first estimate.
            if step * _REFRESH_WEIGHT < 1 or step % _REFRESH_STEPS == 0:
                spheres[layer].observe(signal)
            spheres[layer].step(rate * decay)
        if head_rate:
            head.step(features, head_rate * decay)
    return _solve(model.eval(), sample(), loss, ridge)[0]


def sphere_direction(anchors: Tensor, gradient: Tensor, preconditioner: Tensor) -> Tensor:
    """The direction of ascent, tangent to the sphere at each anchor. Both are (filters, d).

    For the gradient G and the preconditioner Q, each row g of (G Q Gᵀ)^(−1/2) G gives
    Qg − Qz · zᵀQg / zᵀQz at its anchor z. The root keeps the anchors from all moving one way.
    """
    direction, normals = gradient @ preconditioner, anchors @ preconditioner
    direction = inverse_sqrt(_at_unit_scale(direction @ gradient.T), _BALANCE_DAMPING) @ direction
    excess = (direction * anchors).sum(1) / (normals * anchors).sum(1)
    return direction - excess[:, None] * normals


class _AnchorSteps:
    """Nesterov's momentum for a layer, preconditioned by the inverse covariance of its patches."""

    def __init__(self, layer: KernelLayer) -> None:
        self.layer, self.observations = layer, 0
        layer.anchors.data = layer.unit_anchors().detach()
        self.velocity = torch.zeros_like(layer.anchors.flatten(1))
        self.covariance = self.velocity.new_zeros(2 * self.velocity.shape[1:])
        self.preconditioner = _damped_inverse(self.covariance, _DAMPING)

    @torch.no_grad()
    def observe(self, signal: Signal) -> None:
        # Not centred, as a layer has no bias. The scale of a deep layer's input drifts.
        patches = self.layer.sample_patches(signal, _PATCHES)
        self.observations += 1
        weight = max(1 / self.observations, _REFRESH_WEIGHT)
        self.covariance.lerp_(_at_unit_scale(patches.T @ patches), weight)
        self.preconditioner = _damped_inverse(self.covariance, _DAMPING)

    @torch.no_grad()
    def step(self, angle: float) -> None:
        anchors = self.layer.anchors
        if anchors.grad is None:
            return
        gradient = _look_ahead(self.velocity, anchors.grad.flatten(1))
        direction = sphere_direction(anchors.flatten(1), gradient, self.preconditioner)
        direction /= direction.square().sum(1).mean().sqrt().clamp(min=_TINY)
        anchors.copy_(normalize(anchors.flatten(1) - angle * direction).view_as(anchors))


class _HeadSteps:
    """Keeps a head near its optimum while the features change, by damped Newton steps."""

    def __init__(self, linear: nn.Linear, features: Tensor, ridge: float) -> None:
        self.linear, self.ridge = linear, ridge
        self.velocities = torch.zeros_like(linear.weight), torch.zeros_like(linear.bias)
        self.mean, self.covariance = _moments(features)
        self.recent: list[Tensor] = []
        self._invert()

    @torch.no_grad()
    def step(self, features: Tensor, rate: float) -> None:
        self._observe(features.detach())
        weight, bias = self.linear.weight, self.linear.bias
        assert weight.grad is not None
        assert bias.grad is not None
        gradients = weight.grad + self.ridge * weight, bias.grad
        slopes, shift = map(_look_ahead, self.velocities, gradients)
        # The step is that of a head on centred features, where weight and bias do not interact.
        change = (slopes - shift.outer(self.mean)) @ self.preconditioner
        weight.sub_(rate * change)
        bias.sub_(rate * (shift - change @ self.mean))
        self.linear.zero_grad()

    def _observe(self, features: Tensor) -> None:
        self.recent.append(features[torch.randperm(len(features))[:_MAX_FEATURE_ROWS]])
        if len(self.recent) == _REFRESH_STEPS:
            mean, covariance = _moments(torch.cat(self.recent))
            self.mean.lerp_(mean, _REFRESH_WEIGHT)
            self.covariance.lerp_(covariance, _REFRESH_WEIGHT)
            self.recent.clear()
            self._invert()

    def _invert(self) -> None:
        damping = _DAMPING * float(self.covariance.diagonal().mean()) + self.ridge
        self.preconditioner = _damped_inverse(self.covariance, damping + _TINY)


def _solve(
    model: nn.Module, sample: Iterable[tuple[object, Tensor]], loss: str, ridge: float
) -> tuple[nn.Linear, Tensor]:
    """The best head on a sample, and the sample's features."""
    with torch.no_grad(), KernelLayer.frozen(model):
        pairs = [(model(inputs), targets) for inputs, targets in sample]
    features, targets = map(torch.cat, zip(*pairs, strict=True))
    return fit_head(features, targets, loss, ridge, _SOLVE_ITERATIONS), features


def _look_ahead(velocity: Tensor, gradient: Tensor) -> Tensor:
    """Updates the velocity in place, and gives Nesterov's direction."""
    return gradient + _MOMENTUM * velocity.mul_(_MOMENTUM).add_(gradient)


def _moments(features: Tensor) -> tuple[Tensor, Tensor]:
    centred = features - (mean := features.mean(0))
    return mean, centred.T @ centred / len(features)


def _at_unit_scale(matrix: Tensor) -> Tensor:
    return matrix / matrix.diagonal().mean().clamp(min=_TINY)


def _damped_inverse(matrix: Tensor, damping: float) -> Tensor:
    damped = matrix.clone()
    damped.diagonal().add_(damping)
    return torch.cholesky_inverse(torch.linalg.cholesky(damped))
