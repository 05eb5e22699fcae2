from dataclasses import replace

import numpy as np
import pytest
from simulation import peak_lines, simulate

import cknseq
from cknseq.datasets.background import composition
from cknseq.datasets.reading import read_dataset, read_excluded
from cknseq.datasets.splitting import split_tasks
from cknseq.errors import DataError, OptionError
from cknseq.formats.genome import Genome
from cknseq.formats.sequence_file import Reader
from cknseq.training import fit


@pytest.fixture(scope="module")
def reader(world):
    return Reader(Genome(world.genome))


def gc_fractions(sequences):
    return composition(sequences)[:, 0]


def places(records):
    names, starts = records.coordinates.named()
    return list(zip(names, starts.tolist(), strict=True))


def distances(windows, summits):
    """From the middle of each window to the nearest summit."""
    return np.array(
        [min(abs(start + 50 - at) for c, at in summits if c == name) for name, start in windows]
    )


def test_negatives_avoid_all_peaks_excluded_regions_and_gaps(world, reader, tmp_path, rng):
    (tmp_path / "peaks").write_text(
        "".join(peak_lines([s for s in world.summits if s[0] != "chr3"]))
    )
    (tmp_path / "out.bed").write_text("1\t100000\t999999999\nchrZ\t0\t5\n")
    excluded = read_excluded(tmp_path / "out.bed", reader)
    dataset = read_dataset(tmp_path / "peaks", None, reader, 20, excluded)
    background = dataset.background
    for drawn in (
        background.random(dataset.positives, 2000, rng),
        background.matched(dataset.positives, 20, 12, rng),
    ):
        windows = places(drawn)
        assert len(windows) in (2000, 400)
        assert {name for name, _ in windows} == {"chr1", "chr2"}
        assert max(start for name, start in windows if name == "chr1") + 101 <= 100_000
        assert distances(windows, world.summits).min() >= 120
        assert list(drawn.sequences.strings()) == [world.window(c, at + 50) for c, at in windows]
        assert (drawn.sequences.codes < 4).all()


def test_negatives_avoid_positives_of_unknown_place(world, reader, rng):
    dataset = read_dataset([world.window(*one) for one in world.summits], None, reader, top=20)
    windows = places(dataset.background.random(dataset.positives, 3000, rng))
    assert 101 <= distances(windows, world.summits).min() < 160


def test_matching_for_gc_and_repeats(world, reader, tmp_path, rng):
    masked = [
        (c, at) for c, at in world.summits if world.chromosomes[c][at - 50 : at + 51].islower()
    ]
    (tmp_path / "peaks").write_text("".join(peak_lines(masked)))
    dataset = read_dataset(tmp_path / "peaks", None, reader)
    positives = dataset.positives
    matched, random = (
        dataset.background.matched(positives, 1, 12, rng),
        dataset.background.random(positives, 999, rng),
    )
    ours, theirs, plain = (
        np.sort(gc_fractions(one.sequences)) for one in (positives, matched, random)
    )
    np.testing.assert_allclose(theirs, ours, atol=0.03)
    assert ours.mean() - plain.mean() > 0.04
    assert (
        reader.genome.repeat_fractions(matched.coordinates.starts, matched.sequences.lengths).mean()
        > 0.95
    )


def test_mining_prefers_hard_windows_and_its_weights_undo_that(world, reader, rng):
    dataset = read_dataset(world.peaks, None, reader)
    pool = dataset.kind.stream(dataset.positives, 5000, 12, rng)
    positives = dataset.sequences[np.zeros(50_000, np.int64)]
    usual = gc_fractions(pool.draw(positives, lambda drawn: drawn)[0]).mean()
    pool.mine(lambda windows: 40 * (gc_fractions(windows) - 0.6), negative_weight=30)
    windows, weights = pool.draw(positives, lambda drawn: drawn)
    assert gc_fractions(windows).mean() > usual + 0.05
    assert np.mean(weights * gc_fractions(windows)) == pytest.approx(usual, abs=0.01)


def test_many_chromosomes_are_held_out_whole(tmp_path, rng):
    world = simulate(tmp_path, [20_000] * 12)
    (split,) = split_tasks(
        [read_dataset(world.peaks, None, Reader(Genome(world.genome)))], 0.2, rng
    )
    sides = [
        {
            name
            for part in (side.positives, side.background.matched(side.positives, 2, 12, rng))
            for name, _ in places(part)
        }
        for side in (split.training, split.held_out)
    ]
    assert (split.split_unit, len(sides[0]), len(sides[1])) == ("chromosomes", 10, 2)


