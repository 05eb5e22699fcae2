import gzip
import io
import json
import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

import pandas as pd
import pytest
from helpers import ROOT, imported_by, likeness, matrix_of, planted, shell, write_fasta

import cknseq

CKNSEQ = [sys.executable, "-m", "cknseq"]


@pytest.mark.parametrize("arguments", [["--help"], ["discover", "--help"], ["--version"]])
def test_help_loads_neither_torch_nor_numba(arguments):
    modules = imported_by(*arguments)
    assert "click" in modules
    assert not modules & {"torch", "numba"}


@pytest.mark.parametrize("name", ["version_1_multitask", "version_1_unsupervised_vovk_mean"])
def test_commands_on_one_layer_do_not_import_torch(name, world, peaks, tmp_path):
    model, genome = ROOT / f"tests/stored/{name}.ckn", world.genome
    protein = ROOT / "tests/stored/version_2_protein.ckn"
    (tmp_path / "v").write_text(f"chr1\t5001\t.\t{world.window('chr1', 5000, 1)}\tAC\n")
    (tmp_path / "p").write_text(">p\nMKLVEFHIKCWHEDKMC\n")
    task = "--task", cknseq.load(model).tasks[0]
    lines = [
        ("predict", model, peaks),
        ("evaluate", model, world.peaks, "--genome", genome),
        ("scan", model, genome, *task),
        ("variants", model, "v", "--genome", genome),
        ("explain", model, peaks, "--logos", 1, *task),
        ("kmers", model, *task),
        ("logos", model),
        ("logos", model, "--sequences", peaks, *task),
        ("info", model),
        ("explain", protein, "p", "--logos", 0),
        ("logos", protein),
    ]
    script = """
import json, sys
from cknseq.cli.main import cli
for number, line in enumerate(json.load(sys.stdin)):
    assert not cli([*line, "-o", str(number)], standalone_mode=False), line
    assert "torch" not in sys.modules, line
print(number)
"""
    given = json.dumps([list(map(str, line)) for line in lines]).encode()
    done = subprocess.run(
        [sys.executable, "-c", script], input=given, cwd=tmp_path, capture_output=True
    )
    assert done.stdout.strip() == b"10", done.stderr.decode()


@pytest.mark.parametrize("command", ["predict", "train", "discover"])
def test_a_later_run_imports_no_heavy_package(command, model_path, peaks, tmp_path):
    arguments = command, *[model_path] * (command == "predict"), peaks, "-o", tmp_path / "out"
    modules = [imported_by(*arguments) for _ in range(2)][1]
    assert "llvmlite" in modules
    assert not modules & {"torch", "numba", "scipy", "pandas", "matplotlib"}


