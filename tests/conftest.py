import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from helpers import EXAMPLE, planted, write_fasta
from hypothesis import settings
from simulation import simulate

import cknseq
from cknseq.cli.main import cli
from cknseq.jit.kernel import compiler_failures

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and both processes must give a test the same name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def own_compiler():
    """Users would get the right result from plain numba, at the cost of a slow start."""
    yield
    if compiler_failures:
        raise compiler_failures.pop()


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CKNSEQ_DATA"):
        pytest.skip("CKNSEQ_DATA names no folder of real data")
    return Path(os.environ["CKNSEQ_DATA"]).resolve()


@pytest.fixture(scope="session")
def run():
    """Run a command in this process, and insist on its exit status."""

    def invoke(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(cli, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return invoke


@pytest.fixture(scope="session")
def peaks(tmp_path_factory):
    sequences = planted(np.random.default_rng(1), 300, {"TGACGCAATC": 0.9})
    return write_fasta(tmp_path_factory.mktemp("peaks") / "peaks.fa", sequences)


@pytest.fixture(scope="session")
def model_path(peaks, run):
    path = peaks.with_name("model.ckn")
    run("train", peaks, "-o", path, "--filters", 32)
    return path


@pytest.fixture
def model(model_path):
    return cknseq.load(model_path)


@pytest.fixture(scope="session")
def discovered(tmp_path_factory, run):
    """The folder that `discover` writes for the simulated example."""
    folder = tmp_path_factory.mktemp("discovered")
    run("discover", EXAMPLE, "-o", folder)
    return folder


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("world"))


@pytest.fixture(scope="session")
def found_in_world(world, run):
    """The folder that `discover` writes for the simulated peaks and their genome."""
    folder = world.folder / "found"
    run("discover", world.peaks, "--genome", world.genome, "-o", folder, "--filters", 32)
    return folder


@pytest.fixture(scope="session")
def genomic_model(found_in_world):
    return found_in_world / "model.ckn"


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        pytest.skip("no Chromium is installed")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=offline)
