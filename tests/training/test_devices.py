"""What each device of training earns. `benchmarks/ablation.py training` measures it on real peaks.

The refit is tested in test_tuning.py, and the subsampled errors in backends/test_optimisers.py.
"""

import numpy as np
import pytest
from helpers import likeness, matrix_of, plan_for, planted

import cknseq
from cknseq.formats.sequence_file import read_sequences
from cknseq.training.sampling import TaskSampler

WORD, OTHER = "TGACGCAATC", "GGATTACCGT"


def auroc(model, positives):
    return cknseq.evaluate(model, positives, "shuffle")["tasks"]["task"]["auroc"]


def drawn_positives(peaks, rng):
    plan = plan_for(peaks, holdout=0)
    member = plan.members(plan.config, [task := plan.datasets["task"]])[-1]
    batch = TaskSampler(0, task, member.shared, 12, rng).draw(200, augment=True)
    return list(batch.sequences[batch.targets == 1].strings())


def test_pairs_beat_as_many_plain_filters_on_real_peaks(real_data):
    """They see both strands, which also lets widths be mixed."""
    peaks = list(read_sequences(next(real_data.glob("encode/SP1*_AC.seq.gz"))).sequences.strings())
    paired, plain = cknseq.train(peaks[:500]), cknseq.train(peaks[:500], filters=255)
    assert auroc(paired, peaks[1000::4]) > auroc(plain, peaks[1000::4]) + 0.01


def test_narrow_filters_learn_a_short_motif_from_few_peaks(rng):
    peaks, new = (planted(rng, count, {"GATAAG": 0.7}, 100) for count in (100, 3000))
    mixed, wide = cknseq.train(peaks), cknseq.train(peaks, width=12)
    assert auroc(mixed, new) > auroc(wide, new) + 0.015


@pytest.mark.parametrize(
    ("length", "kind", "widths"),
    [
        (40, "shuffle", (8, 12)),
        (20, "shuffle", (12,)),
        (20, "given", (6, 9, 12)),
        (8, "given", (8,)),
    ],
)
def test_widths_follow_from_the_kind_and_the_length(length, kind, widths, rng):
    negatives = kind if kind == "shuffle" else planted(rng, 50, {}, length)
    assert plan_for(planted(rng, 50, {}, length), negatives).config.widths == widths


@pytest.mark.parametrize(("length", "widths"), [(35, [6, 9]), (60, [6, 9, 12])])
def test_short_probes_with_values_get_narrower_filters(length, widths, rng):
    model = cknseq.train(planted(rng, 50, {}, length), values=rng.random(50))
    assert model.history["training"]["recipe"]["widths"] == widths


def test_the_motif_of_the_strongest_peaks_scores_highest(rng):
    parts = (1000, {WORD: 1}), (2000, {"CCGGAAGTGA": 0.6}), (3000, {}), (1000, {OTHER: 1})
    peaks = [text for count, words in parts for text in planted(rng, count, words, 40)]
    model = cknseq.train(peaks, planted(rng, 7000, {WORD: 0.1, OTHER: 0.1}, 40), filters=32)
    early, late = (
        cknseq.predict(model, planted(rng, 200, {word: 1}, 40)) for word in (WORD, OTHER)
    )
    assert early["task"].median() > late["task"].median() + 0.5


def test_a_drawn_peak_is_cropped_anywhere(rng):
    texts = drawn_positives(["A" * 56 + "C" * 56] * 5000, rng)
    assert set(map(len, texts)) == {102}
    assert np.ptp([text.index("CCCC") for text in texts]) >= 8


def test_few_peaks_are_mutated_more_than_many(rng):
    few, many = (drawn_positives(["AC" * 50] * count, rng) for count in (100, 5000))
    assert "".join(few).count("AA") > 3 * "".join(many).count("AA") > 0


def test_discover_finds_the_motif_with_a_quarter_of_the_work(rng):
    def work(model):
        training = model.history["training"]
        return model.architecture.filters * training["batch_pairs"] * training["steps"]

    found = cknseq.discover(peaks := planted(rng, 200, {WORD: 0.6}, 40))
    assert 4 * work(found.model) <= work(cknseq.train(peaks))
    assert likeness(matrix_of(WORD), found.motifs[0].probabilities) > 0.9
