"""Sequences as a user brought them: named, perhaps labelled, and of known origin."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cknseq.sequences.collection import Indices, Sequences


@dataclass(frozen=True, eq=False)
class Records:
    """The content of one input.

    Attributes:
        labels: True for bound and False for unbound, where the input says.
        source: What messages call the input.
        sha256: The digest of the input as it was stored.
    """

    names: list[str]
    sequences: Sequences
    labels: NDArray[np.bool_] | None
    source: str
    sha256: str

    def __len__(self) -> int:
        return len(self.names)

    def select(self, rows: Indices) -> Self:
        return replace(
            self,
            names=[self.names[row] for row in rows],
            sequences=self.sequences[rows],
            labels=None if self.labels is None else self.labels[rows],
        )
