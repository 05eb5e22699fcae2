"""The sequences of one task, each with its target, group and fold."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from cknseq.datasets.background import MIN_CLASS_SIZE, Background
from cknseq.datasets.flanks import are_reads
from cknseq.datasets.kinds import Kind, Labelled
from cknseq.datasets.pairs import Pairs
from cknseq.errors import DataError
from cknseq.limits import MAX_TRAINING_LENGTH
from cknseq.sequences import MISSING, Coordinates, Indices, Records, Regions, Sequences
from cknseq.sequences.collection import is_every_row, random_rows
from cknseq.sequences.introns import Introns
from cknseq.sequences.records import Origin

log = logging.getLogger(__name__)

TRAINING, HELD_OUT = 0, 1


@dataclass(frozen=True, eq=False)
class Dataset:
    """One task, with a row for each sequence. Shuffled and genomic negatives have no rows.

    Attributes:
        coordinates: A row that is not from the genome starts at `MISSING`.
        summits: Where each row is centred, as a fraction of its length.
        targets: 1 for a positive and 0 for a negative; or values, whose rows are all `positives`.
        groups: Rows of one group are copies or overlap, and stay in one fold.
        folds: `TRAINING` or `HELD_OUT`.
        sources: What messages call the positives' input and the negatives'.
        are_ranked: For each class, whether its strongest rows may come first. Reads have no order.
        kind: What the positives are compared with, or that the targets are values.
        inputs: The name, size and digest of each input.
        held_out_regions: The part of the background that is kept for the held-out fold.
        split_unit: What is held out whole: "chromosomes", "blocks" or "sequences".
        peak_width: The median, where the positives are windows in peaks.
        column: The title of the values.
        is_log: Whether the targets are their logarithms to base 2.
        origins: What the records of each class are.
        pairs: All those of a paired assay, whose references are the rows.
    """

    names: list[str]
    sequences: Sequences
    coordinates: Coordinates | None
    summits: np.ndarray
    targets: np.ndarray
    groups: Indices
    folds: np.ndarray
    sources: tuple[str, ...]
    are_ranked: tuple[bool, ...]
    kind: Kind = field(default_factory=Kind)
    inputs: tuple[dict[str, Any], ...] = ()
    held_out_regions: Regions = field(default_factory=Regions.nothing)
    split_unit: str = "sequences"
    peak_width: int = 0
    column: str = ""
    is_log: bool = False
    origins: tuple[Origin, ...] = (Origin(),)
    pairs: Pairs | None = None

    @classmethod
    def of(cls, *classes: Records) -> Self:
        """From the positives, and then any negatives."""
        sizes = list(map(len, classes))
        return cls(
            [name for records in classes for name in records.names],
            Sequences.join([records.sequences for records in classes]),
            _joined_coordinates(classes),
            summits=np.concatenate(
                [part.peaks.summits if part.peaks else np.full(len(part), 0.5) for part in classes]
            ),
            targets=np.array([1, 0][: len(classes)], np.float32).repeat(sizes),
            groups=np.arange(sum(sizes)),
            folds=np.full(sum(sizes), TRAINING, np.uint8),
            sources=tuple(records.source for records in classes),
            are_ranked=tuple(not are_reads(records) for records in classes),
            peak_width=classes[0].peaks.width if classes[0].peaks else 0,
            origins=tuple(records.origin for records in classes),
        )

    @property
    def has_values(self) -> bool:
        return self.kind.has_values

    @property
    def negatives_kind(self) -> str:
        return self.kind.name

    @property
    def background(self) -> Background | None:
        return self.kind.background

    @property
    def is_centred_on_starts(self) -> bool:
        """Whether the positives' summits are start sites, as in promoters cut from a genome."""
        return self.origins[0].upstream is not None and self.positives.coordinates is not None

    @cached_property
    def class_rows(self) -> list[Indices]:
        """The rows of the positives, and then those of any negatives."""
        if self.has_values:
            return [np.arange(len(self.names))]
        return [np.flatnonzero(self.targets == target) for target in (1, 0)[: len(self.sources)]]

    @cached_property
    def classes(self) -> list[Records]:
        classes = []
        for rows, source in zip(self.class_rows, self.sources, strict=True):
            coordinates = self.coordinates and self.coordinates[rows]
            if coordinates and (coordinates.starts == MISSING).any():
                coordinates = None
            if len(rows) and rows[-1] - rows[0] == len(rows) - 1:  # As usual, they lie together.
                start, stop = rows[0], rows[-1] + 1
                names, sequences = self.names[start:stop], self.sequences.part(start, stop)
            else:
                names, sequences = [self.names[row] for row in rows.data], self.sequences[rows]
            classes.append(Records(names, sequences, None, source, "", coordinates))
        return classes

    @property
    def positives(self) -> Records:
        return self.classes[0]

    @property
    def negatives(self) -> Records | None:
        return self.classes[1] if len(self.sources) > 1 else None

    @property
    def swapped(self) -> Self:
        """The given negatives as the positives."""
        return replace(
            self,
            targets=1 - self.targets,
            sources=self.sources[::-1],
            are_ranked=self.are_ranked[::-1],
            origins=self.origins[::-1],
        )

    @property
    def sides(self) -> list[Self]:
        """The dataset for each class that can have motifs of its own."""
        return [self, self.swapped] if self.negatives else [self]

    def as_classes(self, positives: Indices, negatives: Indices) -> Self:
        """These rows as ranked positives, against those as given negatives."""
        return replace(
            self.select(np.r_[positives, negatives]),
            targets=np.repeat(np.array([1, 0], np.float32), [len(positives), len(negatives)]),
            sources=2 * self.sources,
            are_ranked=(True, False),
            kind=Labelled(),
        )

    @cached_property
    def training(self) -> Self:
        return self._fold(TRAINING)

    @cached_property
    def held_out(self) -> Self | None:
        """The held-out fold, or `None` where it lacks a class and so can test nothing."""
        fold = self._fold(HELD_OUT)
        return fold if all(map(len, fold.class_rows)) else None

    def select(self, rows: Indices) -> Self:
        if is_every_row(rows, len(self.names)):
            return self
        return replace(
            self,
            names=[self.names[row] for row in rows.data],
            sequences=self.sequences[rows],
            coordinates=self.coordinates and self.coordinates[rows],
            summits=self.summits[rows],
            targets=self.targets[rows],
            groups=self.groups[rows],
            folds=self.folds[rows],
        )

    def sample(self, count: int, rng: np.random.Generator) -> Self:
        """Up to `count` random rows of each class, in order."""
        chosen = [rows[random_rows(len(rows), count, 0, rng)] for rows in self.class_rows]
        return self.select(np.concatenate(chosen))

    def scorable(self, width: int, minimum: int = 1) -> Self:
        """Without the sequences that have no window. Each class must keep `minimum`."""
        usable = self.sequences.window_counts(width) > 0
        roles = "measured" if self.has_values else "positive", "negative"
        for rows, source, role in zip(self.class_rows, self.sources, roles, strict=False):
            kept, lost = usable[rows].sum(), (~usable[rows]).sum()
            cause = f"{lost:,} {role} sequence(s) have no {width} known letters in a row"
            if kept < minimum:
                raise DataError(
                    f"{source} gives {kept:,} usable {role} sequence(s)"
                    f"{f' ({cause})' if lost else ''}, which is too few; at least {minimum} are "
                    "needed"
                )
            if lost:
                log.warning(f"{source}: {cause}, and are left out")
        return self.select(np.flatnonzero(usable))

    def trainable(self, width: int) -> Self:
        for rows, source in zip(self.class_rows, self.sources, strict=True):
            if (lengths := self.sequences.lengths[rows]).sum() > MAX_TRAINING_LENGTH * len(rows):
                raise DataError(
                    f"{source} has sequences of {lengths.mean():,.0f} letters on average, and the "
                    f"limit for training is {MAX_TRAINING_LENGTH:,}; give windows around the "
                    "peaks, and a genome as --genome"
                )
        return self.scorable(width, MIN_CLASS_SIZE)

    def draw_negatives(self, width: int, rng: np.random.Generator) -> Sequences:
        """The given negatives, or one shuffle or genomic window for each positive."""
        return self.kind.for_test(self.classes, width, rng)

    def _fold(self, fold: int) -> Self:
        kind = self.kind.restricted(self.held_out_regions, inside=fold == HELD_OUT)
        return replace(self.select(np.flatnonzero(self.folds == fold)), kind=kind)


def have_one_length(sequences: Sequences) -> bool:
    """Whether nearly all do. A few windows are cut short by a chromosome's end."""
    return bool(np.mean(sequences.lengths == np.median(sequences.lengths)) >= 0.9)


def _joined_coordinates(classes: tuple[Records, ...]) -> Coordinates | None:
    located = next((records.coordinates for records in classes if records.coordinates), None)
    if located is None:
        return None
    parts = [
        records.coordinates
        or Coordinates(located.chromosomes, np.full(size, MISSING), np.zeros(size, bool))
        for records, size in zip(classes, map(len, classes), strict=True)
    ]
    return Coordinates(
        located.chromosomes,
        np.concatenate([part.starts for part in parts]),
        np.concatenate([part.reverse for part in parts]),
        Introns.join([part.introns for part in parts], list(map(len, classes))),
    )
