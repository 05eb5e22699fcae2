import numpy as np
import pytest
from helpers import encode, random_dna

from cknseq.motifs.scoring import log_odds
from cknseq.site_search.bank import Bank, Words


def scores_of(weights, codes):
    """Shape (windows, strands)."""
    padded = [np.c_[one, np.full((len(one), 20), -1e9)] for one in (weights, weights[::-1, ::-1])]
    starts, positions = range(len(codes) - len(weights) + 1), np.arange(len(weights))
    rows = [[one[positions, codes[at : at + len(one)]].sum() for one in padded] for at in starts]
    return np.reshape(rows, (-1, 2))


@pytest.mark.parametrize("strands", [1, 2])
def test_a_bank_finds_what_each_window_scores(rng, strands):
    texts = [random_dna(rng, length, "ACGT" * 9 + "N") for length in (1, 2, 7, 60, 31, 200, 3)]
    sequences = encode(texts)
    weights = [log_odds(rng.dirichlet(np.full(4, 0.6), width)) for width in rng.integers(1, 25, 40)]
    thresholds = np.array([one.max(1).sum() - 1.2 * len(one) for one in weights])
    words, reached = Words.of(sequences, 24), 0
    for bank in Bank.all_of(weights, thresholds, strands == 2):
        losses, meanings = bank.best(words)
        for row, best, found in zip(
            bank.members, map(np.take, meanings, losses.T), bank.candidates(words), strict=True
        ):
            slack, scores = (
                0.01 * len(weights[row]) ** 2,
                np.full((len(sequences.codes), 2), -np.inf),
            )
            for number, start in enumerate(sequences.offsets[:-1]):
                own = scores_of(weights[row], sequences[number : number + 1].codes)[:, :strands]
                scores[start : start + len(own), :strands] = own
                if own.max(initial=-np.inf) >= thresholds[row]:
                    assert best[number] == pytest.approx(own.max(), abs=slack)
            wanted = np.flatnonzero(scores.ravel() >= thresholds[row])
            assert set(wanted) <= set(found)
            assert (scores.ravel()[found] >= thresholds[row] - slack).all()
            reached += len(wanted)
    assert reached > 500
