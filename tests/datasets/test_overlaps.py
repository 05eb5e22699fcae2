"""Negatives that contain the positives."""

import numpy as np
import pytest
from helpers import planted, random_dna, reverse_complement, write_fasta

import cknseq
from cknseq.datasets.reading import read_dataset
from cknseq.enrichment.preparation import prepare
from cknseq.formats.genome import Genome
from cknseq.formats.layouts import Choices, Split
from cknseq.formats.sequence_file import Reader


def negatives_of(dataset):
    return list(dataset.negatives.sequences.strings())


def test_the_search_keeps_every_positive_of_a_background(rng, caplog):
    caplog.set_level("INFO", "cknseq")
    positives, others = planted(rng, 40, {"TGACGCAATC": 1.0}), planted(rng, 200, {})
    copies = positives[:20] + list(map(reverse_complement, positives[20:36]))
    dataset = read_dataset(positives, others[:100] + copies + others[100:])
    assert negatives_of(dataset) == others
    assert prepare(dataset, True, rng)[0].count == 40
    assert "36 of the 236 negatives are left out" in caplog.text


def test_evaluation_is_the_same_with_the_positives_among_the_negatives(model, rng):
    positives, others = planted(rng, 30, {"TGACGCAATC": 1.0}), planted(rng, 30, {})
    scores = cknseq.evaluate(model, positives, positives + others)
    assert scores == cknseq.evaluate(model, positives, others)


def test_only_the_top_positives_leave(rng):
    texts = planted(rng, 30, {})
    assert negatives_of(read_dataset(texts[:20], texts, top=5)) == texts[5:]


def test_two_sets_on_an_equal_footing_both_keep_what_they_share(rng, caplog):
    texts = planted(rng, 50, {})
    assert negatives_of(read_dataset(texts[:40], texts[10:])) == texts[10:]
    assert "30 of the 40 negatives are also among the positives" in caplog.text


def test_reverse_complements_may_be_all_the_negatives(rng):
    texts = planted(rng, 20, {})
    assert len(read_dataset(texts, list(map(reverse_complement, texts))).negatives) == 20


@pytest.mark.parametrize("turn", [str, reverse_complement])
@pytest.mark.parametrize(
    ("start", "end", "leaves"),
    [(0, 600, True), (260, 330, True), (100, 250, True), (350, 550, True), (351, 550, False)],
)
def test_sequences_from_the_same_place_leave(rng, tmp_path, start, end, leaves, turn):
    place, others = random_dna(rng, 600), planted(rng, 5, {})
    path = write_fasta(tmp_path / "all.fa", [*others, neighbour := turn(place[start:end])])
    assert negatives_of(read_dataset([place[200:400]], path)) == others + [neighbour] * (not leaves)


def test_a_shared_repeat_or_a_mutant_is_no_overlap(rng):
    repeat, tail = random_dna(rng, 80), random_dna(rng, 40)
    others = [random_dna(rng, 40) + repeat + random_dna(rng, 40), repeat + "A" + tail]
    others += planted(rng, 5, {})
    assert negatives_of(read_dataset([repeat + "C" + tail], others)) == others


def test_the_same_peak_with_another_summit_or_width_leaves(world, tmp_path):
    def write(name, peaks):
        rows = (f"chr1\t{at - width // 2}\t{at + width // 2}\n" for at, width in peaks)
        (tmp_path / name).write_text("".join(rows))
        return tmp_path / name

    positives = write("up.bed", [(2000, 400), (4000, 400), (6000, 400)])
    # The second overlaps only in the longer windows in which motifs are sought.
    union = write("all.bed", [(2030, 600), (4200, 900), (6000, 200), (6400, 300), (9000, 400)])
    dataset = read_dataset(positives, union, Reader(Genome(world.genome)))
    assert (dataset.negatives.coordinates.starts + 50).tolist() == [6400, 9000]


def test_a_divergent_promoter_leaves_whichever_way_the_negatives_are_given(world, tmp_path):
    places = [(2000, "+"), (1800, "-"), (5000, "+"), (8000, "-")]
    (tmp_path / "genes.bed").write_text(
        "".join(f"chr1\t{at}\t{at + 1}\tg{n}\t0\t{way}\n" for n, (at, way) in enumerate(places))
    )
    (tmp_path / "table").write_text("gene,logFC,FDR\ng0,2,0.01\ng1,0,1\ng2,0,1\ng3,0,1\n")
    reader = Reader(Genome(world.genome)).with_genes(tmp_path / "genes.bed", None)
    for dataset in (
        read_dataset(["g0"], None, reader),
        read_dataset(["g0"], ["g0", "g1", "g2", "g3"], reader),
        read_dataset(
            tmp_path / "table", None, reader, None, None, Choices(split=Split("up:unchanged"))
        ),
    ):
        assert [side.names for side in dataset.classes] == [["g0"], ["g2", "g3"]]


def test_labelled_tiles_stay_unless_they_are_copies(world, tmp_path):
    tiles = [(2000, 1), (2000, 0), (2050, 0), (5000, 0)]
    rows = "".join(f"chr1\t{at}\t{at + 100}\t{label}\n" for at, label in tiles)
    (tmp_path / "tiles").write_text("chrom\tstart\tend\tlabel\n" + rows)
    dataset = read_dataset(tmp_path / "tiles", None, Reader(Genome(world.genome)))
    np.testing.assert_array_equal(dataset.negatives.coordinates.starts, [2050, 5000])