def test_blocks_keep_overlapping_windows_and_negatives_apart(world, reader, tmp_path, rng):
    summits = [(name, at + shift) for name, at in world.summits for shift in (0, 95, 190)]
    (tmp_path / "peaks").write_text("".join(peak_lines(summits)))
    (split,) = split_tasks([read_dataset(tmp_path / "peaks", None, reader)], 0.2, rng)
    assert split.split_unit == "blocks"
    assert 0.15 < len(split.held_out.positives) / len(summits) <= 0.201
    trained = [(name, start + 50) for name, start in places(split.training.positives)]
    assert distances(places(split.held_out.positives), trained).min() > 1000
    ours, theirs = split.training.background.regions, split.held_out.background.regions
    assert not ours.overlaps(theirs.starts, theirs.ends).any()
    assert ours.size + theirs.size == split.background.regions.size


def test_the_default_kind_of_negatives(world, reader, tmp_path):
    (tmp_path / "table").write_text("seq,label\nACGTACGTAC,1\nACGTACGTTT,0\n")
    assert read_dataset(tmp_path / "table", None, reader).negatives_kind == "labelled"
    assert read_dataset(["ACGT"], None, reader).negatives_kind == "genomic"
    assert read_dataset(world.peaks, "shuffle", reader).negatives_kind == "shuffle"
    with pytest.raises(OptionError, match="add --genome"):
        read_dataset(["ACGT"], "genomic", replace(reader, genome=None))


def test_a_genome_without_room_is_refused(world, tmp_path):
    (tmp_path / "all.bed").write_text("".join(f"{c}\t0\t999999\n" for c in world.chromosomes))
    with pytest.raises(DataError, match="too little sequence"):
        cknseq.train(world.peaks, genome=world.genome, exclude=tmp_path / "all.bed")


def test_the_width_is_15_whatever_the_test_says(world, genomic_model, monkeypatch):
    assert cknseq.load(genomic_model).architecture.width == 15
    monkeypatch.setattr(fit, "MIN_TO_DETECT", 10)
    model = cknseq.train(world.peaks, genome=world.genome, filters=8, top=150)
    ((width, auprc),) = model.history["training"]["detection_auprc_by_width"].items()
    assert (model.architecture.width, width) == (15, "15")
    assert auprc > 0.01  # Chance gives 15 in 100,000.
    model = cknseq.train(world.peaks, genome=world.genome, width=8, filters=8, window=60, top=50)
    assert (model.architecture.width, model.window) == (8, 60)
    scores = cknseq.predict(model, world.peaks, genome=world.genome)["peaks"]
    assert scores.iloc[0] == cknseq.predict(model, [world.window(*world.summits[0], 60)]).iloc[0, 0]


def test_places_without_a_signal_give_no_motif(world, tmp_path):
    (tmp_path / "peaks").write_text(
        "".join(peak_lines([(c, at + 700) for c, at in world.summits[:300]]))
    )
    found = cknseq.discover(tmp_path / "peaks", genome=world.genome, filters=16, width=10)
    assert found.motifs == []
    assert abs(found.metrics["tasks"]["peaks"]["auroc"] - 0.5) < 0.15


def test_short_positives_are_no_negatives(world, reader, rng):
    texts = [world.window(*one, 24) for one in world.summits]
    dataset = read_dataset(texts, None, reader)
    assert not set(
        dataset.background.random(dataset.positives, 50_000, rng).sequences.strings()
    ) & set(texts)


def test_negatives_that_cannot_be_matched_are_announced(world, genomic_model, caplog):
    cknseq.evaluate(genomic_model, ["GGCCGCGGGCCCAGCG" * 6] * 20, genome=world.genome)
    assert "too few windows to match" in caplog.text


def test_both_classes_are_held_out_wherever_they_lie(world, reader, tmp_path, rng):
    for name, wanted in (("positives", "chr1"), ("negatives", "chr3")):
        (tmp_path / name).write_text(
            "".join(peak_lines([s for s in world.summits if s[0] == wanted]))
        )
    (tmp_path / "out").write_text("chr1\t0\t200000\n")
    given = read_dataset(tmp_path / "positives", tmp_path / "negatives", reader)
    drawn = read_dataset(
        tmp_path / "positives", None, reader, None, read_excluded(tmp_path / "out", reader)
    )
    for dataset in (given, drawn) * 10:
        (split,) = split_tasks([dataset], 0.1, rng)
        assert min(len(split.held_out.positives), len(split.held_out.draw_negatives(12, rng))) >= 3
