"""Few peaks, many motifs, and inputs whose sequences are not independent or not alike."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import likeness, matrix_of, planted, random_dna, reverse_complement, write_fasta
from simulation import WORD

import cknseq


def discover(source, folder, **options):
    motifs = cknseq.discover(source, folder, filters=16, **options).motifs
    return motifs, pd.read_csv(folder / "motifs.tsv", sep="\t", keep_default_na=False)


def has(motifs, word):
    return any(likeness(matrix_of(word), one.probabilities) > 0.9 for one in motifs)


def with_errors(text, rate, rng):
    return "".join(rng.choice(list("ACGT")) if rng.random() < rate else one for one in text)


def test_thirty_peaks_are_enough(rng, tmp_path):
    (motif,), _ = discover(planted(rng, 30, {WORD: 0.6}), tmp_path)
    assert has([motif], WORD)


def test_twelve_unlike_motifs_come_out_once_each(rng, tmp_path):
    words = []
    while len(words) < 12:
        word = random_dna(rng, 10)
        words += [word] * all(likeness(matrix_of(word), matrix_of(one)) < 0.5 for one in words)
    sequences = [one for word in words for one in planted(rng, 100, {word: 0.8})]
    motifs, _ = discover(rng.permutation(sequences).tolist(), tmp_path)
    assert len(motifs) == 12
    assert all(has(motifs, word) for word in words)


def test_a_composite_and_its_part_are_both_reported(rng, tmp_path):
    part, composite = "CCWTTGTT", "CCWTTGTTATGCAAAT"
    motifs, _ = discover(
        planted(rng, 500, {part: 0.8}) + planted(rng, 300, {composite: 1}), tmp_path
    )
    assert sorted(one.width for one in motifs) == [len(part), len(composite)]
    assert has(motifs, composite)


def test_an_exact_long_word_comes_out_whole_and_unflagged(rng, tmp_path):
    word = random_dna(rng, 24)
    (motif,), table = discover(planted(rng, 400, {word: 0.5}), tmp_path)
    assert motif.consensus in (word, reverse_complement(word))
    assert table["flags"][0] == ""


def test_a_constant_flank_is_flagged_and_hides_nothing(rng, tmp_path):
    flank = random_dna(rng, 18)
    motifs, table = discover(
        [flank + one for one in planted(rng, 1500, {"TCACGTGA": 0.2}, 20)], tmp_path
    )
    assert table["flags"].tolist() == ["", "constant-flank"]
    assert (has(motifs[:1], "TCACGTGA"), has(motifs[1:], flank)) == (True, True)


def test_amplified_reads_with_errors_hold_no_motif(rng, tmp_path):
    originals = planted(rng, 100, {}, 20)
    reads = [with_errors(one, 0.015, rng) for one in rng.choice(originals, 2000)]
    assert discover(reads, tmp_path)[0] == []
    assert json.loads((tmp_path / "metrics.json").read_text())["matching"]["independent"] < 150


def test_a_gap_in_gc_is_reported_and_is_no_motif(rng, run, tmp_path):
    rich, poor = (
        write_fasta(tmp_path / letters, [random_dna(rng, 100, letters) for _ in range(1500)])
        for letters in ("ACGT", "AAACCGGTTT")
    )
    messages = run(
        "discover", rich, "--negatives", poor, "-o", tmp_path / "out", "--filters", 16
    ).stderr
    assert "have 50% GC" in messages
    assert "no motif was found" in messages
    assert "differ in composition" in (tmp_path / "out/report.html").read_text()


def test_what_lives_in_a_repeat_is_flagged(rng, tmp_path):
    repeat, starts = random_dna(rng, 150), rng.integers(0, 70, 250)
    copies = [with_errors(repeat[at : at + 80], 0.2, rng) for at in starts]
    sequences = rng.permutation(copies + planted(rng, 1000, {WORD: 0.2})).tolist()
    motifs, table = discover(sequences, tmp_path)
    assert has(motifs[:1], WORD)
    assert (table["flags"][0], set(table["flags"][1:])) == ("", {"repeat-like"})


def test_near_misses_are_listed_apart(rng, tmp_path, caplog):
    sequences = planted(rng, 200, {WORD: 0.15})
    assert discover(sequences, tmp_path, min_share=0.5)[0] == []
    best = pd.read_csv(tmp_path / "candidates.tsv", sep="\t").iloc[0]
    assert (best.reason, best.evalue < 1e-5) == ("below --min-share", True)
    assert best.consensus.strip("N") in (WORD, reverse_complement(WORD))
    assert "the nearest miss is" in caplog.text
    assert "Near misses" in (tmp_path / "report.html").read_text()


@pytest.fixture
def wide_peaks(world, tmp_path):
    """Of unequal widths, with the summit far from the middle, and on both strands."""
    rows = (
        f"{name}\t{at - 60}\t{at + 300 + row % 90}\t.\t0\t{'+-'[row % 2]}\t1\t-1\t-1\t60\n"
        for row, (name, at) in enumerate(world.summits[::2])
    )
    (tmp_path / "peaks").write_text("".join(rows))
    return tmp_path / "peaks"


def test_whole_peaks_are_searched_around_their_summits(wide_peaks, world, run, tmp_path):
    options = "--genome", world.genome, "--window", "given"
    run("discover", wide_peaks, *options, "-o", tmp_path, "--filters", 16)
    assert has(cknseq.read_motifs(tmp_path / "motifs.meme")[:1], WORD)
    assert pd.read_csv(tmp_path / "motifs.tsv", sep="\t").median_distance[0] < 15
    assert 395 < cknseq.load(tmp_path / "model.ckn").window < 410
    lengths = list(map(len, run("shuffle", wide_peaks, *options).stdout.split()[1::2]))
    assert lengths == (360 + np.arange(len(lengths)) % 90).tolist()
    run("scan", tmp_path / "model.ckn", world.genome, "--window", "given", status=2)


def test_wide_peaks_get_a_longer_search_window_than_the_model(wide_peaks, world, run, tmp_path):
    command = "discover", wide_peaks, "--genome", world.genome, "-o", tmp_path, "--filters", 16
    assert "sought in windows of 251 bp" in run(*command).stderr
    assert cknseq.load(tmp_path / "model.ckn").window == 101
    for site in pd.read_csv(tmp_path / "sites.tsv", sep="\t").itertuples():
        text = world.chromosomes[site.sequence_name][site.start - 1 : site.stop].upper()
        assert site.matched_sequence == (text if site.strand == "+" else reverse_complement(text))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_conserved_block_of_thirty_amino_acids_comes_out_whole(rng):
    def peptide(length):
        return random_dna(rng, length, "ACDEFGHIKLMNPQRSTVWY")

    block = peptide(30)
    proteins = [
        peptide(40) + (peptide(30) if row % 4 else block) + peptide(40) for row in range(200)
    ]
    (motif,) = cknseq.discover(proteins, alphabet="protein", filters=8).motifs
    assert motif.consensus == block
