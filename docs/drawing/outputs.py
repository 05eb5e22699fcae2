"""Pictures that cknseq's own commands write."""

import subprocess
from pathlib import Path

from drawing.runs import Runs, read_table


def report(runs: Runs) -> Path:
    page = runs.chip_seq("HepG2", "HNF4A") / "report.html"
    picture = runs.folder / "report.png"
    options = "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1100,780"
    command = ["chromium", *options, f"--screenshot={picture}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True)
    return picture


def activity(runs: Runs) -> Path:
    table = runs.data / "samples/blood16.chr20.tsv.gz"
    return runs.run("blood", "activity", table, "--genome", runs.chr20()) / "figures/heat_map.png"


def pairs(runs: Runs) -> Path:
    references = runs.data / "mpra/CRX_library.tsv.gz", "--values", "log2_activity"
    mutants = "--column", "mutant=sequence_crx_mutated"
    values = "--mutant-values", "log2_activity_crx_mutated"
    folder = runs.run("crx", "discover", *references, *mutants, *values, "--format", "png")
    return folder / "figures/mutations_1.png"


def variant(runs: Runs) -> Path:
    """The H3K27ac QTL that a model of PU.1 finds most damaging."""
    model = runs.chip_seq("GM12878", "SPI1") / "model.ckn"
    qtls = runs.data / "variants/H3K27ac_qtl.hg19.chr20.tsv"
    folder = runs.folder / "qtls"
    options = "--genome", runs.chr20(), "--report", folder, "--format", "png", "--top", 5
    runs.run("qtls.tsv", "variants", model, qtls, *options)
    top = read_table(folder / "top.tsv")
    return folder / f"figures/variant_{top['rank'][top.impact.idxmin()]}.png"
