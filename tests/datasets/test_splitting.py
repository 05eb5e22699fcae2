import numpy as np
import pytest
from helpers import encode, planted, random_dna, reverse_complement
from simulation import peak_lines

from cknseq.datasets import grouping
from cknseq.datasets.grouping import hold_out, related_groups
from cknseq.datasets.reading import read_dataset
from cknseq.datasets.splitting import split_tasks
from cknseq.formats.genome import Genome
from cknseq.formats.sequence_file import Reader


def test_copies_and_overlaps_share_a_group(rng):
    genome, short = random_dna(rng, 400), random_dna(rng, 15)
    overlapping = [genome[:100], reverse_complement(genome[60:160]), genome[120:220]]
    strings = [*overlapping, genome[300:], short, reverse_complement(short), short]
    assert related_groups(encode(strings)).tolist() == [0, 0, 0, 3, 4, 4, 4]


def test_a_common_adapter_joins_nothing(rng):
    adapter = random_dna(rng, 60)
    groups = related_groups(encode([adapter + "N" + random_dna(rng, 50) for _ in range(200)]))
    assert len(set(groups)) == 200


def test_hold_out_takes_whole_groups_up_to_each_quota(rng):
    groups, classes = rng.integers(0, 400, 1000), rng.integers(0, 2, 1000)
    held = hold_out(groups, classes, np.array([50, 80]), rng)
    assert not set(groups[held]) & set(groups[~held])
    assert np.bincount(classes[held]).tolist() == [50, 80]


def test_the_split_never_parts_a_sequence_from_its_reverse_complement(rng):
    strings = planted(rng, 100, {})
    dataset = read_dataset(strings + [reverse_complement(text) for text in strings], None)
    (split,) = split_tasks([dataset], 0.2, rng)
    training, held_out = split.training, split.held_out
    held = set(held_out.positives.sequences.strings())
    assert (len(training.positives), len(held)) == (160, 40)
    assert held == {reverse_complement(text) for text in held}
    assert (split.groups[:100] == split.groups[100:]).all()
    assert np.bincount(split.folds).tolist() == [160, 40]


def test_a_task_that_cannot_be_tested_still_keeps_off_the_others_held_out(rng):
    texts = planted(rng, 100, {})
    tasks = read_dataset(texts, None), read_dataset(texts[:50], [random_dna(rng, 60)] * 10)
    first, second = split_tasks(tasks, 0.2, rng)
    assert second.held_out is None
    assert not set(first.held_out.positives.names) & set(second.training.positives.names)


@pytest.mark.parametrize("budget", [8_000_000, 5000])
def test_a_site_of_many_tasks_stays_on_one_side(budget, rng, monkeypatch):
    monkeypatch.setattr(grouping, "MAX_MINIMIZERS", budget)
    sites = [random_dna(rng, 150) for _ in range(30)]
    tasks = [[site[shift : shift + 80] for site in sites] for shift in range(60)]
    tasks[1] = list(map(reverse_complement, tasks[1]))
    splits = split_tasks([read_dataset(one, None) for one in tasks], 0.2, rng)
    held = {tuple(split.held_out.positives.names) for split in splits}
    assert [len(one) for one in held] == [6]


def test_peaks_of_all_tasks_share_their_blocks(world, tmp_path, rng):
    reader, tasks = Reader(Genome(world.genome)), []
    for shift, step in ((0, 1), (90, 2)):
        (tmp_path / "p").write_text(
            "".join(peak_lines([(c, at + shift) for c, at in world.summits[::step]]))
        )
        tasks.append(read_dataset(tmp_path / "p", None, reader))
    first, second = split_tasks(tasks, 0.2, rng)
    for held, trained in ((first, second), (second, first)):
        starts = held.held_out.positives.coordinates.starts[:, None]
        assert np.abs(starts - trained.training.positives.coordinates.starts).min() > 1000
