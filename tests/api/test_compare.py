import io
from functools import reduce

import numpy as np
import pandas as pd
import pytest

import cknseq
from cknseq.formats.motif_file import read_database
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Motif

JASPAR = read_database("vertebrates")
CTCF = next(motif for motif in JASPAR if motif.name == "MA0139.2")


@pytest.mark.parametrize(("strand", "offset"), [("+", 3), ("-", 1)])
def test_a_fragment_finds_its_place(strand, offset):
    fragment = Motif("part", CTCF.probabilities[3:-1])
    best = cknseq.compare([fragment if strand == "+" else fragment.reverse_complement()]).iloc[0]
    assert best[["target", "strand", "offset", "overlap"]].tolist() == [
        CTCF.name,
        strand,
        offset,
        11,
    ]
    assert best["r"] == pytest.approx(1)
    assert best["p"] <= best["q"] < 1e-6


@pytest.mark.parametrize("both_strands", [True, False])
def test_p_values_are_calibrated_on_shuffled_columns(both_strands, rng):
    columns = np.concatenate([motif.probabilities for motif in JASPAR])
    targets = [Motif(str(n), rng.choice(columns, rng.integers(6, 20))) for n in range(3000)]
    matches = Database(targets, both_strands=both_strands).search(CTCF.probabilities)
    p_values = np.array([match.p_value for match in matches])
    for level in (0.01, 0.1, 0.5):
        assert np.mean(p_values <= level) == pytest.approx(level, rel=0.35)


def test_the_command_takes_a_file_of_few_targets(run, discovered):
    output = run("compare", discovered / "motifs.homer", discovered / "motifs.transfac").stdout
    best = pd.read_csv(io.StringIO(output), sep="\t").groupby("query").first()
    assert best.index.tolist() == best["target"].tolist()
    assert best["q"].max() < 1e-4


def test_an_unknown_taxon_lists_the_known_ones(run, discovered):
    assert "plants" in run("compare", discovered / "motifs.meme", "mammals", status=1).stderr


@pytest.mark.parametrize("width", [1, 2, 5, 9])
def test_p_values_against_a_loop_over_offsets(width, rng):
    targets = [Motif(str(n), rng.dirichlet(np.ones(4), n)) for n in (1, 3, 3, 5, 7, 12)]
    query = rng.dirichlet(np.ones(4), width)
    columns = np.concatenate([target.probabilities for target in targets])
    steps = np.rint(np.linalg.norm(query[:, None] - columns, axis=2) * 100 / 2**0.5).astype(int)
    medians, first, expected = np.rint(np.median(steps, 1)), 0, {}
    for target in targets:
        offsets, scores, none = range(1 - target.width, width), [], 1.0
        parts = [np.arange(max(at, 0), min(at + target.width, width)) for at in offsets]
        for at, part in zip(offsets, parts, strict=True):
            scores.append((medians[part] - steps[part, first + part - at]).sum())
        for part in parts:
            chances = reduce(np.convolve, [np.bincount(row) / len(row) for row in steps[part]])
            none *= chances[medians[part].sum() - np.arange(len(chances)) < max(scores)].sum()
        expected[target], first = 1 - none, first + target.width
    matches = Database(targets, both_strands=False).search(query)
    assert {match.target: match.p_value for match in matches} == pytest.approx(expected)
