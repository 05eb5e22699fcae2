"""Kernels and their machine code. These fail if the private parts of numba that we use go."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from helpers import contents, shell

import cknseq
from cknseq.jit import compiled, machine


def test_twenty_jobs_start_together_on_a_cold_cache(tmp_path):
    """Each compiles one function for its own types, as jobs with different widths do."""
    (tmp_path / "job.py").write_text(
        "import sys\nfrom cknseq.jit import compiled\n"
        "@compiled\ndef size(items) -> int:\n    return len(items)\n"
        "print(size((0,) * int(sys.argv[1])), int('numba' not in sys.modules))"
    )

    def start(sizes):
        jobs = [
            subprocess.Popen([sys.executable, "job.py", str(n)], cwd=tmp_path, stdout=-1, stderr=-1)
            for n in sizes
        ]
        outputs = [job.communicate() for job in jobs]
        assert {errors for _, errors in outputs} == {b""}
        return [tuple(map(int, printed.split())) for printed, _ in outputs]

    sizes = [1, 2, 3, 4] * 5
    assert [size for size, _ in start(sizes)] == sizes
    assert start(sizes[:4]) == [(size, 1) for size in sizes[:4]]


def plus_one(number) -> int:
    return number + 1


@pytest.mark.parametrize("damage", [lambda kept: kept[:100], lambda kept: kept[:-9] + bytes(9)])
def test_damaged_machine_code_is_compiled_anew(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    compiled(plus_one)(1)
    (kept,) = contents(tmp_path)
    whole = kept.read_bytes()
    kept.write_bytes(damage(whole))
    assert compiled(plus_one)(1) == 2
    assert kept.read_bytes() == whole


class Pair(NamedTuple):
    values: np.ndarray
    factor: float


@compiled
def weighted(pair, bounds, is_negated) -> float:
    total = 0.0
    for row in range(bounds[0], bounds[1]):
        total += pair.factor * pair.values[row, 1]
    return -total if is_negated else total


@pytest.mark.parametrize("kind", [np.uint8, np.int32, np.float32, np.float64])
@pytest.mark.parametrize("view", [lambda one: one, np.transpose, lambda one: one[::-2, 1:]])
def test_a_kernel_sees_its_arguments_as_python_does(kind, view):
    values = view(np.arange(48, dtype=kind).reshape(8, 6))
    for arguments in [
        (Pair(values, 0.5), (1, np.int32(4)), np.True_),
        (Pair(values, 2), (0, 3), False),
    ]:
        assert weighted(*arguments) == weighted.function(*arguments) != 0


@pytest.mark.parametrize("processor", ["generic", "nehalem", "haswell"])
def test_older_processors_find_the_same_sites(processor, peaks, tmp_path):
    if processor != "generic" and "avx2" not in machine.processor().features.replace("-avx2", ""):
        pytest.skip("this processor cannot run that one's code")
    (tmp_path / "job.py").write_text(
        "import sys, numpy as np\nfrom cknseq.motifs.sites import SiteFinder\n"
        "from cknseq.formats.sequence_file import read_sequences\n"
        "matrix = np.random.default_rng(0).dirichlet([0.5] * 4, 9)\n"
        "print(*SiteFinder(read_sequences(sys.argv[1]).sequences).windows(matrix, 3).starts)"
    )
    features = {"generic": "", "nehalem": "+ssse3", "haswell": "+avx2"}[processor]
    older = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}
    ours, theirs = (
        subprocess.check_output(
            [sys.executable, "job.py", peaks], cwd=tmp_path, env=os.environ | one
        )
        for one in ({}, older)
    )
    assert ours == theirs
    assert len(ours.split()) > 100


def test_the_first_run_says_that_it_compiles_and_needs_no_writable_folder(tmp_path):
    # A file where each folder should be stops root too.
    package = shutil.copytree(
        Path(cknseq.__file__).parent, tmp_path / "cknseq", ignore=lambda *_: ["__pycache__"]
    )
    for folder in package, *filter(Path.is_dir, list(package.rglob("*"))):
        (folder / "__pycache__").touch()
    (tmp_path / "in.fa").write_text(">a\nAAAA\n")
    line, home = "cknseq shuffle in.fa", {"HOME": "/dev/null", "XDG_CACHE_HOME": "/dev/null"}
    results = [shell(line, tmp_path, **home, NUMBA_CACHE_DIR=one) for one in ("", "kept", "kept")]
    assert {one.stdout for one in results} == {">a_shuffled\nAAAA\n"}
    assert "set NUMBA_CACHE_DIR" in results[0].stderr
    assert "later runs reuse them" in results[1].stderr
    assert results[2].stderr == ""


def test_a_change_to_any_module_reaches_the_code_that_inlines_it(tmp_path):
    shutil.copytree(Path(cknseq.__file__).parent, tmp_path / "cknseq")
    (tmp_path / "job.py").write_text(
        "from cknseq.jit import compiled\nfrom cknseq.new import VALUE\n"
        "@compiled\ndef value() -> int:\n    return VALUE\nprint(value())"
    )
    for value in "1", "22":
        (tmp_path / "cknseq/new.py").write_text(f"VALUE = {value}")
        assert subprocess.check_output([sys.executable, "job.py"], cwd=tmp_path).split() == [
            value.encode()
        ]
