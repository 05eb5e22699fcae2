"""The motif network's arithmetic: the compiled form, its torch twin, and plain loops."""

import numpy as np
import pytest
from helpers import encode, matrix_of, planted

from cknseq.discovery.lbfgs import minimise
from cknseq.discovery.network import MotifNetwork, penalty
from cknseq.discovery.occupancy import Filter, NetworkInputs, softmax
from cknseq.discovery.occupancy_torch import TorchWindows
from cknseq.enrichment.assignment import SiteAssignment
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.statistics import MIN_SCORE

WORD = "TGACGCAATC"


@pytest.fixture(params=["compiled", "torch"])
def layout_of(request, rng):
    def inputs(strings, both_strands=True):
        contrast = Contrast.of_shuffles(encode(strings), 3, both_strands, rng)
        return NetworkInputs(contrast, TorchWindows if request.param == "torch" else None)

    return inputs


def noisy_filter(rng, margin):
    start = Filter.of(matrix_of(WORD)).padded(margin)
    weights = start.weights + rng.normal(0, 0.3, start.weights.shape)
    return start._replace(weights=weights, position_logits=rng.normal(size=4))


def numeric_gradient(function, point):
    steps = 1e-5 * np.eye(len(point))
    return np.array([function(point + step) - function(point - step) for step in steps]) / 2e-5


def as_function_of_a_point(function, fitted):
    def of_point(point):
        return function(
            fitted._replace(weights=point[:-4].reshape(-1, 4), position_logits=point[-4:])
        )

    return of_point, np.r_[fitted.weights.ravel(), fitted.position_logits]


@pytest.mark.parametrize("both_strands", [True, False])
def test_occupancies_against_a_loop(both_strands, layout_of, rng):
    inputs = layout_of(planted(rng, 30, {WORD: 0.8}, 24), both_strands)
    core, fitted, margin = matrix_of(WORD, 0.2), noisy_filter(rng, 2), 2
    windows = inputs.windows(core, SiteAssignment.empty(inputs.contrast), margin)
    ratios, (groups, frequencies) = 4 * fitted.preimage, inputs.groups
    density, expected = softmax(fitted.position_logits) @ inputs.densities, []
    for text, group in zip(inputs.contrast.sequences.strings(), groups, strict=True):
        forward, total = matrix_of("N" * margin + text + "N" * margin), 0
        for strand in [forward, forward[::-1, ::-1]][: 1 + both_strands]:
            for start in range(len(text) - len(core) + 1):
                window = strand[start : start + len(ratios)]
                if (window[margin:-margin] * np.log2(4 * core)).sum() >= MIN_SCORE:
                    distance = abs(start + len(core) / 2 - len(text) / 2)
                    total += np.exp((window * np.log(ratios)).sum()) * density[int(distance / 2)]
        expected.append(total / (ratios @ frequencies[group]).prod())
    assert np.count_nonzero(expected) > 10
    np.testing.assert_allclose(windows.forward(fitted)[0], inputs.shares * expected, rtol=1e-9)


def test_the_gradient_of_occupancies_against_differences(layout_of, rng):
    inputs, fitted = layout_of(planted(rng, 30, {WORD: 0.8}, 40)), noisy_filter(rng, 3)
    windows = inputs.windows(matrix_of(WORD, 0.2), SiteAssignment.empty(inputs.contrast), 3)
    upstream = rng.normal(size=len(inputs.shares))
    total = as_function_of_a_point(lambda one: windows.forward(one)[0] @ upstream, fitted)
    gradient = windows.backward(fitted, windows.forward(fitted)[1], upstream)
    np.testing.assert_allclose(gradient, numeric_gradient(*total), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("is_palindrome", [False, True])
def test_the_gradient_of_the_penalty_against_differences(is_palindrome, rng):
    fitted = noisy_filter(rng, 1)._replace(is_palindrome=is_palindrome)
    value = as_function_of_a_point(lambda one: penalty(one)[0], fitted)
    np.testing.assert_allclose(penalty(fitted)[1], numeric_gradient(*value), atol=1e-6)


def test_training_makes_a_fragment_whole_and_counts_its_sites(layout_of, rng):
    inputs = layout_of(planted(rng, 400, {WORD: 0.5}))
    empty = MotifNetwork.empty(inputs, SiteAssignment.empty(inputs.contrast))
    network = empty.with_filter(Filter.of(matrix_of(WORD[2:8]))).trained(0)
    np.testing.assert_allclose(network.filters[0].motif, matrix_of(WORD), atol=0.05)
    assert network.sites[0] == pytest.approx(200, abs=25)
    assert network.with_filter(Filter.of(matrix_of(WORD[:7]))).score < network.score


def test_the_minimiser_follows_a_curved_valley():
    def rosenbrock(point):
        x, y = point
        gap = y - x**2
        return (1 - x) ** 2 + 10 * gap**2, np.array([2 * (x - 1) - 40 * x * gap, 20 * gap])

    best = minimise(rosenbrock, np.array([-1.0, 1.0]), np.full(2, 20.0), 1e-10, 100)
    np.testing.assert_allclose(best, 1, atol=1e-3)
