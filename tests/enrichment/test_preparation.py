"""Which sequences enter a contrast, and which of them lead."""

import numpy as np
import pytest
from helpers import encode, likeness, matrix_of, planted, random_dna, write_fasta

import cknseq
from cknseq.datasets.reading import read_dataset
from cknseq.datasets.values import read_value_datasets
from cknseq.discovery.values import extremes
from cknseq.enrichment import contrast as contrasts
from cknseq.enrichment import preparation
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.known import known_motifs
from cknseq.enrichment.preparation import prepare
from cknseq.formats.layouts import Choices
from cknseq.formats.sequence_file import Reader


def write_fastq(path, reads):
    path.write_text("".join(f"@read\n{one}\n+\n{'I' * len(one)}\n" for one in reads))
    return path


@pytest.mark.parametrize(
    ("write", "length", "flank", "is_ranked"),
    [
        (write_fasta, 80, 0, True),
        (write_fastq, 80, 0, False),
        (write_fasta, 30, 0, False),
        (write_fasta, 30, 25, False),
    ],
)
def test_a_sample_has_the_first_peaks_but_any_reads(
    write, length, flank, is_ranked, rng, tmp_path, monkeypatch
):
    monkeypatch.setattr(contrasts, "SAMPLE_BASES", 1)
    monkeypatch.setattr(contrasts, "MIN_SAMPLE", 1000)
    adapter = random_dna(rng, flank)
    path = write(tmp_path / "input", [adapter + one for one in planted(rng, 1200, {}, length)])
    sample = prepare(read_dataset(path, None), True, rng)[0].sample(rng)
    assert sample.count == 1000
    assert (sample.ranks.max() < 1000) == is_ranked


def test_each_class_has_its_own_kind_of_order(rng, tmp_path):
    reads = write_fastq(tmp_path / "reads", planted(rng, 20, {}))
    dataset = read_dataset(planted(rng, 20, {}), reads)
    assert (dataset.are_ranked, dataset.swapped.are_ranked) == ((True, False), (False, True))


def test_values_rank_reads(rng):
    values = {"y": rng.normal(size=40)}
    (dataset,) = read_value_datasets(planted(rng, 40, {}, 20), values, False, Reader(), Choices())
    assert extremes(dataset, lowest=False).are_ranked[0]


@pytest.mark.parametrize(("write", "share"), [(write_fasta, 0.5), (write_fastq, 0.2)])
@pytest.mark.parametrize("limit", [(preparation, "POSITIVE_BASES"), (contrasts, "SAMPLE_BASES")])
def test_a_sample_favours_the_first_peaks_and_no_reads(
    write, share, limit, rng, tmp_path, monkeypatch
):
    monkeypatch.setattr(*limit, 1)
    word = "TGACGCAATC"
    path = write(tmp_path / "input", planted(rng, 1000, {word: 1}, 50) + planted(rng, 4000, {}, 50))
    sample = prepare(read_dataset(path, None), True, rng)[0].sample(rng)
    carriers = sample.finder.windows(matrix_of(word), 19).rows
    has_word = np.isin(np.arange(len(sample.strata)), carriers)
    assert np.mean(has_word[sample.is_positive]) == pytest.approx(share, abs=0.04)


def test_the_first_motif_of_reads_is_that_of_most_reads(rng):
    early, common = "TGACGCAATC", "GGATTACCGT"
    reads = planted(rng, 1000, {early: 0.6}, 30) + planted(rng, 2000, {common: 0.8}, 30)
    first = cknseq.discover(reads, filters=16).motifs[0]
    assert likeness(matrix_of(common), first.probabilities) > 0.9


def test_a_few_shuffles_that_stand_in_are_announced(world, rng, run, tmp_path):
    islands = [random_dna(rng, 101, "CCCCGGGGAT") for _ in range(3)]
    peaks = write_fasta(tmp_path / "peaks.fa", islands + planted(rng, 100, {}, 101))
    arguments, words = (peaks, "--genome", world.genome), "that the genome cannot match"
    messages = run("enrich", *arguments).stderr
    assert ("too few windows" in messages, words in messages) == (True, True)
    assert "windows of matched GC" not in messages
    assert "too few windows" in run("discover", *arguments, "-o", tmp_path, "--filters", 16).stderr
    assert words in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("share", "is_enriched"), [(0.42, False), (0.7, True)])
def test_shuffles_that_stand_in_get_the_null_of_shuffles(share, is_enriched, rng):
    word = "TGACGCAATC"
    positives, negatives = (encode(planted(rng, 3000, {word: one})) for one in (share, 0.3))
    motifs, summits = [cknseq.Motif("word", matrix_of(word, 0.05))], np.full(3000, 0.5)
    for shuffles, expected in (0, True), (3000, is_enriched):
        contrast = Contrast.of_classes(positives, negatives, summits, True, rng, shuffles)
        (known,) = known_motifs(motifs, contrast, Repeats.of(positives), 1)
        assert known.is_significant == expected
