import pytest
from helpers import matrix_of, planted

import cknseq
from cknseq.formats.motif_file import read_database
from cknseq.motifs.complexity import LOW_COMPLEXITY, flags


@pytest.mark.parametrize(
    ("word", "is_flagged"),
    [
        ("TTAGGG" * 4, True),
        ("GGAAT" * 4, True),
        ("CAG" * 3, True),
        ("AGGTCA" * 2, False),
        ("AGGTCANNNNAGGTCANNNNAGGTCA", False),
        ("GAAACC" * 3 + "G", False),
    ],
)
def test_a_tandem_repeat_has_more_copies_than_a_factor_binds(word, is_flagged):
    assert flags(matrix_of(word, 0.1), has_sites=True) == (LOW_COMPLEXITY,) * is_flagged


def test_long_units_flag_only_a_satellite_in_jaspar(monkeypatch):
    def flagged():
        return {one for one in motifs if flags(one.probabilities, has_sites=True)}

    motifs = read_database("all")
    by_any = flagged()
    monkeypatch.setattr("cknseq.motifs.complexity.REPEAT_COPIES", dict.fromkeys(range(1, 5), 3))
    (satellite,) = by_any - flagged()
    assert satellite.consensus.startswith("ATTCCATTC")


@pytest.mark.parametrize(("copies", "flag"), [(2, ""), (4, "repeat-like")])
def test_a_short_matrix_is_flagged_by_the_arrays_that_its_sites_lie_in(copies, flag, rng):
    motif = cknseq.Motif("two_units", matrix_of("TTAGGG" * 2, 0.05))
    table = cknseq.enrich(planted(rng, 300, {"TTAGGG" * copies: 0.3}), database=[motif])
    assert (table.q[0] < 1e-6, table["flags"][0] or "") == (True, flag)
