"""A value for each peak, sequence or gene in each sample."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cknseq.sequences import Floats, Indices, Records

GROUPS = "groups"  # A kind of values beside `VALUE_KINDS`: 1 where a row is in a group.


@dataclass(frozen=True, eq=False)
class SampleTable:
    """Records with their `values` (records, samples), NaN if missing, of the input's `kind`."""

    records: Records
    samples: list[str]
    values: Floats
    kind: str | None = None

    @classmethod
    def of_groups(
        cls, records: Records, rows: Indices, groups: Indices, names: list[str], signs: Any = 1
    ) -> Self:
        """A table of memberships: record `rows[n]` is in group `groups[n]`, and perhaps others."""
        values = np.zeros((len(records), len(names)), np.float32)
        values[rows, groups] = signs
        return cls(records, names, values, GROUPS)

    def select(self, rows: Indices) -> Self:
        return replace(self, records=self.records.select(rows), values=self.values[rows])
