import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from torch.nn.functional import normalize

from cknseq import core
from cknseq.core import GaussianPooling, KernelLayer, KernelNetwork, Signal, alternating

pytestmark = pytest.mark.usefixtures("rng")


class Pooled(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, values):
        return core.global_mean(self.network(Signal(values)))


def stripes(count, size=9):
    """Noisy images whose class is the direction of their stripes."""
    labels, steps = torch.arange(count) % 3, torch.arange(size)
    directions = torch.tensor([[1.0, 0], [0, 1], [1, 1]])[labels, :, None, None]
    phases = (
        directions[:, 0] * steps[:, None] + directions[:, 1] * steps + 6 * torch.rand(count, 1, 1)
    )
    return (1.5 * phases).sin()[:, None] + 0.5 * torch.randn(count, 1, size, size), labels


@pytest.mark.parametrize("width", [4, 60], ids=["primal", "dual"])
def test_heads_equal_scikit_learns(width):
    features, classes = torch.randn(40, width).double() + 1, torch.arange(40) % 3
    cases = {
        "squared": (Ridge(alpha=0.1 * 40), torch.randn(40, 2).double()),
        "logistic": (LogisticRegression(C=1 / 4, tol=1e-9, max_iter=999), classes > 0),
        "multiclass": (LogisticRegression(C=1 / 4, tol=1e-9, max_iter=999), classes),
    }
    for loss, (oracle, targets) in cases.items():
        head = core.fit_head(features, targets, loss, ridge=0.1)
        np.testing.assert_allclose(
            head.weight.detach(), oracle.fit(features, targets).coef_, atol=2e-3
        )
        np.testing.assert_allclose(head.bias.detach(), oracle.intercept_, atol=2e-2)


def test_a_head_fitted_to_probabilities_predicts_them():
    features = torch.randn(40, 4).double()
    probabilities = (features @ torch.randn(4, 3).double()).softmax(1)
    head = core.fit_head(features, probabilities, "multiclass", ridge=1e-9)
    torch.testing.assert_close(head(features).softmax(1), probabilities, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("front", "channels"),
    [(core.Gradients(), 2), (core.Patches(1, (3, 3)), 9), (core.Patches(1, (3, 3), whiten=0.1), 9)],
    ids=["gradients", "centred", "whitened"],
)
def test_layerwise_kmeans_gives_features_that_classify(front, channels):
    first = KernelLayer(channels, 8, (1, 1), core.Exponential(0.6))
    network = KernelNetwork(
        front, first, GaussianPooling(2), KernelLayer(8, 16, (2, 2), core.Exponential(0.6))
    )
    (train, labels), (test, truth) = stripes(90), stripes(90)
    network.fit_anchors(Signal(train))
    head = core.fit_head(network.features(Signal(train)), labels, "multiclass", 1e-3)
    assert (head(network.features(Signal(test), 7)).argmax(1) == truth).float().mean() > 0.95


@pytest.mark.parametrize("loss", ["logistic", "multiclass", "squared"])
def test_training_moves_every_layer_and_beats_the_best_head_alone(loss):
    layers = (
        KernelLayer(1, 3, (3, 3), core.Exponential(0.7)),
        KernelLayer(3, 3, (2, 2), core.ArcCosine()),
    )
    model, (images, labels) = (
        Pooled(KernelNetwork(layers[0], GaussianPooling(2), layers[1])),
        stripes(60),
    )
    targets = {"multiclass": labels, "logistic": labels == 2, "squared": labels.float()}[loss]
    head = core.fit_head(model(images).detach(), targets, loss, 1e-4)
    before = [layer.unit_anchors().detach() for layer in layers]
    batches = ((step / 80, images, targets) for step in range(80))
    losses = core.train_network(model, head, batches, loss, 1e-4, rate=0.1)
    assert losses[-1] < 0.6 * losses[0]
    assert all(
        (one.unit_anchors() - old).abs().max() > 0.05
        for one, old in zip(layers, before, strict=True)
    )


def test_centring_whitening_and_gradients():
    images = Signal(torch.randn(50, 2, 8, 8).cumsum(2).cumsum(3))
    centring, whitening = core.Patches(2, (2, 2)), core.Patches(2, (2, 2), centre=False, whiten=0)
    corner = images.values[:, :, :2, :2]
    expected = (corner - corner.mean((2, 3), keepdim=True)).flatten(1)
    torch.testing.assert_close(centring(images).values[:, :, 0, 0], expected)
    KernelNetwork(whitening).fit_anchors(images)
    patches = whitening(images).values.movedim(1, -1).flatten(0, 2)
    torch.testing.assert_close(patches.T @ patches / len(patches), torch.eye(8), atol=1e-3, rtol=0)
    ramp = Signal((2.0 * torch.arange(4)[:, None] + 3 * torch.arange(5))[None, None])
    assert core.Gradients()(ramp).values.flatten(2).tolist() == [[[2] * 6, [3] * 6]]


def two_layers():
    first = KernelLayer(1, 3, (3, 3), core.Exponential(0.7))
    second = KernelLayer(3, 3, (2, 2), core.ArcCosine())
    return Pooled(KernelNetwork(first, GaussianPooling(2), second)), (first, second)


def repeated(inputs, targets, steps):
    """The batches and the sample of training on one batch."""
    return ((step / steps, inputs, targets) for step in range(steps)), lambda: [(inputs, targets)]


