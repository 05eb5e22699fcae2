from itertools import combinations

import numpy as np
import pytest
from helpers import matrix_of, reverse_complement

from cknseq.motifs.alignment import (
    Overlaps,
    align,
    energy,
    mutual_correlations,
    pairwise_correlations,
)
from cknseq.motifs.similarity import CLUSTER_CORRELATION, cluster, same_motif

SHARED, FIRST = "TGACGCAATC", "GGATTACCGT"


def test_clustering_joins_shifts_and_strands_but_not_chance_parts():
    long = "TTCAGCACCACGGACAGCGCC"
    words = [SHARED, FIRST, "NN" + reverse_complement(SHARED)[1:], long, "GGACA", FIRST[:7]]
    assert cluster([matrix_of(word, 0.1) for word in words]) == [[0, 2], [1, 5], [3], [4]]


@pytest.mark.parametrize(
    ("other", "accepted"),
    [
        ("NN" + SHARED, True),
        (SHARED[2:8], True),
        (SHARED[3:] + "GGA", True),
        (SHARED[5:] + "GGAT", True),
        (FIRST, False),
    ],
)
def test_shifted_and_partial_views_are_the_same_motif(other, accepted):
    for pair in (SHARED, other), (reverse_complement(other), SHARED):
        first, second = (matrix_of(word, 0.1) for word in pair)
        assert bool(same_motif(first, [second], True)) == accepted


def test_the_closest_comes_first_with_its_placement():
    others = [matrix_of(word, 0.1) for word in (SHARED[3:], FIRST, reverse_complement(SHARED))]
    same = same_motif(matrix_of(SHARED, 0.1), others, True)
    assert list(same.items()) == [(2, (0, True)), (0, (3, False))]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("TATGCAAATA", "GYAAAYA"),  # OCT and FOX.
        ("TGCTGASTCAGCA", "TGCTGAS"),  # MAF's palindrome and its half-site.
        ("CATTGTNATGCAAAT", "ATGCAAAT"),  # A composite and its part.
    ],
)
def test_a_motif_stays_apart_from_one_that_lies_within_it(first, second):
    words = [first, second, reverse_complement(first), "N" + second]
    matrices = [
        matrix_of(word, noise) for word, noise in zip(words, (0.1, 0.1, 0.4, 0.4), strict=True)
    ]
    assert cluster(matrices) == cluster(matrices[::-1]) == [[0, 2], [1, 3]]


def test_a_blend_of_two_motifs_does_not_unite_them():
    first, second = matrix_of("TGACGCAATC"), matrix_of("TGACGCTTGG")
    matrices = [0.55 * first + 0.45 * second, first, second, first, second]
    assert cluster(matrices) == [[0, 1, 3], [2, 4]]


@pytest.mark.parametrize("both_strands", [False, True])
def test_pairwise_correlations_are_those_of_each_pair(both_strands, rng):
    matrices = [rng.dirichlet(np.full(4, 0.3), width) for width in (4, 9, 9, 17, 30)]
    expected = [
        [
            Overlaps.of(first, [second], both_strands).products.max()
            / np.sqrt(energy(first) * energy(second))
            for second in matrices
        ]
        for first in matrices
    ]
    np.testing.assert_allclose(pairwise_correlations(matrices, both_strands), expected, atol=1e-5)


def test_clusters_are_those_of_average_linkage(rng):
    roots = rng.dirichlet(np.full(4, 0.2), (3, 8))
    matrices = [np.tensordot(rng.dirichlet(np.full(3, 0.5)), roots, 1) for _ in range(60)]
    matrices += matrices[:10]  # Ties.
    likeness = pairwise_correlations(matrices)
    groups = [[row] for row in range(len(matrices))]
    while len(groups) > 1:
        means = ((likeness[np.ix_(a, b)].mean(), a, b) for a, b in combinations(groups, 2))
        mean, first, second = max(means)
        if mean < CLUSTER_CORRELATION:
            break
        groups = [group for group in groups if group not in (first, second)] + [first + second]
    assert 3 <= len(groups) < 60
    assert cluster(matrices) == sorted(map(sorted, groups))
    assert cluster(matrices[:1]) == [[0]]
    assert cluster([]) == []


def test_the_three_forms_of_a_correlation_agree(rng):
    matrix, *others = (rng.dirichlet(np.full(4, 0.3), width) for width in (9, 4, 9, 20))
    expected = pairwise_correlations([matrix, *others])[0, 1:]
    assert mutual_correlations(matrix, others) == pytest.approx(expected, abs=1e-6)
    for other in others:
        overlaps = Overlaps.of(matrix, [other])
        each = overlaps.products[0] / np.sqrt(energy(matrix) * overlaps.other_energies[0])
        assert align(matrix, other) == (
            overlaps.placement(each.argmax()),
            pytest.approx(each.max()),
        )
