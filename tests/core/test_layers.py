import itertools
import math

import pytest
import torch
from torch.autograd import gradcheck

from cknseq import core
from cknseq.core import GaussianPooling, KernelLayer, Signal
from cknseq.core.signal import _convolve_by_matmul

pytestmark = pytest.mark.usefixtures("rng")

KERNELS = [
    core.Exponential(0.6),
    core.Linear(),
    core.InversePolynomial(),
    core.Polynomial(3, 0.5),
    core.ArcCosine(),
    core.Vovk(),
]
every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=repr)


def doubles(*shape):
    return torch.randn(*shape, dtype=torch.float64)


@every_kernel
def test_kernel_contract(kernel):
    x = doubles(20, 5)
    gram = kernel.gram(x, x)
    assert torch.linalg.eigvalsh(gram).min() > -1e-8
    torch.testing.assert_close(gram.diag(), x.square().sum(1))
    torch.testing.assert_close(kernel.gram(3 * x, x), 3 * gram)
    assert kernel.with_slope(torch.tensor([-1.0, 1.0]))[1].isfinite().all()


@every_kernel
def test_slope_is_the_derivative(kernel):
    cosines = torch.linspace(-0.9, 0.9, 7, dtype=torch.float64)
    differences = (kernel(cosines + 1e-6) - kernel(cosines - 1e-6)) / 2e-6
    torch.testing.assert_close(kernel.with_slope(cosines), (kernel(cosines), differences))


def test_exponential_is_a_gaussian_on_the_sphere():
    x = torch.nn.functional.normalize(doubles(6, 4))
    gaussian = torch.exp(-torch.cdist(x, x).square() / (2 * 0.5**2))
    torch.testing.assert_close(core.Exponential(0.5).gram(x, x), gaussian)


def test_inverse_sqrt_inverts():
    factor = doubles(6, 9)
    root = core.inverse_sqrt(factor @ factor.T, ridge=0.1)
    identity = torch.eye(6, dtype=torch.float64)
    torch.testing.assert_close(root @ (factor @ factor.T + 0.1 * identity) @ root, identity)


@pytest.mark.parametrize("spread", [0.0, 0.1], ids=["repeated eigenvalues", "distinct"])
def test_inverse_sqrt_gradient(spread):
    matrix = (torch.eye(5) + spread * doubles(5, 5)).requires_grad_()
    assert gradcheck(lambda m: core.inverse_sqrt(m + m.T), matrix)


@every_kernel
@pytest.mark.parametrize("patch", [(3,), (2, 3)])
def test_layer_is_exact_when_every_patch_is_an_anchor(kernel, patch):
    values = doubles(1, 2, *[4] * len(patch))
    corners = itertools.product(*(range(5 - size) for size in patch))
    patches = torch.stack(
        [values[0, :, *map(lambda a, n: slice(a, a + n), corner, patch)] for corner in corners]
    )
    layer = KernelLayer(2, len(patches), patch, kernel, ridge=1e-10).double()
    layer.anchors.data = patches.clone()
    features = layer(Signal(values)).values[0].flatten(1).T
    exact = kernel.gram(patches.flatten(1), patches.flatten(1))
    torch.testing.assert_close(features @ features.T, exact, atol=1e-5, rtol=1e-5)


def test_layer_gradient():
    layer, values = KernelLayer(2, 3, 2, core.Exponential(0.7)).double(), doubles(2, 2, 5)

    def features(anchors, inputs):
        return torch.func.functional_call(layer, {"anchors": anchors}, (Signal(inputs),)).values

    assert gradcheck(features, (doubles(3, 2, 2).requires_grad_(), values.requires_grad_()))


def test_a_masked_position_removes_every_patch_that_touches_it():
    mask = torch.tensor([[True, True, True, False, True, True, True, True]])
    result = KernelLayer(2, 4, 3, core.Exponential())(Signal(torch.randn(1, 2, 8), mask))
    assert result.mask.tolist() == [[True, False, False, False, True, True]]
    assert torch.equal(result.values.ne(0).any(1), result.mask)


