"""What the benchmarks share: the real data, and tables in Markdown."""

import ast
import compileall
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from cknseq.site_search.finder import SiteFinder

_START = Path.cwd()  # Some benchmarks change the folder.


def data_folder() -> Path:
    if "CKNSEQ_DATA" not in os.environ:
        sys.exit("set CKNSEQ_DATA to the folder of real data; docs/benchmarks.md describes it")
    return _START / os.environ["CKNSEQ_DATA"]


@dataclass(frozen=True)
class Experiment:
    name: str
    train: Path
    test: Path

    @property
    def short_name(self) -> str:
        return " ".join(self.name.split("_")[:2])


def experiments(*prefixes: str) -> list[Experiment]:
    """The ENCODE experiments whose names start with one of the prefixes; all by default."""
    found = []
    for path in sorted((data_folder() / "encode").glob("*_AC.seq.gz")):
        name = path.name.removesuffix("_AC.seq.gz")
        if name.startswith(prefixes or ""):
            found.append(Experiment(name, path, path.with_name(f"{name}_B.seq.gz")))
    return found


@dataclass(frozen=True)
class Cost:
    """Of a process that was stopped, each figure is a lower bound."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    was_stopped: bool = False


def run_process(*command: object, limit: float | None = None, **popen) -> Cost:
    """Run a command to its end, or for `limit` seconds."""
    # A child's peak memory starts at its parent's, so a small process stands in between.
    with tempfile.NamedTemporaryFile() as usage, tempfile.TemporaryFile() as messages:
        meter = sys.executable, Path(__file__).with_name("meter.py"), usage.name, limit or 0
        arguments = list(map(str, (*meter, *command)))
        if subprocess.run(arguments, stdout=messages, stderr=messages, **popen).returncode:
            messages.seek(0)
            sys.exit(messages.read().decode()[-2000:])
        return Cost(*json.load(usage))


def run_cknseq(*arguments: object, **popen) -> Cost:
    """Run a command in a process of its own, as a user would."""
    _write_bytecode()
    return run_process(sys.executable, "-m", "cknseq", *arguments, **popen)


@cache
def _write_bytecode() -> None:
    """As `pip install` does. Under PYTHONDONTWRITEBYTECODE, every run would parse the sources."""
    compileall.compile_dir(Path(find_spec("cknseq").origin).parent, quiet=2)


def median_cost(costs: list[Cost]) -> Cost:
    return Cost(*(statistics.median(column) for column in zip(*map(astuple, costs), strict=True)))


def alternate(rounds: int, *runs: Callable[[], Cost]) -> list[Cost]:
    costs = [[run() for run in runs] for _ in range(rounds)]
    return [median_cost(list(column)) for column in zip(*costs, strict=True)]


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def chr20() -> Path:
    return data_folder() / "chr20/20.fa.gz"


def chr20_peaks(name: str) -> list[list[str]]:
    """The rows of one narrowPeak file, named as CELL.FACTOR."""
    (path,) = (data_folder() / "chr20/peaks").glob(f"ChIPseq.{name}.*")
    with gzip.open(path, "rt") as file:
        return [line.split() for line in file]


def summit(peak: list[str]) -> int:
    return int(peak[1]) + int(peak[9])


def write_rows(path: Path, rows) -> Path:
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def options_from(arguments: list[str]) -> dict:
    """NAME=VALUE pairs as keyword arguments."""
    pairs = (argument.split("=") for argument in arguments)
    return {name: ast.literal_eval(value) for name, value in pairs}


def best_scores(matrix, sequences) -> np.ndarray:
    """Each sequence's best log-odds on either strand, or −∞ where it has no window."""
    scores = np.full(len(sequences), -np.inf)
    for rows in sequences.batches(2**19):
        sites = SiteFinder(sequences[rows]).windows(matrix, -np.inf)
        np.maximum.at(scores, rows[sites.rows], sites.scores)
    return scores
