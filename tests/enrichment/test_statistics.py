import math

import numpy as np
import pytest
from helpers import encode, matrix_of, planted, random_dna
from scipy import stats

from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.matrix_scan import MatrixScan
from cknseq.enrichment.statistics import tail_bits


def contrast_of(positives, negatives, rng):
    summits = np.full(len(positives), 0.5)
    return Contrast.of_classes(encode(positives), encode(negatives), summits, True, rng)


@pytest.mark.parametrize("observed", [18, 30, 60])
def test_single_points_give_the_poisson_binomial_tail(observed, rng):
    chances, ones = rng.uniform(0.02, 0.2, 80), np.ones(80)
    exact = -np.log2(stats.poisson_binom(chances).pmf(np.arange(observed, 81)).sum())
    assert tail_bits(chances, ones, ones, observed) == pytest.approx(exact, abs=0.3)


@pytest.mark.parametrize("observed", [50, 100, 200])
def test_the_tail_of_points_agrees_with_a_convolution(observed, rng):
    chances, points = rng.uniform(0.02, 0.2, 70), rng.integers(1, 7, 70)
    total = np.ones(1)
    for chance, own in zip(chances, points, strict=True):
        total = np.convolve(total, np.r_[1 - chance, np.zeros(own - 1), chance])
    ours = tail_bits(chances, points.astype(float), np.ones(70), observed)
    assert ours == pytest.approx(-np.log2(total[observed:].sum()), abs=0.5)


def test_a_p_value_too_small_for_a_float():
    ones = np.ones(5000)
    assert tail_bits(ones / 2, ones, ones, 5000) == pytest.approx(5000, abs=0.1)
    assert tail_bits(ones / 2, ones, ones, 2400) == 0


@pytest.mark.parametrize("padding", ["", "N"], ids=["shorter", "masked"])
def test_more_windows_are_no_enrichment(padding, rng):
    positives = [random_dna(rng, length) for length in rng.integers(200, 400, 400)]
    negatives = [random_dna(rng, length) + 200 * padding for length in rng.integers(50, 120, 400)]
    assert (
        MatrixScan.of(
            matrix_of("GATAC", 0.1), contrast_of(positives, negatives, rng)
        ).enrichment.bits
        < 10
    )


def test_more_gc_is_no_enrichment(rng):
    rich, poor = (
        [random_dna(rng, 100, letters) for _ in range(2000)] for letters in ("ACGT", "AAACCGGTTT")
    )
    contrast = contrast_of(rich, poor, rng)
    assert MatrixScan.of(matrix_of("SSSSSSSS", 0.1), contrast).enrichment.bits < 10
    assert contrast.weights @ ~contrast.is_positive == pytest.approx(contrast.count)


def test_sites_near_the_summit_count_for_more(rng):
    flanks = planted(rng, 200, {}, 250)
    central = [
        left + "GATAAG" + right for left, right in zip(flanks[:100], flanks[100:], strict=True)
    ]
    rolled = [
        text[at:] + text[:at] for text, at in zip(central, rng.integers(0, 500, 100), strict=True)
    ]
    near, anywhere = (
        MatrixScan.of(
            matrix_of("GATAAG", 0.1), Contrast.of_shuffles(encode(one), 20, True, rng)
        ).enrichment
        for one in (central, rolled)
    )
    assert (near.decay_length, anywhere.decay_length) == (8, math.inf)
    assert near.bits > 1.5 * anywhere.bits