@pytest.mark.parametrize("dimensions", [1, 2])
@pytest.mark.parametrize("pool", [core.global_mean, core.global_max])
def test_padding_changes_nothing_in_a_stack(dimensions, pool, device):
    network = torch.nn.Sequential(
        KernelLayer(3, 5, [3] * dimensions, core.Exponential(0.8)),
        GaussianPooling(2),
        KernelLayer(5, 4, [2] * dimensions, core.ArcCosine()),
    ).to(device, torch.float64)
    values, padding = doubles(2, 3, *[11] * dimensions).to(device), (0, 4) * dimensions
    mask = torch.nn.functional.pad(torch.ones_like(values[:, 0]), padding) > 0
    padded = Signal(torch.nn.functional.pad(values, padding, value=7), mask)
    torch.testing.assert_close(pool(network(padded)), pool(network(Signal(values))))


def test_gaussian_pooling_against_a_loop():
    values = doubles(1, 1, 9)
    pooled = GaussianPooling(3, sigma=1.0)(Signal(values)).values[0, 0]
    for output, centre in zip(pooled, (0, 3, 6), strict=True):
        near = {i: math.exp(-((i - centre) ** 2) / 2) for i in range(9) if abs(i - centre) <= 2}
        mean = sum(weight * values[0, 0, i] for i, weight in near.items()) / sum(near.values())
        torch.testing.assert_close(output, mean)


def test_sampled_patches_are_laid_out_like_anchors():
    values, mask = torch.randn(2, 3, 5, 6), torch.ones(2, 5, 6, dtype=torch.bool)
    mask[1] = False
    layer = KernelLayer(3, 1, (2, 3), core.Linear())
    patches = layer.sample_patches(Signal(values, mask), 1000)
    expected = torch.nn.functional.unfold(values[:1], (2, 3))[0].T
    assert sorted(patches.tolist()) == sorted(expected.tolist())


def test_kmeans_finds_planted_directions(device):
    directions = torch.eye(8)[:3]
    points = (directions.repeat(100, 1) + 0.05 * torch.randn(300, 8)) * torch.rand(300, 1)
    centres = core.spherical_kmeans(points.to(device), 8).cpu()
    torch.testing.assert_close(centres.norm(dim=1), torch.ones(8))
    assert (directions @ centres.T).amax(1).min() > 0.98


def test_kmeans_with_more_clusters_than_points():
    centres = core.spherical_kmeans(torch.tensor([[2.0, 0.0], [0.0, 0.0]]), 3)
    assert centres.tolist() == [[1, 0]] * 3


@pytest.mark.parametrize(("stride", "padding", "groups"), [(1, 0, 1), ([3], [4], 6), (2, 1, 2)])
def test_the_convolution_for_gpus_equals_torchs(stride, padding, groups, device):
    values, filters = torch.randn(3, 6, 20).double(), torch.randn(12, 6 // groups, 5).double()
    ours = _convolve_by_matmul(values.to(device), filters.to(device), stride, padding, groups)
    theirs = torch.conv1d(values, filters, stride=stride, padding=padding, groups=groups)
    torch.testing.assert_close(ours.cpu(), theirs)


@pytest.mark.parametrize("pooling", [GaussianPooling(2), GaussianPooling(3, 2.5)], ids=repr)
def test_channels_last_images_pool_like_others(pooling):
    values, mask = doubles(2, 3, 7, 10), torch.rand(2, 7, 10) < 0.8
    reordered = values.contiguous(memory_format=torch.channels_last)
    for one in (None, mask):
        torch.testing.assert_close(pooling(Signal(reordered, one)), pooling(Signal(values, one)))


def test_exponential_responses_do_not_depend_on_having_a_mask():
    layer, values = KernelLayer(2, 3, (2, 2), core.Exponential(0.4)).double(), doubles(2, 2, 5, 5)
    values[0, :, :3] = 0
    values.requires_grad_()
    found = []
    for mask in (None, torch.ones(2, 5, 5, dtype=torch.bool)):
        responses = layer.responses(Signal(values, mask)).values
        found.append((responses, torch.autograd.grad(responses.sum(), (values, layer.anchors))))
    torch.testing.assert_close(*found)
