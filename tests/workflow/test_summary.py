import json
import shutil

import pandas as pd
from helpers import EXAMPLE

from cknseq.report.tables import LATER_COLUMNS
from cknseq.workflow.jobs import analyse_experiment
from cknseq.workflow.summary import summarise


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
    assert "Its motif" in (tmp_path / "index.html").read_text()
