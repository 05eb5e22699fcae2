"""Whole processes against themselves: with a second thread, on ten times the data, and cold.

`start-up` sets `predict` on ten sequences against importing torch.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import (
    Cost,
    alternate,
    chr20,
    experiments,
    print_header,
    print_row,
    run_cknseq,
    run_process,
)

from cknseq.formats.genome import Genome
from cknseq.formats.sequence_file import read_sequences

PEAKS, LENGTH, CHANGED_SHARE = 40_000, 101, 0.1


def threads() -> None:
    print_header("input", "one thread, s", "its CPU s", "two threads, s", "their CPU s", "ratio")
    write_larger_inputs()
    inputs = {one.short_name: [one.train] for one in experiments("FOXA1", "MYC")}
    for title, source in (inputs | {"5,000 × 1,000 bp": ["long.fa", "--top", 5000]}).items():
        run = partial(run_cknseq, "train", *source, "-o", "model.ckn", "--threads")
        one, two = alternate(3, partial(run, 1), partial(run, 2))
        seconds = one.wall_seconds, one.cpu_seconds, two.wall_seconds, two.cpu_seconds
        ratio = f"{one.wall_seconds / two.wall_seconds:.2f}"
        print_row(title, *(f"{one:.1f}" for one in seconds), ratio)


def write_larger_inputs() -> dict[str, str]:
    """FOXA1's peaks; ten copies, each with other letters changed; and the peaks in flanks."""
    rng, peaks = np.random.default_rng(0), read_sequences(experiments("FOXA1")[0].train).sequences
    usual = peaks[:PEAKS].padded()
    many = usual.repeat(10, axis=0)
    changed = rng.random(many.shape) < CHANGED_SHARE
    many[changed] = rng.integers(0, 4, changed.sum())
    genome = Genome(chr20())
    starts, lengths = genome.known().sample(np.full(PEAKS, 1000), rng)
    long = rng.permutation(genome.fetch(starts, lengths).padded())
    long[:, 450 : 450 + LENGTH] = usual[: len(long)]
    titles = {}
    for name, rows in ("usual.fa", usual), ("many.fa", many), ("long.fa", long):
        records = (f">{n}_\n{peaks.alphabet.decode(row)}\n" for n, row in enumerate(rows))
        Path(name).write_text("".join(records))
        titles[name] = f"{len(rows):,} × {rows.shape[1]:,} bp"
    return titles


def size() -> None:
    print_header("command", "input", "CPU s", "ratio", "peak MB")
    titles = write_larger_inputs()
    for command in "train", "discover":
        costs = [run_cknseq(command, name, "-o", command, "--threads", 1) for name in titles]
        for title, cost in zip(titles.values(), costs, strict=True):
            ratio = f"{cost.cpu_seconds / costs[0].cpu_seconds:.1f}"
            print_row(
                command, title, f"{cost.cpu_seconds:.1f}", ratio, f"{cost.peak_megabytes:,.0f}"
            )


def cold() -> None:
    print_header("command", "threads", "first run, s", "later run, s", "difference")
    for command, count in ("train", 1), ("discover", 1), ("discover", 2):
        arguments = experiments("MYC")[0].train, "-o", f"cold-{command}", "--threads", count
        run = partial(run_cknseq, command, *arguments)

        def first_run(run=run) -> Cost:
            return run(env=os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")})

        run()
        first, later = (cost.wall_seconds for cost in alternate(3, first_run, run))
        seconds = (f"{one:.1f}" for one in (first, later, first - later))
        print_row(f"{command}, MYC H1-hESC", count, *seconds)


def start_up() -> None:
    print_header("process", "CPU s", "of importing torch", "peak MB")
    texts = read_sequences(experiments("MYC")[0].test).sequences[:10].strings()
    Path("ten.fa").write_text("".join(f">s{n}\n{text}\n" for n, text in enumerate(texts)))
    runs = {
        '`python -c "import torch"`': partial(run_process, sys.executable, "-c", "import torch"),
        "`predict`, ten sequences": partial(run_cknseq, "predict", "warm/model.ckn", "ten.fa"),
    }
    costs = alternate(11, *runs.values())
    for title, cost in zip(runs, costs, strict=True):
        ratio = f"{cost.cpu_seconds / costs[0].cpu_seconds:.2f}"
        print_row(title, f"{cost.cpu_seconds:.2f}", ratio, f"{cost.peak_megabytes:.0f}")


def main() -> None:
    tables = {"threads": threads, "size": size, "cold": cold, "start-up": start_up}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    table = tables[parser.parse_args().table]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run_cknseq("discover", experiments("MYC")[0].train, "-o", "warm")
        table()


if __name__ == "__main__":
    main()
