"""Whole processes on genomes made from chr20: `scan`, and `discover` on 3 Gb."""

import argparse
import gzip
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import (
    alternate,
    chr20,
    data_folder,
    print_header,
    print_row,
    run_cknseq,
    run_process,
    write_rows,
)

from cknseq.formats.meme import format_meme
from cknseq.formats.motif_file import read_database

ROUNDS, MATRICES = 3, 10
BASES, CONTIGS, COPIES, PEAKS = 100_000_000, 100_000, 48, 50_000
FIMO = "import sys, memelite; memelite.fimo(*sys.argv[1:])"


def write_genome(name: str, records) -> Path:
    with Path(name).open("w") as file:
        for title, text in records:
            lines = (text[start : start + 60] for start in range(0, len(text), 60))
            file.write(f">{title}\n" + "\n".join(lines) + "\n")
    return Path(name)


def trained(width: int) -> str:
    run_cknseq("train", ctcf_peaks(), "--genome", "20.fa", "--width", width, "-o", f"{width}.ckn")
    return f"{width}.ckn"


def ctcf_peaks() -> Path:
    return next(data_folder().glob("chr20/peaks/*Gm12878Ctcf*"))


def print_costs(runs: dict) -> None:
    for run in runs.values():  # Compiles.
        run()
    costs = alternate(ROUNDS, *runs.values())
    print_header("command", "s", "ratio", "peak MB")
    for title, cost in zip(runs, costs, strict=True):
        ratio = f"{cost.wall_seconds / costs[0].wall_seconds:.2f}"
        print_row(title, f"{cost.wall_seconds:.1f}", ratio, round(cost.peak_megabytes))


def scan(model: str, genome: str):
    return partial(run_cknseq, "scan", model, genome, "-o", "sites.bed", "--threads", 1)


def widths(text: str) -> None:
    jaspar = read_database("vertebrates-2024")
    Path("ten.meme").write_text(format_meme(jaspar[:: len(jaspar) // MATRICES][:MATRICES]))
    runs = {f"scan, width {width}": scan(trained(width), "20.fa") for width in (12, 15, 20)}
    fimo = "env", "NUMBA_NUM_THREADS=1", sys.executable, "-c", FIMO, "ten.meme", "20.fa"
    print_costs(runs | {"memelite's FIMO, ten matrices": partial(run_process, *fimo)})


def contigs(text: str) -> None:
    text, size, model = (2 * text.replace("N", ""))[:BASES], BASES // CONTIGS, trained(12)
    write_genome("one.fa", [("one", text)])
    write_genome("many.fa", ((at, text[at : at + size]) for at in range(0, BASES, size)))
    runs = {"one chromosome": scan(model, "one.fa"), f"{CONTIGS:,} contigs": scan(model, "many.fa")}
    # Without a cache, so that both include packing.
    os.environ["XDG_CACHE_HOME"] = os.devnull
    print_costs(runs)


def large(text: str) -> None:
    """Copies of chr20, soft-masked as a human genome is, with the CTCF peaks spread over them."""
    rng, letters = np.random.default_rng(0), np.frombuffer(text.encode(), np.uint8).copy()
    runs = rng.geometric(1 / 300, len(text) // 250)
    letters[(np.arange(len(runs)) % 2 == 1).repeat(runs)[: len(text)]] += 32

    def mutated() -> str:  # Or the copies' peaks would all count as one.
        own, places = letters.copy(), rng.integers(0, len(text), len(text) // 8)
        own[places] = own[places] & 32 | rng.choice(np.frombuffer(b"ACGT", np.uint8), len(places))
        return np.where(letters & ~np.uint8(32) == ord("N"), letters, own).tobytes().decode()

    write_genome("large.fa", ((f"chr{copy}", mutated()) for copy in range(COPIES)))
    with gzip.open(ctcf_peaks(), "rt") as file:
        peaks = [line.split()[1:] for line in file]
    rows = [[f"chr{copy}", *peak] for peak in peaks for copy in range(COPIES)][:PEAKS]
    write_rows(Path("peaks.narrowPeak"), rows)
    run_cknseq("discover", ctcf_peaks(), "--genome", "20.fa", "-o", "warm")
    commands = {
        "index": "index large.fa -o large.2bit",
        f"discover, {len(rows):,} peaks": "discover peaks.narrowPeak --genome large.2bit -o out",
    }
    print_header("command", "CPU s", "peak MB")
    for title, command in commands.items():
        cost = run_cknseq(*command.split())
        print_row(title, f"{cost.cpu_seconds:.0f}", f"{cost.peak_megabytes:,.0f}")


def main() -> None:
    tables = {one.__name__: one for one in (widths, contigs, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    table = tables[parser.parse_args().table]
    with tempfile.TemporaryDirectory() as scratch, gzip.open(chr20(), "rt") as file:
        os.chdir(scratch)
        write_genome("20.fa", [("20", text := "".join(file.read().split("\n")[1:]))])
        table(text)


if __name__ == "__main__":
    main()
