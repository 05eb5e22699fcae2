"""Learning from a study's own negatives or from values: `given.py TABLE...`.

The tables are contrasts, overlaps, pbm, mpra, pairs and selex. These open the test sets.
`given.py validate` does not, and is for choosing defaults.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import data_folder, print_header, print_row, run_cknseq
from kmer_models import gapped_kmer_svm, kmer_ridge
from sklearn.metrics import roc_auc_score

import cknseq
from cknseq.api.comparing import as_motifs
from cknseq.datasets.grouping import related_groups
from cknseq.datasets.pairs import Pairs
from cknseq.discovery.naming import Expected
from cknseq.enrichment.mutations import mutation_effects
from cknseq.formats.motif_file import read_database
from cknseq.formats.sequence_file import read_sequences

PUBLISHED = {  # FastSK's test auROC, and gkm-SVM's.
    "CTCF": (0.970, 0.971),
    "EP300_47848": (0.953, 0.952),
    "KAT2B": (0.922, 0.921),
    "SIN3A": (0.911, 0.909),
    "TP53": (0.824, 0.807),
}
CRX_PUBLISHED = 0.781
ASSAYS = {
    "plant_leaf": "enrichment",
    "plant_protoplast": "enrichment",
    "CRX_library": "log2_activity",
}


def choices(model) -> str:
    recipe = cknseq.info(model)["training"]["recipe"]
    words = [
        "+".join(map(str, recipe["widths"])),
        "one strand" * (recipe["strands"] == "forward"),
        recipe["output"] * (recipe["output"] != "linear"),
        "positions" * bool(recipe["position_ridge"]),
    ]
    return ", ".join(filter(None, words))


def scores_of(model, *arguments, **options) -> dict:
    (scores,) = cknseq.evaluate(model, *arguments, threads=1, **options)["tasks"].values()
    return scores


def trained(path, folder: Path, *options):
    cost = run_cknseq("train", path, "-o", folder / "model.ckn", "--threads", 1, *options)
    return folder / "model.ckn", cost.cpu_seconds


def cross_validated(texts, labels, folds: int, tested: int) -> float:
    """Related sequences stay in one fold."""
    groups = related_groups(read_sequences(list(texts)).sequences)
    owners, areas = np.random.default_rng(1).permutation(len(texts))[groups] % folds, []
    for fold in range(tested):
        held = owners == fold
        model = cknseq.train(texts[~held & labels], texts[~held & ~labels], threads=1)
        areas.append(scores_of(model, texts[held & labels], texts[held & ~labels])["auroc"])
    return float(np.mean(areas))


def texts_of(name: str) -> np.ndarray:
    return np.array(list(read_sequences(data_folder() / name).sequences.strings()))


def contrasts(folder: Path) -> None:
    print_header("task", "test auROC", "FastSK", "gkm-SVM", "CPU s", "chosen")
    for task, published in PUBLISHED.items():
        stem = data_folder() / "contrasts" / task
        model, seconds = trained(f"{stem}.train.fa.gz", folder)
        auroc = scores_of(model, f"{stem}.test.fa.gz")["auroc"]
        print_row(task, auroc, *published, round(seconds), choices(model))
    classes = [texts_of(f"contrasts/CRX_{one}.fa.gz") for one in ("strong_enhancers", "silencers")]
    labels = np.repeat([True, False], list(map(len, classes)))
    auroc = cross_validated(np.concatenate(classes), labels, 5, 5)
    print_row("CRX, five folds", auroc, "", CRX_PUBLISHED, "", "")


def overlaps(_: Path) -> None:
    """KAT2B's split was drawn at random from overlapping windows, which an SVM can recall."""
    names = [f"contrasts/KAT2B.{part}.fa.gz" for part in ("train", "test")]
    (known, asked), paths = map(texts_of, names), [data_folder() / one for one in names]
    labels, truth = (read_sequences(one).labels for one in paths)
    groups = related_groups(read_sequences([*known, *asked]).sequences)
    is_related = np.isin(groups[len(known) :], groups[: len(known)])
    ours = cknseq.predict(cknseq.train(paths[0], threads=1), paths[1]).to_numpy()[:, 0]
    theirs = gapped_kmer_svm(known, labels, asked)
    print_header("KAT2B's test positives", "count", "cknseq", "gapped k-mer SVM")
    for title, chosen in ("overlap a training one", is_related), ("do not", ~is_related):
        rows = chosen | ~truth
        areas = (roc_auc_score(truth[rows], one[rows]) for one in (ours, theirs))
        print_row(title, (chosen & truth).sum(), *areas)


