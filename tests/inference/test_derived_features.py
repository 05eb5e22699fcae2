from dataclasses import replace
from itertools import pairwise
from operator import itemgetter

import numpy as np
import pytest
import torch
from helpers import random_dna, reverse_complement

import cknseq
from cknseq.core import derived
from cknseq.errors import DataError, OptionError
from cknseq.inference.derived_features import derived_features
from cknseq.sequences.alphabet import DNA
from cknseq.sequences.collection import Sequences

TEMPLATES = 4
SIX_LETTERS = replace(DNA, letters="DEFHIK", unknowns="N", complements="", synonyms=())


def encode(strings, alphabet=DNA):
    codes = np.frombuffer(alphabet.encode("".join(strings)), np.uint8).copy()
    return Sequences.of_lengths(codes, list(map(len, strings)), alphabet)


def cuts(length, width):
    return [itemgetter(slice(at, at + width)) for at in range(length - width + 1)]


def by_the_core(strings, sources, widths, response, both_strands):
    rng, pooling = np.random.default_rng(1), {"max": derived.Max, "average": derived.Average}
    templates = [
        derived.Templates(list(sources.sample_windows(width, TEMPLATES, rng).strings()))
        for width in widths
    ]
    kernel = derived.pairwise(lambda x, y: sum(map(str.__eq__, x, y)) / len(x))
    for (narrow, wide), below in zip(pairwise(widths), templates, strict=False):
        kernel = derived.Derived(kernel, pooling[response](cuts(wide, narrow)), below, True)
    rows = torch.zeros(len(strings), TEMPLATES, dtype=torch.float64)
    for row, text in zip(rows, strings, strict=True):
        known = [cut for cut in cuts(len(text), widths[-1]) if "N" not in cut(text)]
        if both_strands:
            known += [lambda x, cut=cut: reverse_complement(cut(x)) for cut in known]
        if known:
            top = derived.Derived(kernel, pooling[response](known), templates[-1], True)
            row[:] = top.responses([text])[0]
    return rows.numpy() / np.sqrt(TEMPLATES)


@pytest.mark.parametrize("block", [1, 2**20])
@pytest.mark.parametrize("widths", [[3], [2, 4], [1, 3, 5]])
@pytest.mark.parametrize("response", ["max", "average"])
@pytest.mark.parametrize(("alphabet", "both_strands"), [(DNA, True), (SIX_LETTERS, False)])
def test_features_match_the_core(rng, monkeypatch, block, widths, response, alphabet, both_strands):
    monkeypatch.setattr("cknseq.inference.derived_features.CHUNK", block)
    a, b, c, short = (random_dna(rng, length, alphabet.letters) for length in (5, 12, 7, 2))
    strings = [a, "", short, f"{c}N{a}N", "NNNNNN", b]
    sequences = encode(strings, alphabet)
    rng = np.random.default_rng(1)
    features = derived_features(
        sequences, widths, response, TEMPLATES, rng, both_strands, sequences
    )
    expected = by_the_core(strings, sequences, widths, response, both_strands)
    np.testing.assert_allclose(features, expected, atol=1e-12)
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), [1, 0, 0, 1, 0, 1])


def test_templates_come_from_the_sources(rng):
    strings, sources = ["ACGTTGCA", "GGGTAC"], encode([random_dna(rng, 30)])
    rng = np.random.default_rng(1)
    features = derived_features(encode(strings), [2, 4], "max", TEMPLATES, rng, False, sources)
    np.testing.assert_allclose(features, by_the_core(strings, sources, [2, 4], "max", False))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"width": (3, 3)}, OptionError, "ascending"),
        ({"width": 0}, OptionError, "each width"),
        ({"kind": "median"}, OptionError, "max, average"),
        ({"templates": 0}, OptionError, "templates"),
        ({"width": (2, 5)}, DataError, "5 known letters"),
        ({"sigma": 0.3}, OptionError, "for --kind ckn"),
    ],
)
def test_bad_input_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        cknseq.kernel(["ACGTNACGT"], **{"kind": "max", "width": 2} | options)


def test_a_second_strand_needs_complements():
    with pytest.raises(OptionError, match="one strand"):
        cknseq.kernel(["DEFHIK"], kind="max", width=2, alphabet="protein", strands="mean")
