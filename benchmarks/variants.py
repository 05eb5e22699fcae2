"""How well variants are ranked, and how fast: `variants.py [qtls|pairs|speed]`.

The measure of impact was chosen on `qtls`. `pairs` is the test, of allele-specific CTCF binding.
Direction is the share with the measured sign, where no change counts as half. An auROC tells the
real variants, by the size of a measure, from random substitutions within 50 bp or anywhere.
"""

import gzip
import logging
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from common import chr20, data_folder, median_cost, print_header, print_row, run_cknseq
from motif_sets import packed
from scipy.special import expit
from scipy.stats import mannwhitneyu

import cknseq
from cknseq.formats.sequence_file import read_sequences

NEARBY, ANYWHERE, MANY = 20, 10_000, 100_000
# From each position of hg18's chr20 on, GRCh37's is so much larger. They were found from the
# dsQTLs' alleles: with them, the genome has one of the two at every variant.
HG18_SHIFTS = {
    **{0: 52_000, 27_000_000: 536_339, 33_100_000: 566_586, 43_115_000: 566_593},
    **{55_400_000: 566_594, 56_000_000: 566_605, 60_600_000: 529_555, 61_642_000: 529_556},
}
MEASURES = {
    "change": lambda table: table.change,
    "impact": lambda table: table.impact,
    "change in probability": lambda table: expit(table.alt_score) - expit(table.ref_score),
    "change × the higher probability": lambda table: (
        table.change * expit(np.maximum(table.ref_score, table.alt_score))
    ),
}
rng = np.random.default_rng(0)


def chromosome() -> str:
    with gzip.open(chr20(), "rt") as file:
        return "".join(file.read().split("\n")[1:]).upper()


def substitutions(texts: dict[str, str], names, positions) -> pd.DataFrame:
    rows = [
        (name, at, ref, rng.choice([base for base in "ACGT" if base != ref]))
        for name, at in zip(names, positions, strict=True)
        if (ref := texts[name][at - 1]) != "N"
    ]
    return pd.DataFrame(rows, columns=["chrom", "pos", "ref", "alt"])


def anywhere(text: str, count: int) -> pd.DataFrame:
    return substitutions({"20": text}, ["20"] * count, rng.integers(100, len(text) - 100, count))


def scored(scorer, calls: pd.DataFrame, genome, **options) -> pd.DataFrame:
    calls = calls[["chrom", "pos", "ref", "alt"]]
    table = cknseq.variants(scorer, calls, genome, long=True, all_alleles=True, **options)
    assert len(table) == len(calls)
    return table


