"""`enrich`, the names of found motifs, spacings and `sites`, beside any peers on PATH."""

import argparse
import logging
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from calibration import SIZES, as_strings, null_inputs, random_codes
from common import chr20, data_folder, print_header, print_row, run_process
from discovery import write_windows
from motif_sets import human, jaspar, packed

import cknseq
from cknseq.formats.fasta import format_fasta
from cknseq.formats.genome import pack_genome
from cknseq.formats.homer import format_homer
from cknseq.formats.meme import format_meme
from cknseq.formats.motif_file import read_database
from cknseq.formats.sequence_file import read_sequences

DATABASE = read_database("vertebrates")
FAMILIES = {one.name: one.family for one in DATABASE}
CKNSEQ = sys.executable, "-m", "cknseq"
FIMO = """import sys, memelite, pandas
hits = memelite.fimo(sys.argv[1], sys.argv[2])
if sys.argv[3:]: pandas.concat(hits).to_csv(sys.argv[3], sep="\\t")"""


def first_of_sea() -> str:
    command = "sea --p peaks.fa --n others.fa --m jaspar.meme --text"
    lines = subprocess.check_output(command.split(), text=True, stderr=subprocess.DEVNULL)
    return next((line.split("\t")[2] for line in lines.splitlines() if line[:2] == "1\t"), "")


def first_of_homer() -> str:
    command = "homer2 known -i peaks.fa -b others.fa -m jaspar.homer -p 1"
    lines = subprocess.check_output(command.split(), text=True, stderr=subprocess.DEVNULL)
    return next(name for name in FAMILIES if name in lines.splitlines()[1])


def own_factor() -> None:
    counts = Counter()
    print_header("q above 0.01", "q")
    for experiment in human():
        table, own = cknseq.enrich(**experiment.arguments, threads=1), experiment.known
        q = table.q[table.name.str.upper().isin({one.label.upper() for one in own})].min()
        is_first = table.family[0] in {one.family for one in own}
        counts.update({"runs": 1, "q ≤ 0.01": int(q <= 0.01), "family first": int(is_first)})
        if q > 0.01:
            print_row(experiment.name, f"{q:.2g}")
    print_header(*counts)
    print_row(*counts.values())


def first_family() -> None:
    """On every twelfth experiment, since the peers take minutes for each.

    HOMER needs a threshold for each matrix, and gets the score with p = 1e-4.
    """
    genome, peers = packed(chr20()), {"sea": first_of_sea, "homer2": first_of_homer}
    peers = {name: first for name, first in peers.items() if shutil.which(name)}
    Path("jaspar.meme").write_text(format_meme(DATABASE))
    Path("jaspar.homer").write_text(format_homer(DATABASE))
    print_header("experiment", "its family", "cknseq", *peers)
    for experiment in list(human())[::12]:
        title, peaks, own = experiment.name, experiment.arguments["source"], experiment.known
        write_windows(peaks, genome)
        ours = cknseq.enrich(peaks, genome=genome, threads=1).family[0]
        wanted = ", ".join(sorted({one.family for one in own}))
        print_row(title, wanted, ours, *(FAMILIES.get(first()) for first in peers.values()))


def nulls() -> None:
    pack_genome(chr20(), "genome.2bit")
    print_header("input", "runs", "with any q ≤ 0.01")
    for title, make in null_inputs().items():
        inputs = [make(np.random.default_rng(n), SIZES[n % len(SIZES)]) for n in range(20)]
        tables = (cknseq.enrich(**one, seed=seed, threads=1) for seed, one in enumerate(inputs))
        print_row(title, len(inputs), sum(int(one.q[0] <= 0.01) for one in tables))


