from collections import Counter
from itertools import pairwise, permutations

import pytest
from helpers import encode
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import cknseq


@given(st.lists(st.text("ACGTACGTACGTNR", max_size=60), min_size=1, max_size=4), st.integers(0, 99))
def test_shuffle_keeps_dinucleotides_and_unknowns(strings, seed):
    strings = [*strings, "ACGT" * 200]  # Or a few Rs would pass for protein.
    for before, after in zip(strings, cknseq.shuffle(strings, seed=seed), strict=True):
        assert Counter(pairwise(before)) == Counter(pairwise(after))
        assert [x * (x in "NR") for x in before] == [x * (x in "NR") for x in after]


@pytest.mark.parametrize("text", ["ACAGTCATA", "AACCACGAC", "GATTACAGT", "ACGACTAGC", "TTTATTCTT"])
def test_shuffle_is_uniform_over_all_valid_strings(text):
    middles = {"".join(middle) for middle in permutations(text[1:-1])}
    every = (text[0] + middle + text[-1] for middle in middles)
    valid = {other for other in every if Counter(pairwise(other)) == Counter(pairwise(text))}
    drawn = Counter(cknseq.shuffle([text], copies=30_000))
    assert len(valid) > 2
    assert set(drawn) == valid
    assert chisquare(list(drawn.values())).pvalue > 0.001


def test_reverse_complement_of_every_symbol():
    strands = encode(["AACGTRYKMBDN", ""]).with_reverse_complements()
    assert list(strands.strings()) == ["AACGTRYKMBDN", "NHVKMRYACGTT", "", ""]


def test_sampled_windows_are_all_the_whole_ones(rng):
    windows = encode(["ACGTNAAC", "G", "TTGA"]).sample_windows(3, 500, rng)
    assert set(windows.strings()) == {"ACG", "CGT", "AAC", "TTG", "TGA"}
