"""Whether the motifs that are known to be there are reported: by cknseq, or by a peer on PATH.

A peer gets the windows that cknseq searches, and two GC-matched genomic windows for each. Peers
are slow, so they get every third of the human experiments.
"""

import argparse
import logging
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import chdir
from functools import partial
from itertools import permutations
from pathlib import Path

import motif_sets as sets
import numpy as np
import pandas as pd
from common import chr20, data_folder, print_header, print_row
from motif_sets import OWN_R, best_r, jaspar, packed, panel_names

import cknseq
from cknseq.datasets.reading import read_dataset
from cknseq.datasets.widening import widened
from cknseq.formats.fasta import format_fasta
from cknseq.formats.sequence_file import Reader

PEERS = {
    "streme": "streme --p peaks.fa --n others.fa --dna --nmotifs {} --oc .",
    "homer": "homer2 denovo -i peaks.fa -b others.fa -len 10 -S {} -p 1 -o homer.txt",
}
HOMER_LOG_P = np.log(1e-12)  # HOMER marks weaker motifs as possibly false.
LEVEL = 0.005  # Two auROCs that differ by less are level.


def write_windows(peaks, genome) -> None:
    reader = Reader.of(genome, None)
    dataset = widened(read_dataset(peaks, None, reader), reader.genome, False)
    others = dataset.background.matched(dataset.positives, 2, 12, np.random.default_rng(0))
    for name, sequences in ("peaks", dataset.sequences), ("others", others.sequences):
        names = (f"{name}{row}" for row in range(len(sequences)))
        Path(f"{name}.fa").write_text("".join(format_fasta(names, sequences.strings())))


def run(tool, one: sets.MotifSet, count: int) -> list:
    """The significant motifs. `count` is how many a peer is asked for."""
    if tool == "cknseq":
        return cknseq.discover(**one.arguments, threads=1).motifs
    write_windows(one.arguments["source"], one.arguments["genome"])
    subprocess.run(PEERS[tool].format(count).split(), capture_output=True, check=True)
    text = (path := Path(f"{tool}.txt")).read_text()
    if tool == "homer":
        flags = [
            float(line.split("\t")[3]) < HOMER_LOG_P for line in text.splitlines() if line[0] == ">"
        ]
    else:  # Its E-value is the p-value times the number of motifs. Without a hold-out it has none.
        summaries = [line.split() for line in text.splitlines() if line.startswith("letter-prob")]
        flags = [
            words[-2] != "S="
            and float(words[-1]) * (len(summaries) if words[-2] == "P=" else 1) < 0.05
            for words in summaries
        ]
    motifs = cknseq.read_motifs(path) if flags else []
    return [motif for motif, flag in zip(motifs, flags, strict=True) if flag]


def own_motifs(source, tool) -> None:
    every = list(source())
    chosen = every[::3] if tool != "cknseq" and source is sets.human else every
    print_header("not first", "best r", "first motif")
    outcomes = {}
    for one in chosen:
        start, motifs = time.process_time(), run(tool, one, 3)
        own = next((motif for motif in motifs if best_r(one.known, [motif]) >= OWN_R), None)
        outcomes[one.name] = {
            "runs": 1,
            "reported": own is not None,
            "first": own is not None and own is motifs[0],
            "named": bool(own and own.family and own.family in {m.family for m in one.known}),
            "split": sets.is_split(one.known, motifs),
            "CPU s": time.process_time() - start,
        }
        if not outcomes[one.name]["first"]:
            print_row(one.name, best_r(one.known, motifs), motifs[0].core if motifs else "")
    print_header("sets", *outcomes[one.name])
    for title, some in (sets.halves(every) | {"every third": every[::3]}).items():
        totals = Counter()
        for one in some:
            totals.update(outcomes.get(one.name, {}))
        print_row(title, *map(round, totals.values()))


