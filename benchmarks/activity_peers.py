"""`cknseq activity --known-only` beside pychromVAR, gimme maelstrom and MARADONER, on blood16.

PYCHROMVAR, GIMME and MARADONER each name the Python of a peer's environment; a peer without one
is left out. maelstrom also needs bedtools on PATH. MARADONER does not scan, so it needs MOODS.

All tools run on one thread with their defaults, on the same matrices and the same windows. The
peers get the genome unpacked, and the table as their manuals ask for it, at no cost. Each is
timed once: pychromVAR after a run that compiles, maelstrom with an empty cache of backgrounds.
cknseq runs before and after each, and its median counts.

A ratio is the peer's CPU time over that of cknseq. `r` is Pearson's, between a peer's scores and
cknseq's z, over all samples of the motifs that cknseq calls in any. `same sign` is over the cells
that cknseq calls. Both leave out the motifs that a peer has no score for.
"""

import argparse
import gzip
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import (
    Cost,
    chr20,
    data_folder,
    median_cost,
    print_header,
    print_row,
    run_cknseq,
    run_process,
)

# The peers' Pythons run this file too, so cknseq and the peers are imported where they are used.
SCRIPT = Path(__file__).resolve()
WINDOW, MAX_Q, TOP = 200, 0.01, 3
SITE_P_VALUE = 1e-3  # Of the weakest site that gives MARADONER a loading.
E_BOX = "E-box (MyoD/E2A)", "E-box (SNAI/ZEB)"
LINEAGES = {
    "Ery": ("GATA",),
    "Mega": ("GATA",),
    "Mono": ("C/EBP",),
    "GMP-B": ("C/EBP",),
    "GMP-C": ("PU.1",),
    "NK": ("T-box",),
    "CD8": ("T-box",),
    "CD4": ("TCF/LEF",),
    "pDC": E_BOX,
    "CLP": E_BOX,
}
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "MARADONER_THREADS"), "1"
)


@dataclass
class Result:
    """`scores` is motifs × samples. A matrix in `stand_ins` was reported under another's name."""

    steps: dict[str, Cost]
    scores: pd.DataFrame | None
    stand_ins: dict[str, str]

    def save(self, stem: Path) -> None:
        if self.scores is not None:
            self.scores.to_csv(stem.with_suffix(".tsv"), sep="\t", index_label="motif")
        steps = {name: astuple(cost) for name, cost in self.steps.items()}
        stem.with_suffix(".json").write_text(json.dumps([steps, self.stand_ins]))

    @classmethod
    def load(cls, stem: Path) -> "Result":
        steps, stand_ins = json.loads(stem.with_suffix(".json").read_text())
        costs = {name: Cost(*cost) for name, cost in steps.items()}
        return cls(costs, read_table(stem.with_suffix(".tsv")), stand_ins)


def read_table(path: Path | str) -> pd.DataFrame | None:
    return pd.read_table(path, index_col=0) if Path(path).exists() else None


def blood16() -> Path:
    return data_folder() / "samples/blood16.chr20.tsv.gz"


def write_inputs(motifs) -> None:
    from cknseq.formats.jaspar import format_jaspar

    with gzip.open(chr20()) as packed, Path("genome.fa").open("wb") as plain:
        shutil.copyfileobj(packed, plain)

    peaks = pd.read_table(blood16())
    starts = (peaks.start + peaks.end) // 2 - WINDOW // 2
    places = zip(peaks.chrom.str.removeprefix("chr"), starts, strict=True)
    windows = pd.Index([f"{name}:{start}-{start + WINDOW}" for name, start in places], name="peak")
    signal = peaks.drop(columns=["chrom", "start", "end"]).set_index(windows)
    signal.to_csv("signal.tsv", sep="\t")
    logarithms = np.log2(1 + signal)
    logarithms.to_csv("logarithms.tsv", sep="\t")
    (logarithms - logarithms.mean()).to_csv("centred.tsv", sep="\t")

    Path("motifs.jaspar").write_text(format_jaspar(motifs))
    with Path("motifs.pfm").open("w") as file:
        for motif in motifs:
            header = f">{motif.name}"
            np.savetxt(file, motif.probabilities, "%.6f", "\t", header=header, comments="")
    # With each matrix as its own factor, maelstrom's output tells which ones it has merged.
    factors = "".join(f"{motif.name}\t{motif.name}\tJASPAR\tY\n" for motif in motifs)
    Path("motifs.motif2factors.txt").write_text("Motif\tFactor\tEvidence\tCurated\n" + factors)


def read_matrices() -> list:
    from Bio import motifs

    with Path("motifs.jaspar").open() as file:
        return list(motifs.parse(file, "jaspar"))


