"""Measure `cknseq activity`: `python benchmarks/activity.py [PART ...]`.

The parts are lineages, prediction, nulls, seeds, scale and cells; by default the first two.
"""

import itertools
import logging
import re
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from common import chr20, data_folder, print_header, print_row, run_cknseq
from scipy import sparse

import cknseq
from cknseq.datasets.background import composition
from cknseq.formats.sequence_file import Reader
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.matrix import Consensus
from cknseq.options import ACTIVITY_WINDOW

E_BOX = "E-box (MyoD/E2A)", "E-box (SNAI/ZEB)"
LINEAGES = {
    **dict.fromkeys(["Ery", "Mega"], ("GATA",)),
    **dict.fromkeys(["Mono", "GMP-B"], ("C/EBP",)),
    "GMP-C": ("PU.1",),
    **dict.fromkeys(["NK", "CD8"], ("T-box",)),
    "CD4": ("TCF/LEF",),
    **dict.fromkeys(["pDC", "CLP"], E_BOX),
}
# Model-labelled: the families of factors with a known part in blood lineages.
BLOOD_FAMILIES = {
    *("PU.1", "C/EBP", "GATA", "AP-1", "T-box", "EBF", "TCF/LEF", "ETS", "RUNX", "IRF", "OCT"),
    *("MAF/NFE2", "MEIS/PBX", "SP/KLF", "PAX", "NF-kB", *E_BOX),
}
CELL_LINES = {"UwdukeK562": "GATA", "UwdukeHepg2": "HNF4", "UwdukeH1hesc": "OCT::SOX"}
# Model-labelled: the textbook sites of the regulators that have one.
REGULATORS = {
    "arcA": "TGTTAANNNNNTGTTA",
    "argR": "TGAATWWWWATTCA",
    "cpxR": "GTAAANNNNNGTAAA",
    "cra": "GCTGAAWCGWTTCAGC",
    "crp": "TGTGANNNNNNTCACA",
    "fadR": "AACTGGTCNGACCAGTT",
    "fliA": "TAAAGTTNNNNNNNNNNNNGCCGATAA",
    "fnr": "TTGATNNNNATCAA",
    "fur": "GATAATGATWATCATTATC",
    "lrp": "YAGNAWATTWTNCTR",
    "malT": "GGAKGA",
    "metJ": "AGACGTCTAGACGTCT",
    "narL": "TACYYMTNNAKRRGTA",
    "oxyR": "ATAGNTNNNANCTATNNNNNNNATAGNTNNNANCTAT",
    "purR": "ACGCAAACGTTTGCGT",
    "rpoH": "CTTGAAANNNNNNNNNNNNNCCCCAT",
    "rpoN": "TGGCACNNNNNTTGC",
    "rpoS": "CTAYACTT",
    "soxS": "AYNGCACNNWNNRYYAAA",
}
SEEDS, NULL_RUNS, FOLDS, BLOCKS = 3, 20, 5, 60


def blood() -> Path:
    return data_folder() / "samples/blood16.chr20.tsv.gz"


def dnase() -> Path:
    return data_folder() / "samples/dnase164.chr20.tsv.gz"


def fly() -> tuple[Path, Path]:
    return data_folder() / "fly/zelda_depletion_atac.tsv.gz", data_folder() / "fly/chr2R.fa.gz"


def top_families(table: pd.DataFrame, sample: str) -> list[str]:
    own = table[table["sample"] == sample].sort_values("z", ascending=False)
    return list(dict.fromkeys(own.family.fillna(own.label)))


def discovered(found: cknseq.Activity) -> list[cknseq.Motif]:
    return found.motifs[: found.metrics["discovered"]]


def is_like(word: str, motif: cknseq.Motif) -> bool:
    """Whether a motif is the site, or a part of it with at least half of its letters."""
    site = Consensus.of(word).probabilities
    likeness = whole_correlation(site, motif.probabilities)
    return likeness >= 0.7 or (
        likeness >= 0.6 and whole_correlation(motif.probabilities, site) >= 0.85
    )


def blood_row(title: str, found: cknseq.Activity) -> None:
    missed = [
        sample
        for sample, families in LINEAGES.items()
        if not set(top_families(found.table, sample)[:3]) & set(families)
    ]
    families = {motif.family for motif in discovered(found)} & BLOOD_FAMILIES
    counts = len(discovered(found)), len(families)
    print_row(
        title, len(LINEAGES) - len(missed), ", ".join(missed), *counts, ", ".join(sorted(families))
    )


