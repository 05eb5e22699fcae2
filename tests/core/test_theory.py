"""What the theory of convolutional kernels promises, as properties of the code."""

import itertools
import math

import pytest
import torch

from cknseq import core
from cknseq.core import GaussianPooling, KernelLayer, KernelNetwork, Signal

pytestmark = pytest.mark.usefixtures("rng")

KERNELS = [
    core.Exponential(1.0),
    core.Exponential(0.5),
    core.Linear(),
    core.InversePolynomial(),
    core.Polynomial(3, 0.5),
    core.ArcCosine(),
    core.Vovk(),
]


def doubles(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def two_layers(filters, patch, kernel=KERNELS[0], channels=2):
    first, second = (
        KernelLayer(size, filters, patch, kernel, 1e-9) for size in (channels, filters)
    )
    return KernelNetwork(first, GaussianPooling(2), second).double()


def test_one_exact_layer_is_the_mean_over_pairs_of_patches():
    x, y, kernel = doubles(2, 3, 6), doubles(3, 3, 8), KERNELS[1]
    patches = [
        [one[:, at : at + 2].flatten() for at in range(one.shape[1] - 1)] for one in (*x, *y)
    ]
    expected = [
        [kernel.gram(torch.stack(a), torch.stack(b)).mean() for b in patches[2:]]
        for a in patches[:2]
    ]
    found = core.exact_gram([KernelLayer(3, 1, 2, kernel)], Signal(x), Signal(y))
    torch.testing.assert_close(found, torch.tensor(expected))


@pytest.mark.parametrize("patch", [(2,), (2, 2)])
def test_with_every_patch_an_anchor_a_deep_network_is_exact(patch):
    size = 9 if len(patch) == 1 else 5
    mask = torch.ones(2, *[size] * len(patch), dtype=torch.bool)
    mask[1, -1] = False
    signal, stages = Signal(doubles(2, 2, *mask.shape[1:]), mask), []
    for _ in range(2):
        below = KernelNetwork(*stages)(signal)
        patches = KernelLayer(1, 1, patch, KERNELS[1]).sample_patches(below, 1000)
        layer = KernelLayer(below.values.shape[1], len(patches), patch, KERNELS[1], 1e-12).double()
        layer.anchors.data = patches.view_as(layer.anchors).detach()
        stages += [layer, GaussianPooling(2)]
    output = KernelNetwork(*stages)(signal)
    for mean, features in ((True, core.global_mean(output)), (False, output.values.flatten(1))):
        torch.testing.assert_close(
            features @ features.T, core.exact_gram(stages, signal, signal, mean)
        )


def test_nystrom_approaches_the_exact_kernel_as_anchors_are_added():
    signal, errors = Signal(doubles(12, 2, 20)), []
    for filters in (2, 8, 32, 128):
        network = two_layers(filters, 2)
        network.fit_anchors(signal)
        features, exact = (
            core.global_mean(network(signal)),
            core.exact_gram(network, signal, signal),
        )
        errors.append(((features @ features.T - exact).norm() / exact.norm()).item())
    assert all(later < earlier / 2 for earlier, later in itertools.pairwise(errors))
    assert errors[-1] < 0.005


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_the_lipschitz_constant_bounds_the_map_and_is_reached(kernel):
    x = doubles(300, 4)
    y = x + doubles(300, 4) * torch.logspace(-3, 1, 300)[:, None]
    gaps, constant = (x - y).norm(dim=1), core.lipschitz_constant(kernel)
    exact = (x.square().sum(1) + y.square().sum(1) - 2 * kernel.gram(x, y).diag()).sqrt() / gaps
    layer = KernelLayer(4, 30, 1, kernel).double()
    projected = (layer(Signal(x[..., None])).values - layer(Signal(y[..., None])).values).norm(
        dim=(1, 2)
    )
    assert 0.97 * constant < exact.max() < 1.0001 * constant
    assert (projected / gaps <= exact + 1e-6).all()
    assert (constant == 1) == (kernel not in (KERNELS[1], KERNELS[4]))


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_taylor_coefficients_sum_to_the_kernel(kernel):
    series = sum(b * 0.1**order for order, b in enumerate(kernel.coefficients(6)))
    assert series == pytest.approx(kernel(torch.tensor(0.1).double()).item(), abs=1e-6)


def bumps(length=240):
    """Smooth signals that vanish at both ends."""
    smooth = GaussianPooling(1, sigma=1.5)(Signal(doubles(6, 1, length))).values
    return smooth * torch.hann_window(length, dtype=torch.float64) ** 2


def test_deforming_by_a_whole_shift_rolls_the_signal():
    images = doubles(1, 2, 5, 6)
    moved = core.deform(images, torch.tensor([1.0, 2.0]))
    torch.testing.assert_close(moved[..., 1:, 2:], images[..., :-1, :-2])


def test_shifts_matter_less_as_pooling_widens():
    values, layer = bumps(), KernelLayer(1, 1, 3, KERNELS[0])
    moved = torch.stack(
        [
            core.instability([layer, GaussianPooling(1, scale)], values, torch.tensor([2.0]))
            for scale in (1, 2, 4, 8, 16)
        ]
    )
    assert (moved.diff(dim=0) < 0).all()
    assert (moved * torch.tensor([1, 2, 4, 8, 16])[:, None] < 2).all()


def test_deformations_matter_in_proportion_and_more_to_large_patches():
    values, wave = bumps(), (torch.arange(240) / 8).sin()[:, None]

    def moved(patch, amplitude):
        stages = [KernelLayer(1, 1, patch, KERNELS[1]), GaussianPooling(1, 12)]
        return core.instability(stages, values, amplitude * wave).mean()

    assert 1.4 < moved(3, 1.0) / moved(3, 0.5) < 2.2
    assert moved(3, 1.0) < moved(9, 1.0) < moved(21, 1.0)


@pytest.mark.parametrize(
    ("group", "shape"),
    [(core.Group.reverse_complement(), (13,)), (core.Group.quarter_turns(), (9, 9))],
)
def test_group_layers_are_equivariant_and_their_pooling_invariant(group, shape):
    patch, kernel = (2,) * len(shape), KERNELS[0]
    lower = KernelNetwork(
        core.Lift(group), KernelLayer(4, 3, patch, kernel), core.GroupPatches(group)
    )
    upper = KernelNetwork(GaussianPooling(2), KernelLayer(3 * len(group), 5, patch, kernel))
    signal = Signal(torch.randn(2, 4, *shape), torch.rand(2, *shape) > 0.03)
    maps = upper(lower(signal))
    features = core.global_mean(maps)
    assert not torch.allclose(features[0], features[1], atol=1e-3)
    for element in range(len(group)):
        moved = upper(lower(group.act(element, signal)))
        views = maps.values.unflatten(0, (2, -1))[:, group.products[:, element]]
        torch.testing.assert_close(moved.values, views.flatten(0, 1))
        for pool in (group.mean, group.max):
            torch.testing.assert_close(pool(core.global_mean(moved)), pool(features))


def test_group_patches_line_up_the_same_place():
    group, image = core.Group.quarter_turns(), Signal(torch.randn(1, 1, 4, 4))
    mixed = core.GroupPatches(group)(core.Lift(group)(image)).values
    assert (mixed == mixed[:, :1]).all()
    with pytest.raises(ValueError, match="closed under"):
        core.Group(2, group.moves[:2])


@pytest.mark.parametrize(
    ("size", "patch", "subsampling"), [((12,), (3,), 3), ((11,), (3,), 2), ((6, 4), (2, 2), 2)]
)
def test_the_signal_is_recovered_up_to_a_subsampling_of_the_patch_size(size, patch, subsampling):
    values, layer = doubles(2, 2, *size), KernelLayer(2, 80, patch, core.Vovk(), 1e-12).double()
    pooling = GaussianPooling(subsampling)
    output = pooling(layer(Signal(values))).values
    torch.testing.assert_close(
        core.recover(layer, pooling, output, size), values, atol=1e-3, rtol=0
    )
    with pytest.raises(ValueError, match="signal is lost"):
        core.recover(layer, GaussianPooling(patch[0] + 1), output, size)


def test_the_rkhs_norm_is_that_of_the_head_and_bounds_differences():
    network, signal, head = two_layers(6, 2), Signal(doubles(8, 2, 15)), doubles(6)
    norm = core.rkhs_norm(network[2], network[2].projection().detach() @ head)
    assert norm.item() == pytest.approx(head.norm().item(), rel=1e-4)
    features = core.global_mean(network(signal))
    assert (torch.pdist((features @ head)[:, None]) <= norm * torch.pdist(features)).all()


@pytest.mark.parametrize("activation", [(0, 1), (0.3, 1, 0.5)], ids=["linear", "quadratic"])
def test_a_cnn_needs_no_more_norm_than_its_bound(activation):
    """The least norm that fits the CNN's outputs on a sample lies below the CNN's own."""
    filters, head = [doubles(2, 1, 2) / 2, doubles(1, 2, 1)], doubles(1)
    stages, values = [KernelLayer(1, 1, patch, core.Vovk()) for patch in (2, 1)], doubles(200, 1, 2)
    maps, norms = values, values.norm(dim=2, keepdim=True)
    for weights in filters:
        cosines = torch.conv1d(maps, weights) / norms
        maps = norms * sum(a * cosines**order for order, a in enumerate(activation))
    outputs, gram = maps[:, 0, 0] * head, core.exact_gram(stages, Signal(values), Signal(values))
    inverse = torch.linalg.pinv(gram, rtol=1e-11, hermitian=True)
    torch.testing.assert_close(gram @ inverse @ outputs, outputs, atol=1e-4, rtol=0)
    bound = core.cnn_norm_bound(filters, head, activation, core.Vovk())
    assert bound / 20 < (outputs @ inverse @ outputs).sqrt() <= bound
    assert core.cnn_norm_bound(filters, head, (0, 0, 0, 1), core.Vovk()) == math.inf
