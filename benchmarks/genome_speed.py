"""`scan` beside memelite's FIMO, its memory on ten chromosomes, and `variants` beside `predict`."""

import gzip
import statistics
import tempfile
import time
import unittest.mock
from pathlib import Path

import numpy as np
from common import chr20, data_folder, print_header, print_row, run_cknseq, write_rows

ROUNDS, VARIANTS, MATRICES = 3, 100_000, 10


def compare_scans(models: list[Path], genome: Path) -> None:
    import numba
    from memelite import fimo

    import cknseq
    from cknseq.formats.motif_file import read_database

    jaspar = read_database("vertebrates-2024")
    matrices = {
        one.name: one.probabilities.T for one in jaspar[:: len(jaspar) // MATRICES][:MATRICES]
    }
    jobs = [lambda model=model: cknseq.scan(model, genome, threads=threads) for model in models]
    jobs.append(lambda: fimo(matrices, str(genome)))
    print_header("threads", *(f"scan, {model.stem}, s" for model in models), "FIMO, s")
    for threads in (1, 2):
        numba.set_num_threads(threads)
        rounds = [[seconds(job) for job in jobs] for _ in range(1 + ROUNDS)][1:]
        print_row(threads, *(f"{statistics.median(one):.1f}" for one in zip(*rounds, strict=True)))


def seconds(job) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def compare_memory(models: list[Path], one: Path) -> None:
    with (ten := one.with_name("ten.fa")).open("w") as file:
        for copy in range(10):
            with one.open() as lines:
                next(lines)
                file.write(f">copy{copy}\n")
                file.writelines(lines)
    print_header("whole process", "s", "peak MB")
    for model in models:
        for genome in (one, ten):
            cost = run_cknseq("scan", model, genome, "-o", one.with_name("sites.bed"))
            print_row(
                f"scan, {model.stem}, {genome.stem}",
                f"{cost.wall_seconds:.1f}",
                round(cost.peak_megabytes),
            )


def compare_variants(model: Path, genome: Path) -> None:
    text, rng = "".join(genome.read_text().split("\n")[1:]), np.random.default_rng(0)
    places = [
        at for at in rng.integers(100, len(text) - 100, 2 * VARIANTS).tolist() if text[at] != "N"
    ]
    swap, rows, windows = str.maketrans("ACGT", "GTAC"), [], []
    for at in sorted(places[:VARIANTS]):
        alt = text[at].translate(swap)
        rows.append(("20", at + 1, ".", text[at], alt, ".", ".", "."))
        windows += [[text[at - 50 : at + 51]], [text[at - 50 : at] + alt + text[at + 1 : at + 51]]]
    vcf = write_rows(genome.with_name("calls.vcf"), rows)
    fasta = write_rows(
        genome.with_name("windows.fa"), ([f">{n}\n{one}"] for n, (one,) in enumerate(windows))
    )
    jobs = {
        "variants, 100,000": ("variants", model, vcf, "--genome", chr20()),
        "predict, 200,000": ("predict", model, fasta),
    }
    output = genome.with_name("table.tsv")
    rounds = [[run_cknseq(*job, "-o", output) for job in jobs.values()] for _ in range(ROUNDS)]
    for name, costs in zip(jobs, zip(*rounds, strict=True), strict=True):
        print_row(name, f"{statistics.median(cost.wall_seconds for cost in costs):.1f}", "")


def main() -> None:
    (peaks,) = data_folder().glob("chr20/peaks/*Gm12878Ctcf*")
    with (
        tempfile.TemporaryDirectory() as name,
        unittest.mock.patch.dict("os.environ", XDG_CACHE_HOME=name),
    ):
        folder = Path(name)
        with gzip.open(chr20()) as packed, (genome := folder / "one.fa").open("wb") as plain:
            plain.writelines(packed)
        models = [folder / f"width {width}.ckn" for width in (12, 15)]
        for model in models:
            run_cknseq("train", peaks, "--genome", genome, "--width", model.stem[-2:], "-o", model)
        # Memory comes first: a child's peak is never below that of this process.
        compare_memory(models, genome)
        compare_variants(models[0], genome)
        print()
        compare_scans(models, genome)


if __name__ == "__main__":
    main()
