import numpy as np
import pytest
from helpers import planted
from scipy.stats import binom

from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.prevalence import Panel
from cknseq.motifs.matrix import Motif
from cknseq.motifs.scoring import log_odds, q_values
from cknseq.sequences import DNA, PROTEIN, Sequences
from cknseq.site_search.finder import SiteFinder


def one_stratum(texts, positives, both_strands=True, alphabet=DNA):
    codes = np.frombuffer(alphabet.encode("".join(texts)), np.uint8).copy()
    sequences = Sequences.of_lengths(codes, list(map(len, texts)), alphabet)
    finder, rows = SiteFinder(sequences, both_strands), len(texts)
    ranks = np.arange(rows)
    return Contrast(finder, ranks < positives, np.zeros(rows, int), np.full(rows, 0.5), ranks)


def random_motifs(rng, count, letters="ACGT"):
    matrices = (
        rng.dirichlet(np.full(len(letters), 0.3), rng.integers(4, 16)) for _ in range(count)
    )
    return [Motif("m", matrix, threshold=rng.uniform(2, 7), letters=letters) for matrix in matrices]


def has_site(text, motif, both_strands):
    weights = log_odds(motif.probabilities)
    windows = (text[start : start + motif.width] for start in range(len(text) - motif.width + 1))
    return any(
        sum(row[motif.letters.index(letter)] for row, letter in zip(strand, window, strict=True))
        >= motif.threshold
        for window in windows
        if set(window) <= set(motif.letters)
        for strand in (weights, weights[::-1, ::-1])[: 1 + both_strands]
    )


@pytest.mark.parametrize(
    ("alphabet", "both_strands"), [(DNA, True), (DNA, False), (PROTEIN, False)]
)
def test_shares_are_those_of_a_naive_scan(alphabet, both_strands, rng):
    letters = list(alphabet.letters * 10 + "X" if alphabet is PROTEIN else "ACGT" * 10 + "N")
    texts = ["".join(rng.choice(letters, rng.integers(5, 50))) for _ in range(60)]
    motifs = random_motifs(rng, 40, alphabet.letters)  # More than one bank holds.
    contrast = one_stratum(texts, 20, both_strands, alphabet)
    for motif, found in zip(motifs, Panel(motifs, both_strands).measure(contrast), strict=True):
        carriers = np.array([has_site(text, motif, both_strands) for text in texts])
        assert found.positive_fraction == pytest.approx(carriers[:20].mean())
        assert found.negative_fraction == pytest.approx(carriers[20:].mean())


@pytest.mark.parametrize("two_sided", [False, True])
def test_p_values_are_binomial_tails(two_sided):
    motif = Motif("m", np.eye(4)[[0, 1, 1, 2, 3, 3]], threshold=11)
    texts = ["ACCGTT"] * 60 + ["AAAAAA"] * 140 + ["ACCGTT"] * 20 + ["AAAAAA"] * 180
    tail = np.log10((1 + two_sided) * binom.sf(59, 80, 0.5))
    (enriched,), (depleted,) = (
        Panel([motif], True).measure(one_stratum(ordered, 200), two_sided)
        for ordered in (texts, texts[::-1])
    )
    assert enriched.log10_p == pytest.approx(tail, abs=0.1)
    assert depleted.log10_p == pytest.approx(tail * two_sided, abs=0.1)


@pytest.mark.parametrize("two_sided", [False, True])
def test_like_classes_give_few_small_p_values(two_sided, rng):
    contrast = one_stratum(planted(rng, 1000, {}), 300)
    found = Panel(random_motifs(rng, 500), True).measure(contrast, two_sided)
    assert np.mean([motif.log10_p <= np.log10(0.05) for motif in found]) <= 0.05
    assert not any(motif.is_significant for motif in found)


def test_q_values_keep_the_order_of_their_p_values(rng):
    p_values = rng.random(50) ** 4
    found = 10 ** q_values(np.log10(p_values), len(p_values), in_log10=True)
    np.testing.assert_allclose(found, q_values(p_values, 50))