def spacings() -> None:
    """Two random words of 8 bp in 1,000 sequences. Each is in half of them, near the middle."""
    outcomes = Counter()
    for seed in range(40):
        rng, is_planted = np.random.default_rng(seed), seed % 2
        codes, words, gap = random_codes(rng, 1000), rng.integers(0, 4, (2, 8)), seed
        for word in words:
            for row in rng.choice(len(codes), 500, replace=False):
                start = int(np.clip(rng.normal(46, 15), 0, 93))
                codes[row, start : start + 8] = word if rng.random() < 0.5 else 3 - word[::-1]
        for row in rng.choice(len(codes), 50 * is_planted, replace=False):
            start = rng.integers(0, 85 - gap)
            codes[row, start : start + 8], codes[row, start + 8 + gap :][:8] = words
        cknseq.discover(as_strings(codes), "out", filters=32, threads=1)
        table = pd.read_csv("out/spacings.tsv", sep="\t")
        outcomes["planted gap first"] += is_planted and table.gap[:1].tolist() == [gap]
        outcomes["a spacing of independent sites"] += not is_planted and len(table) > 0
    print_header("of 20 runs", "runs")
    for title, count in outcomes.items():
        print_row(title, count)
    peaks = data_folder() / "grammar/Sox2.fa.gz"
    cknseq.sites(jaspar("SOX2 POU5F1"), peaks, p_value=5e-4, spacings="sites.tsv")
    cknseq.discover(peaks, "out", threads=1)
    print_header("Sox2", "first", "second", "orientation", "gap", "count", "expected", "E")
    for title, path in ("sites", "sites.tsv"), ("discover", "out/spacings.tsv"):
        best = pd.read_csv(path, sep="\t", dtype=str).iloc[0]
        print_row(title, *best.iloc[-2:], *best.iloc[2:7])


def sites() -> None:
    """A hundred matrices, taken evenly from JASPAR's, on chr20.

    memelite reports sites within runs of N, so those are cut out.
    """
    Path("motifs.meme").write_text(format_meme(DATABASE[::10][:100]))
    (letters,) = read_sequences(chr20()).sequences.strings()
    Path("20.fa").write_text("".join(format_fasta(["20"], [letters.replace("N", "")])))
    fimo = "env", "NUMBA_NUM_THREADS=1", sys.executable, "-c", FIMO, "motifs.meme", "20.fa"
    side_by_side(
        {
            "sites": [*CKNSEQ, "sites", "motifs.meme", "20.fa", "--threads", "1", "-o", "ours.tsv"],
            "memelite, to a table": [*fimo, "theirs.tsv"],
            "memelite, no output": fimo,
        }
    )
    ours, theirs = (pd.read_csv(f"{name}.tsv", sep="\t") for name in ("ours", "theirs"))
    ours = set(zip(ours.motif_id, ours.start - 1, ours.strand, strict=True))
    names = theirs.motif_name.str.split().str[0]
    theirs = set(zip(names, theirs.start, theirs.strand, strict=True))
    print_header("ours", "memelite's", "in common")
    print_row(f"{len(ours):,}", f"{len(theirs):,}", f"{len(ours & theirs):,}")


def side_by_side(commands) -> None:
    """The first runs before and after each of the others, and its median counts."""
    (title, ours), *others = commands.items()
    run_process(*ours)  # Compiles.
    own, theirs = [run_process(*ours)], {}
    for name, command in others:
        theirs[name] = run_process(*command)
        own.append(run_process(*ours))
    median = sorted(own, key=lambda one: one.cpu_seconds)[len(own) // 2]
    print_header("command", "CPU s", "peak MB", "ratio")
    for name, cost in ({title: median} | theirs).items():
        print_row(
            name,
            f"{cost.cpu_seconds:.1f}",
            round(cost.peak_megabytes),
            f"{cost.cpu_seconds / median.cpu_seconds:.1f}",
        )


if __name__ == "__main__":
    tables = {
        one.__name__.replace("_", "-"): one
        for one in (own_factor, first_family, nulls, spacings, sites)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        tables[arguments.table]()