def print_measure(title: str, signs, real, nearby, far) -> None:
    real, nearby, far = (np.nan_to_num(one) for one in (real, nearby, far))
    right = (np.sign(real * signs) + 1) / 2
    top = np.argsort(-np.abs(real), kind="stable")[: len(real) // 3]
    aurocs = (mannwhitneyu(abs(real), abs(one))[0] / len(real) / len(one) for one in (nearby, far))
    print_row(title, right.mean(), right[top].mean(), *aurocs)


def qtls() -> None:
    """dsQTLs and H3K27ac QTLs of lymphoblastoid cells, with a model of GM12878's DNase peaks."""
    text, genome, folder = chromosome(), packed(chr20()), data_folder()
    dnase = pd.read_csv(folder / "variants/dsQTL.hg18.chr20.tsv", sep="\t")
    dnase["Pos"] += pd.Series(HG18_SHIFTS).reindex(dnase.Pos, method="ffill").to_numpy()
    table = pd.concat(
        [dnase, pd.read_csv(folder / "variants/H3K27ac_qtl.hg19.chr20.tsv", sep="\t")]
    )
    refs = np.array([text[at - 1] for at in table.Pos])
    is_same = refs == table.Ref
    assert (is_same | (refs == table.Alt)).all()
    alts, signs = table.Alt.where(is_same, table.Ref), np.where(is_same, table.Beta, -table.Beta)
    real = pd.DataFrame({"chrom": "20", "pos": table.Pos, "ref": refs, "alt": alts})
    near = table.Pos.repeat(NEARBY) + rng.integers(-50, 51, NEARBY * len(table))
    calls = real, substitutions({"20": text}, ["20"] * len(near), near), anywhere(text, ANYWHERE)
    (peaks,) = folder.glob("open_chromatin/DNase.Gm12878*")
    model = cknseq.discover(peaks, genome=genome).model
    tables = [scored(model, one.reset_index(drop=True), genome) for one in calls]
    print_header(f"{len(real)} QTLs", "direction", "in the top third", "nearby", "anywhere")
    for title, measure in MEASURES.items():
        print_measure(title, signs, *map(measure, tables))


def pairs() -> None:
    """The better-binding alleles are the genome, and the models learn from chr20's peaks."""
    folder, genome = data_folder(), packed(chr20())
    own, other = (folder / f"variants/CTCF_{kind}_alleles.fa" for kind in ("binding", "nonbinding"))
    better, worse = (list(read_sequences(file).sequences.strings()) for file in (own, other))
    texts = {f"pair{number}": text for number, text in enumerate(better)}
    Path("pairs.fa").write_text("".join(f">{name}\n{text}\n" for name, text in texts.items()))
    bases = {"ref": [one[49] for one in better], "alt": [one[49] for one in worse]}
    real = pd.DataFrame({"chrom": list(texts), "pos": 50, **bases})
    names = real.chrom.repeat(NEARBY)
    nearby = substitutions(texts, names, rng.choice(np.r_[1:50, 51:101], len(names)))
    calls = (real, "pairs.fa"), (nearby, "pairs.fa"), (anywhere(chromosome(), ANYWHERE), genome)
    (peaks,) = folder.glob("chr20/peaks/*Gm12878Ctcf*")
    files = sorted(folder.glob("chr20/peaks/ChIPseq.*.CTCF.*"))
    pooled = pd.concat([pd.read_csv(file, sep="\t", header=None) for file in files])
    pooled = pooled[~((pooled[1] + pooled[9]) // 150).duplicated()]  # By summit.
    print_header(f"{len(real)} pairs", "direction", "in the top third", "nearby", "anywhere")
    for seed in range(3):
        for name, source in ("GM12878", peaks), (f"{len(files)} cell lines", pooled):
            model = cknseq.train(source, genome=genome, seed=seed)
            tables = [scored(model, *one) for one in calls]
            for column in "change", "impact":
                print_measure(f"{name}, seed {seed}: {column}", -1, *(t[column] for t in tables))
    tables = [scored("vertebrates:MA0139.2", *one, p_value=0.1) for one in calls]
    for column in "change", "impact":
        print_measure(f"JASPAR's matrix: {column}", -1, *(table[column] for table in tables))


def speed() -> None:
    """A tenth of the variants are indels."""
    text = chromosome()
    calls = anywhere(text, MANY + MANY // 10).head(MANY).sort_values("pos", ignore_index=True)
    for row in range(0, MANY, 10):
        at = calls.pos[row]
        alleles = text[at - 1 : at + rng.integers(1, 8)], text[at - 1]
        calls.loc[row, ["ref", "alt"]] = alleles if row % 20 else alleles[::-1]
    calls.to_csv("calls.tsv", sep="\t", index=False)
    (peaks,) = data_folder().glob("chr20/peaks/*Gm12878Ctcf*")
    cknseq.discover(peaks, genome=chr20(), output="CTCF")
    cknseq.activity(next(data_folder().glob("samples/blood16*")), "blood16", genome=chr20())
    print_header(f"{MANY:,} variants", "CPU s", "peak MB")
    for scorer, *options in (
        ["vertebrates"],
        ["vertebrates", "--report=drawn"],
        ["CTCF"],
        ["blood16"],
    ):
        command = "variants", scorer, "calls.tsv", "--genome", chr20(), "--threads=1", "-o", "out"
        cost = median_cost([run_cknseq(*command, *options) for _ in range(3)])
        print_row(" ".join([scorer, *options]), f"{cost.cpu_seconds:.1f}", int(cost.peak_megabytes))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for part in sys.argv[1:] or ["qtls", "pairs", "speed"]:
            {"qtls": qtls, "pairs": pairs, "speed": speed}[part]()
