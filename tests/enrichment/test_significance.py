from itertools import product

import numpy as np
import pytest
from helpers import encode, planted

from cknseq.discovery.forward_selection import ForwardSelection
from cknseq.discovery.occupancy import NetworkInputs
from cknseq.enrichment.assignment import SiteAssignment
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.matrix_scan import MatrixScan
from cknseq.enrichment.patterns import BLANK, prior_bits, symbols_of
from cknseq.enrichment.significance import log10_evalue


@pytest.mark.parametrize("letters", [4, 20])
def test_symbols_are_distributions_under_a_prior(letters):
    symbols = symbols_of(letters)
    np.testing.assert_allclose(symbols.probabilities.sum(1), 1)
    assert 0.7 - 1e-9 < np.exp2(-symbols.bits[1:]).sum() < 1 + 1e-9


@pytest.mark.parametrize("both_strands", [True, False])
def test_the_priors_of_all_patterns_sum_to_at_most_one(both_strands, monkeypatch):
    """Two complementary symbols and one that is its own complement stand for all."""
    monkeypatch.setattr("cknseq.enrichment.patterns.PATTERN_GOES_ON", 0.4)
    monkeypatch.setattr("cknseq.enrichment.patterns.GAP_GOES_ON", 0.3)
    bits, complements, total = -np.log2([1, 0.4, 0.4, 0.2]), np.array([0, 2, 1, 3]), 0
    for pattern in (
        np.array(one) for width in range(1, 8) for one in product(range(4), repeat=width)
    ):
        is_canonical = not both_strands or pattern.tolist() <= complements[pattern[::-1]].tolist()
        if BLANK not in (pattern[0], pattern[-1]) and is_canonical:
            total += 2 ** -prior_bits.function(pattern, bits, complements, both_strands)
    assert 0.7 < total <= 1


def test_a_matrix_that_is_fitted_to_noise_is_not_significant(rng, monkeypatch):
    monkeypatch.setattr("cknseq.discovery.network.COLUMN_COST", 0.2)
    contrast = Contrast.of_shuffles(encode(planted(rng, 300, {})), 10, True, rng)
    (selection := ForwardSelection(NetworkInputs(contrast), 10)).run([])
    fits = [MatrixScan.of(one.filters[0].preimage, contrast) for one in selection.networks]
    assert max(fit.enrichment.bits for fit in fits) > 15
    assert min(log10_evalue(fit, SiteAssignment.empty(contrast)) for fit in fits) > -1
