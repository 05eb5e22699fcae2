from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pytest
from helpers import encode, random_dna, reverse_complement
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import cknseq
from cknseq.sequences.repeats import mask_repeats
from cknseq.sequences.split import hold_out, related_groups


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


def test_copies_and_overlaps_share_a_group(rng):
    genome, short = random_dna(rng, 400), random_dna(rng, 15)
    overlapping = [genome[:100], reverse_complement(genome[60:160]), genome[120:220]]
    strings = [*overlapping, genome[300:], short, reverse_complement(short), short]
    assert related_groups(encode(strings)).tolist() == [0, 0, 0, 3, 4, 4, 4]


def test_only_the_later_copy_of_a_repeat_is_masked(rng):
    word, left = random_dna(rng, 22), random_dna(rng, 80)
    strings = [word + "N" + left[:20], left + "N" + reverse_complement(word), word[1:]]
    masked = list(mask_repeats(encode(strings)).strings())
    assert masked == [strings[0], left[:31] + "N" * 72, strings[2]]


def test_an_adapter_is_no_repeat(rng):
    adapter = random_dna(rng, 25)
    strings = [adapter + random_dna(rng, 30) + adapter[::-1] for _ in range(400)]
    assert list(mask_repeats(encode(strings)).strings()) == strings


def test_a_common_adapter_joins_nothing(rng):
    adapter = random_dna(rng, 60)
    groups = related_groups(encode([adapter + "N" + random_dna(rng, 50) for _ in range(200)]))
    assert len(set(groups)) == 200


def test_hold_out_takes_whole_groups_up_to_each_quota(rng):
    groups, classes = rng.integers(0, 400, 1000), rng.integers(0, 2, 1000)
    held = hold_out(groups, classes, np.array([50, 80]), rng)
    assert not set(groups[held]) & set(groups[~held])
    assert np.bincount(classes[held]).tolist() == [50, 80]
