import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, planted

import cknseq

EXAMPLE = ROOT / "cknseq/example"


@pytest.fixture(scope="session")
def example():
    """The simulated counts, their sheet and their genome."""
    names = "counts.tsv", "replicates.tsv", "genome.fa.gz"
    return [EXAMPLE / f"simulated_{name}" for name in names]


@pytest.fixture(scope="session")
def counts(example):
    return pd.read_csv(example[0], sep="\t")


@pytest.fixture(scope="session")
def known(example):
    """`activity --known-only` with a few matrices, on the example's genome."""

    def measure(source, output=None, **options):
        usual = {"genome": example[2], "database": "CTCF,FOS::JUN,GATA2,SPIB", "known_only": True}
        return cknseq.activity(source, output, **usual | options)

    return measure


@pytest.fixture(scope="session")
def words():
    """Each sample's word. The second is in no database."""
    return {"a": "ATGACTCAT", "b": "CGTACCGTTA", "c": "AGATAAGA"}


@pytest.fixture(scope="session")
def planted_table(words):
    """Every sample is also higher in the rows with one word that they all share."""
    rng, shared = np.random.default_rng(3), "CCACTAGGTGGC"
    sequences = planted(rng, 1500, dict.fromkeys([*words.values(), shared], 0.15), 80)

    def has(word):
        opposite = word[::-1].translate(str.maketrans("ACGT", "TGCA"))
        return np.array([word in text or opposite in text for text in sequences])

    values = {name: rng.normal(2 * has(word) + 3 * has(shared)) for name, word in words.items()}
    return pd.DataFrame({"sequence": sequences, **values}).round(3)


@pytest.fixture(scope="session")
def planted_results(planted_table, tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("activity")
    planted_table.to_csv(folder / "table.tsv", sep="\t", index=False)
    run("activity", folder / "table.tsv", "-o", folder / "out")
    return folder / "out"
