"""What a search found: each motif with its evidence and its name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cknseq.datasets.dataset import Dataset
from cknseq.datasets.metrics import Ranking
from cknseq.discovery import settings
from cknseq.discovery.candidates import Candidate
from cknseq.discovery.preparation import Matching
from cknseq.model.weights import Weights
from cknseq.motifs import complexity
from cknseq.motifs.alignment import Placement
from cknseq.motifs.matching import Database, Match
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.motifs.sites import Sites
from cknseq.options import MotifOptions


@dataclass(frozen=True)
class Evidence:
    """The fractions of positives and of matched negatives with a site, and the E-value."""

    positive_fraction: float
    negative_fraction: float
    log10_evalue: float


@dataclass(frozen=True, eq=False)
class Occurrences:
    """A motif's sites in all positives.

    Attributes:
        positions: For the best site of each sequence, from 0 at its start to 1 at its end.
        distances: From the middle of each such site to its sequence's summit or middle, in bp.
    """

    sites: Sites
    positions: NDArray[np.float64]
    distances: NDArray[np.float64]

    @property
    def central_fraction(self) -> float:
        """The fraction of best sites in the middle fifth, which chance puts at 0.2."""
        return float(np.mean(np.abs(self.positions - 0.5) < 0.1))


@dataclass(frozen=True, eq=False)
class Finding:
    """`evidence` and `occurrences` are `None` for a motif that was read off the model alone.

    Attributes:
        site_flags: What the places of its sites suggest.
        rejection: Why a near miss is not reported.
    """

    motif: Motif
    candidate: Candidate
    matches: Sequence[Match]
    evidence: Evidence | None = None
    occurrences: Occurrences | None = None
    site_flags: tuple[str, ...] = ()
    rejection: str = ""

    @property
    def flags(self) -> tuple[str, ...]:
        against = ("against-binding",) if self.candidate.against else ()
        own = complexity.flags(self.motif.probabilities, self.evidence is not None)
        return tuple(dict.fromkeys(against + self.site_flags + own))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The model's held-out ranking, and a search that refined `tried` seeds on `dataset`."""

    dataset: Dataset
    ranking: Ranking
    tried: int
    matching: Matching
    near_misses: list[Finding]


@dataclass(frozen=True, eq=False)
class Results:
    """All that was found for one task. `evaluation` is `None` where no sequences were given."""

    model: Weights
    options: MotifOptions
    findings: list[Finding]
    against: list[Finding]
    evaluation: Evaluation | None = None


def identify(
    motif: Motif, candidate: Candidate, database: Database | None, may_reverse: bool
) -> Finding:
    """Name a motif, and orient it to the strand on which the database has its best match."""
    matches = _near_equal_matches(motif.probabilities, database) if database else []
    reverse = motif.reverse_complement()
    if may_reverse and (
        matches[0].placement.reverse if matches else reverse.consensus < motif.consensus
    ):
        motif = reverse
        matches = [_reverse_complement_match(match, motif.width) for match in matches]
    return Finding(replace(motif, label=motif.consensus), candidate, matches)


def _near_equal_matches(probabilities: Matrix, database: Database) -> list[Match]:
    """The best match and its relatives: one family's matrices are often all but the same."""
    found = database.search(probabilities, settings.NAMING_Q)
    close = [match for match in found if match.correlation >= settings.NAMING_CORRELATION]
    minimum = close[0].correlation - settings.RELATIVES_CORRELATION if close else 1
    return [match for match in close if match.correlation >= minimum][: settings.MAX_MATCHES]


def _reverse_complement_match(match: Match, width: int) -> Match:
    offset, reverse = match.placement
    return replace(match, placement=Placement(width - offset - match.target.width, not reverse))
