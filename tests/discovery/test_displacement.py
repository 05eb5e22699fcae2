"""A site that fills much of a read leaves less room for other words, which is no depletion."""

import numpy as np
import pandas as pd
import pytest
from helpers import encode, likeness, matrix_of, planted

import cknseq
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.displacement import Abundant, control_of
from cknseq.enrichment.known import KNOWN_Q
from cknseq.enrichment.sides import Side


@pytest.fixture(scope="module")
def reads():
    rng = np.random.default_rng(0)
    return planted(rng, 8000, {"TAATTGA": 0.5}, 20), planted(rng, 8000, {}, 20)


def test_a_random_library_has_no_motif_against_a_selected_one(reads, tmp_path):
    (motif,) = cknseq.discover(reads[0], tmp_path, negatives=reads[1], filters=16).motifs
    assert likeness(matrix_of("TAATTGA"), motif.probabilities) > 0.95
    assert cknseq.read_motifs(tmp_path / "against.meme") == []


def test_no_known_motif_is_depleted_by_displacement(reads):
    known = cknseq.enrich(reads[0], negatives=reads[1])
    assert (known.q <= KNOWN_Q).sum() > 20
    assert (known.depleted_q <= KNOWN_Q).sum() == 0


def test_each_class_keeps_its_own_motif_and_depletion_agrees_with_the_shares(rng, tmp_path):
    ours, theirs = (planted(rng, 4000, {word: 0.5}, 20) for word in ("TAATTGA", "CCACGTGG"))
    (motif,) = cknseq.discover(ours, tmp_path, negatives=theirs, filters=16).motifs
    (against,) = cknseq.read_motifs(tmp_path / "against.meme")
    assert (motif.width, against.consensus) == (7, "CCACGTGG")
    known = pd.read_csv(tmp_path / "known.tsv", sep="\t")
    enriched, depleted = known[known.q <= KNOWN_Q], known[known.depleted_q <= KNOWN_Q]
    assert "MAX" in depleted.name.tolist()
    assert (depleted.positives_share < depleted.negatives_share).all()
    assert (enriched.positives_share > enriched.negatives_share).all()


@pytest.mark.parametrize(("length", "needs_control"), [(20, True), (200, False)])
def test_sites_in_long_sequences_take_too_little_room_for_a_control(length, needs_control, rng):
    classes = (encode(planted(rng, 1000, words, length)) for words in ({}, {"TAATTGA": 0.5}))
    contrast = Contrast.of_classes(*classes, np.full(1000, 0.5), True, rng)
    theirs = Abundant([cknseq.Motif("site", matrix_of("TAATTGA", 0.01), threshold=12)], [])
    assert (control_of(contrast, Abundant([], []), theirs, rng) is not None) == needs_control


def test_a_motif_that_keeps_its_evidence_in_the_control_is_not_displaced(rng):
    positives = encode(planted(rng, 200, {"TAATTGA": 0.5}))
    contrast = Contrast.of_shuffles(positives, 5, True, rng)
    side = Side(contrast, Repeats.of(positives), [], control=contrast)
    assert not side.is_displaced(cknseq.Motif("site", matrix_of("TAATTGA", 0.01)), evalue=1e-300)
