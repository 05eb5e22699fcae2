"""Finished results of every release stay until their row, a file or a user's setting changes.

Each archive in tests/stored is a project that one release's workflow ran on simulated data, with
`genome=genome.fa filters=8`. Its sheet has a row of peaks, one of reads with a test file, and one
whose file is missing; all three have one factor. Unpacking it also moves it.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, contents

from cknseq.workflow.basis import experiment_basis, packed_genome
from cknseq.workflow.layout import shared_factors
from cknseq.workflow.review import Review
from cknseq.workflow.sheet import read_sheet

RELEASES = sorted(path.name.split(".")[0] for path in ROOT.glob("tests/stored/batch_*.tar.xz"))
EARLY = "batch_950f55a", "batch_96cd472"
BATCH = [sys.executable, "-m", "cknseq", "batch", "sheet.csv", "-o", "results", "--cores", "1"]
BATCH += ["--genome", "genome.fa", "--", "--config", "filters=8"]
ALL = {"peaks", "reads", "late", "CEBPG"}


@pytest.fixture(params=RELEASES)
def project(request, tmp_path, monkeypatch):
    with tarfile.open(ROOT / f"tests/stored/{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def only(*releases):
    return pytest.mark.parametrize("project", releases, indirect=True)


def review(multitask=True, **changed):
    samples, results = list(read_sheet("sheet.csv").values()), Path("results").absolute()
    genome = str(Path("genome.fa").absolute())
    settings = {"filters": 8, "genome": packed_genome(genome, results)} | changed
    settings = {key: value for key, value in settings.items() if value is not None}
    return Review(samples, shared_factors(samples) if multitask else {}, settings, genome, results)


def outdated(**changed):
    return {Path(output).parent.name or output for output in review(**changed).outdated}


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def batch(*further, status=0):
    result = subprocess.run([*BATCH, *further], capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def snapshot(folder="results"):
    files = contents(Path(folder)).items()
    visible = ((file, content) for file, content in files if "/." not in file.as_posix())
    return {file: (content, file.stat().st_mtime_ns) for file, content in visible}


def test_nothing_runs_and_no_file_changes(project):
    before = snapshot()
    assert "Nothing to be done" in batch()
    assert snapshot() == before


def test_the_summary_alone_adds_enrichment_to_an_earlier_project(project):
    for packed in Path("results").glob("*.2bit"):
        packed.unlink()
    messages = batch()
    assert "Nothing to be done" in messages
    assert "--forcerun summary writes it" in messages
    before = snapshot("results/experiments") | snapshot("results/factors")
    batch("--forcerun", "summary")
    assert snapshot("results/experiments") | snapshot("results/factors") == before
    table = pd.read_csv("results/enrichment.tsv", sep="\t")
    first = table[table.motif == "motif_1"].set_index("experiment").q
    assert first[["peaks", "reads"]].max() < 1e-10
    assert pd.isna(first["late"])
    assert "Nothing to be done" in batch()


@pytest.mark.parametrize("is_adopted", [False, True])
@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("reads.fa", "AC", "CA", {"reads", "CEBPG"}),
        ("test.fa", "AC", "CA", {"reads", "CEBPG"}),
        ("genome.fa", "AC", "CA", ALL),
        ("sheet.csv", ",test.fa", ",", {"reads", "CEBPG"}),
        ("sheet.csv", "late.fa", "reads.fa", {"late", "CEBPG"}),
        ("sheet.csv", "Peak,CEBPG", "Peak,ATF4", {"peaks", "CEBPG", "summary.tsv"}),
        ("sheet.csv", "late,late.fa,CEBPG,\n", "", {"CEBPG", "summary.tsv"}),
        ("sheet.csv", "late,", "new,reads.fa,,\nlate,", {"summary.tsv"}),
        ("sheet.csv", "experiment,path", "# A note.\nExperiment,Path", set()),
    ],
)
def test_a_change_outdates_only_what_it_touches(project, is_adopted, file, old, new, expected):
    if is_adopted:
        review().adopt_early_results()
    edit(file, old, new)
    assert outdated() == expected


def test_a_setting_that_is_changed_added_or_left_out(project):
    assert outdated(filters=9) == outdated(seed=1) == outdated(filters=None) == ALL
    assert outdated(multitask=False) == {"summary.tsv"}
    assert review(top=50).remarks()[0] == (
        "experiments/peaks (and 2 more) is outdated by a change in top"
    )


def test_a_deleted_result_is_made_again(project):
    shutil.rmtree("results/experiments/reads")
    assert outdated() == {"CEBPG", "summary.tsv"}  # Snakemake makes what these lack.


def test_the_times_of_files_do_not_count(project):
    for file in Path().glob("*.*"):
        os.utime(file)
    assert not outdated()


def test_a_file_that_comes_is_analysed_and_one_that_is_away_is_no_change(project):
    Path("reads.fa").rename("elsewhere")
    assert review().remarks() == [
        "experiments/reads is kept, although a file of its row cannot be read"
    ]
    review().adopt_early_results()
    Path("elsewhere").rename("reads.fa")
    assert not outdated()
    shutil.copy2("reads.fa", "late.fa")
    assert outdated() == {"late", "CEBPG"}


@only(*EARLY)
def test_large_files_of_which_snakemake_kept_no_checksum(project):
    for file in Path("results/.snakemake/metadata").iterdir():
        record = json.loads(file.read_text())
        small = {name: sum_ for name, sum_ in record["input_checksums"].items() if name[0] != "/"}
        file.write_text(json.dumps(record | {"input_checksums": small}))
    os.utime("reads.fa", (time.time() + 10**9,) * 2)  # metrics.json has its checksum.
    assert not outdated()
    Path("test.fa").write_text(">a\nACGT\n")
    os.utime("test.fa", (0, 0))
    assert outdated() == {"reads", "CEBPG"}
    os.utime("genome.fa", (time.time() + 10**9,) * 2)
    assert outdated() == ALL


@only(*EARLY)
def test_without_snakemakes_records_the_settings_are_taken_on_trust_once(project):
    shutil.rmtree("results/.snakemake")
    assert not outdated()
    assert "settings are not on record" in batch()
    assert not review().remarks()
    assert outdated(seed=1) == ALL


@only(*EARLY)
def test_an_early_fault_is_tried_again(project):
    status = json.loads(Path("results/experiments/late/status.json").read_text())
    Path("results/experiments/late/faults.txt").write_text(status["reason"] + "\n")
    assert outdated() == {"late", "CEBPG"}


@only(EARLY[0])
def test_new_work_joins_the_old_and_the_user_can_ask_for_any(project):
    old = snapshot("results/experiments/peaks") | snapshot("results/experiments/reads")
    shutil.copy("test.fa", "late.fa")
    batch()
    assert old.items() <= snapshot().items()
    rows = [line.split("\t") for line in Path("results/summary.tsv").read_text().splitlines()]
    assert [(row[2], row[10]) for row in rows[1:]] == [("ok", "ok")] * 3

    (packed,) = (file for file in Path("results").glob("*.2bit") if len(file.name) > 20)
    intact, reads = packed.read_bytes(), snapshot("results/experiments/reads")
    packed.write_bytes(intact[:3000] + bytes(2000) + intact[5000:])
    batch("--forcerun", "experiments/peaks/status.json")
    assert packed.read_bytes() == intact
    assert snapshot("results/experiments/reads") == reads
    assert "expected" in json.loads(Path("results/experiments/peaks/metrics.json").read_text())
    assert not outdated()
    assert "experiment 3" in " ".join(batch("--dry-run", "--forceall").split())

    packed.unlink()
    kept = snapshot("results/experiments/peaks")
    Path("results/experiments/late/faults.txt").write_text("killed\n")
    batch("--config", "filters=8", "multitask=False")
    assert packed.read_bytes() == intact
    assert snapshot("results/experiments/peaks") == kept
    assert not outdated(multitask=False)


@only(EARLY[1])
def test_snakemake_follows_the_review_whatever_the_times_of_results(project):
    def planned(*further):
        plan = batch("--dry-run", *further)
        return dict(re.findall(r"(?m)^(experiment|factor|index_genome) +(\d+)$", plan))

    review().adopt_early_results()
    shutil.rmtree("results/.snakemake")  # Its checksums would hide the times.
    os.utime("results/experiments/reads/status.json", (time.time() + 10**6,) * 2)
    assert planned() == {}
    both = {"experiment": "1", "factor": "1"}
    assert planned("--forcerun", "experiments/reads/status.json") == both
    edit("reads.fa", "AC", "CA")
    before = snapshot()
    assert planned() == both
    assert snapshot() == before
    assert not Path("results/.cknseq/outdated").exists()


@only(EARLY[1])
def test_a_copy_from_a_machine_whose_clock_is_ahead(project):
    review().adopt_early_results()
    shutil.rmtree("results/.snakemake")
    for file in Path("results").rglob("*"):
        os.utime(file, (time.time() + 10**6,) * 2)
    kept = contents(Path("results/experiments/peaks"))
    Path("results/experiments/late/faults.txt").write_text("killed\n")
    assert outdated() == {"late", "CEBPG"}
    batch()
    assert not outdated()
    assert contents(Path("results/experiments/peaks")) == kept


@only(EARLY[1])
def test_a_second_run_is_refused_and_a_killed_one_leaves_no_lock(project):
    os.mkfifo("late.fa")  # Its job waits for ever.
    shutil.rmtree("results/experiments/late")
    with subprocess.Popen(BATCH, stderr=subprocess.DEVNULL, start_new_session=True) as first:
        try:
            while not Path("results/experiments/late/.lock").exists():
                assert first.poll() is None
                time.sleep(0.05)
            assert "another run is at work" in batch(status=1)
            assert "dry-run" in batch("--dry-run")
        finally:
            os.killpg(first.pid, signal.SIGKILL)
    Path("late.fa").unlink()
    assert "2 of 3 experiments worked" in batch()


def test_a_choice_of_motifs_counts_by_its_names_and_its_file(tmp_path):
    def basis(content, names):
        (tmp_path / "known.meme").write_text(content)
        settings = {"database": f"{tmp_path}/known.meme:{names}"}
        return experiment_basis({"experiment": "peaks"}, settings, tmp_path)["settings"]

    first = basis("a", "MAX::MYC")
    assert first == basis("a", "MAX::MYC")
    assert first not in [basis("ab", "MAX::MYC"), basis("a", "MAX")]


def test_each_of_several_databases_counts_by_its_content(tmp_path):
    def basis(content):
        (tmp_path / "known.meme").write_text(content)
        settings = {"database": ["fungi", f"{tmp_path}/known.meme"]}
        return experiment_basis({"experiment": "peaks"}, settings, tmp_path)["settings"]

    assert basis("a") == basis("a") != basis("ab")
    assert basis("a")["database"][0] == "fungi"
