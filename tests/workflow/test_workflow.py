"""The Snakemake workflow, end to end. The tests share one run, and go on from each other."""

import json
import os
import signal
import subprocess
import sys
import time
from base64 import urlsafe_b64encode
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, likeness, matrix_of, planted, write_fasta
from simulation import WORD

import cknseq
from cknseq.errors import DataError
from cknseq.files.writing import exclusive
from cknseq.workflow.isolation import run_isolated

ODD, OTHER = "b [1], $(touch x) <i id='injected'>", "GGATTACCGT"


def command(*arguments):
    return [sys.executable, "-m", "snakemake", "-s", ROOT / "workflows/Snakefile", *arguments]


def snakemake(folder, *arguments, status=0):
    result = subprocess.run(command(*arguments), cwd=folder, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def finished(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("out put/*/*/status.json")}


@pytest.fixture(scope="module")
def project(tmp_path_factory, world):
    """A run that is killed after its first experiment, and then resumed."""
    folder, rng = tmp_path_factory.mktemp("workflow"), np.random.default_rng(3)
    for name, word in (("b {1}.fa", WORD), ("test.fa", WORD), ("c.fa", OTHER)):
        write_fasta(folder / name, planted(rng, 200, {word: 1}))
    rows = [
        ("a", world.peaks, "X", ""),
        (ODD, "b {1}.fa", "X", "test.fa"),
        ("late", "late.fa", "", ""),
        ("broken", "sheet.csv", "X", ""),
    ]
    sheet = pd.DataFrame(rows, columns=["Experiment", "Path", "Factor", "Test"])
    sheet.to_csv(folder / "sheet.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    settings = "samples=sheet.csv", "results=out put", f"genome={world.genome}", "filters=16"
    arguments = "--cores", "2", "--config", *settings
    process = subprocess.Popen(
        command(*arguments), cwd=folder, stderr=subprocess.DEVNULL, start_new_session=True
    )
    while process.poll() is None and not finished(folder):
        time.sleep(0.05)
    time.sleep(0.3)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    before = finished(folder)
    assert not (folder / "out put/summary.tsv").exists()
    snakemake(folder, *arguments)
    return folder, arguments, before


def summary(folder):
    return pd.read_csv(folder / "out put/summary.tsv", sep="\t", index_col="experiment")


def test_a_killed_run_resumes_without_redoing_finished_work(project):
    folder, _, before = project
    assert before
    assert before.items() <= finished(folder).items()
    assert len(finished(folder)) == 5


def test_a_kill_between_a_status_and_snakemakes_note_of_it_redoes_nothing(project):
    folder, arguments, _ = project
    name = urlsafe_b64encode(b"experiments/a/status.json").decode()
    (folder / "out put/.snakemake/metadata" / name).unlink(missing_ok=True)
    (folder / "out put/.snakemake/incomplete" / name).write_text('{"external_jobid": null}')
    assert "Nothing to be done" in snakemake(folder, *arguments)


def test_every_experiment_has_its_row(project):
    folder, *_ = project
    table = summary(folder)
    assert table.status.to_dict() == {"a": "ok", ODD: "ok", "late": "failed", "broken": "failed"}
    assert "No such file" in table.reason["late"]
    assert "no column of sequences" in table.reason["broken"]
    assert table.negatives_kind[:2].tolist() == ["genomic", "shuffle"]
    scores = table.loc[ODD, ["auroc", "test_auroc", "multitask_auroc", "multitask_test_auroc"]]
    assert (scores > 0.95).all()
    assert cknseq.load(folder / "out put/factors/X/model.ckn").tasks == ("a", ODD)
    (motif,) = cknseq.read_motifs(folder / "out put/catalogue.meme")
    assert likeness(matrix_of(WORD), motif.probabilities) > 0.95
    assert not list(folder.rglob("x"))


@pytest.mark.parametrize("width", [1280, 360])
def test_the_index_sorts_and_links(width, project, browser):
    page, complaints = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("console", lambda message: complaints.append(message.text))
    page.goto((project[0] / "out put/index.html").as_uri())
    names = page.locator("#entries tbody th")
    for expected in (["a", ODD], [ODD, "a"]):
        page.get_by_role("button", name="Positives").click()
        assert names.all_inner_texts()[:2] == expected
    assert (complaints, page.locator("#injected").count()) == ([], 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator("#heat").get_by_text(ODD).click()
    assert ODD in page.locator("h1").inner_text()


def test_results_are_honoured_under_another_directory(project, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/sheet.csv").write_text(f"experiment,path\nc,{project[0] / 'c.fa'}\n")
    settings = "samples=sheet.csv", "results=out", "filters=16"
    messages = snakemake(tmp_path, "-d", "work", "--cores", "1", "--config", *settings)
    assert (tmp_path / "work/out/experiments/c/motifs.meme").exists()
    assert str(tmp_path / "work/out/index.html") in messages
    assert (tmp_path / "work/out/index.html").exists()


def test_only_new_and_mended_experiments_run(project):
    folder, arguments, _ = project
    assert "Nothing to be done" in snakemake(folder, "--dry-run", *arguments)
    before, packed = finished(folder), next(folder.glob("out put/genome-*.2bit")).stat().st_mtime_ns
    (folder / "late.fa").write_bytes((folder / "c.fa").read_bytes())
    (folder / "sheet2.csv").write_bytes((folder / "sheet.csv").read_bytes() + b"new,nowhere.fa\r\n")
    snakemake(folder, *(one.replace("sheet.csv", "sheet2.csv") for one in arguments))
    assert {path.parent.name for path, _ in finished(folder).items() - before.items()} == {
        "late",
        "new",
    }
    assert next(folder.glob("out put/genome-*.2bit")).stat().st_mtime_ns == packed
    assert summary(folder).status["late"] == "ok"
    assert len(cknseq.read_motifs(folder / "out put/catalogue.meme")) == 2

    (folder / "out put/experiments/late/faults.txt").write_text("killed\n")
    assert "experiments/late/status.json" in snakemake(folder, "--dry-run", *arguments)


def test_the_schema_stops_a_run_before_any_job(tmp_path):
    (tmp_path / "s.tsv").write_text("experiment\tpath\na\tx.fa\nb\t\n")
    arguments = "--cores", "1", "--config", "samples=s.tsv", "results=out"
    assert "s.tsv, line 3: 'path' is a required" in snakemake(tmp_path, *arguments, status=1)
    assert not (tmp_path / "out").exists()
    (tmp_path / "s.tsv").rename(tmp_path / "summary.tsv")
    arguments = "--cores", "1", "--config", "samples=summary.tsv", "results=."
    assert "would replace summary.tsv" in snakemake(tmp_path, *arguments, status=1)


def test_lint_is_clean(tmp_path):
    assert "Congratulations" in snakemake(tmp_path, "--lint")


def refuse():
    raise DataError("no good")


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("work", "reason", "is_retried"),
    [
        (refuse, "no good", False),
        (lambda: 1 / 0, "ZeroDivisionError", True),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "was killed", True),
    ],
)
def test_any_failure_becomes_a_status(work, reason, is_retried, tmp_path):
    run_isolated(work, tmp_path, {})
    assert reason in json.loads((tmp_path / "status.json").read_text())["reason"]
    assert (tmp_path / "faults.txt").exists() == is_retried


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_job_waits_for_one_that_outlived_its_run(tmp_path):
    job = Thread(target=run_isolated, args=(dict, tmp_path, {}))
    with exclusive(tmp_path / ".lock"):
        job.start()
        job.join(1)
        assert job.is_alive()
    job.join()
    assert json.loads((tmp_path / "status.json").read_text())["status"] == "ok"


def test_batch_runs_classes_and_values_from_any_folder(run, tmp_path, monkeypatch, rng):
    (folder := tmp_path / "a: b #1").mkdir()
    monkeypatch.chdir(folder)
    rows = (
        f"{one},{2 ** rng.normal(3 * (WORD in one))}\n" for one in planted(rng, 200, {WORD: 0.7})
    )
    (folder / "assay.csv").write_text("sequence,signal\n" + "".join(rows))
    write_fasta(folder / "peaks.fa", planted(rng, 100, {"CCACGTGGTC": 1}))
    (folder / "sheet.csv").write_text(
        "experiment,path,factor,values,Log values,test\n"
        "chip,peaks.fa,MYC\narray,assay.csv,MYC,signal,TRUE,assay.csv\n"
    )
    run("batch", "sheet.csv", "-o", "out put", "--cores", 2, "--", "--config", "filters=16")
    table = summary(folder)
    assert table.status.tolist() == ["ok", "ok"]
    assert table.expected_motif["chip"] in ("found", "family")
    assert table.test_pearson["array"] > 0.6
    enrichment = pd.read_csv("out put/enrichment.tsv", sep="\t").query("family == 'E-box'")
    assert enrichment.q[enrichment.experiment == "chip"].item() < 1e-10
    assert enrichment.q[enrichment.experiment == "array"].item() > 0.01
    model = cknseq.load("out put/experiments/array/model.ckn")
    assert (model.scales[0].is_log, model.architecture.filters) == (True, 16)
    assert {one.name for one in folder.iterdir()} == {
        "assay.csv",
        "peaks.fa",
        "sheet.csv",
        "out put",
    }
    assert "is no file" in run("batch", "nothing.csv", "-o", "out", status=1).stderr
    assert "workflow stopped" in run("batch", "peaks.fa", "-o", "out", status=1).stderr


def test_a_job_needs_no_fork(peaks, tmp_path):
    (tmp_path / "job.py").write_text(
        "import os\ndel os.fork\nfrom cknseq.workflow import isolation\n"
        "isolation._START_METHOD = 'spawn'\nfrom cknseq.cli.main import main\n"
        "if __name__ == '__main__':\n    main()"
    )
    sample = json.dumps({"experiment": "a", "path": str(peaks)})
    job = "job", "experiment", "out", "--sample", sample, "--settings", "{}", "--threads", "1"
    subprocess.run([sys.executable, "job.py", *job], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "out/status.json").read_text())["status"] == "ok"
