"""Test auROC and CPU time against the number of filters, on the 14 ENCODE experiments.

filters.py supervised|unsupervised|deep [FILTERS...] > TABLE   measures one kind of model
filters.py plot PICTURE TABLE...                               draws such tables
"""

import sys
import time
from pathlib import Path

import numpy as np
from common import experiments, print_header, print_row
from matplotlib.figure import Figure

import cknseq
from cknseq.formats.motif_file import read_database
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.plotting import image_of, logo_style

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


def plot(picture: Path, tables: list[Path]) -> None:
    rows = [line.split(" | ") for table in tables for line in table.read_text().splitlines()[2:]]
    with logo_style():
        figure = Figure(figsize=(8, 3.2), layout="constrained")
        left, right = figure.subplots(1, 2)
        for title in KINDS.values():
            own = sorted(tuple(map(float, row[1:4])) for row in rows if row[0] == f"| {title}")
            filters, areas, seconds = np.array(own).T
            left.plot(filters, areas, "o-", label=title)
            right.plot(filters, seconds, "o-")
        ticks = sorted({int(row[1]) for row in rows})
        for axes, label in ((left, "mean test auROC"), (right, "CPU seconds for an experiment")):
            axes.set(xscale="log", xlabel="filters in the first layer", ylabel=label)
            axes.set_xticks(ticks, ticks)
            axes.minorticks_off()
            axes.spines[["top", "right"]].set_visible(False)
        left.legend(frameon=False)
        picture.write_bytes(image_of(figure, picture.suffix[1:]))


if __name__ == "__main__":
    mode, *rest = sys.argv[1:]
    if mode == "plot":
        plot(Path(rest[0]), list(map(Path, rest[1:])))
    else:
        measure(mode, list(map(int, rest)) or [16, 32, 64, 128, 256, 512])
