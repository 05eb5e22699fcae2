"""The pairs of a reporter assay: a reference and a mutant, each with a value."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np

from cknseq.errors import DataError
from cknseq.sequences import Records, Sequences

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Pairs:
    """The values are logarithms where the targets are."""

    references: Sequences
    mutants: Sequences
    reference_values: np.ndarray
    mutant_values: np.ndarray

    @classmethod
    def of(cls, records: Records, column: str, is_log: bool) -> Self | None:
        """From the records that have both sequences and both values."""
        if (mutants := records.mutants) is None:
            return None
        values = np.stack([records.values[column], mutants.values[column]])
        is_whole = (values > 0 if is_log else np.isfinite(values)).all(0)
        is_whole &= (records.sequences.lengths > 0) & (mutants.sequences.lengths > 0)
        where, needed = f"{records.source}, {column!r}", "both values" + " above 0" * is_log
        if not is_whole.any():
            raise DataError(f"{where}: no row has a mutant and {needed}")
        lacking = f"; {(~is_whole).sum():,} more row(s) do not have a mutant and {needed}"
        log.info(f"{where}: {is_whole.sum():,} pairs{lacking * (not is_whole.all())}")
        values = np.log2(values[:, is_whole]) if is_log else values[:, is_whole]
        return cls(records.sequences[is_whole], mutants.sequences[is_whole], *values)

    def __len__(self) -> int:
        return len(self.references)

    @property
    def changes(self) -> np.ndarray:
        return self.mutant_values - self.reference_values