def lineages(_: Path) -> None:
    print_header("blood16", "lineages in the top 3", "missed", "discovered", "lineage families", "")
    blood_row("--known-only", cknseq.activity(blood(), genome=chr20(), known_only=True))
    for seed in range(SEEDS):
        blood_row(f"seed {seed}", cknseq.activity(blood(), genome=chr20(), seed=seed))

    print_header("table", "sample", "motif", "source", "rank", "z")
    table = cknseq.activity(dnase(), genome=chr20()).table
    for sample, family in CELL_LINES.items():
        best = (
            table[(table["sample"] == sample) & (table.family == family)].nlargest(1, "z").iloc[0]
        )
        rank = top_families(table, sample).index(family) + 1
        print_row("dnase164", sample, family, best.source, rank, f"{best.z:.1f}")
    found = cknseq.activity(fly()[0], genome=fly()[1], database="insects")
    for sample, own in found.table.groupby("sample", sort=False):
        own = own.sort_values("z").reset_index()
        zelda = [motif.name for motif in found.motifs if is_like("CAGGTAG", motif)]
        rank, best = next(own[own.motif.isin(zelda)].iterrows())
        print_row("fly, lowest", sample, "Zelda", best.source, rank + 1, f"{best.z:.1f}")
    modules()


def modules() -> None:
    """A module has a motif if that is its highest, and the site of one of its regulators."""
    folder = data_folder() / "ecoli"
    files = {"genome": folder / "NC_000913.3.fa.gz", "gtf": folder / "NC_000913.3.gff3.gz"}
    found = cknseq.activity(folder / "imodulon_gene_weights.csv.gz", promoter=(200, 50), **files)
    motifs = {motif.name: motif for motif in discovered(found)}
    regulators = pd.read_csv(folder / "imodulon_table.csv", index_col=0).regulator.dropna()
    testable, right = 0, []
    for module, names in regulators.items():
        words = [REGULATORS[name] for name in re.split(r"[/+;]", names) if name in REGULATORS]
        best = motifs.get(
            found.table[found.table["sample"] == module].nlargest(1, "z").motif.item()
        )
        testable += bool(words)
        right += [module] * bool(best and any(is_like(word, best) for word in words))
    print(
        f"\nE. coli: {len(right)} modules get their regulator's motif ({', '.join(right)}); "
        f"{len(regulators)} have a regulator, {testable} one with a textbook site; "
        f"{len(motifs)} motifs were discovered: {' '.join(own.core for own in motifs.values())}\n"
    )


def seeds(_: Path) -> None:
    """What the network's filters add to the enriched words that also seed the search."""
    print_header("blood16", "lineages in the top 3", "missed", "discovered", "lineage families", "")
    ablations = {
        "words alone": "cknseq.samples.search.seed_preimages",
        "filters alone": "cknseq.discovery.forward_selection.enriched_words",
    }
    for (title, target), seed in itertools.product(ablations.items(), range(SEEDS)):
        with mock.patch(target, return_value=[]):
            blood_row(f"{title}, seed {seed}", cknseq.activity(blood(), genome=chr20(), seed=seed))


def kmer_counts(peaks: pd.DataFrame, genome: Path) -> np.ndarray:
    """Of the 6-mers, each together with its reverse complement."""
    codes = Reader.of(genome, ACTIVITY_WINDOW).read(peaks).sequences.padded().astype(int) & 3
    words = sum(codes[:, at : codes.shape[1] - 5 + at] * 4 ** (5 - at) for at in range(6))
    opposites = np.arange(4**6)[::-1].reshape([4] * 6).T.ravel()
    pairs = np.unique(np.minimum(np.arange(4**6), opposites), return_inverse=True)[1]
    counts = np.zeros((len(codes), pairs.max() + 1), np.float32)
    np.add.at(counts, (np.arange(len(codes))[:, None], pairs[words]), 1)
    return counts


def mean_pearson(measured: np.ndarray, predicted: np.ndarray) -> float:
    pairs = zip(measured.T, predicted.T, strict=True)
    return float(np.mean([np.corrcoef(*pair)[0, 1] for pair in pairs]))


