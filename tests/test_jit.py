"""Kernels and their machine code."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest
from helpers import ROOT, contents, shell
from kernels import fails_inside, fill, pick, store_lanes

import cknseq
from cknseq.jit import cache, compiled, machine, signatures
from cknseq.site_search.finder import Sites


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
        "import sys, numpy as np\nfrom cknseq.site_search.finder import SiteFinder\n"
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


def python(script, folder, **environment):
    """In a process of its own, with its cache in the folder."""
    (folder / "job.py").write_text(script)
    paths = os.pathsep.join(map(str, [Path(cknseq.__file__).parents[1], Path(__file__).parent]))
    settings = {"PYTHONPATH": paths, "NUMBA_CACHE_DIR": str(folder)} | environment
    command = [sys.executable, "job.py"]
    return subprocess.run(
        command, cwd=folder, env=os.environ | settings, capture_output=True, text=True
    )


@pytest.fixture(params=["0", "1"], ids=["own compiler", "plain numba"])
def anew(request, monkeypatch):
    """Gives a kernel as either compiler makes it."""
    monkeypatch.setenv("CKNSEQ_PLAIN_NUMBA", request.param)
    return lambda kernel: compiled(kernel.function)


def test_exceptions_reach_python(anew):
    kernel = anew(fails_inside)
    assert kernel(3) == 8
    with pytest.raises(ValueError, match="it is negative"):
        kernel(-1)
    with pytest.raises(AssertionError, match="it is zero"):
        kernel(0)
    with pytest.raises(ValueError, match="few_zeros gives 0 to 64"):
        kernel(65)
    assert kernel(64) == 130


@pytest.mark.parametrize("writer", [fill, store_lanes])
def test_read_only_arrays_are_read_and_not_written(writer, anew):
    values, writer = np.zeros(16, np.float32), anew(writer)
    writer(values, 0)
    assert values.tolist() == [1] * 16
    values[:], values.flags.writeable = 2, False
    with pytest.raises(numba.TypingError, match="readonly"):
        writer(values, 0)
    assert values.tolist() == [2] * 16
    assert anew(pick)(values, 3) == 2


@pytest.mark.parametrize("is_plain", ["0", "1"])
def test_bounds_are_checked_on_request(is_plain, tmp_path):
    script = """
import numpy as np
from kernels import load_bytes, load_lanes, pick, store_lanes
floats, bytes_ = np.zeros(200, np.float32)[50:70], np.zeros(200, np.uint8)[50:120]
for kernel, array, indices in [
    (pick, floats, (-21, -20, 19, 20)),
    (load_lanes, floats.reshape(4, 5), (-1, 0, 4, 5)),
    (store_lanes, floats, (-1, 0, 4, 5)),
    (load_bytes, bytes_, (-1, 0, 6, 7)),
]:
    for index in indices:
        try:
            kernel(array, index)
            print("passed")
        except IndexError as error:
            print("refused", *getattr(error, "__notes__", []))
"""
    for checks, outside in ("0", "passed"), ("1", "refused"):  # The two share a cache.
        job = python(script, tmp_path, NUMBA_BOUNDSCHECK=checks, CKNSEQ_PLAIN_NUMBA=is_plain)
        lines = job.stdout.splitlines()
        assert [line.split()[0] for line in lines] == [outside, "passed", "passed", outside] * 4
    if is_plain == "0":
        line = pick.function.__code__.co_firstlineno + 2
        assert lines[0].endswith(
            f'in pick, file "{pick.function.__code__.co_filename}", line {line}'
        )


def test_a_kernel_can_print_with_plain_numba(tmp_path):
    script = """
import numpy as np
from cknseq.jit import compiled
from cknseq.jit.lanes import load
@compiled
def show(values) -> None:
    print(values[:2], load(values, 0) * 2)
show(np.arange(16, dtype=np.float32))
"""
    job = python(script, tmp_path, CKNSEQ_PLAIN_NUMBA="1")
    assert (job.stdout, job.stderr) == (f"[0. 1.] {tuple(2.0 * n for n in range(16))}\n", "")


def scores(table):
    return [float(line.split("\t")[1]) for line in table.splitlines()[1:]]


def test_plain_numba_steps_in_when_its_private_parts_change(peaks, model_path, run, tmp_path):
    script = f"""