def plain_direction(anchors, gradient, covariance):
    """For each anchor z and balanced gradient g, the maximum of gᵀd − dᵀCd / 2 with zᵀd = 0."""
    products = gradient @ torch.linalg.solve(covariance, gradient.T)
    values, vectors = torch.linalg.eigh(products)
    balanced = vectors @ (values / values.mean() + 0.01).rsqrt().diag() @ vectors.T @ gradient
    rows = []
    for anchor, slope in zip(anchors, balanced, strict=True):
        tangents = torch.linalg.svd(anchor[None]).Vh[1:].T
        reduced = tangents.T @ covariance @ tangents
        rows.append(tangents @ torch.linalg.solve(reduced, tangents.T @ slope))
    return torch.stack(rows)


@pytest.mark.parametrize("filters", [1, 3, 8])
def test_direction_solves_the_problem_in_the_tangent_space(filters):
    anchors, gradient = torch.randn(2, filters, 5).double()
    anchors, covariance = normalize(anchors), torch.randn(5, 9).double().cov()
    found = alternating.sphere_direction(anchors, gradient, covariance.inverse())
    torch.testing.assert_close(found, plain_direction(anchors, gradient, covariance))


def test_steps_against_a_plain_loop():
    layer = KernelLayer(1, 3, (2, 2), core.Exponential(0.7))
    model, (images, labels) = Pooled(KernelNetwork(layer)).double(), stripes(12, size=5)
    images, labels, start = images.double(), labels.double(), layer.unit_anchors().detach()
    patches = torch.nn.functional.unfold(images, 2).mT.flatten(0, 1)
    covariance = patches.T @ patches
    covariance += 0.1 * covariance.trace() / 4 * torch.eye(4)
    layer.anchors.data, velocity = start.clone(), 0
    for step in range(6):
        if step in (0, 3):
            head = core.fit_head(model(images).detach(), labels, "squared", 0.01)
        loss = (head(model(images))[:, 0] - labels).square().mean() / 2
        gradient = torch.autograd.grad(loss, layer.anchors)[0].flatten(1)
        velocity, anchors = 0.9 * velocity + gradient, layer.anchors.data.flatten(1)
        direction = plain_direction(anchors, gradient + 0.9 * velocity, covariance)
        angle = 0.5 * (step + 1) / 20 * (1 - step / 6)
        moved = anchors - angle * 3**0.5 * direction / direction.norm()
        layer.anchors.data = normalize(moved).view_as(start)
    expected, layer.anchors.data = layer.anchors.data, 2 * start
    data = repeated(images, labels, 6)
    core.train_alternating(model, *data, "squared", 0.01, rate=0.5, head_rate=0, rounds=2)
    torch.testing.assert_close(layer.anchors.data, expected)


def test_head_steps_reach_the_convex_solution_on_features_far_from_zero():
    features, targets = torch.randn(50, 4).double() + 30, torch.randn(50, 2).double()
    steps = alternating._HeadSteps(torch.nn.Linear(4, 2).double(), features, ridge=0.2)
    for _ in range(300):
        ((steps.linear(features) - targets).square().sum(1).mean() / 2).backward()
        steps.step(features, 0.2)
    best = core.fit_head(features, targets, "squared", 0.2)
    torch.testing.assert_close(steps.linear.state_dict(), best.state_dict())


@pytest.mark.parametrize("loss", ["logistic", "multiclass", "squared"])
@pytest.mark.parametrize(("head_rate", "rounds"), [(0, 10), (0.05, 1)], ids=["fixed", "following"])
def test_training_beats_the_best_head_alone_and_ends_on_a_solve(loss, head_rate, rounds):
    (model, _), (images, labels) = two_layers(), stripes(60)
    targets = {"multiclass": labels, "logistic": labels == 2, "squared": labels.float()}[loss]

    def best_loss():
        features = model(images).detach()
        head = core.fit_head(features, targets, loss, 1e-4)
        return core.learning.LOSSES[loss](head(features), targets)

    before, data = best_loss(), repeated(images, targets, 80)
    head = core.train_alternating(model, *data, loss, 1e-4, 0.05, head_rate, rounds)
    after = core.learning.LOSSES[loss](head(model(images)), targets)
    assert after < 0.6 * before
    torch.testing.assert_close(after, best_loss(), atol=1e-3, rtol=0)


def test_frozen_anchors_stay_and_a_zero_gradient_moves_nothing():
    (model, layers), (images, labels) = two_layers(), stripes(12)
    layers[0].requires_grad_(False)
    before = [layer.unit_anchors().detach() for layer in layers]
    core.train_alternating(model, *repeated(images, torch.zeros(12), 3), "squared", 0.01)
    torch.testing.assert_close([layer.anchors.data for layer in layers], before)
    core.train_alternating(model, *repeated(images, labels.float(), 3), "squared", 0.01)
    torch.testing.assert_close(layers[0].anchors.data, before[0])
    assert not torch.allclose(layers[1].anchors, before[1])


def test_training_needs_a_round():
    with pytest.raises(ValueError, match="rounds must be at least 1"):
        core.train_alternating(two_layers()[0], *repeated(*stripes(3), 1), "squared", 1, rounds=0)


def test_inputs_are_recorded_only_inside_the_block():
    model, layers = two_layers()
    images = torch.randn(2, 1, 9, 9)
    with KernelLayer.recorded(model) as signals:
        model(images)
    model(2 * images)
    expected = GaussianPooling(2)(layers[0](Signal(images)))
    torch.testing.assert_close(signals[layers[1]].values, expected.values)
