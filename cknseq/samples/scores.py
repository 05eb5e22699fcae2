"""Every motif's score in every row, at a byte each.

    score = log(1 + likelihood ratio of the best site / windows)

It is near 0 where a row has no better site than chance gives, and then grows with that site.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cknseq.enrichment.known import MIN_SCORE_RANGE
from cknseq.motifs.matrix import Motif
from cknseq.motifs.scoring import log_odds
from cknseq.progress import progress
from cknseq.sequences import Codes, Floats, Sequences
from cknseq.site_search.bank import Bank, Words
from cknseq.threads import in_threads

_BITS_BELOW_CHANCE = 4  # A weaker site would score under 0.06.
_BASES_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class MotifScores:
    """Quantised scores: `levels` (motifs, rows) index each motif's `values` (motifs, 256)."""

    levels: Codes
    values: Floats
    both_strands: bool

    @classmethod
    def of(
        cls, motifs: Sequence[Motif], sequences: Sequences, both_strands: bool, threads: int
    ) -> Self:
        weights = [log_odds(motif.probabilities) for motif in motifs]
        chance = np.log2((1 + both_strands) * np.median(sequences.lengths))
        lowest = np.array([matrix.max(1).sum() - MIN_SCORE_RANGE for matrix in weights])
        banks = Bank.all_of(weights, lowest.clip(max=chance - _BITS_BELOW_CHANCE), both_strands)
        levels = np.empty((len(motifs), len(sequences)), np.uint8)
        values = np.empty((len(motifs), 256), np.float32)
        size = max(1, int(_BASES_AT_ONCE / sequences.lengths.mean()))
        batches = [slice(first, first + size) for first in range(0, len(sequences), size)]

        def scan(start: int, stop: int) -> None:
            for rows in batches[start:stop]:
                words = Words.of(sequences[rows], max(map(len, weights)))
                for bank in banks:
                    losses, bits = bank.best(words)
                    levels[bank.members, rows] = losses[:, : len(bank.members)].T
                    values[bank.members] = np.log1p(np.exp2(bits - chance))
                advance(len(words.offsets) - 1)

        with progress("scoring motifs", len(sequences), "row") as advance:
            in_threads(scan, len(batches), threads)
        return cls(levels, values, both_strands)

    def __len__(self) -> int:
        return len(self.levels)

    def of_motifs(self, numbers: slice | list[int]) -> Self:
        return replace(self, levels=self.levels[numbers], values=self.values[numbers])

    def in_rows(self, rows: slice) -> Floats:
        """Shape (motifs, rows)."""
        pairs = zip(self.values, self.levels[:, rows], strict=True)
        return np.stack([values.take(levels) for values, levels in pairs])
