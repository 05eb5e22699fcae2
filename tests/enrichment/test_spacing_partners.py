"""The test for a word beside a motif's sites: what it must find, and what must not fool it."""

import math

import numpy as np
import pytest
from helpers import matrix_of

from cknseq.enrichment.partners import Flanks, Partner
from cknseq.motifs.matrix import Motif
from cknseq.sequences import Sequences
from cknseq.site_search.finder import SiteFinder, Sites

SIDE, WORD, LIMIT = 45, "AGATAAG", -2


def codes(word):
    return tuple(map("ACGT".index, word))


def random_sides(rng, count):
    """Shape (sites, before and after, letters)."""
    return rng.integers(0, 4, (count, 2, SIDE))


def put(sides, rows, word, gap):
    sides[rows, 1, gap : gap + len(word)] = codes(word)


def flanks_of(sides, word=WORD):
    count, length = len(sides), 2 * SIDE + len(word)
    letters = np.c_[sides[:, 0], np.tile(codes(word), (count, 1)), sides[:, 1]].astype(np.uint8)
    finder = SiteFinder(Sequences.of_lengths(letters.ravel(), np.full(count, length)))
    starts = np.arange(count) * length + SIDE
    sites = Sites(np.arange(count), starts, np.zeros(count, bool), np.zeros(count))
    return Flanks.around(Motif("", matrix_of(word, 0.05)), range(len(word)), sites, finder)


def best(sides, word=WORD):
    return flanks_of(sides, word)[0].best(LIMIT)


def test_a_word_at_one_gap_is_a_partner(rng):
    put(sides := random_sides(rng, 600), slice(60), "CAG", 8)
    test = best(sides)
    assert (test.partner, test.gap) == (Partner(codes("CAG"), range(8, 9)), 8)
    naive = [(sides[:, 1, gap : gap + 3] == codes("CAG")).all(1).sum() for gap in range(38)]
    assert test.counts.tolist() == naive
    assert test.expected == pytest.approx(np.mean(naive[:8] + naive[9:17]), rel=0.01)
    assert flanks_of(sides)[1].best(LIMIT) is None


def test_random_flanks_pass_no_more_often_than_the_p_value_says(rng):
    passed = [flanks_of(random_sides(rng, 500))[0].best(math.log10(0.2)) for _ in range(50)]
    assert sum(map(bool, passed)) <= 10


def test_the_words_and_gaps_that_were_tried_are_paid_for(rng):
    sides = random_sides(rng, 600)
    put(sides, (sides[:, 1, 8:11] == codes("CAG")).all(1), "A", 8)
    put(sides, slice(38), "CAG", 8)
    assert -2 < flanks_of(sides)[0].test(Partner(codes("CAG"), range(8, 9))).log10_p < 2


def test_adjacent_gaps_are_tested_together(rng):
    sides = random_sides(rng, 100)
    for step in range(3):
        put(sides, slice(8 * step, 8 * step + 8), "CCTGC", 10 + step)
    assert best(sides).partner.gaps == range(10, 13)


def test_the_sides_of_a_palindrome_are_pooled(rng):
    put(sides := random_sides(rng, 400), slice(25), "CCAAT", 9)
    sides[25:50, 0, -14:-9] = codes("ATTGG")
    (flanks,) = flanks_of(sides, "TCACGTGA")
    assert 50 <= flanks.best(LIMIT).counts[9] <= 53


def test_a_word_of_the_motif_itself_needs_fewer_sites(rng):
    put(sides := random_sides(rng, 100), slice(10), "GATAA", 8)
    partner = Partner(codes("GATAA"), range(8, 9))
    own, other = (flanks_of(sides, word)[0].test(partner) for word in (WORD, "CCTGCAC"))
    assert own.log10_p < other.log10_p - 2


def test_a_word_that_touches_the_site_is_its_flank(rng):
    put(sides := random_sides(rng, 600), slice(60), "CAG", 1)
    assert best(sides) is None


def test_a_faint_flank_of_independent_letters_is_no_partner(rng):
    sides = random_sides(rng, 5000)
    for gap, letter in enumerate("CATGC", 8):
        put(sides, rng.random(len(sides)) < 0.2, letter, gap)
    assert best(sides) is None


def test_nor_is_a_word_that_is_only_depleted_nearby(rng):
    sides = random_sides(rng, 5000)
    after = sides[:, 1]
    is_lost = (after[:, :-1] == 1) & (after[:, 1:] == 2) & (rng.random((5000, SIDE - 1)) < 0.8)
    is_lost[:, 9] = False
    after[:, 1:][is_lost] = rng.choice([0, 3], is_lost.sum())
    assert best(sides) is None


def test_a_word_that_thins_out_with_distance_has_no_spacer(rng):
    sides = random_sides(rng, 40_000)
    for row, gap in enumerate(np.abs(rng.normal(10, 6, len(sides))).astype(int)):
        put(sides, row, "CTG", gap)
    assert best(sides) is None


def test_a_word_that_lacks_room_near_the_site_has_no_spacer(rng):
    sides = random_sides(rng, 20_000)
    for row, gap in enumerate(rng.integers(12, 36, len(sides))):
        put(sides, row, "CCTGC", gap)
    assert best(sides) is None


def test_old_copies_of_a_repeat_are_no_evidence(rng):
    sides = random_sides(rng, 400)
    sides[:100] = np.where(rng.random((100, 2, SIDE)) < 0.55, sides[:100], sides[0])
    put(sides, slice(100), "CCTGC", 8)
    assert best(sides) is None


def test_nor_are_a_few_that_resemble_only_their_consensus(rng):
    sides = random_sides(rng, 300)
    sides[:35] = np.where(rng.random((35, 2, SIDE)) < 0.65, sides[:35], sides[-1])
    put(sides, slice(35), "CCTGC", 8)
    assert flanks_of(sides)[0].test(Partner(codes("CCTGC"), range(8, 9))).log10_p > 0


def test_nor_are_young_copies_whose_far_flanks_are_masked(rng):
    sides = random_sides(rng, 300)
    sides[:40] = sides[0]
    sides[:40, 0] = sides[:40, 1, 22:] = 4
    assert best(sides) is None


def test_a_microsatellite_is_no_partner(rng):
    put(sides := random_sides(rng, 300), slice(40), "ACTTGC" * 4, 5)
    assert (flanks_of(sides)[0].letters[:40, 5:29] == 4).all()
    assert best(sides) is None


def test_the_sites_of_one_sequence_count_once(rng):
    put(sides := random_sides(rng, 300), slice(40), "CCTGC", 8)
    flanks = flanks_of(sides)[0]
    assert flanks.best(LIMIT)
    flanks.rows[:40] = 0
    assert flanks.best(LIMIT) is None


def test_no_sites_have_no_partner(rng):
    assert best(random_sides(rng, 0)) is None