def write_deviations() -> None:
    """The steps of pychromVAR's tutorial."""
    import anndata
    import pychromvar

    matrices = read_matrices()
    samples = anndata.AnnData(read_table("signal.tsv").T.astype(np.float32))
    pychromvar.add_peak_seq(samples, "genome.fa", delimiter=":|-")
    pychromvar.add_gc_bias(samples)
    pychromvar.get_bg_peaks(samples, n_jobs=1)
    pychromvar.match_motif(samples, matrices)
    deviations = pychromvar.compute_deviations(samples, n_jobs=1).to_df().T
    deviations.index = [matrix.matrix_id for matrix in matrices]
    deviations.to_csv("deviations.tsv", sep="\t")


def write_loadings() -> None:
    """For MARADONER: the score of each window's best site, above that of the weakest allowed."""
    import datatable
    import pysam
    from MOODS import scan, tools

    windows, genome = list(read_table("signal.tsv").index), pysam.FastaFile("genome.fa")
    places = (window.replace(":", "-").split("-") for window in windows)
    joined = "N".join(genome.fetch(name, int(start), int(end)) for name, start, end in places)
    matrices, background = read_matrices(), tools.flat_bg(4)
    forward = [tools.log_odds([m.counts[x] for x in "ACGT"], background, 1) for m in matrices]
    weakest = [tools.threshold_from_p(weights, background, SITE_P_VALUE) for weights in forward]
    scanner = scan.Scanner(7)
    scanner.set_motifs([*forward, *map(tools.reverse_complement, forward)], background, weakest * 2)
    best = np.zeros((len(matrices), len(windows)))
    for number, sites in enumerate(scanner.scan(joined)):
        row = number % len(matrices)
        found = np.array([(site.pos, site.score) for site in sites]).reshape(-1, 2)
        np.maximum.at(
            best[row], found[:, 0].astype(int) // (WINDOW + 1), found[:, 1] - weakest[row]
        )
    columns = {m.matrix_id: row for m, row in zip(matrices, best.round(3), strict=True)}
    datatable.Frame({"peak": windows} | columns).to_csv("loadings.csv")


def run_steps(steps: dict[str, tuple], limit: float, **variables: str) -> dict[str, Cost]:
    """The limit is for all steps together."""
    costs = {}
    for name, command in steps.items():
        cost = run_process(*command, limit=max(limit, 1), env=os.environ | ONE_THREAD | variables)
        costs[name], limit = cost, limit - cost.wall_seconds
        if cost.was_stopped:
            break
    return costs


def run_pychromvar(python: Path, limit: float) -> Result:
    commands = {"all": (python, SCRIPT, "--write", "deviations")}
    run_steps(commands, limit)  # The first run in an environment compiles for minutes.
    return Result(run_steps(commands, limit), read_table("deviations.tsv"), {})


def run_maelstrom(python: Path, limit: float) -> Result:
    arguments = "centred.tsv", Path("genome.fa").resolve(), "maelstrom", "-p", "motifs.pfm"
    command = python.with_name("gimme"), "maelstrom", *arguments, "-N", 1, "--seed", 1
    folders = dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME"), str(Path("home").resolve()))
    steps = run_steps({"all": command}, limit, **folders)
    if (table := read_table("maelstrom/final.out.txt")) is None:
        return Result(steps, None, {})
    scores = table.filter(like="z-score ").rename(columns=lambda title: title.split(" ", 1)[1])
    merged = pd.read_table("maelstrom/nonredundant.motifs.motif2factors.txt", comment="#")
    return Result(steps, scores, dict(zip(merged.Factor, merged.Motif, strict=True)))


def run_maradoner(python: Path, limit: float) -> Result:
    program = python.with_name("maradoner")
    # Its manual turns the filter of silent rows off for a table that is already filtered.
    inputs = "logarithms.tsv", "loadings.csv", "--filter-lowexp-w", 1, "--n-jobs", 1
    commands = {
        "scan (MOODS)": (python, SCRIPT, "--write", "loadings"),
        "create": (program, "create", "blood", *inputs),
        "fit": (program, "fit", "blood"),
        "predict": (program, "predict", "blood"),
        "export": (program, "export", "blood", "maradoner"),
    }
    return Result(run_steps(commands, limit), read_table("maradoner/activities/activity.tsv"), {})


PEERS: dict[str, tuple[str, Callable[[Path, float], Result]]] = {
    "pychromVAR": ("PYCHROMVAR", run_pychromvar),
    "maelstrom": ("GIMME", run_maelstrom),
    "MARADONER": ("MARADONER", run_maradoner),
}


def total(costs: list[Cost]) -> Cost:
    wall, cpu, megabytes, stopped = zip(*map(astuple, costs), strict=True)
    return Cost(sum(wall), sum(cpu), max(megabytes), any(stopped))


