"""The Snakemake workflow on every real experiment, perhaps beside another checkout; or dry runs."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from common import chr20, data_folder, experiments, print_header, print_row, write_rows

ROOT = Path(__file__).parents[1]
# Snakemake, which then reports its own CPU time and that of its jobs.
TIMED = (
    "import atexit, os; from snakemake.cli import main;"
    "atexit.register(lambda: print(sum(os.times()[:2]), sum(os.times()[2:4]))); main()"
)


def snakemake(
    sheet: Path, results: Path, *arguments: str, root: Path = ROOT
) -> tuple[float, float, float]:
    """Wall seconds, Snakemake's CPU seconds, and its jobs'."""
    settings = f"samples={sheet}", f"results={results}", f"genome={chr20()}"
    command = [sys.executable, "-c", TIMED, "-s", root / "workflows/Snakefile", *arguments]
    start = time.perf_counter()
    output = subprocess.check_output(
        [*command, "--quiet", "all", "--config", *settings],
        env=os.environ | {"PYTHONPATH": str(root)},
        cwd=root,
    )
    return time.perf_counter() - start, *map(float, output.split()[-2:])


def run_all(results: Path, other: Path | None, step: int) -> None:
    rows = [("experiment", "path", "factor", "test")]
    for path in sorted((data_folder() / "chr20/peaks").iterdir()):
        parts = path.name.split(".")
        is_named = parts[0] == "ChIPseq"
        rows.append(
            (".".join(parts[: 3 if is_named else 1]), path, parts[2] if is_named else "", "")
        )
    rows += [(one.name, one.train, "", one.test) for one in experiments()]
    results.mkdir(exist_ok=True)
    groups = sorted({factor or name for name, _, factor, _ in rows[1:]})[::step]
    rows[1:] = [row for row in rows[1:] if (row[2] or row[0]) in groups]
    sheet, roots = write_rows(results / "sheet.tsv", rows), {"ours": ROOT, "other": other}
    with ThreadPoolExecutor() as pool:  # At the same time, on a core each, so both meet one load.
        cores = "--cores", "1" if other else "2"
        runs = {
            name: pool.submit(snakemake, sheet, results / name, *cores, root=root)
            for name, root in roots.items()
            if root
        }
    print_header("checkout", "experiments", "wall s", "jobs' CPU s", "Snakemake's CPU s")
    for name, run in runs.items():
        wall, own, jobs = map(round, run.result())
        print_row(name, len(rows) - 1, wall, jobs, own)
    describe(results / "ours")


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
            print_row(
                count,
                f"{snakemake(sheet, Path(folder, 'results'), '--dry-run', '--cores', '2')[0]:.1f}",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["all", "planning"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path("results"))
    parser.add_argument("--beside", type=Path, help="the absolute path of another checkout")
    parser.add_argument("--every", type=int, default=1, help="take only every so many factors")
    given = parser.parse_args()
    run_all(given.folder.absolute(), given.beside, given.every) if given.table == "all" else plan()
