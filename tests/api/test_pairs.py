"""Paired reporter assays, through every command."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import random_dna, write_fasta

import cknseq

AP1, CRX = "ATGACTCAT", "CTAATCCC"
PAIRS = "--column", "mutant=mutated", "--mutant-values", "after"
KEYWORDS = {"values": "before", "columns": {"mutant": "mutated"}, "mutant_values": "after"}


def assay(rng, count):
    """AP-1 adds 2. CRX's site is in every reference, and doubles its distance from 0."""
    rows = []
    for has_ap1, loses_ap1, loses_crx in rng.random((count, 3)) < 0.5:
        left, middle, right = (random_dna(rng, rng.integers(10, 20)) for _ in range(3))
        first, level = AP1 if has_ap1 else random_dna(rng, 9), rng.choice([-1.5, 1.5])
        mutated = first[:3] + "CAG" + first[6:] if loses_ap1 else first
        mutant = left + mutated + middle + ("CTCCGCCC" if loses_crx else CRX) + right
        after = level * (2 - loses_crx) + 2 * (has_ap1 and not loses_ap1)
        rows.append((left + first + middle + CRX + right, mutant, 2 * level + 2 * has_ap1, after))
    table = pd.DataFrame(rows, columns=["sequence", "mutated", "before", "after"])
    table[["before", "after"]] += rng.normal(0, 0.3, (count, 2))
    return table


@pytest.fixture(scope="module")
def table():
    return assay(np.random.default_rng(1), 800)


@pytest.fixture(scope="module")
def folder(table, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    table.to_csv(folder / "pairs.tsv", sep="\t", index=False)
    options = "--expect", "CRX", "--width", 9, "--format", "png", "-o", folder
    run("discover", folder / "pairs.tsv", "--values", "before", *PAIRS, *options)
    return folder


def test_the_report_gives_each_family_once_with_its_effect(folder):
    found = cknseq.load_results(folder)
    rows = found.tables["mutations"].query("q <= 0.01 and explained_by.isna()").set_index("family")
    assert sorted(rows.index) == ["AP-1", "OTX/CRX"]
    assert rows.loc["AP-1", "effect"] == pytest.approx(2, abs=0.4)
    assert rows.loc["OTX/CRX", "effect_low"] < -1 < 1 < rows.loc["OTX/CRX", "effect_high"]
    assert "discovered" in set(found.tables["mutations"]["source"])
    assert found.metrics["expected"]["status"] == "effect"
    page = (folder / "report.html").read_text("utf-8")
    assert "not enriched" not in page
    assert page.index("in the highest third of the pairs") < page.index("Effects of the mutations")
    assert len(list(folder.glob("figures/mutations_[12].*"))) == 4


def test_shuffled_changes_give_no_call(folder, table, rng, tmp_path):
    changes = rng.permutation(table["after"] - table["before"])
    shuffled = table.assign(after=table["before"] + changes)
    cknseq.logos(folder / "model.ckn", tmp_path, sequences=shuffled, expect="CRX", **KEYWORDS)
    found = cknseq.load_results(tmp_path)
    assert found.tables["mutations"]["q"].min() > 0.01
    assert found.metrics["expected"]["status"] != "effect"


def test_predict_adds_the_mutant_and_the_change(folder, table, run):
    model, gapped = folder / "model.ckn", table[:5].assign(mutated=[*table["mutated"][:4], None])
    printed = run("predict", model, "-", *PAIRS[:2], stdin=gapped.to_csv(index=False)).stdout
    scores = pd.read_csv(io.StringIO(printed), sep="\t")
    assert list(scores) == ["id", "before", "before_mutant", "before_change"]
    before, after = (
        cknseq.predict(model, list(table[one][:4]))["before"] for one in table.columns[:2]
    )
    assert list(scores["before_change"][:4]) == pytest.approx(list(after - before), abs=1e-4)
    assert scores.iloc[4].isna().tolist() == [False, False, True, True]


def test_evaluate_compares_the_changes(folder, rng):
    model, fresh = folder / "model.ckn", assay(rng, 300)
    scores = cknseq.evaluate(model, fresh, **KEYWORDS)["tasks"]["before"]["changes"]
    predicted = cknseq.predict(model, fresh, columns=KEYWORDS["columns"])[
        "before_change"
    ].to_numpy()
    measured = (fresh["after"] - fresh["before"]).to_numpy()
    assert scores["pairs"] == 300
    assert scores["pearson"] == pytest.approx(np.corrcoef(predicted, measured)[0, 1], abs=1e-5)
    agrees = (predicted * measured > 0)[predicted != 0]
    assert scores["direction"] == pytest.approx(agrees.mean(), abs=1e-5)
    assert scores["direction_top_third"] > scores["direction"]
    assert scores["pearson"] > 0.3


def test_two_files_give_what_one_does(folder, table, run, tmp_path):
    design = write_fasta(tmp_path / "design.fa", [*table["sequence"], *table["mutated"]])
    names = [f"s{number}" for number in range(2 * len(table))]
    named = table.assign(sequence=names[:800], mutated=names[800:]).rename(
        columns={"sequence": "id"}
    )
    named.to_csv(tmp_path / "activity.csv", index=False)
    one = run("evaluate", folder / "model.ckn", folder / "pairs.tsv", *PAIRS).stdout
    arguments = folder / "model.ckn", tmp_path / "activity.csv", "--design", design
    assert json.loads(run("evaluate", *arguments, *PAIRS).stdout) == json.loads(one)
    assert "input" in run("predict", *arguments, "-o", design, status=1).stderr


def test_a_command_without_pairs_does_not_ignore_the_mutants(folder, run, tmp_path):
    arguments = folder / "pairs.tsv", "--values", "before", *PAIRS[:2], "-o", tmp_path / "m.ckn"
    assert "mutant" in run("train", *arguments, status=2).stderr
