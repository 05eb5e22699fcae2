"""Site assignment: a stretch of sequence belongs to the motif that scores it best."""

import math
from typing import NamedTuple, Self

import numpy as np

from cknseq.enrichment.contrast import Contrast
from cknseq.jit import compiled
from cknseq.jit.byte_lanes import FULL, LANES, below, load
from cknseq.motifs.matrix import Matrix, informative_span
from cknseq.sequences import Codes, Indices, Mask
from cknseq.site_search.finder import Sites

CORE_BITS = 0.3  # Fainter flanks are not assigned.

NOBODY = -1

_UNITS_PER_BIT = 4


class SiteAssignment(NamedTuple):
    """For each position, the two best scores of different motifs' sites that cover it.

    Attributes:
        owners: The motif of the `best` score.
    """

    best: Codes
    second: Codes
    owners: np.ndarray

    @classmethod
    def empty(cls, contrast: Contrast) -> Self:
        size = len(contrast.sequences.codes)
        best, second = np.zeros((2, size + LANES), np.uint8)
        return cls(best, second, np.zeros(size, np.int16))

    def snapshot(self) -> Self:
        """A frozen copy, for a motif that owns no site yet. That needs only the best scores."""
        return self._replace(best=self.best.copy())

    @property
    def free(self) -> Mask:
        return self.best[: len(self.owners)] == 0

    def add(self, owner: int, probabilities: Matrix, sites: Sites) -> None:
        """Assign sites to a motif, without its faint flanks, in which a neighbour may lie."""
        core = informative_span(probabilities, CORE_BITS)
        starts = sites.starts + np.where(sites.reverse, len(probabilities) - core.stop, core.start)
        units = (sites.scores * _UNITS_PER_BIT).clip(1, 255).astype(np.uint8)
        _add(self, owner, starts, core.stop - core.start, units)

    def owners_of(self, starts: Indices, width: int) -> np.ndarray:
        """For each window, whose site covers its inner part best, or `NOBODY`."""
        found = np.empty(len(starts), np.int16)
        _owners_of(self.best, self.owners, starts, width, found)
        return found

    def won(self, owner: int, hits: Sites, width: int, margin: float) -> Sites:
        """The hits that beat every other motif's overlapping site by `margin` bits."""
        won = Sites.room_for(len(hits.rows))
        return won.first(_won(self, owner, hits, width, float(margin), won))


@compiled
def _add(sites: SiteAssignment, owner: int, starts: Indices, width: int, units: Codes) -> None:
    best, second, owners = sites
    for site in range(len(starts)):
        for step in range(width):
            at, score = np.uintp(starts[site] + step), units[site]
            second[at] = max(second[at], min(best[at], score) * (owners[at] != owner))
            owners[at], best[at] = (owner if score > best[at] else owners[at]), max(best[at], score)


@compiled
def _won(
    sites: SiteAssignment, owner: int, hits: Sites, width: int, margin: float, won: Sites
) -> int:
    """Only the window's inner part counts, so that sites may abut."""
    best, second, owners = sites
    count, size = 0, min(width - width // 5 * 2, LANES - 1)
    for hit in range(len(hits.rows)):
        first, score = hits.starts[hit] + (width - size) // 2, hits.scores[hit]
        limit = max(math.ceil((score - margin) * _UNITS_PER_BIT), 1)
        rivals = ~below(load(best, first), limit) & ((1 << size) - 1) * (limit <= FULL)
        if owner != NOBODY and rivals:
            rivals = 0
            for at in range(first, first + size):
                rivals |= (second[at] if owners[at] == owner else best[at]) >= limit
        slot = np.uintp(count)
        won.rows[slot], won.starts[slot] = hits.rows[hit], hits.starts[hit]
        won.reverse[slot], won.scores[slot] = hits.reverse[hit], score
        count += rivals == 0
    return count


@compiled
def _owners_of(
    best: Codes, owners: np.ndarray, starts: Indices, width: int, found: np.ndarray
) -> None:
    for site in range(len(starts)):
        top = 0  # A score, and below it how early it comes.
        for step in range(width // 5, width - width // 5):
            top = max(top, int(best[np.uintp(starts[site] + step)]) << 32 | width - step)
        found[site] = owners[starts[site] + width - (top & 2**32 - 1)] if top >> 32 else NOBODY
