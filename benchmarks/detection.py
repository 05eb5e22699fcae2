"""auPRC for finding a factor's summits among the windows of chr20, beside its JASPAR matrix.

`detection.py test [CELL...]` trains below 40 Mb and tests above. `detection.py validate` is for
choosing defaults: it never looks above 40 Mb for the four test factors. Options of `cknseq.train`
follow as NAME=VALUE.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import (
    best_scores,
    chr20,
    chr20_peaks,
    data_folder,
    options_from,
    print_header,
    print_row,
    summit,
    write_rows,
)

import cknseq
from cknseq.datasets.metrics import Ranking
from cknseq.formats.genome import Genome, pack_genome
from cknseq.formats.motif_file import read_database
from cknseq.sequences.regions import Regions

FACTORS = "CTCF", "CEBPB", "MAX", "JUND"
VALIDATION = (
    *("K562.CTCF", "A549.CTCF", "K562.CEBPB", "HeLa-S3.CEBPB", "K562.MAX", "K562.JUND"),
    *("HepG2.MAFK", "HepG2.FOXA1", "MCF-7.REST", "GM12878.SPI1", "K562.TEAD4", "GM12878.YY1"),
    *("HepG2.ATF7", "HepG2.HNF4A"),
)
BORDER, WINDOW, LEAST_DISTANCE = 40_000_000, 101, 300
UPPER = Regions(np.array([BORDER]), np.array([10**8]))
THIRDS = Regions(np.arange(0, BORDER, 1_500_000), np.arange(0, BORDER, 1_500_000) + 500_000)


def measure(
    name: str, tested: Regions, packed: Path, options: dict
) -> tuple[int, int, float, float]:
    peaks, genome, hidden = chr20_peaks(name), Genome(packed), tested | UPPER
    summits = np.array([summit(peak) for peak in peaks])
    clear = hidden.overlaps(summits - WINDOW, summits + WINDOW) == 0
    training = write_rows(packed.with_name("peaks"), np.array(peaks)[clear])
    rows = zip(["20"] * len(hidden.starts), hidden.starts, hidden.ends, strict=True)
    excluded = write_rows(packed.with_name("hidden"), rows)
    model = cknseq.train(training, genome=packed, exclude=excluded, **options)

    tiles = np.arange(0, genome.chromosomes.total - WINDOW, WINDOW)
    near = Regions.covering(summits - LEAST_DISTANCE + 1, summits + LEAST_DISTANCE)
    middles, known = tiles + WINDOW // 2, genome.known()
    tiles = tiles[
        (near.overlaps(middles, middles + 1) == 0)
        & (known.overlaps(tiles, tiles + WINDOW) == WINDOW)
    ]
    starts = [
        one[tested.overlaps(one, one + WINDOW) == WINDOW] for one in (summits - WINDOW // 2, tiles)
    ]
    classes = [genome.fetch(one, np.full(len(one), WINDOW)) for one in starts]
    threads = options.get("threads")
    ours = (
        cknseq.predict(model, one.strings(), threads=threads).to_numpy()[:, 0] for one in classes
    )
    matrix = next(
        one for one in read_database("vertebrates-2024") if one.title.upper() == name.split(".")[1]
    )
    theirs = (best_scores(matrix.probabilities, side) for side in classes)
    return (
        int(clear.sum()),
        model.architecture.width,
        Ranking.of(*ours).auprc,
        Ranking.of(*theirs).auprc,
    )


def main() -> None:
    mode, *arguments = sys.argv[1:] or ["test"]
    cells = [one for one in arguments if "=" not in one] or ["HepG2"]
    options = options_from([one for one in arguments if "=" in one])
    names = [f"{cell}.{factor}" for cell in cells for factor in FACTORS]
    names = [one for one in names if any(data_folder().glob(f"chr20/peaks/ChIPseq.{one}.*"))]
    print_header("experiment", "training peaks", "width", "auPRC", "JASPAR's", "ratio")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        pack_genome(chr20(), packed := Path(folder, "chr20.2bit"))
        for name in VALIDATION if mode == "validate" else names:
            tested = THIRDS if mode == "validate" and name.endswith(FACTORS) else UPPER
            *sizes, ours, theirs = measure(name, tested, packed, options)
            ratios.append(ours / theirs)
            print_row(name.replace(".", " "), *sizes, ours, theirs, f"{ratios[-1]:.2f}")
    print_row("geometric mean", "", "", "", "", f"{np.exp(np.log(ratios).mean()):.2f}")


if __name__ == "__main__":
    main()
