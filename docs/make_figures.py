"""Make the manual's pictures in docs/figures/, from runs of cknseq on public data.

    python docs/make_figures.py [--runs FOLDER] [NAME...]

CKNSEQ_DATA is the folder of data that docs/benchmarks.md describes. `report` needs Chromium.
"""

import argparse
import os
import tempfile
from pathlib import Path

from drawing import applications, assays, concepts, outputs
from drawing.runs import Runs
from drawing.style import save, use_style

PICTURES = {
    draw.__name__: draw
    for draw in (
        concepts.pipeline,
        concepts.filter_to_logo,
        concepts.filters,
        assays.chip_seq,
        assays.differences,
        assays.promoters,
        assays.measurements,
        assays.rna,
        applications.known_motifs,
        applications.spacing,
        applications.genome,
        applications.workflow,
        outputs.report,
        outputs.activity,
        outputs.pairs,
        outputs.variant,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PICTURES))
    parser.add_argument("--runs", type=Path, help="keep the runs here, and reuse finished ones")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PICTURES):
        parser.error(f"no picture is named {', '.join(sorted(unknown))}")
    if "CKNSEQ_DATA" not in os.environ:
        parser.error("set CKNSEQ_DATA to the folder of real data; docs/benchmarks.md describes it")
    use_style()
    with tempfile.TemporaryDirectory() as temporary:
        runs = Runs(Path(os.environ["CKNSEQ_DATA"]), arguments.runs or Path(temporary))
        for name in arguments.names or PICTURES:
            path = Path(__file__).with_name("figures") / f"{name}.png"
            save(PICTURES[name](runs), path)
            print(path)


if __name__ == "__main__":
    main()
