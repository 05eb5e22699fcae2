"""For each rule of the search, an input that needs it. The twelve motifs of another test do too."""

import numpy as np
import pandas as pd
import pytest
from helpers import likeness, matrix_of, planted, random_dna, reverse_complement

import cknseq

WORD = "TGACGCAATC"


def table(path):
    return pd.read_csv(path, sep="\t")


def spells(motif, word):
    return motif.consensus in (word, reverse_complement(word))


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_a_half_site_is_a_variant_of_the_whole_site(backend, rng, tmp_path):
    whole, half = "TCAGCACCNNGGACAGCG", "TGGACAGCG"
    sequences = planted(rng, 400, {whole: 0.9}) + planted(rng, 250, {half: 0.9})
    options = {"filters": 16, "backend": backend}
    first, second = cknseq.discover(rng.permutation(sequences).tolist(), tmp_path, **options).motifs
    assert (first.width, second.width, first.parent, second.parent) == (18, 9, "", "motif_1")
    rows = table(tmp_path / "motifs.tsv")
    assert rows.parent.fillna("NA").tolist() == ["NA", "motif_1"]
    assert rows.combined_share[0] == pytest.approx(0.9, abs=0.05)
    assert rows.positives_share[0] == pytest.approx(0.55, abs=0.05)
    assert f"{rows.combined_share[0]:.0%} with variants" in (tmp_path / "report.html").read_text()


def test_unlike_motifs_have_no_parent(discovered):
    rows = table(discovered / "motifs.tsv")
    assert len(rows) == 3
    assert rows[["parent", "combined_share"]].isna().all(axis=None)


def test_the_large_network_seeds_a_motif_that_no_word_shows(rng):
    word = "RNYNSNWNKNMNYNRNWNSNMNKNR"
    (motif,) = cknseq.discover(planted(rng, 1000, {word: 0.4}, 60)).motifs
    assert likeness(matrix_of(word), motif.probabilities) > 0.9


def test_a_word_seeds_a_motif_that_no_filter_shows(rng):
    words = {WORD: 0.9, "GGATTACCGT": 0.05}
    motifs = cknseq.discover(planted(rng, 1000, words), filters=2).motifs
    assert [spells(*pair) for pair in zip(motifs, words, strict=True)] == [True, True]


def test_a_long_site_has_firm_letters_and_no_flanks(rng):
    word = random_dna(rng, 18)
    (motif,) = cknseq.discover(planted(rng, 60, {word: 0.6}), filters=16).motifs
    assert spells(motif, word)
    assert motif.probabilities.max(1).min() > 0.9


def test_columns_that_only_fit_noise_are_not_kept(rng):
    runs = [cknseq.discover(planted(rng, 30, {WORD: 0.5}), filters=16) for _ in range(3)]
    assert [[motif.width for motif in run.motifs] for run in runs] == [[len(WORD)]] * 3


def test_a_palindrome_from_few_sites_is_symmetric(rng):
    (motif,) = cknseq.discover(planted(rng, 60, {"RTGTGANNNNNNTCACAY": 0.7}), filters=16).motifs
    np.testing.assert_allclose(motif.probabilities, motif.probabilities[::-1, ::-1], atol=1e-6)
    assert motif.consensus == "RTGTGANNNNNNTCACAY"


def test_a_short_motif_shows_by_its_place_in_long_sequences(rng):
    sequences = [random_dna(rng, 500) for _ in range(300)]
    sequences[::2] = [one[:247] + "GACCTA" + one[253:] for one in sequences[::2]]
    (motif,) = cknseq.discover(sequences, filters=16).motifs
    assert spells(motif, "GACCTA")
    assert motif.bits > 10.5


def test_the_composition_around_the_sites_is_no_part_of_the_motif(rng):
    def site():
        return random_dna(rng, 8, "ACT") + "ACTAACG" + random_dna(rng, 8, "ACT")

    sequences = [random_dna(rng, 40) + site() + random_dna(rng, 40) for _ in range(1000)]
    motif = cknseq.discover(sequences, alphabet="rna", filters=16).motifs[0]
    assert motif.consensus == "ACUAACG"


def test_the_strongest_peaks_pick_the_first_motif(rng):
    rare, common = WORD, "GGATTACCGT"
    sequences = planted(rng, 150, {rare: 0.9}) + planted(rng, 850, {common: 0.6})
    first, second = cknseq.discover(sequences, filters=16).motifs
    assert (spells(first, rare), spells(second, common)) == (True, True)
    assert second.log10_evalue < first.log10_evalue


def test_few_sites_pass_on_the_evidence_of_a_known_matrix(rng, tmp_path):
    """Ten sites are at the edge, where the seed and the processor's rounding decide a run."""
    sequences = planted(rng, 40, {"TGTTTACWY": 0.3}, 100)
    plenty = planted(rng, 300, {"TGTTTACWY": 0.9}, 100)

    def needs_the_database(seed):
        options = {"init": cknseq.train(plenty, filters=16, seed=seed), "seed": seed}
        found = cknseq.discover(sequences, tmp_path, **options).motifs
        return found and not cknseq.discover(sequences, database="CACGTG", **options).motifs

    assert any(map(needs_the_database, range(12)))
    (motif,) = table(tmp_path / "motifs.tsv").itertuples()
    assert (motif.family, motif.evalue_from[:2]) == ("FOX", "MA")
