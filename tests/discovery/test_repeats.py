from helpers import encode, random_dna, reverse_complement

from cknseq.discovery.repeats import mask_repeats


def test_only_the_later_copy_of_a_repeat_is_masked(rng):
    word, left = random_dna(rng, 22), random_dna(rng, 80)
    strings = [word + "N" + left[:20], left + "N" + reverse_complement(word), word[1:]]
    masked = list(mask_repeats(encode(strings)).strings())
    assert masked == [strings[0], left[:31] + "N" * 72, strings[2]]


def test_an_adapter_is_no_repeat(rng):
    adapter = random_dna(rng, 25)
    strings = [adapter + random_dna(rng, 30) + adapter[::-1] for _ in range(400)]
    assert list(mask_repeats(encode(strings)).strings()) == strings
