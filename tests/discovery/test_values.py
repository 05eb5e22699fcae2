from dataclasses import replace

import numpy as np
import pytest
from helpers import random_dna

from cknseq.datasets.values import read_value_datasets
from cknseq.discovery.values import extremes, held_out_effect
from cknseq.formats.layouts import Choices
from cknseq.formats.sequence_file import Reader


def measured(sequences, values):
    return read_value_datasets(
        sequences, {"y": np.array(values, float)}, False, Reader(), Choices()
    )[0]


@pytest.mark.parametrize(
    ("values", "highest", "lowest"),
    [
        ([3, 8, 1, 5, 7, 2, 6, 4], ([8, 7], [1, 2, 3, 4]), ([1, 2], [5, 6, 7, 8])),
        ([0, 0, 0, 9, 0, 0, 0, 0], ([9], [0] * 7), ([0, 0], [9])),
        ([5, 5, 5, 1, 5, 5, 5, 5], ([5, 5], [1]), ([1], [5] * 7)),
    ],
)
def test_the_ends_are_set_against_the_other_half(values, highest, lowest, rng):
    dataset = measured([random_dna(rng, 20) for _ in values], values)
    for is_lowest, expected in (False, highest), (True, lowest):
        own, others = (
            [values[int(name) - 1] for name in one.names]
            for one in extremes(dataset, is_lowest).classes
        )
        assert (own, sorted(others)) == expected


def test_a_word_that_only_follows_gc_has_no_effect(rng):
    letters = ("GC" * n + "AT" * (10 - n) for n in rng.integers(2, 9, 2000))
    sequences = [random_dna(rng, 60, one) for one in letters]
    gc = np.array([one.count("G") + one.count("C") for one in sequences])
    has_word, values = np.array(["GGCC" in one for one in sequences]), gc + rng.normal(0, 3, 2000)
    assert values[has_word].mean() - values[~has_word].mean() > 8
    effect = held_out_effect(measured(sequences, values), has_word, lowers=False)
    assert abs(effect.size) < 3 * effect.error < 1


def test_p_values_are_uniform_without_an_effect_and_copies_add_nothing(rng):
    dataset = measured([random_dna(rng, 30) for _ in range(200)], rng.lognormal(size=200))
    sites = rng.random((400, 200)) < 0.2
    effects = [held_out_effect(dataset, one, lowers=False) for one in sites]
    assert np.mean([one.log10_p < -1 for one in effects]) == pytest.approx(0.1, abs=0.04)
    rows = np.arange(200).repeat(5)
    copied = replace(dataset.select(rows), groups=rows)
    assert held_out_effect(copied, sites[0][rows], lowers=False) == effects[0]