def best_ridge(counts: np.ndarray, values: np.ndarray, is_test: np.ndarray) -> float:
    """With the penalty that is best on the test rows themselves, which favours the ridge."""
    centred = counts - counts[~is_test].mean(0)
    variances, axes = np.linalg.eigh((centred[~is_test].T @ centred[~is_test]).astype(float))
    products, test = axes.T @ (centred[~is_test].T @ values[~is_test]), centred[is_test] @ axes
    return max(
        mean_pearson(values[is_test], test @ (products / (variances + ridge)[:, None]))
        for ridge in 10 ** np.arange(2.5, 5.1, 0.25)
    )


def prediction(_: Path) -> None:
    """Both learn the same values. The second fold chose the defaults, and so is left out."""
    print_header("table", "folds", "cknseq r", "6-mer ridge r", "ratio")
    tables = [
        ("blood16", blood(), chr20(), (0, 2, 3, 4)),
        ("dnase164", dnase(), chr20(), (0, 3)),
        ("fly", *fly(), (0, 2, 3, 4)),
    ]
    for name, path, genome, folds in tables:
        table = pd.read_csv(path, sep="\t")
        values = table.iloc[:, 3:].to_numpy(float)
        values = np.log2(1 + values) if name == "blood16" else values
        values -= values.mean(0)
        values -= 0 if name == "fly" else values.mean(1, keepdims=True)
        counts, scores = kmer_counts(table.iloc[:, :3], genome), []
        for fold in folds:
            is_test = np.arange(len(table)) // (len(table) // BLOCKS) % FOLDS == fold
            with mock.patch("cknseq.samples.search.TableSearch.run", return_value=[]):
                model = cknseq.activity(table[~is_test], genome=genome, database="CTCF").model
            predicted = cknseq.predict(model, table[is_test].iloc[:, :3], genome=genome)
            ours = mean_pearson(values[is_test], predicted[list(model.tasks)].to_numpy())
            scores.append((ours, best_ridge(counts, values, is_test)))
        ours, ridge = np.mean(scores, axis=0).tolist()
        print_row(name, len(folds), ours, ridge, f"{ours / ridge:.2f}")


