import numpy as np
import pytest
from helpers import encode, random_dna, reverse_complement

from cknseq.enrichment.copies import copied, in_microsatellites, without_flanks


def fractions(strings):
    sequences = encode(strings)
    return [one.mean() for one in np.split(copied(sequences)[0], sequences.offsets[1:-1])]


def mutated(text, places):
    return "".join(
        "CATG"["ACGT".index(one)] if at in places else one for at, one in enumerate(text)
    )


def test_only_the_later_copy_of_a_diverged_repeat_is_marked(rng):
    repeat = random_dna(rng, 150)
    copy = reverse_complement(mutated(repeat, range(5, 150, 18)))
    first, second, third = fractions([repeat, random_dna(rng, 150) + copy, random_dna(rng, 99)])
    assert (first, third) == (0, 0)
    assert 0.47 < second < 0.56


def test_a_long_conserved_site_is_no_copy(rng):
    site = random_dna(rng, 24)
    assert (
        np.mean(fractions([random_dna(rng, 40) + site + random_dna(rng, 40) for _ in range(50)]))
        < 0.02
    )


def test_a_short_read_with_any_one_error_is_a_copy(rng):
    read = random_dna(rng, 20)
    assert [fractions([read, mutated(read, [at])]) for at in range(20)] == [[0, 1]] * 20
    assert fractions([read, read[:14] + mutated(read[14:], range(6))]) == [0, 0]


def test_constant_ends_are_masked_and_a_constant_middle_is_not(rng):
    left, middle, right = random_dna(rng, 45), random_dna(rng, 10), random_dna(rng, 8)
    inserts = [random_dna(rng, 10) + middle + random_dna(rng, 10) for _ in range(100)]
    masked = without_flanks(encode([left + one + right for one in inserts]))
    assert list(masked.strings()) == ["N" * 45 + one + "N" * 8 for one in inserts]


@pytest.mark.parametrize(("repeat", "is_marked"), [("CAG" * 7, True), ("CAG" * 4, False)])
def test_a_microsatellite_is_marked_from_end_to_end(repeat, is_marked):
    marks = in_microsatellites(encode([f"ATTGCT{repeat}TTACGA"]))
    assert marks.tolist() == [False] * 6 + [is_marked] * len(repeat) + [False] * 6
