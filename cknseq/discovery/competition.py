"""Which motif a stretch of sequence belongs to: the one that scores it best."""

import numpy as np

from cknseq.discovery import settings
from cknseq.discovery.contrast import Contrast
from cknseq.jit import compiled
from cknseq.motifs.matrix import Matrix, informative_span
from cknseq.motifs.sites import Sites
from cknseq.sequences import Indices, Mask

NOBODY = -1

_UNITS_PER_BIT = 4


class Claims:
    """At each position, the two best scores of different motifs' sites that cover it."""

    def __init__(self, contrast: Contrast) -> None:
        self._scores = np.zeros((len(contrast.sequences.codes), 2), np.uint8)
        self._owners = np.zeros(len(self._scores), np.int16)

    @property
    def free(self) -> Mask:
        return self._scores[:, 0] == 0

    def add(self, owner: int, probabilities: Matrix, sites: Sites) -> None:
        """A motif's faint flanks claim nothing, since a neighbour may lie in them."""
        core = informative_span(probabilities, settings.CORE_BITS)
        starts = sites.starts + np.where(sites.reverse, len(probabilities) - core.stop, core.start)
        units = (sites.scores * _UNITS_PER_BIT).clip(1, 255).astype(np.uint8)
        _add(self._scores, self._owners, owner, starts, core.stop - core.start, units)

    def owners_of(self, starts: Indices, width: int) -> np.ndarray:
        """For each window, whose site covers its inner part best, or `NOBODY`."""
        return _owners_of(self._scores, self._owners, starts, width)

    def won(self, owner: int, hits: Sites, width: int, margin: float) -> Sites:
        """Those that beat every other motif's overlapping site by `margin` bits."""
        rivals = _rivals(self._scores, self._owners, owner, hits.starts, width) / _UNITS_PER_BIT
        return hits.select((rivals == 0) | (hits.scores > rivals + margin))


@compiled
def _add(
    scores: np.ndarray,
    owners: np.ndarray,
    owner: int,
    starts: Indices,
    width: int,
    units: np.ndarray,
) -> None:
    for site in range(len(starts)):
        for at in range(starts[site], starts[site] + width):
            if owners[at] != owner:
                scores[at, 1] = max(scores[at, 1], min(scores[at, 0], units[site]))
            if units[site] > scores[at, 0]:
                scores[at, 0], owners[at] = units[site], owner


@compiled
def _rivals(
    scores: np.ndarray, owners: np.ndarray, owner: int, starts: Indices, width: int
) -> np.ndarray:
    """Only the window's inner part counts, so that sites may abut."""
    rivals = np.zeros(len(starts), np.uint8)
    for site in range(len(starts)):
        for at in range(starts[site] + width // 5, starts[site] + width - width // 5):
            rivals[site] = max(rivals[site], scores[at, np.int64(owners[at] == owner)])
    return rivals


@compiled
def _owners_of(scores: np.ndarray, owners: np.ndarray, starts: Indices, width: int) -> np.ndarray:
    found = np.empty(len(starts), np.int16)
    for site in range(len(starts)):
        found[site], best = NOBODY, 0
        for at in range(starts[site] + width // 5, starts[site] + width - width // 5):
            if scores[at, 0] > best:
                found[site], best = owners[at], scores[at, 0]
    return found
