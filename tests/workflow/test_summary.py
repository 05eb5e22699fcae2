import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLE, planted, write_fasta

from cknseq.report.tables import LATER_COLUMNS
from cknseq.workflow.jobs import analyse_experiment
from cknseq.workflow.summary import summarise

COMMON, OTHER = "TGACGCAATC", "GGATTACCGT"


def test_families_and_the_expected_factor_beside_results_without_them(tmp_path):
    sample = {"experiment": "new", "path": str(EXAMPLE), "factor": "X", "expect": "GATA1"}
    folder = tmp_path / "experiments/new"
    status = analyse_experiment(sample, {"filters": 16}, folder) | {"status": "ok"}
    (folder / "status.json").write_text(json.dumps(status))
    metrics = json.loads((folder / "metrics.json").read_text())
    del metrics["expected"]
    for row in metrics["motifs"]:
        for column in LATER_COLUMNS:
            del row[column]
    old = shutil.copytree(folder, folder.with_name("old"))
    (old / "metrics.json").write_text(json.dumps(metrics))
    summarise([{"experiment": "old", "path": str(EXAMPLE)}, sample], [], tmp_path, {})
    table = pd.read_csv(tmp_path / "summary.tsv", sep="\t", keep_default_na=False)
    assert table[
        ["status", "best_match", "family", "expected", "expected_motif"]
    ].values.tolist() == [
        ["ok", "CTCF", "NA", "NA", "NA"],
        ["ok", "CTCF", "CTCF", "GATA1", "found"],
    ]
    assert "Expected motif" in (tmp_path / "index.html").read_text()


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """`rare` has too few sites of `COMMON` for `min_share`. The input of `away` is gone."""
    folder, rng = tmp_path_factory.mktemp("summary"), np.random.default_rng(1)
    words = {"common": {COMMON: 0.8}, "rare": {COMMON: 0.04}, "other": {OTHER: 0.8}}
    words |= {"away": {OTHER: 0.8}, "failed": {}}
    samples = [{"experiment": name, "path": str(folder / f"{name}.fa")} for name in words]
    for sample, (name, shares) in zip(samples[:-1], words.items(), strict=False):
        write_fasta(Path(sample["path"]), planted(rng, 300, shares))
        own = folder / "experiments" / name
        status = analyse_experiment(sample, {"filters": 16, "min_share": 0.4}, own)
        (own / "status.json").write_text(json.dumps(status | {"status": "ok"}))
    (folder / "away.fa").unlink()
    summarise(samples, [], folder, {})
    return folder


def test_a_motif_is_measured_where_it_was_not_discovered(batch):
    table = pd.read_csv(batch / "enrichment.tsv", sep="\t", index_col=["motif", "experiment"])
    rows = table.loc["motif_2"]
    assert rows.discovered[:4].tolist() == ["yes", "no", "no", "no"]
    np.testing.assert_allclose(rows.positives_share[:3], [0.8, 0.04, 0], atol=0.03)
    assert (rows.q[:3] <= 0.01).tolist() == [True, True, False]


def test_a_failed_experiment_and_one_without_its_input_get_na(batch):
    table = pd.read_csv(batch / "enrichment.tsv", sep="\t", index_col="experiment")
    measures = ["positives_share", "negatives_share", "q"]
    assert table.loc[["away", "failed"], measures].isna().values.tolist() == [[True] * 3] * 4
    assert table.discovered["away"].tolist() == ["yes", "no"]
    assert table.discovered["failed"].isna().all()


def test_the_heat_map_fills_and_marks_every_cell(batch, browser):
    page = browser.new_page()
    page.goto((batch / "index.html").as_uri())
    marks = {}
    for row in page.locator("#heat tbody tr").all():
        cells = row.locator("td").all()
        assert all(cell.inner_text() for cell in cells)
        marks[row.locator("th").inner_text()] = [
            {"discovered", "significant", "NA"}
            & {*(cell.get_attribute("class") or "").split(), cell.inner_text()}
            for cell in cells
        ]
    assert marks == {
        "common": [set(), {"discovered", "significant"}],
        "rare": [set(), {"significant"}],
        "other": [{"discovered", "significant"}, set()],
        "away": [{"discovered", "NA"}, {"NA"}],
        "failed": [{"NA"}, {"NA"}],
    }
