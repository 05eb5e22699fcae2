"""Regression, through every command."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import likeness, matrix_of, random_dna, reverse_complement

import cknseq
from cknseq.errors import DataError, OptionError

UP, DOWN, LENGTH = "TGACGCAATC", "GGATTACCGT", 60


def assay(rng, count):
    """UP adds 20 to a level of 100, and DOWN takes 10 off it."""
    rows = []
    for up, down in rng.random((count, 2)) < 0.3:
        halves = [random_dna(rng, LENGTH // 2) for _ in range(2)]
        for side, word in enumerate((UP * int(up), DOWN * int(down))):
            start = rng.integers(3, 17)
            halves[side] = halves[side][:start] + word + halves[side][start + len(word) :]
        text = "".join(rng.permutation(halves))
        text = text if rng.random() < 0.5 else reverse_complement(text)
        rows.append((text, 100 + 20 * up - 10 * down, up))
    table = pd.DataFrame(rows, columns=["sequence", "truth", "up"])
    return table.assign(activity=table["truth"] + rng.normal(0, 3, count))


def saved(table, path):
    table.to_csv(path, sep="\t", index=False, na_rep="NA")
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return saved(assay(np.random.default_rng(1), 1200), tmp_path_factory.mktemp("assay") / "a.tsv")


@pytest.fixture(scope="module")
def found(path, run):
    run("discover", path, "--values", "activity", "-o", path.with_name("out"), "--format", "png")
    return path.with_name("out")


def test_predictions_are_in_the_units_of_the_values(found, rng):
    new = assay(rng, 300)
    predicted = cknseq.predict(found / "model.ckn", new["sequence"].tolist())["activity"]
    assert np.abs(predicted.to_numpy() - new["truth"]).median() < 1.5
    with torch.no_grad():
        by_module = cknseq.load(found / "model.ckn")(new["sequence"].tolist())[:, 0]
    np.testing.assert_allclose(by_module, predicted, rtol=1e-4)


def test_evaluate_gives_the_correlations(found, rng, tmp_path, run):
    new = assay(rng, 300)
    model, test = found / "model.ckn", saved(new, tmp_path / "test.tsv")
    predicted = cknseq.predict(model, test)["activity"].reset_index(drop=True)
    for options, column in ((), "activity"), (("--values", "truth"), "truth"):
        scores = json.loads(run("evaluate", model, test, *options).stdout)["tasks"]["activity"]
        assert scores["pearson"] == pytest.approx(predicted.corr(new[column]), abs=1e-5)
        assert scores["spearman"] == pytest.approx(
            predicted.corr(new[column], "spearman"), abs=1e-5
        )


def test_motifs_of_both_directions_come_with_their_effects(found):
    table = pd.read_csv(found / "motifs.tsv", sep="\t")
    assert table["direction"].tolist() == ["raises", "lowers"]
    assert UP in table["consensus"][0] or reverse_complement(UP) in table["consensus"][0]
    assert (np.abs(table["effect"] - [20, -10]) < 3 * table["effect_error"] + 1).all()
    assert (table["effect_p"] < 1e-4).all()
    assert (found / "against.meme").read_text().count("MOTIF motif_2") == 1
    records = pd.read_csv(found / "records.tsv", sep="\t")
    assert records.shape == (1200, 3)


def test_the_report_plots_predicted_against_measured(found):
    page = (found / "report.html").read_text()
    assert page.count("<circle") == 240
    assert "Motifs that lower the value" in page
    assert "positives" not in page.lower()
    assert (found / "figures/model_values.png").stat().st_size > 1000


def test_logos_on_the_training_file_repeats_discover(found, path, tmp_path):
    cknseq.logos(found / "model.ckn", tmp_path, sequences=path)
    for name in "motifs.tsv", "metrics.json":
        assert (tmp_path / name).read_text() == (found / name).read_text()


def test_logos_needs_no_sequences(found):
    first = cknseq.logos(found / "model.ckn")[0]
    assert likeness(matrix_of(UP), first.probabilities) > 0.9


def test_variants_and_scan_are_in_the_units(found, rng, tmp_path):
    genome, vcf, model = tmp_path / "g.fa", tmp_path / "v.vcf", found / "model.ckn"
    text = random_dna(rng, 3000) + UP + random_dna(rng, 3000)
    genome.write_text(f">1\n{text}\n")
    vcf.write_text(f"1\t3001\t.\t{UP}\tAAAAAAAAAA\n")
    row = cknseq.variants(model, vcf, genome).iloc[0]
    assert row["activity"] == pytest.approx(-20, abs=4)
    assert row["activity_ref_score"] == pytest.approx(120, abs=4)
    best = cknseq.scan(model, genome, p_value=0.05).sort_values("logit").iloc[-1]
    window = text[best["start"] : best["end"]]
    assert len(window) == LENGTH
    assert UP in window
    assert best["logit"] == pytest.approx(cknseq.predict(model, [window]).iloc[0, 0], rel=1e-4)


def test_outliers_and_missing_values_do_no_harm(rng):
    table, new = assay(rng, 280), assay(rng, 200)
    table.loc[:7, "activity"], table.loc[8:20, "activity"] = 1e6, np.nan
    model = cknseq.train(table["sequence"].tolist(), values=table["activity"])
    predicted = cknseq.predict(model, new["sequence"].tolist()).to_numpy()[:, 0]
    assert np.corrcoef(predicted, new["truth"])[0, 1] > 0.7
    assert np.median(predicted) == pytest.approx(100, abs=4)


@pytest.mark.parametrize("backend", ["fused", "reference"])
def test_columns_are_tasks_and_logarithms_are_undone(backend, rng, tmp_path):
    table, new = assay(rng, 280), assay(rng, 100)
    table = table.assign(low=2 ** (table["truth"] / 10), high=1e6 / 2 ** (table["truth"] / 10))
    table.loc[::5, "low"] = np.nan
    file = saved(table, tmp_path / "t.tsv")
    options = {"filters": 16, "backend": backend, "threads": 1}
    model = cknseq.train(file, values=["low", "high"], log_values=True, **options)
    predicted = cknseq.predict(model, new["sequence"].tolist()).reset_index(drop=True)
    assert np.log2(predicted.median()).tolist() == pytest.approx([10, np.log2(1e6) - 10], abs=0.3)
    assert np.log(predicted["low"]).corr(new["truth"]) > 0.8
    assert np.log(predicted["high"]).corr(new["truth"]) < -0.8
    scores = cknseq.evaluate(model, file, values="high")["tasks"]
    assert list(scores) == ["high"]
    assert scores["high"]["log_values"]


def test_several_columns_give_one_list_of_motifs(rng, tmp_path, run):
    table = assay(rng, 280)
    file = saved(table.assign(other=-table["activity"]), tmp_path / "t.tsv")
    columns = "--values", "activity", "--values", "other", "--name", "a", "--name", "b"
    run("discover", file, *columns, "--filters", 16, "-o", tmp_path / "out")
    tasks = json.loads((tmp_path / "out/metrics.json").read_text())["tasks"]
    assert [name for name, one in tasks.items() if one["pearson"] > 0.5] == ["a", "b"]
    assert "Held-out r" in (tmp_path / "out/report.html").read_text()
    motifs = pd.read_csv(tmp_path / "out/tasks/b/motifs.tsv", sep="\t")
    strongest = motifs.loc[motifs["effect"].idxmin()]
    assert strongest["effect"] == pytest.approx(-20, abs=7)  # Only 56 are held out.


def test_values_that_are_noise_give_no_motif(rng):
    sequences = [random_dna(rng, 40) for _ in range(600)]
    result = cknseq.discover(sequences, values=rng.normal(size=600), filters=16)
    assert not result.motifs
    assert abs(result.metrics["tasks"]["values"]["pearson"]) < 0.3


def test_a_classifier_is_evaluated_against_values(model, path):
    (scores,) = cknseq.evaluate(model, path, values="activity")["tasks"].values()
    assert scores["pearson"] > 0.7


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"values": "signal"}, OptionError, "no column 'signal', only 'sequence', 'truth'"),
        ({"values": "sequence"}, DataError, "line 2: '.*' in 'sequence' is no number"),
        ({"values": ["truth", "2"]}, OptionError, "names 'truth' twice"),
        ({"values": "truth", "negatives": "shuffle"}, OptionError, "needs no negatives"),
        ({"values": "truth", "positive": "x"}, OptionError, "needs no classes"),
        ({"values": "truth", "name": ["a", "b"]}, OptionError, r"2 name\(s\) for 1 column"),
        ({"log_values": True}, OptionError, "needs --values"),
        ({"values": [1.0, 2.0]}, DataError, "2 values for 1,200 sequences"),
        ({"values": [3.0] * 1200}, DataError, "one value in every row"),
        ({"values": [-1.0, -2, 1] * 400, "log_values": True}, DataError, "have no logarithm"),
    ],
    ids=lambda one: one if isinstance(one, str) else "",
)
def test_what_is_refused(path, options, error, message):
    with pytest.raises(error, match=message):
        cknseq.train(path, **options)