def validate(_: Path) -> None:
    print_header("task", "auROC on a quarter of the training file")
    for task in PUBLISHED:
        labels = read_sequences(data_folder() / f"contrasts/{task}.train.fa.gz").labels
        print_row(task, cross_validated(texts_of(f"contrasts/{task}.train.fa.gz"), labels, 4, 1))


def correlations(measured, predicted) -> list[float]:
    pair = pd.DataFrame({"measured": np.asarray(measured), "predicted": predicted})
    return [pair.corr(method).iloc[0, 1] for method in ("pearson", "spearman")]


def pbm(folder: Path) -> None:
    paths = [data_folder() / f"pbm/{design}.tsv.gz" for design in ("HK", "ME")]
    train, test = (pd.read_csv(path, sep="\t") for path in paths)
    database, rows = list(read_database("vertebrates")), []
    titles = "r", "Spearman", "ridge: r", "Spearman", "CPU s", "chosen", "first motif", "family"
    print_header("factor", *titles)
    for factor in train.columns[1:]:
        model, seconds = trained(paths[0], folder, "--values", factor, "--log-values")
        scores = scores_of(model, paths[1])
        known, wanted = (one[one[factor] > 0] for one in (train, test))
        theirs = kmer_ridge(known["sequence"], np.log(known[factor]), wanted["sequence"])
        ridge = correlations(np.log(wanted[factor]), theirs)
        rows.append([scores["pearson"], scores["spearman"], *ridge])
        first = cknseq.logos(model, sequences=paths[0], threads=1)[0]
        is_own = first.family in Expected.of(factor, database).families
        family = f"{first.family or 'none'}{'' if is_own else ' (not its own)'}"
        print_row(factor, *rows[-1], round(seconds), choices(model), first.core, family)
    print_row("mean", *np.mean(rows, axis=0).tolist(), *[""] * 4)


def mpra(folder: Path) -> None:
    print_header("assay", "r", "Spearman", "ridge: r", "Spearman", "CPU s", "chosen", "first motif")
    for name, column in ASSAYS.items():
        table = pd.read_csv(data_folder() / f"mpra/{name}.tsv.gz", sep="\t")
        is_held = np.arange(len(table)) % 5 == 0
        train, test = (table[rows].dropna(subset=column) for rows in (~is_held, is_held))
        train.to_csv(path := folder / "train.tsv", sep="\t", index=False)
        model, seconds = trained(path, folder, "--values", column)
        scores = scores_of(model, list(test["sequence"]), values=test[column])
        ridge = correlations(
            test[column], kmer_ridge(train["sequence"], train[column], test["sequence"])
        )
        first = cknseq.logos(model, sequences=path, threads=1)[0]
        ours = scores["pearson"], scores["spearman"]
        print_row(
            name, *ours, *ridge, round(seconds), choices(model), f"{first.core} {first.family}"
        )


