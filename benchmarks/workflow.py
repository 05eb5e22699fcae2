"""The Snakemake workflow. `all DIR` runs every real experiment; `planning` times dry runs."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from common import chr20, data_folder, experiments, print_header, print_row, write_rows

ROOT = Path(__file__).parents[1]
# Snakemake, which then reports its own CPU time and that of its jobs.
TIMED = (
    "import atexit, os; from snakemake.cli import main;"
    "atexit.register(lambda: print(sum(os.times()[:2]), sum(os.times()[2:4]))); main()"
)


def snakemake(sheet: Path, results: Path, *arguments: str) -> tuple[float, float, float]:
    """Wall seconds, Snakemake's CPU seconds, and its jobs'."""
    settings = f"samples={sheet}", f"results={results}", f"genome={chr20()}"
    command = [sys.executable, "-c", TIMED, "-s", ROOT / "workflows/Snakefile", *arguments]
    start = time.perf_counter()
    output = subprocess.check_output(
        [*command, "--quiet", "all", "--cores", "2", "--config", *settings]
    )
    return time.perf_counter() - start, *map(float, output.split()[-2:])


def run_all(results: Path) -> None:
    rows = [("experiment", "path", "factor", "test")]
    for path in sorted((data_folder() / "chr20/peaks").iterdir()):
        parts = path.name.split(".")
        is_named = parts[0] == "ChIPseq"
        rows.append(
            (".".join(parts[: 3 if is_named else 1]), path, parts[2] if is_named else "", "")
        )
    rows += [(one.name, one.train, "", one.test) for one in experiments()]
    results.mkdir(exist_ok=True)
    wall, own, jobs = snakemake(write_rows(results / "sheet.tsv", rows), results)
    print_header("experiments", "wall s", "jobs' CPU s", "Snakemake's CPU s", "overhead")
    print_row(len(rows) - 1, round(wall), round(jobs), round(own), f"{own / jobs:.1%}")
    describe(results)


def describe(results: Path) -> None:
    table = pd.read_csv(results / "summary.tsv", sep="\t")
    print(f"\nfailed: {table[table.status != 'ok'][['experiment', 'reason']].to_numpy().tolist()}")
    print(f"without a motif: {(table.motifs == 0).sum()}\n")
    print_header("the factor's motif", "experiments")
    for status, count in table.expected_motif.value_counts().items():
        print_row(status, count)


def plan() -> None:
    print_header("rows", "dry run, s")
    with tempfile.TemporaryDirectory() as folder:
        for count in (500, 5000):
            rows = [
                (f"cell ({n})", Path(folder, f"{n}.bed"), f"factor{n // 5}") for n in range(count)
            ]
            for _, path, _ in rows:
                path.touch()
            sheet = write_rows(Path(folder, "sheet.tsv"), [("experiment", "path", "factor"), *rows])
            print_row(count, f"{snakemake(sheet, Path(folder, 'results'), '--dry-run')[0]:.1f}")


if __name__ == "__main__":
    run_all(Path(sys.argv[2]).absolute()) if sys.argv[1] == "all" else plan()
