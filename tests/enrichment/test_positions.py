"""The tests of position and strand, against naive counts and on sequences without a preference."""

import math

import numpy as np
import pytest
from helpers import encode, matrix_of, random_dna, reverse_complement

from cknseq.enrichment.positions import (
    Alignment,
    Distribution,
    is_palindrome,
    log10_binomial_tail,
    strand_bias,
)
from cknseq.site_search.finder import SiteFinder, Sites

WORD = "TGACGCAATC"


def sites_in(texts, word=WORD, groups=None, zero=0, threshold=15):
    sequences = encode(texts)
    groups = np.arange(len(texts)) if groups is None else groups
    alignment = Alignment.of(sequences, np.full(len(texts), zero), groups)
    found = SiteFinder(sequences).all(matrix_of(word, 0.01), threshold)
    return alignment.independent(found, len(word)), alignment


def best_interval(texts, **options):
    sites, alignment = sites_in(texts, **options)
    return Distribution.of(sites, len(WORD), alignment).best_interval(alignment.span)


def with_word(rng, start, length=200, word=WORD):
    return random_dna(rng, start) + word + random_dna(rng, length - start - len(word))


@pytest.mark.parametrize(("count", "total", "chance"), [(0, 5, 0.3), (7, 20, 0.1), (60, 60, 0.5)])
def test_the_binomial_tail_is_exact(count, total, chance):
    terms = (
        math.comb(total, k) * chance**k * (1 - chance) ** (total - k)
        for k in range(count, total + 1)
    )
    expected = math.log10(sum(terms))
    assert log10_binomial_tail(count, total, chance) == pytest.approx(expected, abs=1e-9)


def test_chance_counts_the_windows_of_known_letters(rng):
    texts = [random_dna(rng, length, "ACGT" * 9 + "N") for length in rng.integers(40, 90, 30)]
    zeros, rows = rng.integers(0, 40, 30), np.arange(0, 30, 2)
    first, counts = Alignment.of(encode(texts), zeros, np.arange(30)).expected_counts(rows, 7)
    naive = np.zeros(len(counts))
    for row in rows:
        starts = [at for at in range(len(texts[row]) - 6) if "N" not in texts[row][at : at + 7]]
        naive[np.array(starts) + 3 - zeros[row] - first] += 1 / len(starts)
    assert counts == pytest.approx(naive)


def test_a_planted_interval_is_found(rng):
    starts = [*rng.integers(25, 46, 60), *rng.integers(0, 191, 40)]
    interval = best_interval([with_word(rng, start) for start in starts], zero=150)
    assert (interval.first, interval.last, interval.is_preferred) == (-120, -100, True)
    assert interval.fraction == np.mean([25 <= start <= 45 for start in starts])
    assert interval.chance == pytest.approx(21 / 191)


@pytest.mark.parametrize("count", [15, 300])
def test_even_sites_give_valid_p_values(count, rng):
    sequences = encode([random_dna(rng, length) for length in rng.integers(100, 400, count)])
    rows = np.arange(count)
    alignment, p_values = Alignment.of(sequences, sequences.lengths // 2, rows), []
    for _ in range(400):
        starts = sequences.offsets[:-1] + rng.integers(0, sequences.lengths - 9)
        sites = Sites(rows, starts, rng.random(count) < 0.5, np.ones(count))
        interval = Distribution.of(sites, 10, alignment).best_interval(alignment.span)
        p_values.append([interval.log10_p, strand_bias(sites, 10, sequences).log10_p])
    assert (np.mean(np.array(p_values) <= math.log10(0.05), axis=0) <= 0.07).all()


def test_equal_sites_do_not_favour_the_start(rng):
    texts = [
        "".join(with_word(rng, start, 100) for start in rng.integers(0, 91, 3)) for _ in range(300)
    ]
    assert not best_interval(texts).is_preferred


def test_copies_and_padding_are_no_preference(rng):
    texts = [with_word(rng, start) for start in rng.integers(0, 191, 60)]
    copies = texts + texts[:1] * 30
    assert best_interval(copies).is_preferred
    assert not best_interval(copies, groups=np.r_[np.arange(60), np.zeros(30, int)]).is_preferred
    assert not best_interval(["N" * 300 + text for text in texts]).is_preferred


def test_a_strand_is_tested_both_ways(rng):
    for forward in 5, 35:
        words = [WORD] * forward + [reverse_complement(WORD)] * (40 - forward)
        sites, alignment = sites_in([with_word(rng, 20, 50, word) for word in words])
        bias = strand_bias(sites, len(WORD), alignment.sequences)
        assert (bias.forward_fraction, bias.is_biased) == (forward / 40, True)
        assert 10**bias.log10_p == pytest.approx(
            2 * sum(math.comb(40, k) for k in range(6)) / 2**40
        )


def test_a_site_that_is_a_palindrome_has_no_strand(rng):
    texts = [with_word(rng, 20, 50, "TGCACGTGCA") for _ in range(40)]
    sites, alignment = sites_in(texts, "TGCACGTGCA")
    assert len(sites.rows) == 40
    assert strand_bias(sites, 10, alignment.sequences) is None


@pytest.mark.parametrize(
    ("word", "expected"),
    [("CACGTG", True), ("NNNTGASTCA", True), ("CTATAWAWA", False), (WORD, False)],
)
def test_palindromes(word, expected):
    assert is_palindrome(matrix_of(word, 0.05)) == expected
