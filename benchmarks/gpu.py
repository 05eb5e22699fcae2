"""Whole commands on one core and on a GPU: `gpu.py [agreement|many-tasks]`.

`agreement` takes a few minutes, and ends with status 1 if a result differs by more than rounding
explains. `many-tasks` trains on 164 DNase samples, for which one core needs far longer.
"""

import gzip
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import (
    chr20,
    data_folder,
    experiments,
    print_header,
    print_row,
    run_cknseq,
    write_rows,
)

from cknseq.formats.genome import Genome
from cknseq.model.storage import read_weights

DEVICES = {"cpu": ["--threads", 1], "cuda": ["--device", "cuda", "--backend", "fused"]}
VARIANTS = 100_000
MAX_SCORE_GAP = 1e-3  # In logits. Tables are written with fewer digits than the kernels have.
MAX_METRIC_GAP = 0.01  # Training magnifies rounding, so two models differ as those of two seeds do.
MAX_MOTIF_GAP = 3  # Between seeds, blood16 gives 14 to 17.


def on_both(*arguments, output: str) -> list[float]:
    """Wall seconds of a command on each device."""
    return [
        run_cknseq(*arguments, "-o", f"{device}.{output}", *options).wall_seconds
        for device, options in DEVICES.items()
    ]


def held_out(path: str) -> float:
    """The mean over tasks of the auROC, or of Pearson's r."""
    tests = read_weights(path).metadata.assessments.values()
    return np.mean([test.summary["pearson" if test.has_values else "auroc"] for test in tests])


def compare_models(output: str) -> tuple[str, bool]:
    cpu, cuda = (held_out(f"{device}.{output}") for device in DEVICES)
    return f"held out: {cpu:.4f} and {cuda:.4f}", abs(cpu - cuda) <= MAX_METRIC_GAP


def compare_scores(output: str) -> tuple[str, bool]:
    cpu, cuda = (pd.read_csv(f"{device}.{output}", sep="\t") for device in DEVICES)
    scores = [name for name in cpu.select_dtypes(float) if not name.endswith("centile")]
    gap = (cpu[scores] - cuda[scores]).abs().max(axis=None)
    agrees = gap <= MAX_SCORE_GAP and cpu[scores].isna().equals(cuda[scores].isna())
    return f"{len(cpu):,} rows, within {gap:.0e}", agrees


def compare_sites(output: str) -> tuple[str, bool]:
    """Overlapping windows often tie, and rounding then picks a neighbour."""
    cpu, cuda = (pd.read_csv(f"{device}.{output}", sep="\t", header=None) for device in DEVICES)
    distances = np.abs(cpu[1].to_numpy()[:, None] - cuda[1].to_numpy())
    found = min((distances.min(axis) < cpu[2][0] - cpu[1][0]).mean() for axis in (0, 1))
    return f"{len(cpu):,} and {len(cuda):,} sites, {found:.1%} shared", found >= 0.995


def compare_activities(output: str) -> tuple[str, bool]:
    """Only the training runs on the GPU, so its model and the motifs from it are compared."""
    tables = (pd.read_csv(f"{device}.{output}/motifs.tsv", sep="\t") for device in DEVICES)
    cpu, cuda = ((table.source == "discovered").sum() for table in tables)
    words, agrees = compare_models(f"{output}/model.ckn")
    return f"{words}; {cpu} and {cuda} motifs", agrees and abs(cpu - cuda) <= MAX_MOTIF_GAP


def random_variants() -> Path:
    genome, rng = Genome(chr20()), np.random.default_rng(0)
    ones = np.ones(VARIANTS, np.int64)
    starts = np.sort(genome.known().sample(ones, rng)[0])
    refs = genome.fetch(starts, ones, False).codes
    alts = (refs + rng.integers(1, 4, len(refs))) % 4
    alleles = zip(starts + 1, refs, alts, strict=True)
    rows = (("20", position, ".", "ACGT"[ref], "ACGT"[alt]) for position, ref, alt in alleles)
    return write_rows(Path("variants.vcf"), rows)


def sample_table(name: str) -> list:
    """The arguments that make each of its samples a task."""
    path = data_folder() / f"samples/{name}.chr20.tsv.gz"
    with gzip.open(path, "rt") as file:
        samples = file.readline().split()[3:]
    return [path, "--genome", "20.2bit", *(f"--values={sample}" for sample in samples)]


def agreement() -> list:
    (myc,), (foxa1,) = experiments("MYC"), experiments("FOXA1")
    ctcf = next(data_folder().glob("chr20/peaks/*Gm12878Ctcf*"))
    blood = data_folder() / "samples/blood16.chr20.tsv.gz"
    jobs = [
        ("train, MYC", ["train", myc.train], "myc.ckn", compare_models),
        ("train, FOXA1", ["train", foxa1.train], "foxa1.ckn", compare_models),
        ("train, CTCF", ["train", ctcf, "--genome", "20.2bit"], "ctcf.ckn", compare_models),
        ("predict", ["predict", "cpu.foxa1.ckn", foxa1.train], "tsv", compare_scores),
        ("scan", ["scan", "cpu.ctcf.ckn", "20.2bit"], "bed", compare_sites),
        (
            "variants",
            ["variants", "cpu.ctcf.ckn", random_variants(), "--genome", "20.2bit"],
            "tsv",
            compare_scores,
        ),
        (
            "activity, blood16",
            ["activity", blood, "--genome", "20.2bit"],
            "out",
            compare_activities,
        ),
    ]
    for _, arguments, output, _ in jobs[:1] + jobs[2:3] + jobs[4:]:  # Compiles the kernels.
        on_both(*arguments, output=output)
    return jobs


def many_tasks() -> list:
    return [("train, 164 samples", ["train", *sample_table("dnase164")], "ckn", compare_models)]


def main(mode: str = "agreement") -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run_cknseq("index", chr20(), "-o", "20.2bit")
        jobs, verdicts = {"agreement": agreement, "many-tasks": many_tasks}[mode](), []
        print_header("command", "one core, s", "GPU, s", "ratio", "results", "agree")
        for title, arguments, output, compare in jobs:
            cpu, cuda = on_both(*arguments, output=output)
            words, agrees = compare(output)
            print_row(title, f"{cpu:.1f}", f"{cuda:.1f}", f"{cpu / cuda:.1f}", words, agrees)
            verdicts.append(agrees)
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main(*sys.argv[1:])
