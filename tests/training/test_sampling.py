import numpy as np
import pytest
from helpers import planted

from cknseq.datasets.reading import read_dataset
from cknseq.training.hyperparameters import Hyperparameters
from cknseq.training.sampling import Sampler, TaskSampler


def sampler_of(dataset, rng, task=0, **chosen):
    return TaskSampler(task, dataset, Hyperparameters(1, 0, 0, 1, **chosen), 12, rng)


def texts_of(batch, target):
    return list(batch.sequences[batch.targets == target].strings())


def test_every_epoch_has_each_positive_once_and_new_shuffles(rng):
    strings = planted(rng, 30, {})
    sampler = sampler_of(read_dataset(strings, None), rng)
    batches = [sampler.draw(pairs) for pairs in (20, 25, 45)]
    positives, negatives = (
        [text for batch in batches for text in texts_of(batch, target)] for target in (1, 0)
    )
    for epoch in range(3):
        assert sorted(positives[30 * epoch : 30 * epoch + 30]) == sorted(strings)
    assert len(set(negatives) - set(strings)) == 90
    assert list(map(sorted, positives)) == list(map(sorted, negatives))


def test_a_batch_has_the_targets_and_weights_of_its_rows(rng):
    dataset = read_dataset(planted(rng, 10, {}), planted(rng, 15, {})).select(rng.permutation(25))
    sampler = sampler_of(dataset, rng, negative_weight=4.0)
    sampler.refocus(None)
    batch, texts = sampler.draw(40), list(dataset.sequences.strings())
    rows = [texts.index(text) for text in batch.sequences.strings()]
    assert (batch.targets == dataset.targets[rows]).all()
    assert (batch.weights == 1).all()
    assert (batch.class_weights == np.where(batch.targets, 1, 4)).all()
    assert batch.offsets == pytest.approx(np.log(1 / 4))


def test_tasks_are_drawn_equally_whatever_their_size(rng):
    tasks = [
        sampler_of(read_dataset(["ACG"[task] * 30] * count, None), rng, task)
        for task, count in enumerate((10, 1000, 50))
    ]
    batch = Sampler(tasks, rng).draw(300)
    assert np.bincount(batch.tasks).tolist() == [200] * 3
    assert [text[0] for text in batch.sequences.strings()] == ["ACG"[task] for task in batch.tasks]


@pytest.mark.parametrize("is_sorted", [True, False])
def test_early_positives_are_drawn_more_only_if_they_score_higher(is_sorted, rng):
    strings = planted(rng, 2000, {}, 20)
    sampler = sampler_of(read_dataset(strings, None), rng, strong_ranks=500)
    sampler.refocus(lambda sample: rng.normal(size=2000) - is_sorted * np.linspace(0, 1, 2000))
    drawn = texts_of(sampler.draw(20_000), 1)
    early, late = (
        sum(map(set(part).__contains__, drawn)) for part in (strings[:100], strings[-100:])
    )
    assert sampler.favours_strong == is_sorted
    assert early / late == pytest.approx(4.46 if is_sorted else 1, rel=0.1)
