from itertools import product

import numpy as np
import pytest
from helpers import encode, likeness, matrix_of, random_dna, reverse_complement
from scipy.stats import false_discovery_control

from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.complexity import flags
from cknseq.motifs.matrix import consensus
from cknseq.motifs.scoring import NullScores, log_odds, q_values
from cknseq.motifs.stitching import stitch
from cknseq.site_search.finder import SiteFinder, best_of_each

REST, GATA = "TTCAGCACCATGGACAGCGC", "AGATAAGA"


def naive_score(matrix, word):
    if "N" in word:
        return -np.inf
    return sum(log_odds(matrix)[i, "ACGT".index(letter)] for i, letter in enumerate(word))


def test_whole_correlation_against_a_loop(rng):
    reference, other = rng.dirichlet(np.full(4, 0.3), 9), rng.dirichlet(np.full(4, 0.3), 6)
    assert whole_correlation(reference, other) == pytest.approx(likeness(reference, other))


def test_stitching_joins_views_and_keeps_a_cofactor():
    views = [REST[4:16], GATA, reverse_complement(REST[:12]), REST[8:], reverse_complement(GATA)]
    pieces = stitch([matrix_of(view, 0.1) for view in views], [5, 4, 4, 3, 1], both_strands=True)
    assert [consensus(piece.probabilities) for piece in pieces] == [REST, GATA]
    assert [sorted(piece.members) for piece in pieces] == [[0, 2, 3], [1, 4]]


def test_one_stranded_stitching_keeps_reverse_complements_apart():
    views = [matrix_of(GATA), matrix_of(reverse_complement(GATA))]
    assert len(stitch(views, [1, 1], both_strands=False)) == 2


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        *((word, ("low-complexity",)) for word in ("A" * 10, "CA" * 6, "CCG" * 4, "Y" * 12)),
        ("GCCTGTAATCCCAGCACTTTGGGAGGCC", ("repeat-like",)),
        *((word, ()) for word in (GATA, "GGGGCGGGGC", "CACGTG", "TGTTTAC", "CCASYAGRKGGCRS")),
    ],
)
def test_flags(word, expected):
    assert flags(matrix_of(word, 0.08)) == expected


@pytest.mark.parametrize("width", [4, 7, 13, 30])
def test_best_sites_against_a_loop(width, rng):
    matrix = rng.dirichlet(np.full(4, 0.4), width)
    strings = [random_dna(rng, n, "ACGT" * 20 + "N") for n in (0, 50, 3, 1500, width)] + ["N" * 40]
    finder = SiteFinder(encode(strings))
    sites = finder.windows(matrix, -np.inf)
    best = sites.select(best_of_each(sites.rows, sites.scores))
    found = {row: site for row, *site in zip(*best, strict=True)}
    for row, text in enumerate(strings):
        start, reverse, score = found.get(row, (0, False, -np.inf))
        words = [text[i : i + width] for i in range(len(text) - width + 1)]
        scores = [naive_score(matrix, w) for w in words + [reverse_complement(w) for w in words]]
        assert score == pytest.approx(max(scores, default=-np.inf), abs=0.005)
        if np.isfinite(score):
            place = start - finder.sequences.offsets[row] + reverse * len(words)
            assert scores[place] == pytest.approx(score, abs=0.005)


def test_all_sites_neither_overlap_nor_span_sequences():
    strings = ["CACGTGTTCACGTGCAC", "GTGAAACACGTN"]
    sites = SiteFinder(encode(strings)).all(matrix_of("CACGTG", 0.1), 8)
    assert (sites.rows.tolist(), sites.starts.tolist()) == ([0, 0], [0, 8])


def test_p_values_against_enumeration(rng):
    matrix = rng.dirichlet(np.full(4, 0.5), 5)
    scores = np.array([naive_score(matrix, word) for word in product("ACGT", repeat=5)])
    p_values = NullScores.of(matrix).p_values(scores)
    assert (p_values >= (scores >= scores[:, None] + 0.05).mean(1) - 1e-12).all()
    assert (p_values <= (scores >= scores[:, None] - 0.05).mean(1) + 1e-12).all()


def test_q_values_equal_scipys(rng):
    p_values = rng.random(50) ** 3
    np.testing.assert_allclose(q_values(p_values, 50), false_discovery_control(p_values))
    in_logs = q_values(np.log10(p_values), 50, in_log10=True)
    np.testing.assert_allclose(10**in_logs, false_discovery_control(p_values))
