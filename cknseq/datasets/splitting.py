"""One held-out fold for all tasks, so that no site is on both sides."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cknseq.datasets import settings
from cknseq.datasets.dataset import HELD_OUT, TRAINING, Dataset
from cknseq.datasets.grouping import hold_out, hold_out_regions, related_groups
from cknseq.sequences import Indices, Mask, Regions, Sequences


def random_streams(seed: int) -> list[np.random.Generator]:
    """For the split, the fitting and the test, so that none of them disturbs another."""
    return np.random.default_rng(seed).spawn(3)


def split_tasks(
    tasks: Sequence[Dataset],
    fraction: float,
    rng: np.random.Generator,
    has_seen: Callable[[Sequences], Mask] | None = None,
) -> list[Dataset]:
    """Assign groups and folds. What a model `has_seen`, or is related to that, is not held out."""
    # One fraction for both classes, so that the held-out auPRC has the input's base rate.
    counts = [
        len(rows) * min(fraction, settings.MAX_HELD_OUT / len(task.positives))
        for task in tasks
        for rows in task.class_rows
    ]
    wanted = np.ceil(np.array(counts) - 1e-9).astype(np.int64)
    if not wanted.all():
        return list(tasks)
    sequences = Sequences.join([task.sequences for task in tasks])
    is_negative = np.concatenate([(task.targets == 0) & (not task.has_values) for task in tasks])
    sizes = [len(task.names) for task in tasks]
    owners = np.arange(len(tasks)).repeat(sizes)
    classes = np.unique(2 * owners + is_negative, return_inverse=True)[1]
    groups = related_groups(sequences, owners)
    free = ~np.isin(groups, groups[has_seen(sequences)] if has_seen else [])

    held = np.zeros(len(groups), bool)
    located = [task.coordinates for task in tasks if task.coordinates]
    if has_coordinates := all(one.coordinates for task in tasks for one in task.classes):
        starts = np.concatenate([one.starts for one in located])
        regions, unit = hold_out_regions(located[0].chromosomes, starts, free, wanted.sum(), rng)
        held = free & (regions.overlaps(starts, starts + 1) > 0)
        held = _without_leaks(held, groups, starts, sequences.lengths)
    found = np.bincount(classes[held], minlength=len(wanted))
    # Given negatives may lie elsewhere than the positives.
    if not held.any() or (len(tasks) == 1 and (3 * found < wanted).any()):
        held = free.copy()
        held[free] = hold_out(groups[free], classes[free], wanted, rng)
        if has_coordinates:
            held = _without_leaks(held, groups, starts, sequences.lengths)
        regions, unit = Regions.nothing(), "sequences"
    if any(_lacks_background(task, regions) for task in tasks):
        regions |= _some_background(tasks, fraction, rng)

    split, bounds = [], np.cumsum(sizes)[:-1]
    for task, own, mask in zip(
        tasks, np.split(groups, bounds), np.split(held, bounds), strict=True
    ):
        # A task that cannot be tested still leaves out what the others hold out, if it can.
        can_train = not any(mask[rows].all() for rows in task.class_rows)
        folds = np.where(mask & can_train, HELD_OUT, TRAINING)
        split.append(
            replace(task, groups=own, folds=folds, held_out_regions=regions, split_unit=unit)
        )
    return split if any(task.held_out for task in split) else list(tasks)


def _without_leaks(held: Mask, groups: Indices, starts: Indices, lengths: Indices) -> Mask:
    """Without what is related to a training sequence, or within reach of a shifted one."""
    reach = np.ceil(settings.SHIFT_FRACTION * lengths).astype(np.int64)
    while True:
        trained = Regions.covering((starts - reach)[~held], (starts + lengths + reach)[~held])
        clear = ~np.isin(groups, groups[~held]) & (trained.overlaps(starts, starts + lengths) == 0)
        if clear.sum() == held.sum():
            return held
        held = clear


def _lacks_background(task: Dataset, regions: Regions) -> bool:
    if task.background is None:
        return False
    room = task.background.regions.overlaps(regions.starts, regions.ends).sum()
    return bool(room < settings.MIN_BACKGROUND_WINDOWS * task.sequences.lengths.mean())


def _some_background(
    tasks: Sequence[Dataset], fraction: float, rng: np.random.Generator
) -> Regions:
    """Held-out regions for genomic negatives, where the positives' own offer no room."""
    background = next(task.background for task in tasks if task.background)
    if not background.regions.size:
        return Regions.nothing()
    count = settings.BACKGROUND_SAMPLE
    starts = background.regions.sample(np.ones(count, np.int64), rng)[0]
    free, wanted = np.ones(len(starts), bool), int(max(fraction, 0.05) * count)
    return hold_out_regions(background.genome.chromosomes, starts, free, wanted, rng)[0]
