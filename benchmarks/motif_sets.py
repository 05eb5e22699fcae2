"""Inputs whose motif is known, and how a list of motifs is scored on each.

Every other factor or family, in alphabetical order, is for development. Each function writes its
files into the current folder.
"""

import gzip
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from common import chr20, data_folder, write_rows
from sklearn.metrics import roc_auc_score

import cknseq
from cknseq.formats.genome import Genome, pack_genome
from cknseq.formats.motif_file import read_database
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.information import information
from cknseq.motifs.matrix import Consensus

JASPAR = read_database("vertebrates-2024")
OWN_R, PANEL_R, PIECE_R = 0.8, 0.85, 0.7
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
UNIPROT_NAMES = {
    "AP2A": "TFAP2A",
    "AP2C": "TFAP2C",
    "ERR1": "ESRRA",
    "ERR2": "ESRRB",
    "GCR": "NR3C1",
    "JUN": "JUN FOS::JUN",
    "PO5F1": "POU5F1 POU5F1::SOX2",
    "PPARG": "PPARG PPARG::RXRA",
    "SOX2": "SOX2 POU5F1::SOX2",
    "SRBP2": "SREBF2",
    "TF7L2": "TCF7L2",
}
PANEL = """CTCF SP1 NFYA ELK4 NRF1 FOS::JUN ATF1 GATA1 HNF4A FOXA1 CEBPB HNF1A IRF1 SPI1 RUNX3 EBF1
    RELA TEAD4 SOX2 POU5F1::SOX2 POU2F2 ZIC3 NFIC GRHL2 TFAP2C YY1 USF1 THAP11 REST RFX1"""
REGULON_SITES = {
    "Crp": "TGTGANNNNNNTCACA",
    "Fnr": "TTGATNNNNATCAA",
    "Fur": "AATGATAATNATTATCATT",
    "LexA": "CTGTATATATATACAG",
    "PurR": "GCAAACGTTTNC",
}
DAP_TRAINING, DAP_TESTS, DAP_SHIFT = 400, 600, 500


@dataclass
class MotifSet:
    """`arguments` are those of `discover`. `tests` are unseen positives and negatives."""

    name: str
    group: str
    arguments: dict
    known: list = field(default_factory=list)
    tests: tuple[list[str], list[str]] | None = None


def halves(sets: list[MotifSet]) -> dict[str, list[MotifSet]]:
    chosen = sorted({one.group for one in sets})[::2]
    return {
        "development": [one for one in sets if one.group in chosen],
        "other": [one for one in sets if one.group not in chosen],
    }


def jaspar(names: str) -> list:
    return [one for one in JASPAR if one.label.upper() in names.split()]


def best_r(known, found) -> float:
    return max(
        (whole_correlation(one.probabilities, m.probabilities) for one in known for m in found),
        default=0,
    )


def panel_names(motifs) -> list[str]:
    """Each motif counts for its nearest matrix of the panel."""
    nearest = (max((best_r([one], [m]), one.label) for one in jaspar(PANEL)) for m in motifs)
    return list(dict.fromkeys(name for r, name in nearest if r >= PANEL_R))


def is_split(known, motifs) -> bool:
    leading = [one for one in motifs if not one.parent]
    return sum(best_r(known, [one]) >= PIECE_R for one in leading) > 1


def occupancy_auroc(motifs, positives: list[str], negatives: list[str]) -> float:
    """Of the first motif's occupancy, summed over both strands; one half without a motif."""
    if not motifs:
        return 0.5
    letters = np.array([list(one.upper().encode()) for one in positives + negatives])
    one_hot = (letters[..., None] == np.array(list(b"ACGT"))).astype(float)
    one_hot[one_hot.sum(2) == 0] = 0.25
    forward = np.log(motifs[0].probabilities + 0.001)
    windows = np.lib.stride_tricks.sliding_window_view(one_hot, len(forward), axis=1)
    scores = np.einsum("nplw,swl->nsp", windows, np.array([forward, forward[::-1, ::-1]]))
    return roc_auc_score(np.arange(len(letters)) < len(positives), np.exp(scores).sum((1, 2)))


def packed(genome: Path) -> Path:
    if not (path := Path(genome.name.split(".")[0] + ".2bit")).exists():
        pack_genome(genome, path)
    return path


def trimmed(motif):
    first, *_, last = np.flatnonzero(information(motif.probabilities) > 0.4)
    return cknseq.Motif(motif.name, motif.probabilities[first : last + 1])