import numba.core.codegen
del numba.core.codegen.JITCodeLibrary
from cknseq.cli.main import cli
cli(["predict", "{model_path}", "{peaks}", "--quiet"])
"""
    job = python(script, tmp_path)
    (warning,) = job.stderr.splitlines()
    assert "cannot keep compiled routines" in warning
    assert "JITCodeLibrary" in warning
    assert scores(job.stdout) == pytest.approx(
        scores(run("predict", model_path, peaks).stdout), abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("NUMBA_DISABLE_JIT", "1", None),
        ("NUMBA_CPU_NAME", "bdver2", None),  # Its instructions are on no current processor.
        ("NUMBA_CPU_NAME", "abacus", "LLVM cannot compile for NUMBA_CPU_NAME=abacus"),
        ("NUMBA_CPU_FEATURES", "+beads", "LLVM cannot compile for NUMBA_CPU_FEATURES=+beads"),
        ("NUMBA_CPU_FEATURES", "+xop", "this processor lacks xop"),
    ],
)
def test_numbas_variables_give_the_result_or_an_error(
    name, value, error, peaks, model_path, run, tmp_path
):
    if value in ("bdver2", "+xop") and "-xop" not in machine.processor().features:
        pytest.skip("this processor is of another kind")
    line = f"cknseq predict {model_path} {peaks} --quiet"
    job = shell(line, tmp_path, NUMBA_CACHE_DIR=tmp_path, **{name: value})
    if error:
        assert (job.returncode, job.stdout) == (2, "")
        assert job.stderr.startswith(f"Error: {error}")
    else:
        assert job.stderr == ""
        assert scores(job.stdout) == pytest.approx(
            scores(run("predict", model_path, peaks).stdout), abs=1e-3
        )


def minus_one(number) -> int:
    return number - 1


def test_a_file_serves_only_its_own_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    compiled(plus_one)(1), compiled(minus_one)(1)
    (first, first_code), (second, second_code) = contents(tmp_path).items()
    first.write_bytes(second_code), second.write_bytes(first_code)
    assert (compiled(plus_one)(1), compiled(minus_one)(1)) == (2, 0)
    assert contents(tmp_path) == {first: first_code, second: second_code}


def test_another_numba_or_llvm_compiles_anew(tmp_path):
    script = "from kernels import fails_inside\nimport sys\nprint(fails_inside.symbol((1,)))\n"
    script += "assert 'numba' not in sys.modules"
    other_llvm = "import llvmlite.binding\nllvmlite.binding.llvm_version_info = 99, 0, 0\n"
    jobs = [python(text, tmp_path) for text in (script, script, other_llvm + script)]
    (tmp_path / "numba").mkdir()
    (tmp_path / "numba/__init__.py").touch()
    (tmp_path / "numba/_version.py").write_text("version = '99'")
    jobs.append(python(script, tmp_path))
    assert {job.returncode for job in jobs} == {0}
    assert jobs[0].stdout == jobs[1].stdout
    assert len({job.stdout for job in jobs}) == 3


@pytest.mark.parametrize("target", ["cknseq", "cknseq/name.o"])
@pytest.mark.parametrize("change", [0o775, 0o757, "owner"])
def test_code_that_others_can_write_is_loaded_only_on_request(
    target, change, tmp_path, monkeypatch
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    cache.write("name", b"code")
    assert cache.read("name") == b"code"
    if change != "owner":
        (tmp_path / target).chmod(change)
    elif os.geteuid() == 0:
        os.chown(tmp_path / target, 54321, -1)
    else:
        pytest.skip("only root can give a file away")
    assert cache.read("name") is None
    monkeypatch.setenv("CKNSEQ_SHARED_CACHE", "1")
    assert cache.read("name") == b"code"


def test_a_cache_that_others_can_write_gets_a_warning_and_a_loose_umask_does_not(tmp_path):
    (tmp_path / "in.fa").write_text(">a\nAAAA\n")
    line = "umask 0; cknseq shuffle in.fa"
    _, warm = (shell(line, tmp_path, NUMBA_CACHE_DIR="kept") for _ in range(2))
    assert warm.stderr == ""
    (tmp_path / "kept/cknseq").chmod(0o777)
    refused = shell(line, tmp_path, NUMBA_CACHE_DIR="kept")
    assert "other users can write to kept/cknseq" in refused.stderr
    assert refused.stdout == warm.stdout == ">a_shuffled\nAAAA\n"


@pytest.mark.parametrize("view", [lambda one: one, np.transpose, lambda one: one[::-2, 1:]])
def test_a_description_gives_the_same_signature(view):
    values = view(np.zeros((8, 6), np.float32))
    fixed = np.frombuffer(b"ab", np.uint8)
    arguments = Sites(values, fixed, values > 0, fixed), (1, np.int32(4), 0.5), np.True_, pick
    again = signatures.example(json.loads(json.dumps(signatures.described(arguments))))
    assert weighted.symbol(again) == weighted.symbol(arguments)


def test_the_signatures_are_mostly_up_to_date():
    recorded = set(runpy.run_path(ROOT / "data/record_signatures.py")["recorded_lines"]())
    listed = set(signatures.FILE.read_text().splitlines())
    assert len(recorded & listed) >= 0.8 * len(recorded), "run data/record_signatures.py"


@pytest.mark.parametrize("threads", [1, 2])
def test_spare_cores_compile_ahead_until_the_work_ends(threads, tmp_path):
    script = f"""
import json, os, sys, time
from cknseq.jit import ahead, cache, signatures
from kernels import fails_inside
kernel, arguments = signatures.example(json.loads(signatures.FILE.read_text().splitlines()[-1]))
with ahead.compiling_ahead({threads}):
    fails_inside(1)
    deadline = time.time() + {120 if threads > 1 else 0}
    while not cache.read(kernel.symbol(arguments)) and time.time() < deadline:
        time.sleep(0.05)
print(bool(cache.read(kernel.symbol(arguments))), os.times().children_user > 0)
try:
    os.wait()
except ChildProcessError:
    print("alone")
"""
    (temporary := tmp_path / "temporary").mkdir()
    job = python(script, tmp_path, TMPDIR=str(temporary))
    assert (job.stdout.split(), job.stderr) == ([str(threads > 1)] * 2 + ["alone"], "")
    assert not list(temporary.iterdir())
