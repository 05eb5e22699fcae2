"""The regression against plain formulas, and each of its safeguards against its null."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import encode, matrix_of, planted, random_dna, reverse_complement

import cknseq
from cknseq.motifs.matrix import Motif
from cknseq.samples import search
from cknseq.samples.adjustment import Adjustment
from cknseq.samples.measuring import measure
from cknseq.samples.regression import AdjustedScores
from cknseq.samples.results import MeasuredMotif
from cknseq.samples.scores import MotifScores


def motif(word, family=None):
    return Motif(word, matrix_of(word, 0.1), family=family or word)


def adjusted(motifs, sequences, covariates=None):
    covariates = np.ones((len(sequences), 1)) if covariates is None else covariates
    scores = MotifScores.of(motifs, encode(sequences), True, 1)
    return AdjustedScores(scores, Adjustment.of(covariates, np.ones(len(sequences))))


def has(word, sequences):
    return np.array([word in text or reverse_complement(word) in text for text in sequences])


def calls(table, **options):
    return (cknseq.activity(table, known_only=True, **options).table.q <= 0.01).sum()


def test_a_score_follows_from_the_best_site(rng):
    sequences, matrix = planted(rng, 60, {"TGACTCAT": 0.5}, 40), matrix_of("TGACTCAT", 0.1)
    expected = []
    for text in sequences:
        strands = (["ACGT".index(base) for base in own] for own in (text, reverse_complement(text)))
        windows = (codes[at : at + 8] for codes in strands for at in range(33))
        expected.append(np.log1p(max((4 * matrix)[range(8), own].prod() for own in windows) / 80))
    scores = MotifScores.of([motif("TGACTCAT")], encode(sequences), True, 1)
    assert scores.in_rows(slice(None))[0] == pytest.approx(expected, abs=0.1)


def test_effects_are_those_of_one_regression_on_all(rng):
    words = ["TGACTCAT", "AGATAAGA", "CACGTGAC"]
    sequences, covariate = planted(rng, 150, dict.fromkeys(words, 0.4)), rng.random((150, 1))
    scores = adjusted(list(map(motif, words)), sequences, covariate)
    features = scores.scores.in_rows(slice(None)).T
    values = rng.normal(features @ [[1, 0], [0, -1], [0, 0]] + 5 * covariate).astype(np.float32)
    found = measure(list(map(motif, words)), 3, scores, scores.adjustment.residuals(values))
    slopes = np.linalg.lstsq(np.c_[features, covariate, np.ones(150)], values)[0][:3]
    expected = slopes * scores.adjustment.residuals(features).std(0)[:, None]
    order = [group.leader for group in found.groups]
    assert found.effects == pytest.approx(expected[order], abs=1e-3)


def test_a_motif_that_only_shares_sites_has_no_effect_of_its_own(rng):
    sequences = planted(rng, 3000, {"AGATAAGA": 0.2, "CTAAGACC": 0.4})
    motifs = [motif("AGATAAGA"), motif("TAAGA")]
    scores = adjusted(motifs, sequences)
    values = rng.normal(3.0 * has("AGATAAGA", sequences))[:, None].astype(np.float32)
    residuals = scores.adjustment.residuals(values)
    assert scores.sums(residuals).z[1] > 8
    found = measure(motifs, 0, scores, residuals)
    assert found.is_significant.ravel().tolist() == [True, False]


def test_a_family_is_one_row_unless_its_sites_differ(rng):
    shares = {"AGGTCACAGTGACCT": 0.03, "AGGTCA": 0.5, "CTTATCGC": 0.2}
    sequences = planted(rng, 3000, shares)
    values = rng.normal(sum(2.0 * has(word, sequences) for word in shares))
    motifs = [motif(word, "family") for word in (*shares, "GGGCCCTT")]
    scores = adjusted(motifs, sequences)
    residuals = scores.adjustment.residuals(values[:, None].astype(np.float32))
    groups = measure(motifs, 0, scores, residuals).groups
    members = sorted(sorted({group.leader, *group.relatives} - {3}) for group in groups)
    assert members == [[0, 1], [2]]


@pytest.mark.parametrize("case", ["noisy carriers", "rare values"])
def test_z_stays_small_under_the_null(case, rng):
    """The first needs the sandwich variance, and the second the plain one."""
    sequences = planted(rng, 2000, {"TGACGCAATCGA": 0.03})
    if case == "noisy carriers":
        values = rng.normal(0, 1 + 5 * has("TGACGCAATCGA", sequences), (500, 2000)).T
    else:
        values = rng.random((2000, 500)) < 0.02
    scores = adjusted([motif("TGACGCAATCGA")], sequences)
    z = scores.sums(scores.adjustment.residuals(values.astype(np.float32))).z
    assert 1 < np.abs(z).max() < 3.6


def test_values_that_follow_gc_call_nothing(rng):
    gc = rng.uniform(0.25, 0.75, 4000)
    sequences = ["".join(rng.choice(list("ATCG"), 100, p=np.repeat([1 - p, p], 2) / 2)) for p in gc]
    gc = np.array([text.count("C") + text.count("G") for text in sequences]) / 10 - 5
    values = rng.normal([gc, np.tanh(3 * gc), np.abs(gc)], 0.3)
    assert not calls(pd.DataFrame({"sequence": sequences, **dict(zip("abc", values, strict=True))}))


def test_a_deeper_sample_does_not_take_the_motifs_that_all_share(rng):
    sequences = planted(rng, 2000, {"CCACTAGGTGGC": 0.3})
    signal = rng.normal(2 * has("CCACTAGGTGGC", sequences))
    values = rng.normal(np.outer([0.5, 1, 2], signal), 0.1)
    assert not calls(pd.DataFrame({"sequence": sequences, **dict(zip("abc", values, strict=True))}))


@pytest.mark.parametrize(
    ("depths", "noise", "unit"),
    [((60, 3), 0, 1), ((5000, 300), 0.3, 1), ((60, 60, 60, 2), 0, 1.01)],
)
def test_a_shallow_sample_calls_nothing(depths, noise, unit, rng):
    """As counts, also where depth hardly adds noise; and as a signal that hides the depths."""
    sequences = planted(rng, 4000, {"CCACTAGGTGGC": 0.3}, 30)
    rates = rng.lognormal(has("CCACTAGGTGGC", sequences), 0.3)
    counts = rng.poisson(rng.lognormal(np.log(np.outer(rates / rates.mean(), depths)), noise))
    values = counts if unit == 1 else counts / depths * 30 * unit
    table = pd.DataFrame(values).add_prefix("s").assign(sequence=sequences)
    assert not calls(table, database="CTCF")


def test_overlapping_rows_count_once(rng):
    texts, values = [random_dna(rng, 130) for _ in range(500)], rng.normal(size=(500, 3))
    table = pd.DataFrame(values.repeat(6, 0), columns=list("abc"))
    table["sequence"] = [text[at : at + 100] for text in texts for at in range(0, 30, 5)]
    assert not calls(table)


def test_the_gc_of_a_whole_peak_is_allowed_for(rng, tmp_path):
    """Here a word in the window marks the peaks whose flanks are rich in GC."""
    is_marked, texts = rng.random(600) < 0.3, []
    for marked in is_marked:
        flanks = [random_dna(rng, 150, "ACGT" + "CG" * int(marked)) for _ in range(2)]
        texts.append(planted(rng, 1, {"ATGACTCAT": marked}, 201)[0].join(flanks))
    (tmp_path / "genome.fa").write_text(">chr1\n" + "".join(texts) + "\n")
    gc = np.array([text.count("C") + text.count("G") for text in texts]) / 20
    starts = 501 * np.arange(600)
    table = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 501})
    table = table.assign(a=rng.normal(gc, 0.3), b=rng.normal(-gc, 0.3))
    assert not calls(table, genome=tmp_path / "genome.fa")


def test_shuffled_rows_give_no_motif(planted_table, rng):
    found = cknseq.activity(planted_table.assign(sequence=rng.permutation(planted_table.sequence)))
    assert found.metrics["discovered"] == found.metrics["significant"] == 0
    assert abs(found.metrics["mean_pearson"]) < 0.15


def test_the_strongest_near_relative_names_a_discovered_motif():
    blend = replace(motif("RTTGCATMAY", "ATF4"), match="ATF4", usual_name="ATF4")
    words = {"far": "GTTGGGGCAC", "C/EBP": "ATTGCATAAT", "ATF4": "ATTGCATCAT"}
    relatives = [motif(word, family) for family, word in words.items()]
    assert MeasuredMotif(blend, [], ["a"]).with_relatives(relatives).motif.family == "C/EBP"


def test_like_samples_are_searched_together(rng):
    first, second = rng.normal(size=(2, 500))
    residuals = rng.normal(np.array([first, second, first, -first]).T, 0.5)
    assert [pool.tolist() for pool in search._pools(residuals)] == [[0, 2], [1], [3]]


def test_a_small_module_is_not_diluted(rng):
    values = rng.normal(0, 0.01, 4000)
    assert len(search._ends(values, rng)[0]) > 500
    values[:80] = 0.2
    assert 80 <= len(search._ends(values, rng)[0]) < 105
