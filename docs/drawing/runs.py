"""The runs of cknseq that the pictures are drawn from."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

import cknseq


class Runs:
    """Runs commands on the files in `data`, and keeps their results in `folder`."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.data = data.resolve()
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)

    def run(self, output: str, command: str, *arguments: object) -> Path:
        """The output of `cknseq COMMAND -o OUTPUT ARGUMENTS`, which runs only if it is missing."""
        path = self.folder / output
        if not path.exists():
            words = sys.executable, "-m", "cknseq", "-q", command, "-o", path, *arguments
            subprocess.run(list(map(str, words)), check=True)
        return path

    def chr20(self) -> Path:
        return self.run("chr20.2bit", "index", self.data / "chr20/20.fa.gz")

    def peaks(self, cells: str, factor: str) -> Path:
        (path,) = self.data.glob(f"chr20/peaks/ChIPseq.{cells}.{factor}.*")
        return path

    def write_peaks(self, name: str, peaks: pd.DataFrame) -> Path:
        path = self.folder / f"{name}.narrowPeak"
        peaks.to_csv(path, sep="\t", header=False, index=False)
        return path

    def chip_seq(self, cells: str, factor: str) -> Path:
        """The folder of `discover` for an ENCODE experiment on chromosome 20."""
        options = "--genome", self.chr20(), "--name", factor, "--expect", factor
        return self.run(factor.lower(), "discover", self.peaks(cells, factor), *options)


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t")


def read_peaks(path: Path) -> pd.DataFrame:
    """The rows of a narrowPeak file, strongest first."""
    peaks = pd.read_csv(path, sep="\t", header=None)
    return peaks.sort_values(6, ascending=False, kind="stable", ignore_index=True)


def best_sites(motif: cknseq.Motif, target: object, **options: object) -> pd.DataFrame:
    """The best site of each sequence that has one at the motif's threshold, with its `middle`."""
    sites = cknseq.sites(motif, target, p_value=1e-3, **options).sort_values("score")
    best = sites[sites.score >= motif.threshold].groupby("sequence_name").last()
    return best.assign(middle=(best.start + best.stop) / 2)


def summits(peaks: pd.DataFrame) -> pd.Series:
    return peaks[1] + peaks[9]
