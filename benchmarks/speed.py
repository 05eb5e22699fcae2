"""Whole processes against themselves: with more threads, on ten times the data, and cold.

`start-up` sets `predict` on ten sequences against importing torch, `values` times `discover` on
reporter assays, and `compare` sets wide matrices against narrower ones.
"""

import argparse
import os
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import (
    Cost,
    alternate,
    chr20,
    data_folder,
    experiments,
    print_header,
    print_row,
    run_cknseq,
    run_process,
)
from gpu import random_variants

import cknseq
from cknseq.formats.genome import Genome
from cknseq.formats.meme import format_meme
from cknseq.formats.sequence_file import read_sequences

PEAKS, LENGTH, CHANGED_SHARE = 40_000, 101, 0.1
ASSAYS, ROWS = {"plant_leaf": "enrichment", "CRX_library": "log2_activity"}, 3000


def threads() -> None:
    """The serial fraction is Karp and Flatt's, so it includes the cost of sharing the work.

    Wall times need a machine that does nothing else.
    """
    cores, peaks = min(os.cpu_count() or 1, 8), experiments("FOXA1")[0].train
    run_cknseq("index", chr20(), "-o", "20.2bit")
    table, genome = data_folder() / "samples/blood16.chr20.tsv.gz", ("--genome", "20.2bit")
    jobs = {
        "`discover`, FOXA1": ("discover", peaks, "-o", "out"),
        "`train`, FOXA1": ("train", peaks, "-o", "model.ckn"),
        "`enrich`, FOXA1": ("enrich", peaks),
        "`sites`, FOXA1": ("sites", "out/motifs.meme", peaks),
        "`predict`, FOXA1": ("predict", "model.ckn", peaks),
        "`scan`, chr20": ("scan", "model.ckn", "20.2bit"),
        "`variants`": ("variants", "model.ckn", random_variants(), *genome),
        "`activity`, 16 samples": ("activity", table, *genome, "-o", "activity"),
    }
    print_header("command", "one thread, s", f"{cores} threads, s", "ratio", "serial fraction")
    for title, arguments in jobs.items():
        run = partial(run_cknseq, *arguments, "--threads")
        run(cores)  # Compiles.
        costs = alternate(3, partial(run, 1), partial(run, cores))
        one, many = (cost.wall_seconds for cost in costs)
        serial = (cores * many / one - 1) / (cores - 1)
        print_row(title, f"{one:.1f}", f"{many:.1f}", f"{one / many:.2f}", f"{serial:.2f}")


def values() -> None:
    print_header("assay", "rows", "CPU s", "peak MB")
    for name, column in ASSAYS.items():
        table = pd.read_csv(data_folder() / f"mpra/{name}.tsv.gz", sep="\t").dropna(subset=column)
        table[:ROWS].to_csv("assay.tsv", sep="\t", index=False)
        arguments = "discover", "assay.tsv", "--values", column, "-o", "out", "--threads", 1
        (cost,) = alternate(3, partial(run_cknseq, *arguments))
        print_row(name, ROWS, f"{cost.cpu_seconds:.1f}", f"{cost.peak_megabytes:,.0f}")


def compare() -> None:
    """Twenty matrices of JASPAR's columns in random order, as commands and without start-up."""
    rng = np.random.default_rng(0)
    columns = np.concatenate([motif.probabilities for motif in cknseq.read_motifs("vertebrates")])
    files = {width: Path(f"{width}.meme") for width in (50, 200)}
    for width, file in files.items():
        motifs = [cknseq.Motif(f"m{n}", rng.choice(columns, width)) for n in range(20)]
        file.write_text(format_meme(motifs))

    def as_command(*inputs) -> float:
        return alternate(3, partial(run_cknseq, "compare", *inputs, "--threads", 1))[0].cpu_seconds

    def as_function(*inputs) -> float:
        run = partial(cknseq.compare, *inputs, threads=1)
        return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=3))

    print_header("targets", "as a", "50 columns, CPU s", "200 columns", "ratio")
    for targets in "vertebrates", None:
        for title, measure in ("command", as_command), ("function", as_function):
            narrow, wide = (measure(file, targets or file) for file in files.values())
            figures = f"{narrow:.2f}", f"{wide:.2f}", f"{wide / narrow:.1f}"
            print_row(targets or "themselves", title, *figures)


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
    tables = {
        "threads": threads,
        "size": size,
        "cold": cold,
        "start-up": start_up,
        "values": values,
        "compare": compare,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    table = tables[parser.parse_args().table]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run_cknseq("discover", experiments("MYC")[0].train, "-o", "warm")
        table()


if __name__ == "__main__":
    main()
