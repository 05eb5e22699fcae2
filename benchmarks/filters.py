"""Test auROC and CPU time against the number of filters, on the 14 ENCODE experiments.

filters.py supervised|unsupervised|deep [FILTERS...]   measures one kind of model
"""

import sys
import time

import numpy as np
from common import experiments, print_header, print_row

import cknseq
from cknseq.formats.motif_file import read_database
from cknseq.motifs.alignment import whole_correlation

KINDS = {"supervised": "one layer", "unsupervised": "one layer, unsupervised", "deep": "two layers"}
# The experiments whose own motif is in JASPAR and in their peaks.
KNOWN = "CTCFL", "ELK1", "FOXA1", "MYC", "SP1", "USF1"


def options(kind: str, filters: int) -> dict:
    if kind == "deep":
        return {"filters": (filters, filters // 2), "width": (8, 3), "subsampling": (3, 1)}
    return {"filters": filters, "unsupervised": kind == "unsupervised"}


def measure(kind: str, counts: list[int]) -> None:
    jaspar = {one.title.upper(): one.probabilities for one in read_database("vertebrates-2024")}
    cknseq.train(experiments()[0].train, top=50, threads=1, **options(kind, 16))  # Compiles.
    print_header("model", "filters", "mean auROC", "mean CPU s", "first motif's r to JASPAR")
    for filters in counts:
        rows, likenesses = [], []
        for one in experiments():
            start = time.process_time()
            model = cknseq.train(one.train, name="task", threads=1, **options(kind, filters))
            seconds = time.process_time() - start
            rows.append(
                [cknseq.evaluate(model, one.test, threads=1)["tasks"]["task"]["auroc"], seconds]
            )
            if (factor := one.name.split("_")[0]) in KNOWN:
                first = cknseq.logos(model)[0].probabilities
                likenesses.append(f"{factor} {whole_correlation(jaspar[factor], first):.2f}")
        auroc, seconds = np.mean(rows, axis=0)
        print_row(KINDS[kind], filters, f"{auroc:.4f}", f"{seconds:.1f}", ", ".join(likenesses))


if __name__ == "__main__":
    measure(sys.argv[1], list(map(int, sys.argv[2:])) or [16, 32, 64, 128, 256, 512])
