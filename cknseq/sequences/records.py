"""Sequences as a user brought them: named, perhaps labelled, and of known origin."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.sequences.collection import Indices, Sequences, is_every_row
from cknseq.sequences.regions import Coordinates, Regions

PEAKS, PROMOTERS, SEQUENCES = "peaks", "promoters", "sequences"


class Origin(NamedTuple):
    """What some records are, as far as it tells how to read their order and their positions.

    Attributes:
        upstream: The bp before each promoter's start site, where that is known.
        has_signal: Whether the peaks have a signal that ranks them.
    """

    kind: str = SEQUENCES
    upstream: int | None = None
    has_signal: bool = False


@dataclass(frozen=True, eq=False)
class Peaks:
    """What a peak file adds: all that its peaks cover, their median width, and two columns.

    Attributes:
        summits: Where each record is centred, as a fraction of its length.
    """

    covered: Regions
    width: int
    summits: NDArray[np.float64]
    signals: NDArray[np.float64]

    def select(self, rows: Indices) -> Self:
        return replace(self, summits=self.summits[rows], signals=self.signals[rows])


@dataclass(frozen=True, eq=False)
class Records:
    """The content of one input.

    Attributes:
        labels: True for bound and False for unbound, where the input says.
        source: What messages call the input.
        sha256: The digest of the input as it was stored.
        values: Measurements by their title, with NaN for a missing one.
        genes: For promoters, the number of each one's gene in the annotation.
        are_reads: Whether the format is a sequencer's.
        upstream: For promoters, the bp before the start site, where that is known.
        mutants: In a paired assay, each record's, which is empty where it has none. Their values
            are under the references' titles.
        design: The file that gave the sequences, where the input has only their names.
    """

    names: list[str]
    sequences: Sequences
    labels: NDArray[np.bool_] | None
    source: str
    sha256: str
    coordinates: Coordinates | None = None
    peaks: Peaks | None = None
    values: dict[str, np.ndarray] = field(default_factory=dict)
    genes: Indices | None = None
    are_reads: bool = False
    upstream: int | None = None
    mutants: "Records | None" = None
    design: "Records | None" = None

    def __len__(self) -> int:
        return len(self.names)

    @property
    def origin(self) -> Origin:
        if self.genes is not None:
            return Origin(PROMOTERS, self.upstream)
        if self.peaks is None:
            return Origin()
        signals = self.peaks.signals[~np.isnan(self.peaks.signals)]
        return Origin(PEAKS, has_signal=bool((signals != signals[:1]).any()))

    def select(self, rows: Indices) -> Self:
        if is_every_row(rows, len(self)):
            return self
        return replace(
            self,
            names=[self.names[row] for row in rows.data],
            sequences=self.sequences[rows],
            labels=None if self.labels is None else self.labels[rows],
            coordinates=self.coordinates and self.coordinates[rows],
            peaks=self.peaks and self.peaks.select(rows),
            values={title: column[rows] for title, column in self.values.items()},
            genes=None if self.genes is None else self.genes[rows],
            mutants=self.mutants and self.mutants.select(rows),
        )

    def strongest(self, count: int | None) -> Self:
        """The top records by signal, or else the first. A peak with no sequence does not count."""
        if self.peaks is None:
            return self.select(np.arange(len(self))[:count])
        order = np.argsort(-self.peaks.signals, kind="stable")
        return self.select(order[self.sequences.lengths[order] > 0][:count])
