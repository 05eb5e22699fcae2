import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge

from cknseq import core
from cknseq.core import GaussianPooling, KernelLayer, KernelNetwork, Signal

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
