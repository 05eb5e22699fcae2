"""Test auROC of `cknseq train` with its defaults, beside DeepBind's published figures."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import data_folder, experiments, print_header, print_row, run_cknseq

import cknseq


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the models")
    parser.add_argument("--threads", default=1)
    arguments = parser.parse_args()
    published = pd.read_csv(data_folder() / "encode/published_auroc.tsv", sep="\t", index_col=0)

    print_header(
        "experiment", "peaks", "all peaks", "DeepBind", "first 500", "DeepBind", "`discover`"
    )
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        for experiment in experiments():
            whole, top = (folder / f"{experiment.name}.{kind}.ckn" for kind in ("all", "top"))
            command = "train", experiment.train, "--threads", arguments.threads
            run_cknseq(*command, "-o", whole)
            run_cknseq("discover", *command[1:], "-o", found := Path(scratch, "found"))
            run_cknseq(*command, "-o", top, "--top", 500)
            theirs = published.loc[experiment.name]
            rows.append(
                [
                    test_auroc(whole, experiment.test),
                    theirs["DeepBind_star"],
                    test_auroc(top, experiment.test),
                    theirs["DeepBind"],
                    test_auroc(found / "model.ckn", experiment.test),
                ]
            )
            peaks = f"{theirs['train_positives']:,.0f}"
            print_row(experiment.short_name, peaks, *rows[-1])
    print_row("mean", "", *(f"{mean:.4f}" for mean in np.mean(rows, axis=0)))


def test_auroc(model: Path, test: Path) -> float:
    (result,) = cknseq.evaluate(model, test, threads=1)["tasks"].values()
    return result["auroc"]


if __name__ == "__main__":
    main()
