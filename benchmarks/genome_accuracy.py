"""Allele-specific binding of CTCF, and NFE2 against its own genomic negatives."""

import numpy as np
from common import chr20, data_folder, print_header, print_row

import cknseq
from cknseq.formats.motif_file import read_database
from cknseq.formats.sequence_file import read_sequences
from cknseq.motifs.sites import SiteFinder


def share_right(better, worse) -> float:
    """A tie counts as half."""
    return float(np.mean(np.sign(better - worse) + 1) / 2)


def main() -> None:
    data = data_folder()
    files = [data / f"variants/CTCF_{kind}_alleles.fa" for kind in ("binding", "nonbinding")]
    (peaks,) = data.glob("chr20/peaks/*Gm12878Ctcf*")
    model = cknseq.train(peaks, genome=chr20())
    ours = share_right(*(cknseq.predict(model, file).to_numpy() for file in files))
    matrix = next(
        one for one in read_database("vertebrates-2024") if one.title == "CTCF"
    ).probabilities
    finders = (SiteFinder(read_sequences(file).sequences) for file in files)
    theirs = share_right(*(finder.best(matrix).scores for finder in finders))
    print_header("measure", "cknseq", "peer")
    print_row("share of CTCF allele pairs ranked right", ours, f"JASPAR matrix {theirs:.3f}")

    folder = data / "other/nfe2"
    model = cknseq.train(folder / "tr.fa", folder / "neg.tr.fa", name="NFE2")
    result = cknseq.evaluate(model, folder / "test.fa", folder / "neg.test.fa")
    print_row("NFE2 test auROC", f"{result['tasks']['NFE2']['auroc']:.4f}", "")


if __name__ == "__main__":
    main()