def cost_cells(cost: Cost, ours: Cost) -> list[str]:
    cpu, bound = cost.cpu_seconds, "> " if cost.was_stopped else ""
    cells = f"{cpu:.1f}", f"{cost.peak_megabytes:,.0f}", f"{cpu / ours.cpu_seconds:.1f}"
    return [bound + cell for cell in cells]


def agreement(result: Result, z: pd.DataFrame, is_called: pd.DataFrame) -> list[object]:
    called = z.index[is_called.any(axis=1)]
    theirs = result.scores.reindex([result.stand_ins.get(name, name) for name in called])
    theirs = theirs.set_axis(called)[z.columns].dropna()
    compared = f"{len(theirs)} of {len(called)}"
    if theirs.empty:
        return [compared, "", ""]
    ours, cells = z.loc[theirs.index].to_numpy(), is_called.loc[theirs.index].to_numpy()
    r = np.corrcoef(ours.ravel(), theirs.to_numpy().ravel())[0, 1]
    return [compared, r, (np.sign(ours) == np.sign(theirs.to_numpy()))[cells].mean()]


def lineage_cells(scores: pd.DataFrame, families: dict[str, str]) -> list[str]:
    best = scores.groupby(families).max()
    missed = [
        sample
        for sample, expected in LINEAGES.items()
        if not best[sample].nlargest(TOP).index.isin(expected).any()
    ]
    return [f"{len(LINEAGES) - len(missed)} of {len(LINEAGES)}", ", ".join(missed)]


def print_table(ours: Cost, results: dict[str, Result], families: dict[str, str]) -> None:
    activity = pd.read_table("ours/activity.tsv")
    z, q = (activity.pivot(index="motif", columns="sample", values=title) for title in "zq")
    titles = "CPU s", "peak MB", "ratio", "motifs compared", "r", "same sign", "lineages", "missed"
    print_header("tool", *titles)
    print_row("cknseq", *cost_cells(ours, ours)[:2], *[""] * 4, *lineage_cells(z, families))
    for name, result in results.items():
        quality = [""] * 5
        if result.scores is not None:
            quality = agreement(result, z, q <= MAX_Q) + lineage_cells(result.scores, families)
        print_row(name, *cost_cells(total([*result.steps.values()]), ours), *quality)
        if len(result.steps) > 1:
            (scanning, scan), *fitting = result.steps.items()
            parts = {scanning: scan, "all but the scan": total([cost for _, cost in fitting])}
            for part, cost in parts.items():
                print_row(f"{name}: {part}", *cost_cells(cost, ours), *[""] * 5)


def compare(pythons: dict[str, Path], kept: Path, limit: float) -> None:
    import cknseq

    motifs = cknseq.read_motifs("vertebrates")
    write_inputs(motifs)
    arguments = blood16(), "--genome", chr20(), "--known-only", "--threads", 1, "-o", "ours"
    ours = partial(run_cknseq, "activity", *arguments)
    ours()  # Compiles, and fills the disk's cache.
    costs, results = [ours(), ours()], {}
    for name, (variable, run) in PEERS.items():
        if name in pythons:
            results[name] = run(pythons[name], limit)
            (kept / name).with_suffix(".tsv").unlink(missing_ok=True)
            results[name].save(kept / name)
        elif (kept / name).with_suffix(".json").exists():
            print(f"{name} is from an earlier run, in {kept}", file=sys.stderr)
            results[name] = Result.load(kept / name)
        else:
            print(f"{name} is left out: {variable} is not set", file=sys.stderr)
            continue
        costs.append(ours())
    print_table(median_cost(costs), results, {motif.name: motif.family for motif in motifs})
    call = f"activity({str(blood16())!r}, genome={str(chr20())!r}, known_only=True, threads=1)"
    bare = run_process(sys.executable, "-c", f"from cknseq import activity; {call}")
    print(f"\nThe table alone, with no report or figure, takes {bare.cpu_seconds:.1f} CPU s")


def main() -> None:
    writers = {"deviations": write_deviations, "loadings": write_loadings}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--limit", type=float, default=1800, help="seconds until a peer is stopped")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="for the peers' scores and costs; a peer that is not run is read from there",
    )
    parser.add_argument("--write", choices=writers, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        writers[arguments.write]()
        return
    # Not resolved: an environment's Python is a link to one that lacks its packages.
    pythons = {
        name: Path(shutil.which(given) or sys.exit(f"{variable}: cannot run {given}")).absolute()
        for name, (variable, _) in PEERS.items()
        if (given := os.environ.get(variable))
    }
    with tempfile.TemporaryDirectory() as scratch:
        kept = (arguments.keep or Path(scratch)).absolute()
        kept.mkdir(parents=True, exist_ok=True)
        with chdir(scratch):
            compare(pythons, kept, arguments.limit)


if __name__ == "__main__":
    main()
