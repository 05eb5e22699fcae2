"""`cknseq compare` beside memelite's Tomtom: HOCOMOCO's motifs against JASPAR's vertebrates."""

import numpy as np
from common import data_folder, print_header, print_row
from memelite import tomtom
from scipy.stats import spearmanr

import cknseq
from cknseq.formats.motif_file import read_database


def main() -> None:
    queries = cknseq.read_motifs(data_folder() / "formats/HOCOMOCOv9.meme.gz")[::4]
    targets = read_database("vertebrates-2024")
    names = [target.name for target in targets]
    matrices = ([motif.probabilities.T.copy() for motif in motifs] for motifs in (queries, targets))
    p_values, _, offsets, _, strands = tomtom(*matrices, n_jobs=1)

    rows = []
    for row, query in enumerate(queries):
        ours = cknseq.compare([query], targets, max_q=1).set_index("target")
        best = p_values[row].argmin()
        ours_of_best = ours.loc[names[best]]
        same_strand = (ours_of_best["strand"] == "-") == bool(strands[row, best])
        rows.append(
            [
                spearmanr(ours.loc[names, "p"], p_values[row]).statistic,
                names[best] == ours.index[0],
                names[best] in ours.index[:3],
                same_strand and ours_of_best["offset"] == offsets[row, best],
            ]
        )
    print_header(
        "queries", "mean Spearman's ρ of p", "same best", "its best in our three", "same place"
    )
    print_row(len(queries), *np.mean(rows, axis=0))


if __name__ == "__main__":
    main()