def on_a_terminal(*arguments):
    """What a command shows there, if every bar is drawn at once."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    script = "import cknseq.cli.main as cli; cli.progress._DELAY = 0; cli.main()"
    job = subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4000):
            shown += chunk
    assert job.wait() == 0, shown
    return shown.decode()


def test_another_process_writes_the_same_model_and_shows_a_bar(peaks, model_path, tmp_path):
    command = "train", peaks, "-o", tmp_path / "m", "--filters", "32", "--threads", "1"
    assert "training:" in on_a_terminal(*command)
    assert (tmp_path / "m").read_bytes() == model_path.read_bytes()
    assert on_a_terminal(*command, "--quiet") == ""


def test_long_work_shows_a_bar(world, genomic_model, found_in_world, peaks, tmp_path):
    (vcf := tmp_path / "v").write_text(f"chr1\t5001\t.\t{world.window('chr1', 5000, 1)}\tAC\n")
    commands = {
        f"reading '{world.genome.name}':": ("index", world.genome),
        "scanning:": ("scan", genomic_model, world.genome),
        "scoring:": ("variants", genomic_model, vcf, "--genome", world.genome),
        "testing known motifs:": ("enrich", peaks),
        "finding sites:": ("sites", found_in_world / "motifs.meme", world.genome),
    }
    for title, command in commands.items():
        assert title in on_a_terminal(*command, "-o", tmp_path / command[0])


def test_train_reports_on_stderr_only(run, peaks, tmp_path):
    piped = gzip.compress(peaks.read_bytes())
    result = run("train", "-", "-o", tmp_path / "m", "--top", 100, "--name", "x y", stdin=piped)
    assert result.stdout == ""
    assert "back end: fused" in result.stderr
    assert "held-out auROC" in result.stderr
    assert "training:" not in result.stderr
    assert json.loads(run("info", tmp_path / "m").stdout)["data"]["x y"]["positives"] == 100


def test_labelled_input_supplies_the_negatives(run, rng, tmp_path):
    bound, unbound = planted(rng, 50, {"GATTACA": 1}), planted(rng, 70, {})
    table = pd.DataFrame({"sequence": [*bound, *unbound, "ACG"], "label": [1] * 50 + [0] * 71})
    table.to_csv(tmp_path / "t.csv", index=False)
    result = run("train", tmp_path / "t.csv", "-o", tmp_path / "m", "--holdout", 0, "--filters", 8)
    assert "1 negative sequence(s) have no 12 known letters" in result.stderr
    data = cknseq.info(tmp_path / "m")["data"]["t"]
    assert (data["negatives_kind"], data["positives"], data["negatives"]) == ("labelled", 50, 70)


def test_predict_keeps_every_row_in_order(run, model_path):
    site = "AAAATGACGCAATCAAAA"
    fasta = f">z\n{site}\n>short\nACG\n>z\n{'AC' * 9}\n>unknown\n{'N' * 30}\n"
    result = run("predict", model_path, "-", stdin=fasta)
    table = pd.read_csv(io.StringIO(result.stdout), sep="\t", keep_default_na=False)
    assert list(table.columns) == ["id", "peaks"]
    assert table["id"].tolist() == ["z", "short", "z", "unknown"]
    assert table["peaks"][[1, 3]].tolist() == ["NA", "NA"]
    assert float(table["peaks"][0]) > float(table["peaks"][2])
    assert "2 sequence(s)" in result.stderr


def test_evaluate_names_its_negatives_and_warns_of_training_data(run, model_path, peaks, tmp_path):
    run("shuffle", peaks, "--copies", 2, "-o", tmp_path / "negatives.fa")
    result = run("evaluate", model_path, peaks, "--negatives", tmp_path / "negatives.fa")
    scores = json.loads(result.stdout)["tasks"]["peaks"]
    assert scores.pop("auroc") > 0.9
    assert scores.pop("auprc") > 0.9
    assert scores == {"positives": 300, "negatives": 600, "negatives_kind": "file"}
    assert "trained on 300" in result.stderr


def test_logos_recovers_the_planted_motif_without_sequences(run, model_path, tmp_path):
    run("logos", model_path, "-o", tmp_path, "--format", "png", "--format", "pdf")
    motifs = cknseq.read_motifs(tmp_path / "motifs.meme")
    assert likeness(matrix_of("TGACGCAATC"), motifs[0].probabilities) > 0.95
    assert pd.read_csv(tmp_path / "motifs.tsv", sep="\t")["motif"].tolist() == [
        m.name for m in motifs
    ]
    for suffix, start in {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF"}.items():
        assert (tmp_path / f"logos/motif_1.{suffix}").read_bytes().startswith(start)

    run("logos", model_path, "-o", tmp_path, "--per-filter")
    assert len(cknseq.read_motifs(tmp_path / "motifs.meme")) == 32
    assert {path.name for path in (tmp_path / "logos").iterdir()} == {
        f"filter_{n}.svg" for n in range(1, 33)
    }


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("train missing.fa", 1, "cannot read missing.fa"),
        ("predict . PEAKS", 1, "it is a folder"),
        ("scan MODEL hg19", 1, "not a name"),
        ("scan MODEL PEAKS --p-value 2", 2, "--p-value must be a number from 1e-06 to 0.1"),
        ("train few.fa", 1, "too few"),
        ("train zeros.csv", 1, "one class only"),
        ("train MODEL", 1, "is a model file"),
        ("train PEAKS --negatives PEAKS", 1, "the input itself"),
        ("train PEAKS --width 0", 2, "width must be"),
        ("train PEAKS --sigma nan", 2, "sigma must be"),
        ("train PEAKS --backend fused --kernel vovk", 2, "needs the exponential kernel"),
        ("predict PEAKS MODEL", 1, "not a cknseq model"),
        ("evaluate MODEL PEAKS", 1, "--negatives shuffle"),
        ("compare PEAKS", 1, "sequences, not motifs"),
        ("shuffle kept", 1, "also an input"),
        ("discover PEAKS", 1, "is a file, not a folder"),
    ],
)
def test_bad_input_gets_one_message_and_harms_nothing(
    arguments, status, cause, run, peaks, model_path, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_fasta(tmp_path / "few.fa", ["ACGT" * 9] * 3)
    (tmp_path / "zeros.csv").write_text("seq,label\nACGTACGTACGTAA,0\n")
    (tmp_path / "kept").write_text("old")
    words = [{"PEAKS": peaks, "MODEL": model_path}.get(word, word) for word in arguments.split()]
    (message,) = run(*words, "-q", "-o", "kept", status=status).stderr.splitlines()
    assert cause in message
    assert (tmp_path / "kept").read_text() == "old"


@pytest.mark.parametrize("output", ["missing/model.ckn", "."])
def test_an_unwritable_output_is_refused_before_training(output, run, peaks, tmp_path):
    (message,) = run("train", peaks, "-o", tmp_path / output, status=1).stderr.splitlines()
    assert "cannot write" in message


def test_debug_lets_the_error_through(run):
    with pytest.raises(cknseq.CknseqError):
        run("info", "missing.ckn", "--debug")


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1"])
def test_help_needs_no_utf8_console(encoding, tmp_path):
    result = shell("cknseq variants --help", tmp_path, PYTHONIOENCODING=encoding)
    assert "score(ALT) - score(REF)" in " ".join(result.stdout.split())


def test_the_example_replaces_no_file_of_the_user(run, tmp_path):
    run("example", "-o", tmp_path)
    run("example", "-o", tmp_path)
    (tmp_path / "samples.tsv").write_text("mine")
    assert "choose another folder" in run("example", "-o", tmp_path, status=1).stderr
    assert (tmp_path / "samples.tsv").read_text() == "mine"