def peaks_by_name(path: Path) -> dict[str, list[list[str]]]:
    peaks = defaultdict(list)
    with gzip.open(path, "rt") as file:
        for row in map(str.split, file):
            peaks[row[3]].append(row)
    return peaks


@cache
def matrices_in(path: str) -> dict:
    return {one.name: one for one in cknseq.read_motifs(data_folder() / path)}


def human() -> Iterator[MotifSet]:
    for path in sorted((data_folder() / "chr20/peaks").glob("ChIPseq.*")):
        _, cell, factor, *_ = path.name.split(".")
        if factor not in WITHOUT_A_MOTIF:
            arguments = {"source": path, "genome": packed(chr20())}
            known = jaspar(f"{factor} {STAND_INS.get(factor, '')}")
            yield MotifSet(f"{factor} {cell}", factor, arguments, known)


def factors() -> Iterator[MotifSet]:
    for path in sorted((data_folder() / "factors").glob("*.fa.gz")):
        factor = path.name.split(".")[0]
        known = jaspar(UNIPROT_NAMES.get(factor, f"{factor} {STAND_INS.get(factor, '')}"))
        yield MotifSet(factor, factor, {"source": path}, known)


def yeast() -> Iterator[MotifSet]:
    folder = data_folder() / "yeast"
    for factor, rows in peaks_by_name(folder / "chipexo_peaks.bed.gz").items():
        source = write_rows(Path(f"{factor}.bed"), rows)
        known = trimmed(matrices_in("yeast/macisaac.meme.gz")[factor.upper()])
        arguments = {"source": source, "genome": packed(folder / "sacCer3.fa.gz")}
        yield MotifSet(factor, factor, arguments, [known])


def regulons() -> Iterator[MotifSet]:
    folder = data_folder() / "ecoli"
    table = pd.read_csv(folder / "regulons.csv.gz")
    for factor, site in REGULON_SITES.items():
        genes = table.gene_id[table.regulator.str.lower() == factor.lower()].dropna().unique()
        arguments = {
            "source": write_rows(Path(f"{factor}.txt"), genes[:, None]),
            "genome": packed(folder / "NC_000913.3.fa.gz"),
            "gtf": folder / "NC_000913.3.gff3.gz",
            "promoter": (200, 50),
        }
        yield MotifSet(factor, factor, arguments, [Consensus.of(site)])


def open_chromatin() -> Iterator[MotifSet]:
    for path in sorted((data_folder() / "open_chromatin").glob("DNase.*")):
        cell = path.name.split(".")[1]
        yield MotifSet(cell, cell, {"source": path, "genome": packed(chr20())})


def dap_peaks() -> Iterator[MotifSet]:
    """All peaks of each experiment, against the genome."""
    folder = data_folder() / "dap"
    for name, rows in peaks_by_name(folder / "peaks.bed.gz").items():
        source = write_rows(Path(f"{name}.bed"), rows)
        arguments = {"source": source, "genome": packed(folder / "chr1.fa.gz")}
        known = trimmed(matrices_in("dap/published_motifs.meme.gz")[name])
        yield MotifSet(name, name.split(".")[0], arguments, [known])


def dap() -> Iterator[MotifSet]:
    """Every other peak is for training, against shuffles. The rest are set against their flanks."""
    folder = data_folder() / "dap"
    genome = Genome(packed(folder / "chr1.fa.gz"))

    def windows(starts):
        starts = starts[(starts >= 0) & (starts + 101 <= genome.chromosomes.total)]
        return list(genome.fetch(starts, np.full(len(starts), 101), False).strings())

    for name, rows in peaks_by_name(folder / "peaks.bed.gz").items():
        starts = np.array([int(row[1]) for row in rows])
        tested = starts[1::2][:DAP_TESTS]
        flanks = np.r_[tested - DAP_SHIFT, tested + DAP_SHIFT]
        arguments = {"source": windows(starts[::2][:DAP_TRAINING])}
        yield MotifSet(name, name.split(".")[0], arguments, [], (windows(tested), windows(flanks)))


def flanked() -> Iterator[MotifSet]:
    for path in sorted((data_folder() / "flanked").glob("*.tsv.gz")):
        table, name = pd.read_csv(path, sep="\t"), path.name.removesuffix(".tsv.gz")
        positives, negatives = (table.sequence[table.label == one].tolist() for one in (1, 0))
        tests = positives[1::2], negatives
        yield MotifSet(name, name.split(".")[0], {"source": positives[::2]}, [], tests)
