"""What validation data chooses, and what the delivered model has seen."""

import json
import logging

import numpy as np
import pytest
import torch
from helpers import encode, likeness, matrix_of, planted, random_dna, write_fasta

import cknseq
from cknseq.training import hyperparameters

WORD, OTHER = "TGACGCAATC", "GGATTACCGT"


def recipe(model):
    return model.history["training"]["recipe"]


def placed(rng, count, starts):
    """On the given strand."""
    texts = ((random_dna(rng, 60), rng.choice(starts)) for _ in range(count))
    return [text[:start] + WORD + text[start + len(WORD) :] for text, start in texts]


def auroc(model, positives, negatives):
    return cknseq.evaluate(model, positives, negatives)["tasks"]["task"]["auroc"]


def test_plain_peaks_keep_both_strands_and_ignore_position(rng, caplog):
    caplog.set_level(logging.INFO, "cknseq")
    model = cknseq.train(planted(rng, 300, {WORD: 0.7}, 50), planted(rng, 300, {}, 50))
    assert model.to_weights().is_paired
    assert cknseq.info(model)["format_version"] == 1
    assert "validation data chose" in caplog.text
    assert "both strands" in caplog.text


def test_one_strand_is_chosen_where_the_other_misleads(rng):
    def classes(count):
        others = encode(placed(rng, count, range(50))).oriented(np.ones(count, bool))
        return placed(rng, count, range(50)), list(others.strings())

    data = classes(250)
    model = cknseq.train(*data, filters=16)
    assert model.architecture.strands == "forward"
    assert auroc(model, *classes(100)) > 0.95
    assert cknseq.train(*data, filters=16, strands="max").architecture.strands == "max"


def test_position_is_used_where_only_it_tells(rng):
    def values(count):
        near, far = placed(rng, count, range(5, 15)), placed(rng, count, range(35, 45))
        return near + far + planted(rng, count, {}, 60), np.repeat([2.0, 0.5, 0], count)

    (sequences, measured), (new, truth) = values(200), values(50)
    model = cknseq.train(sequences, values=measured + rng.normal(0, 0.2, 600), filters=16)
    assert model.architecture.bins > 1
    assert np.corrcoef(cknseq.predict(model, new)["values"], truth)[0, 1] > 0.9


def test_a_ridge_that_is_far_too_strong_is_weakened(rng, monkeypatch):
    sequences = [random_dna(rng, 30) for _ in range(1500)]
    values = [text.count("CA") - text.count("GGT") for text in sequences]
    monkeypatch.setattr(hyperparameters, "GIVEN_RIDGE", 1e4)
    assert recipe(cknseq.train(sequences, values=values, filters=32))["ridge"] < 0.1


def test_threads_change_no_choice_and_no_weight(rng):
    sequences = planted(rng, 400, {WORD: 0.5}, 30)
    values = [text.count("CA") + rng.normal() for text in sequences]
    single, shared = (cknseq.train(sequences, values=values, threads=count) for count in (1, 3))
    assert recipe(single) == recipe(shared)
    torch.testing.assert_close(single.state_dict(), shared.state_dict(), rtol=0, atol=0)


def test_what_the_user_sets_is_not_chosen(rng):
    data = planted(rng, 200, {WORD: 0.7}, 40), planted(rng, 200, {}, 40)
    model = cknseq.train(*data, width=7, strands="mean", filters=8)
    assert (model.architecture.width, model.architecture.strands) == (7, "mean")
    assert set(model.history["training"]["chosen"]) == {"ridge", "positions"}


def test_the_held_out_fold_tests_first_and_is_learnt_after(rng):
    sequences = np.array(planted(rng, 200, {WORD: 1}, 40))
    held = ~cknseq.train(sequences, filters=4, holdout=0.1).has_seen(encode(sequences))
    sequences[held] = planted(rng, 20, {OTHER: 1}, 40)
    whole, part = (cknseq.train(sequences, filters=64, holdout=size) for size in (None, 0.1))
    assert whole.has_seen(encode(sequences)).all()
    assert (part.has_seen(encode(sequences)) == ~held).all()
    assert whole.history["data"]["task"]["held_out"] == part.history["data"]["task"]["held_out"]
    new = planted(rng, 300, {OTHER: 1}, 40), planted(rng, 300, {}, 40)
    assert auroc(whole, *new) > 0.75 > 0.65 > auroc(part, *new)


def test_a_model_that_saw_everything_keeps_its_test(rng, tmp_path, caplog):
    path = write_fasta(tmp_path / "peaks.fa", planted(rng, 200, {WORD: 0.8}, 40))
    cknseq.save(cknseq.train(path, filters=16), model := tmp_path / "m.ckn")
    assert cknseq.logos(model, tmp_path / "out", sequences=path)
    scores = json.loads((tmp_path / "out/metrics.json").read_text())["tasks"]["peaks"]
    data = cknseq.info(model)["data"]["peaks"]
    assert scores == data["held_out"] | {"negatives_kind": "shuffle"}
    assert "held_out_points" not in data
    assert cknseq.discover(path, init=model).motifs
    assert "flatters the test" in caplog.text


@pytest.mark.parametrize("barcode", ["GGCTAGTC", "TTACGGATCC", ""])
def test_the_barcode_of_a_selex_round_is_not_learnt(barcode, rng, tmp_path, caplog):
    def reads(name, inserts, left):
        texts = (f"{left}{insert}TCGTATGC" for insert in inserts)
        lines = (f"@r\n{text}\n+\n{'I' * len(text)}\n" for text in texts)
        (path := tmp_path / name).write_text("".join(lines))
        return path

    late = reads("task.fastq", planted(rng, 400, {WORD: 0.5}, 20), barcode)
    found = cknseq.discover(
        late, negatives=reads("early.fastq", planted(rng, 400, {}, 20), "GGCTAGTC"), filters=16
    )
    assert ("constant ends" in caplog.text) == (barcode != "GGCTAGTC")
    assert 0.6 < found.metrics["tasks"]["task"]["auroc"] < 0.92
    assert likeness(matrix_of(WORD), found.motifs[0].probabilities) > 0.9