def shuffled(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    values = table.iloc[rng.permutation(len(table)), 3:].reset_index(drop=True)
    return pd.concat([table.iloc[:, :3].reset_index(drop=True), values], axis=1)


def by_gc(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Each sample follows the whole peak's GC in its own way, strongly and not linearly."""
    gc = composition(Reader.of(chr20(), "given").read(table.iloc[:, :3]).sequences)[:, 0]
    gc = (gc - gc.mean()) / gc.std()
    shapes = np.c_[gc, gc**2, np.tanh(3 * gc)] @ rng.normal(0, 0.4, (3, table.shape[1] - 3))
    counts = rng.poisson(30 * np.exp(shapes.clip(-3, 3) + rng.normal(0, 0.2, shapes.shape)))
    return table.assign(**dict(zip(table.columns[3:], counts.T, strict=True)))


def by_depth(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Counts of each peak's real mean signal, in six samples whose depths differ fiftyfold."""
    rates = np.outer(table.iloc[:, 3:].mean(axis=1), [50, 25, 10, 5, 2.5, 1])
    counts = pd.DataFrame(rng.poisson(rates * rng.gamma(20, 1 / 40, rates.shape))).add_prefix("s")
    return pd.concat([table.iloc[:, :3], counts], axis=1)


def overlapping(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A third of the shuffled peaks, each four times over, moved by 25 bp and with its values."""
    some = shuffled(table, rng).iloc[::3]
    shifts = (0, 25, 50, 75)
    return pd.concat([some.assign(start=some.start + at, end=some.end + at) for at in shifts])


def nulls(_: Path) -> None:
    print_header("null", "runs", "with a call at q ≤ 0.01", "with a discovered motif", "largest z")
    tables = {path: pd.read_csv(path, sep="\t") for path in (blood(), dnase())}
    cases = [
        ("blood16, rows shuffled", blood(), shuffled, False),
        ("values from GC", blood(), by_gc, False),
        ("peaks overlap", blood(), overlapping, False),
        ("only the depth differs", blood(), by_depth, False),
        ("dnase164, rows shuffled, --known-only", dnase(), shuffled, True),
    ]
    for title, path, make, known_only in cases:
        calls, motifs, largest = 0, 0, 0
        for seed in range(NULL_RUNS):
            table = make(tables[path], np.random.default_rng(seed))
            found = cknseq.activity(table, genome=chr20(), known_only=known_only, seed=seed)
            calls += bool((found.table.q <= 0.01).any())
            motifs, largest = (
                motifs + bool(discovered(found)),
                max(largest, found.table.z.abs().max()),
            )
        print_row(title, NULL_RUNS, calls, motifs, f"{largest:.1f}")


def synthetic_peaks(count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """dnase164's peaks with their 0/1 values, and random windows of chr20 that are always 0."""
    table = pd.read_csv(dnase(), sep="\t")
    table = table.iloc[np.sort(rng.permutation(len(table))[: count // 6])]
    places = 100_001 + 200 * rng.choice(313_000, count - len(table), replace=False)
    others = pd.DataFrame({"chrom": "chr20", "start": places, "end": places + 602})
    is_open = np.pad(table.iloc[:, 3:].to_numpy(np.uint8), ((0, len(others)), (0, 0)))
    return pd.concat([table.iloc[:, :3], others], ignore_index=True), is_open


def print_cost(title: str, *arguments: object) -> None:
    cost = run_cknseq("activity", *arguments, "--genome", chr20(), "--threads", 1)
    print_row(title, f"{cost.cpu_seconds:.1f}", f"{cost.peak_megabytes:.0f}")


def scale(folder: Path) -> None:
    print_header("table", "CPU s", "peak MB")
    run_cknseq("activity", blood(), "--genome", chr20(), "-o", folder / "out")  # It compiles.
    print_cost("blood16", blood(), "-o", folder / "out")
    print_cost("blood16, --known-only", blood(), "-o", folder / "out", "--known-only")
    print_cost("dnase164", dnase(), "-o", folder / "out")
    rng = np.random.default_rng(0)
    for rows, samples in (75_000, 25), (75_000, 100), (300_000, 25), (300_000, 100):
        peaks, is_open = synthetic_peaks(rows, rng)
        rates = (1 + 10 * is_open[:, :samples]) * rng.lognormal(2, 0.5, (rows, 1))
        values = pd.DataFrame(rng.gamma(8, rates / 8).round(2)).add_prefix("s")
        pd.concat([peaks, values], axis=1).to_csv(folder / "table.tsv", sep="\t", index=False)
        print_cost(f"synthetic, {rows:,} × {samples}", folder / "table.tsv", "-o", folder / "out")


def cells(folder: Path) -> None:
    """20 of dnase164's samples as cell types, with about 7,000 peaks seen in each cell."""
    import anndata

    rng, types = np.random.default_rng(0), np.arange(20_000) // 1000
    peaks, is_open = synthetic_peaks(150_000, rng)
    parts = []
    for kind in range(types.max() + 1):
        weights = 1 + 30.0 * is_open[:, 8 * kind]
        places = rng.choice(len(peaks), (1000, 8000), p=weights / weights.sum()).astype(np.int32)
        entries = np.arange(1000, dtype=np.int32).repeat(8000), places.ravel()
        parts.append(
            sparse.csr_matrix((np.ones(places.size, np.float32), entries), (1000, len(peaks)))
        )
    counts = sparse.vstack(parts)
    regions = [f"{name}:{start}-{end}" for name, start, end in peaks.itertuples(index=False)]
    notes = pd.DataFrame({"cluster": types}, pd.Index([f"c{n}" for n in range(len(types))], object))
    features = pd.DataFrame(index=pd.Index(regions, object))
    anndata.AnnData(counts, notes, features).write_h5ad(folder / "cells.h5ad")
    (matrix := folder / "matrix").mkdir()
    from scipy.io import mmwrite

    mmwrite(matrix / "matrix.mtx", counts.T.astype(np.int32))
    peaks.to_csv(matrix / "peaks.bed", sep="\t", header=False, index=False)
    (matrix / "barcodes.tsv").write_text("\n".join(notes.index) + "\n")
    notes.to_csv(folder / "clusters.csv")
    print_header(f"150,000 peaks × 20,000 cells, {counts.nnz:,} counts", "CPU s", "peak MB")
    del counts, parts
    print_cost(".h5ad", folder / "cells.h5ad", "--groups", "cluster", "-o", folder / "out")
    sheet = "--sheet", folder / "clusters.csv"
    print_cost("10x folder, --known-only", matrix, *sheet, "--known-only", "-o", folder / "out")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    parts = {part.__name__: part for part in (lineages, prediction, nulls, seeds, scale, cells)}
    for name in sys.argv[1:] or list(parts)[:2]:
        with tempfile.TemporaryDirectory() as temporary:
            parts[name](Path(temporary))
        print()
