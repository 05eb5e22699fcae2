import pytest
from helpers import matrix_of, reverse_complement

from cknseq.motifs import settings
from cknseq.motifs.similarity import cluster, same_motif

SHARED, FIRST = "TGACGCAATC", "GGATTACCGT"


def test_clustering_joins_shifts_and_strands_but_not_chance_parts():
    long = "TTCAGCACCACGGACAGCGCC"
    words = [SHARED, FIRST, "NN" + reverse_complement(SHARED)[1:], long, "GGACA", FIRST[:7]]
    assert cluster([matrix_of(word, 0.1) for word in words]) == [[0, 2], [1, 5], [3], [4]]


@pytest.mark.parametrize(
    ("other", "accepted"),
    [
        ("NN" + SHARED, "filters experiments"),
        (SHARED[2:8], "filters experiments"),
        (SHARED[3:] + "GGA", "filters"),
        (SHARED[5:] + "GGAT", "filters"),
        (FIRST, ""),
    ],
)
def test_each_tolerance_accepts_what_it_is_for(other, accepted):
    tolerances = settings.FILTERS, settings.EXPERIMENTS
    for name, tolerance in zip(["filters", "experiments"], tolerances, strict=True):
        for pair in (SHARED, other), (reverse_complement(other), SHARED):
            first, second = (matrix_of(word, 0.1) for word in pair)
            assert bool(same_motif(first, [second], tolerance, True)) == (name in accepted.split())


def test_the_closest_comes_first_with_its_placement():
    others = [matrix_of(word, 0.1) for word in (SHARED[3:], FIRST, reverse_complement(SHARED))]
    same = same_motif(matrix_of(SHARED, 0.1), others, settings.FILTERS, True)
    assert list(same.items()) == [(2, (0, True)), (0, (3, False))]
