import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXAMPLE, contents, planted, shell

import cknseq
from cknseq.errors import DataError
from cknseq.files.writing import write_folder
from cknseq.training.hyperparameters import Hyperparameters

CKNSEQ = [sys.executable, "-m", "cknseq"]


@pytest.mark.parametrize(
    ("number", "status", "words"),
    [
        (signal.SIGINT, 130, "Interrupted.\n"),
        (signal.SIGTERM, 143, ""),
        (signal.SIGHUP, 129, ""),
        (signal.SIGKILL, -9, ""),
    ],
)
def test_a_signal_leaves_the_earlier_result(number, status, words, discovered, tmp_path):
    before = contents(shutil.copytree(discovered, tmp_path / "out"))
    with subprocess.Popen(
        [*CKNSEQ, "discover", EXAMPLE, "-o", tmp_path / "out", "--seed", "1", "--threads", "2"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    ) as process:
        next(line for line in process.stderr if "training on" in line)
        process.send_signal(number)
        assert process.stderr.read() == words
    assert process.returncode == status
    assert contents(tmp_path) == before


def test_an_interrupt_among_the_renames_still_leaves_one_whole_run(tmp_path, monkeypatch):
    write_folder(tmp_path, dict.fromkeys("abc", b"old"))
    interrupts, move = ["b"], shutil.move

    def interrupted(draft, target):
        if target.name in interrupts:
            interrupts.clear()
            raise KeyboardInterrupt
        move(draft, target)

    monkeypatch.setattr(shutil, "move", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(tmp_path, dict.fromkeys("abc", b"new"))
    assert list(contents(tmp_path).values()) == [b"new"] * 3


def test_a_full_disk_leaves_the_earlier_result(discovered, tmp_path):
    before = contents(shutil.copytree(discovered, tmp_path / "out"))
    result = shell(f"ulimit -f 30; cknseq discover '{EXAMPLE}' --top 300 -o out -q", tmp_path)
    assert (result.returncode, result.stderr) == (1, "Error: cannot write out: File too large\n")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("redirection", "status", "words"),
    [
        ("> /dev/full", 1, "Error: cannot write to standard output: No space left on device\n"),
        (">&-", 1, "Error: cannot write to standard output: it is closed\n"),
        ("--copies 2000 | true; exit ${PIPESTATUS[0]}", 141, ""),
        ("<&-", 1, "Error: cannot read standard input: it is closed\n"),
        ("-o in.fa", 1, "Error: cannot write in.fa: it is also an input; choose another name\n"),
    ],
)
def test_broken_standard_streams(redirection, status, words, tmp_path):
    if "/dev/full" in redirection and not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    (tmp_path / "in.fa").write_text(text := f">a\n{'ACGT' * 20}\n")
    result = shell(f"cknseq shuffle - -q < in.fa {redirection}", tmp_path)
    assert (result.returncode, result.stderr) == (status, words)
    assert (tmp_path / "in.fa").read_text() == text


def test_lost_messages_do_not_end_the_work(tmp_path):
    (tmp_path / "in.fa").write_text(">a\nACGTN\n")
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = subprocess.run(
        [*CKNSEQ, "shuffle", "in.fa"], cwd=tmp_path, stdout=-1, stderr=write_end
    )
    os.close(write_end)
    assert (result.returncode, result.stdout) == (0, b">a_shuffled\nACGTN\n")


@pytest.mark.parametrize(
    "line",
    [
        *("train X", "train P --negatives X", "train P --genome X", "train P --init X"),
        *("train P P2 --exclude X", "predict X P", "predict M X", "predict M P --genome X"),
        *("evaluate M P --negatives X", "evaluate M P --exclude X", "scan M X", "index X"),
        *("scan M P --region X", "variants M X --genome P", "variants M P --genome X"),
        *("variants M P --genome P --database X", "kmers X", "embed M X", "info X", "sheet X"),
        *("kernel P --against X", "compare X", "compare P X", "shuffle X"),
        *("discover X", "discover P --database X", "logos X", "logos M --sequences X"),
        "explain M X",
    ],
)
def test_no_output_replaces_an_input(line, run, peaks, model_path, tmp_path):
    command = line.split()[0]
    inside = {"discover": "motifs.meme", "logos": "motifs.meme", "explain": "sequences.tsv"}
    (tmp_path / "input").write_text("mine")
    (tmp_path / "out").mkdir()
    output = tmp_path / "out" / inside.get(command, "result")
    output.symlink_to(tmp_path / "input")
    names = {"X": tmp_path / "input", "P": peaks, "P2": EXAMPLE, "M": model_path}
    words = [names.get(word, word) for word in line.split()]
    result = run(*words, "-o", output.parent if command in inside else output, status=1)
    assert "also an input" in result.stderr
    assert output.read_text() == "mine"


@pytest.mark.parametrize("backend", ["fused", "reference"])
def test_training_that_diverges_says_so(backend, rng, monkeypatch):
    monkeypatch.setattr(Hyperparameters, "rate_at", lambda *_: 1e38)
    with pytest.raises(DataError, match="diverged"):
        cknseq.train(planted(rng, 30, {}), filters=4, backend=backend)


def test_too_little_memory_to_start_is_named(peaks, tmp_path):
    result = shell(f"ulimit -v 200000; cknseq train {peaks} -o m", tmp_path)
    assert (result.returncode, result.stderr[:20]) == (1, "Error: out of memory")
