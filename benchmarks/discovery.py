"""Whether the motifs that are known to be there are reported: by cknseq, or by a peer on PATH.

A peer gets the windows that cknseq searches, and two GC-matched genomic windows for each. Peers
are slow, so they get every third of the human experiments.
Defaults were chosen on the first, third, fifth and further such factors in alphabetical order.
"""

import argparse
import gzip
import logging
import subprocess
import tempfile
from collections import Counter, defaultdict
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import chr20, data_folder, print_header, print_row

import cknseq
from cknseq.datasets.reading import read_dataset
from cknseq.datasets.widening import widened
from cknseq.formats.fasta import format_fasta
from cknseq.formats.genome import pack_genome
from cknseq.formats.motif_file import read_database
from cknseq.formats.sequence_file import Reader
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.matrix import information

JASPAR = read_database("vertebrates-2024")
OWN_R, PANEL_R = 0.8, 0.85
WITHOUT_A_MOTIF = "EP300", "TAF1", "ARID3A"
STAND_INS = {
    "ZNF143": "THAP11",
    "ATF3": "ATF7 FOS::JUN",
    "JUND": "FOS::JUND",
    "CREB1": "ATF1",
    "MYC": "MAX",
    "MAX": "MYC",
    "NANOG": "POU5F1::SOX2 SOX2",
    "E2F1": "E2F4 E2F6",
    "E2F6": "E2F4",
    "RFX5": "RFX1",
}
PANEL = """CTCF SP1 NFYA ELK4 NRF1 FOS::JUN ATF1 GATA1 HNF4A FOXA1 CEBPB HNF1A IRF1 SPI1 RUNX3 EBF1
    RELA TEAD4 SOX2 POU5F1::SOX2 POU2F2 ZIC3 NFIC GRHL2 TFAP2C YY1 USF1 THAP11 REST RFX1"""
PEERS = {
    "streme": "streme --p peaks.fa --n others.fa --dna --nmotifs {} --oc .",
    "homer": "homer2 denovo -i peaks.fa -b others.fa -len 10 -S {} -p 1 -o homer.txt",
}
HOMER_LOG_P = np.log(1e-12)  # HOMER marks weaker motifs as possibly false.


class Found(NamedTuple):
    probabilities: np.ndarray
    is_significant: bool
    family: str = ""


def write_windows(peaks, genome) -> None:
    reader = Reader.of(genome, None)
    dataset = widened(read_dataset(peaks, None, reader), reader.genome, False)
    others = dataset.background.matched(dataset.positives, 2, 12, np.random.default_rng(0))
    for name, sequences in ("peaks", dataset.sequences), ("others", others.sequences):
        names = (f"{name}{row}" for row in range(len(sequences)))
        Path(f"{name}.fa").write_text("".join(format_fasta(names, sequences.strings())))


def run(tool, peaks, genome, count) -> list[Found]:
    """`count` is how many motifs a peer is asked for."""
    if tool == "cknseq":
        return [
            Found(m.probabilities, True, m.family)
            for m in cknseq.discover(peaks, genome=genome, threads=1).motifs
        ]
    write_windows(peaks, genome)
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
    return [Found(one.probabilities, flag) for one, flag in zip(motifs, flags, strict=True)]


def jaspar(names):
    return [one for one in JASPAR if one.label.upper() in names.split()]


def best_r(known, found) -> float:
    return max(
        (whole_correlation(one.probabilities, m.probabilities) for one in known for m in found),
        default=0,
    )


def own_motifs(tool, inputs, genome, step=1) -> None:
    """`inputs` are (factor, title, peaks, known matrices)."""
    factors, counts = sorted({factor for factor, *_ in inputs}), defaultdict(Counter)
    print_header("missed", "best r")
    for number, (factor, title, peaks, known) in enumerate(inputs):
        if tool != "cknseq" and number % step:
            continue
        found = run(tool, peaks, genome, 3)
        significant = [one for one in found if one.is_significant]
        outcomes = {"runs": True} | {
            name: best_r(known, some) >= OWN_R
            for name, some in (
                ("significant", significant),
                ("first", significant[:1]),
                ("listed", found),
            )
        }
        shown = next((one for one in significant if best_r(known, [one]) >= OWN_R), None)
        outcomes["named"] = bool(
            shown and shown.family and shown.family in {one.family for one in known}
        )
        if shown and shown.family and known[0].family and not outcomes["named"]:
            print_row(title, f"named {shown.family}")
        counts["other" if factors.index(factor) % 2 else "development"].update(outcomes)
        if step > 1 and number % step == 0:
            counts["every third"].update(outcomes)
        if not outcomes["significant"]:
            print_row(title, f"{best_r(known, found):.2f}")
    print_header("half", "runs", "significant", "first", "listed", "named")
    for half, own in counts.items():
        print_row(
            half, *(int(own[key]) for key in ("runs", "significant", "first", "listed", "named"))
        )


def human_experiments():
    inputs = []
    for path in sorted((data_folder() / "chr20/peaks").glob("ChIPseq.*")):
        _, cell, factor, *_ = path.name.split(".")
        known = jaspar(f"{factor} {STAND_INS.get(factor, '')}")
        inputs += [(factor, f"{factor} {cell}", path, known)] * (factor not in WITHOUT_A_MOTIF)
    return inputs


def human(tool) -> None:
    own_motifs(tool, human_experiments(), packed(chr20()), step=3)


def yeast(tool) -> None:
    folder, peaks, inputs = data_folder() / "yeast", defaultdict(list), []
    known = {one.name: one.probabilities for one in cknseq.read_motifs(folder / "macisaac.meme.gz")}
    with gzip.open(folder / "chipexo_peaks.bed.gz", "rt") as file:
        for line in file:
            peaks[line.split()[3]].append(line)
    for factor, lines in peaks.items():
        (path := Path(f"{factor}.bed")).write_text("".join(lines))
        first, *_, last = np.flatnonzero(information(matrix := known[factor.upper()]) > 0.4)
        inputs.append((factor, factor, path, [cknseq.Motif(factor, matrix[first : last + 1])]))
    own_motifs(tool, inputs, packed(folder / "sacCer3.fa.gz"))


def panel_names(motifs) -> list[str]:
    """Each motif counts for its nearest matrix of the panel."""
    nearest = (
        max(
            (whole_correlation(one.probabilities, m.probabilities), one.label)
            for one in jaspar(PANEL)
        )
        for m in motifs
    )
    return list(dict.fromkeys(name for r, name in nearest if r >= PANEL_R))


def open_chromatin(tool) -> None:
    print_header("peaks", "listed", "significant", "those")
    genome = packed(chr20())
    for path in sorted((data_folder() / "open_chromatin").glob("DNase.*")):
        found = run(tool, path, genome, 10)
        names = panel_names(one for one in found if one.is_significant)
        print_row(path.name.split(".")[1], len(panel_names(found)), len(names), ", ".join(names))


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


def packed(genome) -> Path:
    pack_genome(genome, "genome.2bit")
    return Path("genome.2bit")


if __name__ == "__main__":
    tables = {"human": human, "yeast": yeast, "open-chromatin": open_chromatin, "others": others}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--tool", choices=["cknseq", *PEERS], default="cknseq")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        tables[arguments.table](arguments.tool)
