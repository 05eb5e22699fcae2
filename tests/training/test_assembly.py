import numpy as np
import pytest
from helpers import planted, random_dna, random_model, reverse_complement

import cknseq
from cknseq.model.network import Model
from cknseq.training.assembly import averaged, mirrored

WORD = "TGACGCAATC"


def test_mirrors_blend_the_better_strand_with_the_other(rng):
    half = random_model(filters=5, strands="forward")
    whole = Model.from_weights(mirrored(half.to_weights(), 0.3))
    strings = planted(rng, 20, {})
    worse, better = np.sort(
        [
            half(strand).detach()[:, 0]
            for strand in (strings, list(map(reverse_complement, strings)))
        ],
        0,
    )
    np.testing.assert_allclose(whole(strings).detach()[:, 0], 0.7 * better + 0.3 * worse, atol=1e-5)
    assert whole.to_weights().is_paired
    assert not random_model(filters=10).to_weights().is_paired


def test_padded_filters_score_as_they_did_apart_from_the_ends(rng):
    narrow = random_model(filters=5, width=6, sigma=0.4 * 2**0.25, strands="forward")
    wide = random_model(filters=3, width=12, sigma=0.4, strands="forward")
    strings = planted(rng, 20, {})
    expected = (narrow([text[3:-3] for text in strings]) + wide(strings)) / 2
    joined = Model.from_weights(averaged([narrow.to_weights(), wide.to_weights()]))
    np.testing.assert_allclose(joined(strings).detach(), expected.detach(), rtol=1e-4, atol=1e-5)


@pytest.fixture(scope="module")
def paired(peaks):
    return cknseq.train(peaks)


@pytest.mark.parametrize(
    ("options", "filters", "has_pairs"),
    [
        ({}, 256, True),
        ({"filters": 258}, 258, True),
        ({"filters": 257}, 257, False),
        ({"filters": 64}, 64, False),
        ({"strands": "forward"}, 128, False),
        ({"unsupervised": True}, 128, False),
    ],
    ids=str,
)
def test_where_filters_come_in_pairs(peaks, options, filters, has_pairs):
    model = cknseq.train(peaks, top=30, **options)
    assert (model.architecture.filters, model.to_weights().is_paired) == (filters, has_pairs)


def test_pairs_stay_pairs_under_init(paired, rng):
    model = cknseq.train(planted(rng, 60, {WORD: 1}), init=paired)
    assert model.to_weights().is_paired
    assert (
        cknseq.evaluate(model, planted(rng, 200, {WORD: 1}), "shuffle")["tasks"]["task"]["auroc"]
        > 0.97
    )


def test_a_free_head_parts_the_pairs(paired, peaks):
    assert not cknseq.train(peaks, init=paired, unsupervised=True, holdout=0).to_weights().is_paired


def test_a_pair_is_one_candidate_but_two_filters(paired, tmp_path):
    assert len(cknseq.logos(paired, per_filter=True)) == 256
    cknseq.logos(paired, tmp_path)
    titles, first = (tmp_path / "motifs.tsv").read_text().splitlines()[:2]
    numbers = set(map(int, first.split("\t")[titles.split().index("filters")].split()))
    assert {(number + 127) % 256 + 1 for number in numbers} == numbers


def test_sites_of_one_orientation_get_one_strand(paired, rng, tmp_path):
    words = [WORD, reverse_complement(WORD)] * 20
    genome = tmp_path / "genome.fa"
    genome.write_text(">1\n" + "".join(random_dna(rng, 2000) + word for word in words) + "A" * 99)
    sites = cknseq.scan(paired, genome, p_value=0.05)
    strands = []
    for number in range(len(words)):
        place = 2010 * number + 2000
        (strand,) = sites[(sites["start"] <= place) & (place + 10 <= sites["end"])][
            "strand"
        ].tolist() or [None]
        strands += [(strand == "+") == number % 2] if strand else []
    assert len(strands) > 30
    assert abs(np.mean(strands) - 0.5) > 0.4
