"""Motifs on the ENCODE experiments: against JASPAR and against STREME."""

import argparse
from itertools import permutations

import numpy as np
from common import best_scores, data_folder, experiments, print_header, print_row
from sklearn.metrics import roc_auc_score

import cknseq
from cknseq.formats.motif_file import read_database
from cknseq.formats.sequence_file import read_sequences
from cknseq.motifs.alignment import whole_correlation

JASPAR = read_database("vertebrates-2024")
PREIMAGE_FACTORS = "MYC", "ELK1", "CTCFL", "SP1", "USF1", "FOXA1"
EXPECTED = {"REST": ["REST"], "MYC": ["MYC", "CTCF"], "SP1": ["SP1", "NFYA"]}


def closest(factor, motifs) -> tuple[float, int]:
    """The best r over a whole JASPAR matrix of the factor, and the rank of that motif."""
    matrices = [known.probabilities for known in JASPAR if known.label.upper() == factor]
    return max(
        (whole_correlation(matrix, motif.probabilities), rank)
        for matrix in matrices
        for rank, motif in enumerate(motifs, 1)
    )


def motif_auroc(motif, test) -> float:
    """Each sequence scores its best site on either strand, against a uniform background."""
    records = read_sequences(test)
    scores = best_scores(motif.probabilities, records.sequences)
    return roc_auc_score(records.labels, np.maximum(scores, -1000))


def streme_motif(experiment):
    path = data_folder() / "peers" / f"{experiment.name}.streme.meme"
    return cknseq.read_motifs(path)[0] if path.exists() else None


def preimages() -> None:
    print_header("experiment", "rank", "r to JASPAR", "bits")
    for experiment in experiments(*PREIMAGE_FACTORS):
        motifs = cknseq.logos(cknseq.train(experiment.train))[:5]
        r, rank = closest(experiment.name.split("_")[0], motifs)
        print_row(experiment.short_name, rank, r, f"{motifs[rank - 1].bits:.1f}")


def first_motifs() -> None:
    print_header("experiment", "first motif", "its auROC", "STREME's", "closest pair, r", "found")
    pairs = []
    for experiment in experiments():
        motifs = cknseq.discover(experiment.train, threads=1).motifs
        ours, peer = motif_auroc(motifs[0], experiment.test), streme_motif(experiment)
        theirs = motif_auroc(peer, experiment.test) if peer else ""
        pairs += [(ours, theirs)] if peer else []
        factors = EXPECTED.get(experiment.name.split("_")[0], [])
        found = ", ".join("{} r {:.2f} at {}".format(f, *closest(f, motifs)) for f in factors)
        likeness = max(
            (
                whole_correlation(a.probabilities, b.probabilities)
                for a, b in permutations(motifs, 2)
            ),
            default=0,
        )
        print_row(
            experiment.short_name,
            motifs[0].consensus.strip("N"),
            ours,
            theirs,
            f"{likeness:.2f}",
            found,
        )
    print_row(f"mean of {len(pairs)}", "", *np.mean(pairs, axis=0), "", "")


if __name__ == "__main__":
    tables = {"preimages": preimages, "first": first_motifs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    tables[parser.parse_args().table]()
