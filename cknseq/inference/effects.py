"""What a variant does to one task's score, and to which motif."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.inference import settings
from cknseq.inference.alleles import Alleles
from cknseq.motifs.matrix import Motif, blurred
from cknseq.motifs.scoring import NullScores
from cknseq.motifs.sites import MIN_WIDTH, SiteFinder
from cknseq.sequences import Indices, Mask


@dataclass(frozen=True, eq=False)
class Effects:
    """`null` holds the sorted sizes of the changes that random variants make."""

    null: NDArray[np.float64]
    motifs: list[Motif]
    both_strands: bool

    @classmethod
    def of(
        cls, motifs: list[Motif], both_strands: bool, random_changes: NDArray[np.float64]
    ) -> Self:
        null = np.sort(np.abs(random_changes[~np.isnan(random_changes)]))
        return cls(null, [motif for motif in motifs if motif.width >= MIN_WIDTH], both_strands)

    def describe(self, alleles: Alleles, changes: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        """Columns with a row for each scored variant."""
        percentiles = 100 * np.searchsorted(self.null, np.abs(changes)) / max(len(self.null), 1)
        percentiles[np.isnan(changes) | (not len(self.null))] = np.nan
        notable = np.flatnonzero(percentiles >= settings.NOTABLE_PERCENTILE)
        chosen = np.full(len(changes), -1)
        chosen[notable] = self._motifs(alleles, notable, changes[notable] > 0)
        consensus = [motif.core for motif in self.motifs]
        matches = [motif.match or None for motif in self.motifs]
        labels = [motif.printed_name for motif in self.motifs]
        return {
            "percentile": percentiles.round(3),
            "effect": np.array(["broken", "made", None])[np.where(chosen < 0, 2, changes > 0)],
            "motif": np.array([*consensus, None], object)[chosen],
            "match": np.array([*matches, None], object)[chosen],
            "label": np.array([*labels, None], object)[chosen],
        }

    def _motifs(self, alleles: Alleles, rows: Indices, gains: Mask) -> Indices:
        """The motif with the rarest site that changes as the score does, or −1."""
        chosen, rarest = np.full(len(rows), -1), np.full(len(rows), settings.SITE_P_VALUE)
        for number, motif in enumerate(self.motifs if len(rows) else ()):
            matrix = blurred(motif.probabilities, settings.VARIANT_BLUR)
            sides = (one.surroundings(rows, len(matrix) - 1) for one in (alleles.ref, alleles.alt))
            before, after = (
                SiteFinder(one, self.both_strands).best(matrix).scores for one in sides
            )
            better, worse = np.where(gains, after, before), np.where(gains, before, after)
            p_values = NullScores.of(matrix).p_values(better)
            wins = (better > worse + settings.MIN_CHANGE_BITS) & (p_values < rarest)
            chosen[wins], rarest[wins] = number, p_values[wins]
        return chosen
