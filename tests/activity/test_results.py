"""What `activity` finds and writes."""

import json
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import contents, imported_by, likeness, matrix_of, planted

import cknseq


def read(folder, name):
    return pd.read_csv(folder / name, sep="\t")


def first_motifs(table):
    return table.loc[table.groupby("sample").z.idxmax()].set_index("sample")


def test_each_samples_own_word_is_discovered_and_the_shared_one_is_not(planted_results, words):
    motifs = {motif.name: motif for motif in cknseq.read_motifs(planted_results / "motifs.meme")}
    first = first_motifs(read(planted_results, "activity.tsv"))
    assert len(motifs) == 3
    for sample, word in words.items():
        assert likeness(matrix_of(word), motifs[first.motif[sample]].probabilities) > 0.9
    assert (first.source == "discovered").all()
    assert (first.q < 1e-10).all()
    assert first.label[["a", "c"]].tolist() == ["AP-1", "GATA"]


def test_every_motif_is_measured_in_every_sample_and_a_family_once(planted_results):
    table, motifs = read(planted_results, "activity.tsv"), read(planted_results, "motifs.tsv")
    assert list(table) == ["motif", "source", "label", "family", "sample", "effect", "z", "q"]
    assert table.pivot(index="motif", columns="sample", values="z").shape == (len(motifs), 3)
    assert table[["effect", "z", "q"]].notna().all(axis=None)
    assert set(table.motif[table.q <= 0.01]) == {"motif_1", "motif_2", "motif_3"}
    (relatives,) = motifs.relatives[motifs.family == "AP-1"]
    assert {"FOS::JUN", "BATF"} <= set(relatives.split(","))
    known = cknseq.read_motifs(planted_results / "known.meme")
    assert [motif.name for motif in known] == motifs.motif[motifs.source == "known"].tolist()


def test_the_model_predicts_each_samples_difference(planted_results, words, rng):
    scores = json.loads((planted_results / "metrics.json").read_text())
    assert min(task["pearson"] for task in scores["tasks"].values()) > 0.35
    for sample, word in words.items():
        predicted = cknseq.predict(planted_results / "model.ckn", planted(rng, 50, {word: 1}))
        means = predicted[list(words)].mean()
        assert means[sample] > 0.6
        assert means.drop(sample).max() < -0.2
    assert cknseq.logos(planted_results / "model.ckn", task="c")[0].family == "GATA"


def test_a_variant_has_an_effect_in_each_cell_type(example, run, tmp_path):
    counts, sheet, genome = example
    said = run("activity", counts, "--sheet", sheet, "--genome", genome, "-o", tmp_path).stderr
    assert "read as counts" in said
    labels = first_motifs(read(tmp_path, "activity.tsv")).label.to_dict()
    assert labels == {"blood": "GATA", "skin": "AP-1", "stem": "CTCF"}
    calls = counts.with_name("simulated_variants.vcf")
    effects = cknseq.variants(tmp_path / "model.ckn", calls, genome).groupby("id")
    inside = effects[["blood", "skin", "stem"]].mean().loc["in_site"]
    assert inside["stem"] < -0.2
    assert inside.drop("stem").min() > 0


def test_threads_change_nothing(planted_table):
    tables = [
        cknseq.activity(planted_table[:400], database="GATA2", threads=n).table for n in (1, 2)
    ]
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_the_reference_back_end_agrees(rng, device):
    sequences = planted(rng, 150, {"AGATAAGA": 1}, 16) + planted(rng, 150, {}, 16)
    table = pd.DataFrame({"sequence": sequences, "a": np.arange(300) < 150, "b": rng.random(300)})
    table = table.astype({"a": int})
    fused, reference = (
        cknseq.activity(table, database="GATA2", **options).model
        for options in ({}, {"backend": "reference", "device": device})
    )
    scores = (cknseq.predict(model, table.sequence)["a"] for model in (fused, reference))
    assert np.corrcoef(*scores)[0, 1] > 0.95


def test_fold_changes_are_not_centred_and_their_low_end_is_searched(planted_table, words):
    loss = planted_table.c - planted_table.b
    table = pd.DataFrame(
        {"seq": planted_table.sequence, "early_log2FC": -loss, "late_logFC": -loss}
    )
    found = cknseq.activity(table, database="GATA2,SPIB")
    gata = found.table[found.table.label == "GATA"]
    assert found.metrics["kind"] == "changes"
    assert gata.source.tolist() == ["discovered"] * 2
    assert gata.z.max() < -8


def test_known_only_trains_nothing_and_removes_an_earlier_model(example, planted_results, tmp_path):
    for path, content in contents(planted_results).items():
        (copy := tmp_path / path.relative_to(planted_results)).parent.mkdir(exist_ok=True)
        copy.write_bytes(content)
    arguments = example[0], "--genome", example[2], "--known-only", "-o", tmp_path
    assert "torch" not in imported_by("activity", *arguments)
    assert not (tmp_path / "model.ckn").exists()
    assert not list(tmp_path.glob("logos/*"))
    assert set(read(tmp_path, "activity.tsv").source) == {"known"}


def test_the_figure_in_three_formats(planted_results):
    figures = planted_results / "figures"
    assert (figures / "heat_map.png").read_bytes().startswith(b"\x89PNG")
    assert (figures / "heat_map.pdf").read_bytes().startswith(b"%PDF")
    texts = set(ElementTree.parse(figures / "heat_map.svg").getroot().itertext())
    assert {"a", "b", "c", "GATA", "motif_3"} <= texts


@pytest.mark.parametrize("samples", [3, 164])
def test_the_page_keeps_names_as_text_and_fits(samples, counts, known, browser, tmp_path, rng):
    names = ["<script>alert(1)</script>", "=1+1", "$x_1$ 肝", *map(str, range(samples - 3))]
    values = rng.poisson(np.resize(counts.iloc[:, 3::2].to_numpy().T, (samples, len(counts))).T)
    known(pd.concat([counts.iloc[:, :3], pd.DataFrame(values, columns=names)], axis=1), tmp_path)
    page = browser.new_page(viewport={"width": 1200, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert sorted(page.locator("#heat thead span").all_inner_texts()) == sorted(names)
    assert page.locator("#heat tbody th svg").count() == page.locator("#heat tbody tr").count()
    assert "CTCF" in page.locator("#samples tbody tr").first.locator("td").first.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 1200
    assert "\t'=1+1\t" in (tmp_path / "activity.tsv").read_text("utf-8")
    assert names[0] in ElementTree.parse(tmp_path / "figures/heat_map.svg").getroot().itertext()


def test_blood_lineages(real_data):
    table = real_data / "samples/blood16.chr20.tsv.gz"
    found = cknseq.activity(table, genome=real_data / "chr20/20.fa.gz", known_only=True)
    labels = first_motifs(found.table).family
    assert labels[["Mono", "GMP-C", "NK"]].tolist() == ["C/EBP", "PU.1", "T-box"]


def test_short_runs_between_unknown_letters(planted_table):
    table = planted_table[:60].assign(sequence=lambda own: own.sequence.str[:9] + "N" * 9)
    assert cknseq.activity(table, database="GATA2", threads=1).model is not None