def pairs(_: Path) -> None:
    """The CRX library, in which every mutant has its CRX sites broken."""
    before, after, mutant = "log2_activity", "log2_activity_crx_mutated", "sequence_crx_mutated"
    table = pd.read_csv(data_folder() / "mpra/CRX_library.tsv.gz", sep="\t")
    is_held = np.arange(len(table)) % 5 == 0
    model = cknseq.train(table[~is_held], values=before, threads=1)
    options = {"columns": {"mutant": mutant}, "mutant_values": after}
    scores = scores_of(model, table[is_held], **options)["changes"]
    print_header(*scores)
    print_row(*scores.values())

    whole, motifs = table.dropna(subset=[before, after, mutant]), as_motifs("vertebrates")
    sides = (read_sequences(list(whole[column])).sequences for column in ("sequence", mutant))
    real, start = Pairs(*sides, *whole[[before, after]].to_numpy().T), time.process_time()
    found = mutation_effects(real, motifs, True, 1)
    seconds, significant = (
        time.process_time() - start,
        [t for t in found.tested if t.is_significant],
    )
    print(
        f"\n{len(real)} pairs, {len(significant)} of {len(found.tested)} matrices, {seconds:.1f} s"
    )
    print_header("family", "broken", "effect", "low", "middle", "high", "log10 q")
    for one in found.leaders:
        effects = (effect and f"{effect.size:+.2f} ± {effect.error:.2f}" for effect in one.effects)
        print_row(one.motif.family, one.broken, *effects, one.log10_q)

    rng, values, changes = np.random.default_rng(1), real.reference_values, real.changes
    means, halves = values + changes / 2, np.array([[-0.5], [0.5]])

    def noisy(*sizes: float) -> np.ndarray:
        return values + rng.normal(0, np.array(sizes)[:, None], (2, len(values)))

    nulls = {
        "changes shuffled, means kept": lambda: means + halves * rng.permutation(changes),
        "changes shuffled, references kept": lambda: (values, values + rng.permutation(changes)),
        "values swapped": lambda: means + halves * changes * rng.choice([-1, 1], len(changes)),
        "equal noise alone": lambda: noisy(1, 1),
        "noisier references": lambda: noisy(2, 0.5),
    }
    print_header("null", "runs of 20 with a call")
    for name, draw in nulls.items():
        drawn = (Pairs(real.references, real.mutants, *draw()) for _ in range(20))
        print_row(name, sum(bool(mutation_effects(one, motifs, True, 1).leaders) for one in drawn))


def selex(folder: Path) -> None:
    """The last row's reads are the real ones again and again, each with letters drawn anew."""
    pairs = {
        "ALX4, cycle 1 against 0": ("ALX4_cycle1.fastq.gz", "ALX4_cycle0.fastq.gz"),
        "ALX4, cycle 2 against 1": ("ALX4_cycle2.fastq.gz", "ALX4_cycle1.fastq.gz"),
        "Exd-Hox, round 2 against 0": ("ExdHox_R2.fa.gz", "ExdHox_R0.fa.gz"),
    }
    inputs = {key: [data_folder() / "selex" / one for one in pair] for key, pair in pairs.items()}
    rng, large = np.random.default_rng(0), [folder / f"{one}.fastq" for one in ("late", "early")]
    for name, path in zip(pairs["ALX4, cycle 2 against 1"], large, strict=True):
        reads = rng.choice(texts_of(f"selex/{name}"), 2_000_000).astype("S20").view("S1")
        changed = rng.random(len(reads)) < 0.15
        reads[changed] = rng.choice(np.array(list("ACGT"), "S1"), changed.sum())
        lines = (b"@r\nGGCTAGTC%bTCGTATGC\n+\n%b\n" % (one, b"I" * 36) for one in reads.view("S20"))
        path.write_bytes(b"".join(lines))
    inputs["2,000,000 against as many, with flanks"] = large
    print_header("reads", "held-out auROC", "first motif", "family", "CPU s", "peak MB")
    for key, (late, early) in inputs.items():
        cost = run_cknseq(
            "discover", late, "--negatives", early, "-o", folder / "o", "--threads", 1
        )
        first = pd.read_csv(folder / "o/motifs.tsv", sep="\t").iloc[0]
        (data,) = cknseq.info(folder / "o/model.ckn")["data"].values()
        costs = round(cost.cpu_seconds), round(cost.peak_megabytes)
        print_row(key, data["held_out"]["auroc"], first["consensus"], first["family"], *costs)


if __name__ == "__main__":
    tables = {one.__name__: one for one in (contrasts, overlaps, validate, pbm, mpra, pairs, selex)}
    for table in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            tables[table](Path(scratch))
