import io

import pandas as pd
import pytest
from helpers import random_dna, reverse_complement

import cknseq

WORD = "GATTACAGGC"
GENES = {"Plus": (1000, "+"), "Minus": (3000, "-"), "Bare": (5000, "+")}  # Their 1-based starts.


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, rng):
    """The word ends 41 bp upstream of two genes, in each gene's direction."""
    monkeypatch.chdir(tmp_path)
    text = random_dna(rng, 6000)
    text = text[:949] + WORD + text[959:3040] + reverse_complement(WORD) + text[3050:]
    (tmp_path / "genome.fa").write_text(f">chr1\n{text}\n")
    with (tmp_path / "genes.gtf").open("w") as file:
        for name, (start, strand) in GENES.items():
            first, last = (start, start + 500) if strand == "+" else (start - 500, start)
            notes = f'gene_id "id{name}"; gene_name "{name}";'
            file.write(f"chr1\tx\tgene\t{first}\t{last}\t.\t{strand}\t.\t{notes}\n")
    (tmp_path / "list.txt").write_text("Bare\nMinus\n")


def table(text, **options):
    return pd.read_csv(io.StringIO(text), sep="\t", **options)


def test_the_genome_stands_for_all_genes(run, tmp_path):
    command = "sites", WORD, "genome.fa", "--gtf", "genes.gtf"
    found = table(run(*command, "--counts", "counts.tsv").stdout)
    places = found.iloc[:, [2, 3, 4, 5, 9, 10, 11, 12, 13]]
    assert places.values.tolist() == [
        ["Plus", 351, 360, "+", WORD, "chr1", 950, 959, "+"],
        ["Minus", 351, 360, "+", WORD, "chr1", 3041, 3050, "-"],
    ]
    counts = table((tmp_path / "counts.tsv").read_text())
    assert counts.values.tolist() == [["Plus", 1], ["Minus", 1], ["Bare", 0]]
    frame = cknseq.sites(WORD, "genome.fa", genome="genome.fa", gtf="genes.gtf")
    assert frame[places.columns].values.tolist() == places.values.tolist()
    bed = table(run(*command, "--format", "bed").stdout, header=None)
    assert bed[[0, 1, 2, 3, 5]].values.tolist() == [
        ["chr1", 949, 959, f"Plus|{WORD}", "+"],
        ["chr1", 3040, 3050, f"Minus|{WORD}", "-"],
    ]


def test_a_list_of_genes_and_the_promoters_reach(run):
    command = "sites", WORD, "list.txt", "--genome", "genome.fa", "--gtf", "genes.gtf"
    found = table(run(*command, "--promoter", "60,10").stdout)
    assert found[["sequence_name", "start"]].values.tolist() == [["Minus", 11]]
    assert table(run(*command, "--promoter", "40,10").stdout).empty


def test_options_that_would_be_ignored_are_refused(run, tmp_path):
    (tmp_path / "peaks.fa").write_text(f">a\n{WORD}\n")
    for line, cause in {
        "list.txt --gtf genes.gtf": "add --genome",
        "genome.fa --promoter 9,9": "add --gtf",
        "peaks.fa --genome genome.fa --gtf genes.gtf": "other sequences than --genome",
    }.items():
        assert cause in run("sites", WORD, *line.split(), status=2).stderr
    result = run("sites", WORD, "genome.fa", "--gtf", "genes.gtf", "-o", "genes.gtf", status=1)
    assert "also an input" in result.stderr
