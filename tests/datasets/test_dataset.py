from dataclasses import replace

import numpy as np
import pytest
from helpers import planted
from sklearn.metrics import average_precision_score, roc_auc_score

from cknseq.datasets.dataset import HELD_OUT
from cknseq.datasets.metrics import Ranking
from cknseq.datasets.reading import read_dataset
from cknseq.formats.genome import Genome
from cknseq.formats.sequence_file import Reader


def test_a_row_keeps_its_target_group_and_fold_in_any_order(rng):
    positives, negatives = planted(rng, 4, {}), planted(rng, 3, {})
    groups, folds = np.arange(7), np.array([0, 0, 1, 1, 0, 1, 0])
    dataset = replace(read_dataset(positives, negatives), groups=groups, folds=folds)
    held_out = dataset.select(np.array([5, 0, 3, 6, 2])).held_out
    assert list(held_out.positives.sequences.strings()) == [positives[3], positives[2]]
    assert list(held_out.negatives.sequences.strings()) == [negatives[1]]
    assert (held_out.targets.tolist(), held_out.groups.tolist()) == ([0, 1, 1], [5, 3, 2])
    assert replace(dataset, folds=HELD_OUT * (dataset.targets == 1)).held_out is None


def test_only_the_class_that_came_as_peaks_has_coordinates(world, rng):
    reader, texts = Reader(Genome(world.genome)), planted(rng, 3, {})
    for inputs, located in ((world.peaks, texts), 0), ((texts, world.peaks), 1):
        classes = read_dataset(*inputs, reader).classes
        assert classes[1 - located].coordinates is None
        assert len(classes[located].coordinates.starts) == len(world.summits)


def test_metrics_equal_scikit_learns_with_ties(rng):
    positives, negatives = rng.normal(1, 1, 70).round(), rng.normal(0, 1, 200).round()
    labels, scores = np.arange(270) < 70, np.r_[positives, negatives]
    ranking = Ranking.of(positives, negatives)
    assert ranking.auroc == pytest.approx(roc_auc_score(labels, scores))
    assert ranking.auprc == pytest.approx(average_precision_score(labels, scores))
