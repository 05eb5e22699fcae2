"""One held-out fold for all tasks, so that no site is on both sides."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cknseq.datasets.background import Background
from cknseq.datasets.dataset import HELD_OUT, TRAINING, Dataset
from cknseq.datasets.grouping import hold_out, hold_out_regions, related_groups
from cknseq.datasets.kinds import SHIFT_FRACTION
from cknseq.sequences import Indices, Mask, Regions, Sequences

MAX_HELD_OUT = 5000  # Positives. More would add little precision, and be lost to training.
MIN_BACKGROUND_WINDOWS = 50  # With less room for held-out negatives, more regions are held out.
BACKGROUND_SAMPLE = 2000  # Random positions that stand for the genome in choosing those regions.


def random_streams(seed: int) -> list[np.random.Generator]:
    """Independent generators for the split, the fitting and the test."""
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
        len(rows) * min(fraction, MAX_HELD_OUT / len(task.positives))
        for task in tasks
        for rows in task.class_rows
    ]
    wanted = np.ceil(np.array(counts) - 1e-9).astype(np.int64)
    if not wanted.all():
        return list(tasks)
    sequences = Sequences.join([task.sequences for task in tasks])
    sizes = [len(task.names) for task in tasks]
    firsts, classes = np.cumsum([0, *sizes]), np.empty(len(sequences), np.int64)
    members = (firsts[at] + rows for at, task in enumerate(tasks) for rows in task.class_rows)
    for number, rows in enumerate(members):
        classes[rows] = number
    groups = related_groups(sequences, np.arange(len(tasks)).repeat(sizes))
    free = ~np.isin(groups, groups[has_seen(sequences)] if has_seen else [])

    held = np.zeros(len(groups), bool)
    located = [task.coordinates for task in tasks if task.coordinates]
    if has_coordinates := all(part.coordinates for task in tasks for part in task.classes):
        starts = np.concatenate([coordinates.starts for coordinates in located])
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
    genomic = [(task.background, task.sequences) for task in tasks if task.background]
    if any(_lacks_room(*pair, regions) for pair in genomic):
        regions |= _some_background(genomic[0][0], fraction, rng)

    split = []
    for task, part in zip(tasks, map(slice, firsts, firsts[1:]), strict=True):
        # A task that cannot be tested still leaves out what the others hold out, if it can.
        can_train = not any(held[part][rows].all() for rows in task.class_rows)
        folds = np.where(held[part] & can_train, HELD_OUT, TRAINING).astype(np.uint8)
        grouped = replace(task, groups=groups[part], folds=folds)
        split.append(replace(grouped, held_out_regions=regions, split_unit=unit))
    return split if any(task.held_out for task in split) else list(tasks)


def _without_leaks(held: Mask, groups: Indices, starts: Indices, lengths: Indices) -> Mask:
    """Without what is related to a training sequence, or within reach of a shifted one."""
    reach = np.ceil(SHIFT_FRACTION * lengths).astype(np.int64)
    while True:
        trained = Regions.covering((starts - reach)[~held], (starts + lengths + reach)[~held])
        clear = ~np.isin(groups, groups[~held]) & (trained.overlaps(starts, starts + lengths) == 0)
        if clear.sum() == held.sum():
            return held
        held = clear


def _lacks_room(background: Background, positives: Sequences, regions: Regions) -> bool:
    room = background.regions.overlaps(regions.starts, regions.ends).sum()
    return bool(room < MIN_BACKGROUND_WINDOWS * positives.lengths.mean())


def _some_background(background: Background, fraction: float, rng: np.random.Generator) -> Regions:
    """Held-out regions for genomic negatives, where the positives' own offer no room."""
    if not background.regions.size:
        return Regions.nothing()
    starts = background.regions.sample(np.ones(BACKGROUND_SAMPLE, np.int64), rng)[0]
    free, wanted = np.ones(len(starts), bool), int(max(fraction, 0.05) * BACKGROUND_SAMPLE)
    return hold_out_regions(background.genome.chromosomes, starts, free, wanted, rng)[0]
