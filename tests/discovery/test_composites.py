"""Composites and spacer variants that are too rare for the search to grow them from a seed."""

import pandas as pd
import pytest
from helpers import likeness, matrix_of, planted, random_dna, reverse_complement

import cknseq
from cknseq.enrichment.partners import Flanks

GATA, COMPOSITE = "AGATAAGA", "CTG" + "N" * 8 + "AGATAAGA"
LEFT, RIGHT = "TCAGCACC", "GGACAGCG"


def mixed(rng, counts):
    sequences = [text for word, count in counts.items() for text in planted(rng, count, {word: 1})]
    return rng.permutation(sequences).tolist()


def table(path):
    return pd.read_csv(path, sep="\t")


def spells(motif, word):
    return motif.core in (word, reverse_complement(word))


def test_a_partner_that_is_no_motif_alone_gives_a_variant_and_a_spacing(rng, tmp_path):
    sequences = mixed(rng, {GATA: 900, COMPOSITE: 70})
    parent, composite = cknseq.discover(sequences, tmp_path, filters=16).motifs
    assert (spells(parent, GATA), composite.parent) == (True, "motif_1")
    assert likeness(matrix_of(COMPOSITE), composite.probabilities) > 0.95
    assert parent.core in composite.core
    (spacing,) = table(tmp_path / "spacings.tsv").itertuples()
    expected = ("CTG", "upstream-same") if parent.core == GATA else ("CAG", "downstream-same")
    assert (spacing.first, spacing.second, spacing.orientation) == ("motif_1", *expected)
    assert (spacing.gap, spacing.count) == (8, pytest.approx(82, abs=12))
    rows = table(tmp_path / "motifs.tsv")
    assert (rows.evalue[1], spacing.composite) == (spacing.evalue, "motif_2")
    assert rows.sequences[1] == pytest.approx(spacing.count, abs=10)
    assert rows.combined_share[0] > 0.95
    assert (tmp_path / "figures/spacing_1.svg").exists()


def test_the_evalue_allows_for_every_side_that_was_searched(rng, tmp_path, monkeypatch):
    tests, best = [], Flanks.best

    def recorded(side, limit):
        tests.append(best(side, limit))
        return tests[-1]

    monkeypatch.setattr(Flanks, "best", recorded)
    cknseq.discover(mixed(rng, {GATA: 900, COMPOSITE: 70}), tmp_path, filters=16, max_motifs=2)
    p_value = 10 ** min(test.log10_p for test in tests if test)
    assert len(tests) > 1
    evalue = table(tmp_path / "spacings.tsv").evalue.item()
    assert evalue / p_value == pytest.approx(len(tests), rel=0.06)


def test_the_network_learns_letters_that_the_word_does_not_allow(rng):
    sequences = mixed(rng, {GATA: 2500, "CTR" + COMPOSITE[3:]: 260})
    _, composite = cknseq.discover(sequences, filters=16, max_motifs=2).motifs
    assert likeness(matrix_of("CTR" + COMPOSITE[3:]), composite.probabilities) > 0.98


@pytest.mark.parametrize(("options", "spacings"), [({"max_motifs": 1}, 0), ({"min_share": 0.2}, 1)])
def test_a_composite_obeys_the_limits(options, spacings, rng, tmp_path):
    sequences = mixed(rng, {GATA: 900, COMPOSITE: 70})
    (parent,) = cknseq.discover(sequences, tmp_path, filters=16, **options).motifs
    assert spells(parent, GATA)
    assert len(table(tmp_path / "spacings.tsv")) == spacings


def test_a_wider_spacer_is_a_variant(rng, tmp_path):
    usual, wide = (LEFT + "N" * gap + RIGHT for gap in (2, 9))
    sequences = mixed(rng, {usual: 700, wide: 16})
    _, variant = cknseq.discover(sequences, tmp_path, filters=16).motifs
    assert variant.parent == "motif_1"
    assert likeness(matrix_of(wide), variant.probabilities) > 0.9
    assert table(tmp_path / "spacings.tsv")["first"].str.startswith("motif_1:").tolist() == [True]


def test_weak_sites_of_a_motif_are_no_variant(rng):
    sequences = mixed(rng, {LEFT + "NN" + RIGHT: 3000, "NNNGCACCNN" + RIGHT: 40})
    assert len(cknseq.discover(sequences, filters=16).motifs) == 1


def test_a_direct_repeat_is_a_variant_of_its_half_site(rng):
    half, repeat = "CAAGGTCA", "CAAGGTCANNNNAGGTCA"
    _, variant = cknseq.discover(mixed(rng, {half: 1200, repeat: 25}), filters=16).motifs
    assert variant.parent == "motif_1"
    assert likeness(matrix_of(repeat), variant.probabilities) > 0.9


def test_rna_has_its_partner_on_one_strand(rng, tmp_path):
    def read(partner):
        return random_dna(rng, 25) + partner + random_dna(rng, 6) + "TGTAAATA" + random_dna(rng, 25)

    sequences = [read("CGC" if row % 14 == 0 else random_dna(rng, 3)) for row in range(1000)]
    _, composite = cknseq.discover(sequences, tmp_path, alphabet="rna", filters=16).motifs
    assert (composite.core, composite.parent) == ("CGCNNNNNNUGUAAAUA", "motif_1")
    assert table(tmp_path / "spacings.tsv").orientation.tolist() == ["upstream-same"]


def test_real_gata_sites_have_tal1_beside_them(real_data):
    (peaks,) = (real_data / "chr20/peaks").glob("ChIPseq.K562.TEAD4.*")
    motifs = cknseq.discover(peaks, genome=real_data / "chr20/20.fa.gz").motifs
    assert motifs[-1].parent == next(motif.name for motif in motifs if motif.family == "GATA")
    assert likeness(matrix_of("CTGNNNNNNNNWGATAA"), motifs[-1].probabilities) > 0.85
