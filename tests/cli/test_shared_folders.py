"""Several commands write into one folder, and none loses another's files."""

import shutil

from helpers import EXAMPLE, contents

from cknseq.files.ownership import RECORD_FILE


def test_logos_keeps_the_tables_of_other_commands(run, model_path, peaks, discovered, tmp_path):
    run("enrich", peaks, "-o", tmp_path / "known.tsv")
    shutil.copy(discovered / "spacings.tsv", tmp_path)
    (tmp_path / "sites.bed").write_text("chr1\t5\t15\tmotif_1\t0\t+\n")
    before = contents(tmp_path)
    messages = run("logos", model_path, "-o", tmp_path).stderr
    assert before.items() <= contents(tmp_path).items()
    assert "not from this run: known.tsv, sites.bed, spacings.tsv" in messages


def test_logos_removes_nothing_of_discovers(run, discovered, tmp_path):
    folder = shutil.copytree(discovered, tmp_path / "out")
    before, model = contents(folder), folder / "model.ckn"
    messages = run("logos", model, "--sequences", EXAMPLE, "--max-motifs", 1, "-o", folder).stderr
    assert before.keys() <= contents(folder).keys()
    assert model.read_bytes() == before[model]
    assert "logos/motif_2.svg" in messages


def test_a_folder_without_a_record_loses_nothing(run, model_path, tmp_path):
    run("logos", model_path, "--per-filter", "-o", tmp_path)
    (tmp_path / RECORD_FILE).unlink()
    messages = run("logos", model_path, "-o", tmp_path).stderr
    assert len(list(tmp_path.glob("logos/filter_*.svg"))) == 32
    assert "not from this run: logos/filter_1.svg" in messages
