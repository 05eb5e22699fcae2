"""cknseq beside each peer on PATH, as whole processes on one thread.

The peers are `ProSampler`, `streme`, `homer2`, `dimont` (which starts Jstacs' class
`projects.dimont.Dimont`), `sea`, `gkmtrain` (LS-GKM) and `gkmsvm` (gkmsvm-lite). Runs alternate,
and medians count. A ratio is the peer's cost over that of cknseq.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import astuple
from functools import partial
from itertools import islice
from pathlib import Path

import motif_sets
import numpy as np
from common import (
    Cost,
    Experiment,
    experiments,
    median_cost,
    print_header,
    print_row,
    run_cknseq,
    run_process,
)

import cknseq
from cknseq.datasets.metrics import Ranking
from cknseq.formats.meme import format_meme
from cknseq.formats.motif_file import read_database
from cknseq.formats.sequence_file import read_sequences

TIMED = "MYC", "ELK1", "GABPA", "REST", "ARID3A_K562", "FOXA1"
COLUMNS = "CPU s", "wall s", "peak MB", "ratio: CPU", "wall", "memory"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
ROUNDS, SLOW_SECONDS = 5, 15  # A slower peer runs once.
SMALL_SETS = 3


def write_inputs(experiment: Experiment) -> None:
    """The FASTA files that all tools read. Those that need negatives get one shuffle of each."""
    peaks, test = (
        list(read_sequences(path).sequences.strings())
        for path in (experiment.train, experiment.test)
    )
    for name, strings in ("peaks", peaks), ("shuffles", cknseq.shuffle(peaks)), ("test", test):
        records = (f">{name}{number}\n{text}\n" for number, text in enumerate(strings))
        Path(f"{name}.fa").write_text("".join(records))


def run_peer(command: str, limit: float | None = None) -> Cost:
    return run_process(*command.split(), limit=limit, env=os.environ | ONE_THREAD)


def side_by_side(command: str, peers: dict[str, Callable[[], Cost]]) -> dict[str, Cost]:
    ours = partial(run_cknseq, *command.split(), "--threads", 1)
    ours()  # Compiles, and fills the disk's cache.
    costs = {"cknseq": [ours(), ours()]}
    for name, peer in peers.items():
        costs[name] = own = []
        while len(own) < ROUNDS and not (own and own[0].wall_seconds > SLOW_SECONDS):
            own.append(peer())
            costs["cknseq"].append(ours())
    return {name: median_cost(own) for name, own in costs.items()}


def ratios(cost: Cost, ours: Cost) -> list[float]:
    wall, cpu, memory = np.divide(astuple(cost)[:3], astuple(ours)[:3])
    return [cpu, wall, memory]


def cells(cost: Cost, ours: Cost) -> list[str]:
    bound = "> " if cost.was_stopped else ""
    own = f"{cost.cpu_seconds:.1f}", f"{cost.wall_seconds:.1f}", f"{cost.peak_megabytes:,.0f}"
    relative = [""] * 3 if cost is ours else [f"{bound}{one:.2f}" for one in ratios(cost, ours)]
    return [*(bound + one for one in own), *relative]


def found(commands: dict[str, str], settings) -> dict[str, Callable[[], Cost]]:
    peers = {}
    for name, command in commands.items():
        if settings.peers and name not in settings.peers:
            continue
        if shutil.which(program := command.split()[0]):
            peers[name] = partial(run_peer, command, settings.limit)
        else:
            print(f"{name} is left out: {program} is not on PATH", file=sys.stderr)
    return peers


def discover(settings) -> None:
    commands = {
        "ProSampler": "ProSampler -i peaks.fa -o prosampler",
        "STREME": "streme --p peaks.fa --dna --nmotifs 5 --oc streme",
        "HOMER": "homer2 denovo -i peaks.fa -b shuffles.fa -len 10 -S 1 -p 1 -o homer.txt",
    }

    def inputs() -> Iterable[str]:
        for experiment in experiments(*TIMED):
            write_inputs(experiment)
            yield experiment.short_name

    compare_discovery(inputs(), found(commands, settings))


def few_peaks(settings) -> None:
    """On the first DAP-seq sets of `discovery.py dap`. Dimont gets one shuffle of each peak."""
    command = "dimont data=both.fa infix=dimont position=peak value=signal weightingFactor=0.5"

    def inputs() -> Iterable[str]:
        full = (one for one in motif_sets.dap() if len(one.arguments["source"]) == 400)
        for one in islice(full, SMALL_SETS):
            peaks = one.arguments["source"]
            Path("peaks.fa").write_text("".join(f">{n}_\n{text}\n" for n, text in enumerate(peaks)))
            Path("both.fa").write_text(
                "".join(
                    f">peak: {len(text) // 2}; signal: {signal}\n{text}\n"
                    for signal, texts in ((1, peaks), (0, cknseq.shuffle(peaks)))
                    for text in texts
                )
            )
            yield one.name

    compare_discovery(inputs(), found({"Dimont": f"{command} threads=1"}, settings))


def compare_discovery(inputs: Iterable[str], peers: dict[str, Callable[[], Cost]]) -> None:
    """`inputs` writes each one's files, and then gives its title."""
    gathered = {name: [] for name in peers}
    print_header("experiment", "tool", *COLUMNS)
    for title in inputs:
        costs = side_by_side("discover peaks.fa -o out", peers)
        for name, cost in costs.items():
            print_row(title, name, *cells(cost, costs["cknseq"]))
        for name in peers:
            gathered[name].append(ratios(costs[name], costs["cknseq"]))
    for name, rows in gathered.items():
        means = (f"{statistics.geometric_mean(column):.2f}" for column in zip(*rows, strict=True))
        print_row("geometric mean", name, "", "", "", *means)


