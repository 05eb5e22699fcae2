"""The effects of motifs in pairs of a reference and a mutant."""

import numpy as np
import pytest
from helpers import encode, matrix_of, random_dna

from cknseq.datasets.pairs import Pairs
from cknseq.enrichment.changes import Changes, Regression
from cknseq.enrichment.mutations import mutation_effects
from cknseq.motifs.matrix import Motif

FIRST, SECOND, IDLE = "TGACGCAA", "GGATTACC", "CACTTGGT"


def motif(word, family=None):
    return Motif(word, matrix_of(word, 0.04), family=family or word)


def library(rng, count, share=0.3):
    """Each word is in every reference, and scrambled in a share of the mutants."""
    lost, references, mutants = rng.random((count, 3)) < share, [], []
    for row in lost:
        gaps, words = [random_dna(rng, 15) for _ in range(3)], (FIRST, SECOND, IDLE)
        after = [random_dna(rng, 8) if gone else one for one, gone in zip(words, row, strict=True)]
        references.append("".join(map(str.__add__, gaps, words)))
        mutants.append("".join(map(str.__add__, gaps, after)))
    return references, mutants, lost.T


def measured(references, mutants, before, after, motifs=None):
    pairs = Pairs(encode(references), encode(mutants), before, after)
    return mutation_effects(pairs, motifs or list(map(motif, (FIRST, SECOND, IDLE))), True, 2)


def test_effects_are_recovered_also_where_their_signs_cancel(rng):
    references, mutants, lost = library(rng, 1500)
    level = rng.normal(0, 3, 1500)
    change = 0.4 - 1.0 * lost[0] - np.sign(level) * lost[1]  # Any mutant is 0.4 higher.
    before, after = level + np.outer([-0.5, 0.5], change) + rng.normal(0, 0.3, (2, 1500))
    leaders = {one.motif.name: one for one in measured(references, mutants, before, after).leaders}
    assert set(leaders) == {FIRST, SECOND}
    assert [one.size for one in leaders[FIRST].effects] == pytest.approx([1] * 4, abs=0.2)
    assert [one.size for one in leaders[SECOND].effects] == pytest.approx([0, -1, 0, 1], abs=0.25)
    assert leaders[FIRST].broken == pytest.approx(lost[0].sum(), abs=10)


def test_a_made_site_counts_as_the_reverse_of_a_broken_one(rng):
    references, mutants, lost = library(rng, 400)
    before, after = rng.normal(0, 0.3, (2, 400)) + [[0], [1]] * -lost[0].astype(float)
    (broken,) = measured(references, mutants, before, after).leaders
    (made,) = measured(mutants, references, after, before).leaders
    assert (made.made, made.broken) == (broken.broken, broken.made)
    assert made.effects[0] == pytest.approx(broken.effects[0])


def test_relatives_and_overlapping_motifs_follow_the_strongest(rng):
    references, mutants, lost = library(rng, 800)
    before, after = rng.normal(0, 0.3, (2, 800)) + [[0], [1]] * -lost[0].astype(float)
    motifs = [motif("A" + FIRST[:6]), motif(FIRST[2:] + "C", FIRST), motif(FIRST)]
    found = measured(references, mutants, before, after, motifs)
    assert [one.explained_by for one in found.tested] == [None, motifs[2], motifs[2]]


@pytest.mark.parametrize("noise", [(1, 1), (1.5, 0), (0, 1.5)])
def test_regression_to_the_mean_gives_no_effect(rng, noise):
    """The pairs that lose the site have the more extreme values, and nothing changes."""
    references, mutants, lost = library(rng, 3000)
    level = rng.normal(0, 0.5 + 3 * lost[0])
    before, after = (level + rng.normal(0, size, 3000) for size in noise)
    assert measured(references, mutants, before, after).leaders == []


def test_mutants_of_one_reference_share_its_error(rng):
    """Each reference has 20 mutants, which all lose the site or all keep it."""
    texts, p_values = encode([random_dna(rng, 60) for _ in range(60)])[np.arange(1200) // 20], []
    for _ in range(200):
        before, losses = rng.normal(0, 1, 60).repeat(20), (rng.random(60) < 0.4).repeat(20)
        changes = Changes.of(Pairs(texts, texts, before, rng.normal(0, 0.3, 1200)))
        p_values.append(10 ** Regression(changes).log10_p(losses.astype(np.int8)))
    assert np.mean(np.array(p_values) <= 0.05) <= 0.05


def test_a_motif_that_every_pair_loses_is_the_target_and_has_no_test(rng):
    references = [random_dna(rng, 20, "CT") + FIRST for _ in range(100)]
    mutants = [text[:20] + "TTTTTTTT" for text in references]
    found = measured(references, mutants, rng.normal(2, 1, 100), rng.normal(0, 1, 100))
    assert (found.target.motif.name, found.target.broken) == (FIRST, 100)
    assert found.tested == []
