import pytest
import torch
from helpers import planted

import cknseq

WORDS = {"TGACGCAATC": 1.0}


@pytest.mark.parametrize(
    "options",
    [{}, {"strands": "mean"}, {"strands": "forward"}, {"backend": "reference"}],
    ids=str,
)
def test_training_learns_a_planted_motif(options, rng, device):
    model = cknseq.train(planted(rng, 200, WORDS, 40), filters=16, device=device, **options)
    result = cknseq.evaluate(model, planted(rng, 200, WORDS, 40), "shuffle", device="cpu")
    assert result["tasks"]["task"]["auroc"] > 0.97


def test_kmeans_filters_suffice_when_many_and_supervision_when_few(rng, device):
    train, test = planted(rng, 500, WORDS, 100), planted(rng, 500, WORDS, 100)

    def auroc(**options):
        model = cknseq.train(train, device=device, **options)
        return cknseq.evaluate(model, test, "shuffle")["tasks"]["task"]["auroc"]

    assert auroc(unsupervised=True) > 0.95
    assert auroc(unsupervised=True, filters=4) < 0.97
    assert auroc(filters=4) > 0.99


def test_given_negatives_decide_what_is_learnt(rng):
    common, own = "TGACGCAATC", "GGATTACCGT"
    positives, negatives = planted(rng, 200, {common: 1, own: 1}), planted(rng, 300, {common: 1})
    model = cknseq.train(positives, negatives, filters=32)
    only_common, only_own = (cknseq.predict(model, planted(rng, 50, {w: 1})) for w in (common, own))
    assert only_common["task"].median() < 0 < only_own["task"].median()


def test_held_out_score_is_at_chance_without_a_signal(rng):
    model = cknseq.train(planted(rng, 400, {}) * 2, holdout=0.5)
    assert 0.4 < cknseq.info(model)["data"]["task"]["held_out"]["auroc"] < 0.6


def test_training_repeats_bit_for_bit(rng, device):
    strings = planted(rng, 100, WORDS)
    first, second, other = (cknseq.train(strings, seed=seed, device=device) for seed in (1, 1, 2))
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
    assert not torch.equal(first.head.weight, other.head.weight)


def test_real_peaks(real_data):
    folder = real_data / "encode"
    model = cknseq.train(next(folder.glob("ELK1*_AC.seq.gz")), top=500)
    (result,) = cknseq.evaluate(model, next(folder.glob("ELK1*_B.seq.gz")))["tasks"].values()
    assert result["auroc"] > 0.948  # DeepBind's published figure.


def test_progress_counts_every_step_once(rng):
    calls = []
    model = cknseq.train(planted(rng, 60, {}), filters=4, progress=lambda *pair: calls.append(pair))
    steps = round(1.3 * model.history["training"]["steps"])  # With the held-out sequences.
    assert calls == sorted(set(calls))
    assert calls[-1] == (steps, steps)