def enrich(settings) -> None:
    write_inputs(experiments("MYC")[0])
    Path("jaspar.meme").write_text(format_meme(read_database("vertebrates")))
    peers = found({"SEA": "sea --p peaks.fa --m jaspar.meme --text"}, settings)
    costs = side_by_side("enrich peaks.fa -o known.tsv", peers)
    print_header("tool", *COLUMNS)
    for name, cost in costs.items():
        print_row(name, *cells(cost, costs["cknseq"]))


def train(settings) -> None:
    (experiment,) = experiments("MYC")
    write_inputs(experiment)
    commands = {
        "LS-GKM": "gkmtrain -m 2000 peaks.fa shuffles.fa lsgkm",
        "gkmsvm-lite": "gkmsvm train -p peaks.fa -n shuffles.fa -o lite.npz --device cpu",
        "reference": f"{sys.executable} -m cknseq train peaks.fa -o reference.ckn "
        "--backend reference --threads 1",
    }
    peers = found(commands, settings)
    predictions = {
        "cknseq": f"{sys.executable} -m cknseq predict model.ckn test.fa -o scores.tsv",
        "reference": f"{sys.executable} -m cknseq predict reference.ckn test.fa -o scores.tsv",
        "LS-GKM": "gkmpredict test.fa lsgkm.model.txt scores.tsv",
        "gkmsvm-lite": "gkmsvm predict -m lite.npz -i test.fa -o scores.tsv --device cpu",
    }
    costs = side_by_side("train peaks.fa -o model.ckn", peers)
    print_header("tool", "test auROC", *COLUMNS)
    for name, cost in costs.items():
        auroc = "" if cost.was_stopped else auroc_of(predictions[name], experiment)
        print_row(name, auroc, *cells(cost, costs["cknseq"]))


def auroc_of(prediction: str, experiment: Experiment) -> float:
    run_peer(prediction)
    labels = read_sequences(experiment.test).labels
    lines = Path("scores.tsv").read_text().splitlines()[-len(labels) :]
    scores = np.array([float(line.split()[-1]) for line in lines])
    return Ranking.of(scores[labels], scores[~labels]).auroc


def main() -> None:
    tables = {"discover": discover, "few-peaks": few_peaks, "enrich": enrich, "train": train}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--limit", type=float, default=900, help="seconds until a peer is stopped")
    parser.add_argument("--peers", nargs="+", help="their names in the tables; all by default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in [arguments.only] if arguments.only else tables:
            tables[name](arguments)
            print()


if __name__ == "__main__":
    main()
