"""The cache of machine code. These fail if the private attributes of numba that it uses go."""

import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from helpers import contents, imported_by, shell

import cknseq
from cknseq.jit import compiled


def test_twenty_jobs_start_together_on_a_cold_cache(tmp_path):
    """Each compiles one function for its own types, as jobs with different widths do."""
    (tmp_path / "job.py").write_text(
        "import sys\nfrom cknseq.jit import compiled\n"
        "@compiled\ndef size(items):\n    return len(items)\n"
        "print(size((0,) * int(sys.argv[1])), len(size.stats.cache_hits))"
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


def plus_one(number):
    return number + 1


@pytest.mark.parametrize("damage", [lambda kept: kept[:100], lambda kept: kept[:-9] + bytes(9)])
def test_damaged_machine_code_is_compiled_anew(damage, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled(plus_one)(1)
    (kept,) = contents(tmp_path)
    kept.write_bytes(damage(kept.read_bytes()))
    for hits in 0, 1:
        function = compiled(plus_one)
        assert (function(1), len(function.stats.cache_hits)) == (2, hits)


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


def test_a_cache_hit_loads_neither_the_compiler_nor_scipys_linear_algebra(peaks):
    imported_by("shuffle", peaks)
    modules = imported_by("shuffle", peaks)
    assert "numba" in modules
    assert not modules & {"numba.np.linalg", "scipy.linalg"}


def test_a_change_to_any_module_reaches_the_code_that_inlines_it(tmp_path):
    shutil.copytree(Path(cknseq.__file__).parent, tmp_path / "cknseq")
    (tmp_path / "job.py").write_text(
        "from cknseq.jit import compiled\nfrom cknseq.new import VALUE\n"
        "@compiled\ndef value():\n    return VALUE\nprint(value())"
    )
    for value in "1", "22":
        (tmp_path / "cknseq/new.py").write_text(f"VALUE = {value}")
        assert subprocess.check_output([sys.executable, "job.py"], cwd=tmp_path).split() == [
            value.encode()
        ]
