"""What a search found: each motif with its evidence and its name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cknseq.datasets.dataset import Dataset
from cknseq.datasets.metrics import Assessment
from cknseq.discovery.naming import SAME_MOTIF, Expected
from cknseq.discovery.taxon import better_taxon
from cknseq.discovery.values import Effect
from cknseq.enrichment.centrality import Centrality, Positions
from cknseq.enrichment.known import Known
from cknseq.enrichment.mutations import Mutations
from cknseq.enrichment.preparation import Matching
from cknseq.enrichment.spacing import Spacing
from cknseq.model.weights import Weights
from cknseq.motifs import complexity
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.matching import Match
from cknseq.motifs.matrix import Motif
from cknseq.options import MotifOptions
from cknseq.preimages.candidates import Candidate
from cknseq.sequences import Mask
from cknseq.site_search.finder import SiteFinder, Sites, best_of_each


@dataclass(frozen=True, eq=False)
class Evidence:
    """The fractions of positives and of matched negatives with a site, and the E-value.

    Attributes:
        source: The known matrix whose E-value it is, where the motif's own was too large.
        has_site: For each of the tested positives.
    """

    positive_fraction: float
    negative_fraction: float
    log10_evalue: float
    source: str
    has_site: Mask


@dataclass(frozen=True, eq=False)
class Occurrences:
    """A motif's sites in all positives, and where the best one of each sequence lies."""

    sites: Sites
    positions: Positions

    @classmethod
    def of(cls, motif: Motif, finder: SiteFinder, summits: np.ndarray) -> Self:
        assert motif.threshold is not None
        sites, sequences = finder.all(motif.probabilities, motif.threshold), finder.sequences
        best = sites.select(best_of_each(sites.rows, sites.scores))
        starts, lengths = best.starts - sequences.offsets[best.rows], sequences.lengths[best.rows]
        positions = Positions.of(starts, motif.width, lengths, summits[best.rows])
        return cls(sites, Positions._make(np.array(positions, np.float32)))  # Exact, and smaller.

    @cached_property
    def centrality(self) -> Centrality:
        return self.positions.centrality()

    @property
    def central_fraction(self) -> float:
        """The fraction of best sites in the middle fifth, which chance puts at 0.2."""
        distances, firsts, lasts = np.array(self.positions, float)
        return float(np.mean(np.abs((distances - firsts + 0.5) / (lasts - firsts + 1) - 0.5) < 0.1))


@dataclass(frozen=True, eq=False)
class Finding:
    """A motif with its evidence and sites, which are `None` if it was read off the model alone.

    Attributes:
        site_flags: What the places of its sites suggest.
        rejection: Why a near miss is not reported.
        effect: On held-out values, where enough sequences have a site.
        explains: The tested positives with a site that no other motif scores far better.
        combined_fraction: Of the positives with a site of it or of a variant, where it has one.
    """

    motif: Motif
    candidate: Candidate
    matches: Sequence[Match]
    evidence: Evidence | None = None
    occurrences: Occurrences | None = None
    site_flags: tuple[str, ...] = ()
    rejection: str = ""
    effect: Effect | None = None
    direction: str = ""  # "raises" or "lowers", for values.
    explains: Mask | None = None
    combined_fraction: float | None = None

    def shows(self, known: Motif) -> bool:
        """Whether it is the whole of a known motif."""
        return whole_correlation(known.probabilities, self.motif.probabilities) >= SAME_MOTIF

    @cached_property
    def flags(self) -> tuple[str, ...]:
        flag = "lowers-value" if self.direction else "against-binding"
        against = (flag,) if self.candidate.against else ()
        of_matrix = complexity.flags(self.motif.probabilities, self.evidence is not None)
        return tuple(dict.fromkeys(against + self.site_flags + of_matrix))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The model's held-out test, and a search that trained `tried` seeds on `dataset`.

    Attributes:
        known: The database's motifs in the positives.
        depleted: The same in the negatives, where those are given, or in the lowest values.
    """

    dataset: Dataset
    assessment: Assessment
    tried: int
    matching: Matching
    near_misses: list[Finding]
    known: list[Known]
    depleted: list[Known]
    spacings: list[Spacing]
    expected: Expected | None


@dataclass(frozen=True, eq=False)
class Results:
    """All that was found for one task. `evaluation` is `None` where no sequences were given."""

    model: Weights
    options: MotifOptions
    findings: list[Finding]
    against: list[Finding]
    evaluation: Evaluation | None = None
    mutations: Mutations | None = None  # In a paired assay.

    @property
    def lowering(self) -> list[Finding]:
        """The motifs that lower the score. For values, they are among the findings."""
        return [finding for finding in self.findings + self.against if finding.candidate.against]

    @cached_property
    def taxon_remarks(self) -> list[str]:
        """A hint at a better database, from the first motif unless that is a repeat."""
        known = [tested.motif for tested in self.evaluation.known] if self.evaluation else []
        firsts = [finding.motif for finding in self.findings[:1] if known and not finding.flags]
        hints = (better_taxon(first, known, self.options.database) for first in firsts)
        return list(filter(None, hints))