def first_motifs(source, tool) -> None:
    """Beside Dimont's first motif, on the sets for which the data has it."""
    every, dimont = list(source()), sets.matrices_in("peers/dimont.meme")
    print_header("set", "auROC", "Dimont", "CPU s", "first motif")
    rows = {}
    for one in (one for one in every if one.name in dimont):
        start, motifs = time.process_time(), run(tool, one, 1)
        seconds = time.process_time() - start
        aurocs = (sets.occupancy_auroc(some, *one.tests) for some in (motifs, [dimont[one.name]]))
        rows[one.name] = *aurocs, seconds
        print_row(one.name, *rows[one.name], motifs[0].core if motifs else "")
    print_header("sets", "runs", "auROC", "Dimont", "CPU s", "ahead", "level", "behind")
    for title, some in (sets.halves(every) | {"all": every}).items():
        table = np.array([rows[one.name] for one in some if one.name in rows])
        standings = np.digitize(table[:, 1] - table[:, 0], [-LEVEL, LEVEL])
        print_row(title, len(table), *table.mean(0), *np.bincount(standings, minlength=3))


def open_chromatin(tool) -> None:
    print_header("peaks", "panel motifs", "those")
    for one in sets.open_chromatin():
        names = panel_names(run(tool, one, 10))
        print_row(one.name, len(names), ", ".join(names))


def recurrence(_) -> None:
    """For each motif with E < 1e-10, and each other seed: whether that run has it too."""
    outcomes = []
    for one in list(sets.human())[::3]:
        runs = [cknseq.discover(**one.arguments, seed=seed, threads=1).motifs for seed in range(3)]
        outcomes += (
            best_r([motif], other) >= sets.PANEL_R
            for motifs, other in permutations(runs, 2)
            for motif in motifs
            if motif.log10_evalue < -10
        )
    print_header("pairs", "recur")
    print_row(len(outcomes), np.mean(outcomes))


def others(_) -> None:
    folder, genome = data_folder(), packed(chr20())
    print_header("input", "found")
    for path in sorted((folder / "chr20/peaks").glob("ChIPseq.*.TAF1.*")):
        motifs = cknseq.discover(path, genome=genome, window=500, threads=1).motifs
        print_row(f"TAF1 {path.name.split('.')[1]}, 500 bp", ", ".join(panel_names(motifs)))
    k562, hepg2 = (
        folder / f"open_chromatin/DNase.{cell}.chr20.narrowPeak.gz" for cell in ("K562", "Hepg2")
    )
    cknseq.discover(k562, "out", negatives=hepg2, genome=genome, threads=1)
    tables = (pd.read_csv(f"out/{one}.tsv", sep="\t") for one in ("motifs", "against"))
    sides = (", ".join(one.family.dropna()) for one in tables)
    print_row("DNase, K562 against HepG2", " against ".join(sides))
    for name, negatives, wanted in [
        ("grammar/Sox2.fa.gz", None, "POU5F1::SOX2 SOX2"),
        ("grammar/Oct4_top1000.fa.gz", None, "POU5F1::SOX2"),
        ("selex/ALX4_cycle1.fastq.gz", folder / "selex/ALX4_cycle0.fastq.gz", "ALX4"),
    ]:
        motifs = cknseq.discover(folder / name, negatives=negatives, threads=1).motifs
        cells = []
        for factor in wanted.split():
            known = jaspar(factor)
            # Of equals, a shorter motif is the factor's own and no composite.
            *_, rank = max(
                (round(best_r(known, [m]), 1), -m.width, n) for n, m in enumerate(motifs)
            )
            cells.append(f"{factor}: {motifs[rank].core}, r {best_r(known, [motifs[rank]]):.2f}")
        print_row(name, "; ".join(cells))


if __name__ == "__main__":
    tables = {
        "human": partial(own_motifs, sets.human),
        "factors": partial(own_motifs, sets.factors),
        "yeast": partial(own_motifs, sets.yeast),
        "regulons": partial(own_motifs, sets.regulons),
        "dap-peaks": partial(own_motifs, sets.dap_peaks),
        "dap": partial(first_motifs, sets.dap),
        "flanked": partial(first_motifs, sets.flanked),
        "open-chromatin": open_chromatin,
        "recurrence": recurrence,
        "others": others,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--tool", choices=["cknseq", *PEERS], default="cknseq")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        tables[arguments.table](arguments.tool)
