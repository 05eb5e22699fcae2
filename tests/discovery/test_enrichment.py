import math

import numpy as np
import pytest
from helpers import encode, matrix_of, planted, random_dna
from scipy import stats

from cknseq.discovery.contrast import Contrast
from cknseq.discovery.enrichment import log10_p_value
from cknseq.discovery.refinement import Fit


def contrast_of(positives, negatives, rng, letters=0):
    return Contrast.of([encode(one) for one in (positives, negatives) if one], True, letters, rng)


@pytest.mark.parametrize(("hits", "chance_hits"), [(30, 20), (60, 0), (5, 40), (0, 3)])
def test_equal_lengths_give_fishers_test(hits, chance_hits, rng):
    contrast = contrast_of(planted(rng, 60, {}), planted(rng, 90, {}), rng)
    ours = log10_p_value(contrast, np.arange(60) < hits, np.arange(90) < chance_hits, 8)
    table = [[hits, 60 - hits], [chance_hits, 90 - chance_hits]]
    assert ours == pytest.approx(math.log10(stats.fisher_exact(table, "greater").pvalue), abs=1e-6)


def test_shuffles_give_the_poisson_binomial_tail(rng):
    contrast = contrast_of(planted(rng, 80, {}), None, rng, letters=80 * 80 * 4)
    positives, negatives = rng.random(80) < 0.6, rng.random(320) < 0.4
    chances = (positives + negatives.reshape(80, 4).sum(1)) / 5
    expected = stats.poisson_binom(chances).sf(positives.sum() - 1)
    assert 10 ** log10_p_value(contrast, positives, negatives, 8) == pytest.approx(
        expected, rel=1e-5
    )


def test_a_p_value_too_small_for_a_float(rng):
    contrast = contrast_of(planted(rng, 2000, {}, 10), None, rng)
    ours = log10_p_value(contrast, np.ones(2000, bool), np.zeros(2000, bool), 8)
    assert ours == pytest.approx(-2000 * math.log10(2))


@pytest.mark.parametrize("padding", ["", "N"], ids=["shorter", "masked"])
def test_more_windows_are_no_enrichment(padding, rng):
    positives = [random_dna(rng, length) for length in rng.integers(200, 400, 400)]
    negatives = [random_dna(rng, length) + 200 * padding for length in rng.integers(50, 120, 400)]
    contrast = contrast_of(positives, negatives, rng)
    fit = Fit.of(matrix_of("GATAC", 0.1), contrast)
    assert log10_p_value(contrast, fit.positives.scores > 8, fit.negatives.scores > 8, 5) > -2
