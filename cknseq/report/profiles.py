"""Where each motif's sites lie: along the sequences, on the strands, and down the ranking."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from cknseq.datasets.dataset import Dataset
from cknseq.discovery.findings import Finding, Results
from cknseq.enrichment.copies import without_flanks
from cknseq.enrichment.positions import (
    Alignment,
    Distribution,
    Interval,
    StrandBias,
    is_palindrome,
    strand_bias,
)
from cknseq.sequences import Indices, Mask
from cknseq.sequences.records import PEAKS, PROMOTERS, Origin

START_SITE, SUMMIT, SEQUENCE_START, MIDDLE = "start site", "summit", "sequence start", "middle"
TOP_COUNTS = 100, 50, 20  # The first of these that is at most half of the sequences.
CENTRE_MARGIN = 5  # In bp. An interval that comes so near the centre is a central one.
SORTED_Z = 4  # From which a motif's sites show that a file is sorted by strength.


class Top(NamedTuple):
    """The fraction of the `size` first sequences of a ranking that have a site."""

    size: int
    fraction: float


@dataclass(frozen=True, eq=False)
class Searched:
    """The positives of `dataset`, as the sequences in which some motifs' sites were found."""

    dataset: Dataset
    findings: list[Finding]
    both_strands: bool

    @property
    def origin(self) -> Origin:
        return self.dataset.origins[0]

    @property
    def count(self) -> int:
        return len(self.dataset.positives)

    @cached_property
    def reference(self) -> str:
        """What positions are counted from."""
        if self.origin.upstream is not None:
            return START_SITE
        if self.origin.kind == PEAKS:
            return SUMMIT
        return MIDDLE if np.ptp(self.dataset.positives.sequences.lengths) else SEQUENCE_START

    @cached_property
    def alignment(self) -> Alignment:
        positives, rows = self.dataset.positives, self.dataset.class_rows[0]
        sequences = positives.sequences
        if self.origin.upstream is not None:
            zeros = np.full(self.count, self.origin.upstream)
        elif self.reference == SEQUENCE_START:
            zeros = np.full(self.count, -1)  # The first letter is number 1.
        else:
            zeros = (self.dataset.summits[rows] * sequences.lengths + 1e-6).astype(np.int64)
        if not positives.coordinates:  # Or every site would prefer the insert between adapters.
            sequences = without_flanks(sequences)
        return Alignment.of(sequences, zeros, self.dataset.groups[rows])

    @cached_property
    def has_direction(self) -> bool:
        """Whether the sequences have a direction, which peaks without a strand lack."""
        located = self.dataset.positives.coordinates
        return self.origin.kind != PEAKS or bool(located and located.reverse.any())

    @cached_property
    def order(self) -> Indices:
        """The rows, from the top of any ranking."""
        if self.dataset.has_values:
            return np.argsort(-self.dataset.targets, kind="stable")
        return np.arange(self.count)

    @cached_property
    def is_ranked(self) -> bool:
        """Whether the order is by strength. Without a signal or values, the sites must show it."""
        if self.count < 2 * min(TOP_COUNTS):
            return False
        if self.dataset.has_values or self.origin.has_signal:
            return True
        trends = (_earliness(self.has_site(finding)) for finding in self.findings)
        return self.dataset.are_ranked[0] and any(z >= SORTED_Z for z in trends)

    def has_site(self, finding: Finding) -> Mask:
        """Whether each sequence has a site, from the top of the ranking."""
        assert finding.occurrences is not None
        has_site = np.zeros(self.count, bool)
        has_site[finding.occurrences.sites.rows] = True
        return has_site[self.order]


@dataclass(frozen=True, eq=False)
class Profile:
    """One motif's sites. What cannot be measured is `None`."""

    searched: Searched
    finding: Finding
    distribution: Distribution | None = None
    interval: Interval | None = None
    strand: StrandBias | None = None
    is_palindrome: bool = False

    @cached_property
    def top(self) -> Top | None:
        """The share of the top sequences with a site. With values, the usual share is that."""
        if not self.searched.is_ranked or self.searched.dataset.has_values:
            return None
        size = next(size for size in TOP_COUNTS if 2 * size <= self.searched.count)
        return Top(size, float(self.searched.has_site(self.finding)[:size].mean()))

    @property
    def preferred(self) -> Interval | None:
        return self.interval if self.interval and self.interval.is_preferred else None

    @cached_property
    def is_positional(self) -> bool:
        """Whether to speak of its position rather than of its centrality.

        Sites that seek or shun the summits of peaks do so on both sides.
        """
        if self.searched.origin.kind == PROMOTERS:
            return self.interval is not None
        is_aligned = self.searched.has_direction and self.searched.reference != MIDDLE
        if not (self.distribution and self.preferred and is_aligned):
            return False
        first, last, *_ = self.preferred
        is_aside = not first - CENTRE_MARGIN <= self.centre <= last + CENTRE_MARGIN
        return is_aside and self.distribution.exceeds_mirror(self.preferred, self.centre)

    @property
    def centre(self) -> int:
        """The position of the summits or middles."""
        is_from_start = self.searched.reference == SEQUENCE_START
        return self.searched.alignment.span[1] // 2 + 1 if is_from_start else 0


_PROFILES = WeakKeyDictionary[Results, dict[Finding, Profile]]()


def profiles_of(results: Results) -> dict[Finding, Profile]:
    """The profile of each motif with sites, computed once for tables, figures and messages."""
    if results.evaluation and results not in _PROFILES:
        dataset, both_strands = results.evaluation.dataset, results.model.has_unstranded_motifs
        sides = [Searched(dataset, results.findings, both_strands)]
        if against := [finding for finding in results.against if finding.occurrences]:
            sides.append(Searched(dataset.swapped, against, both_strands))
        _PROFILES[results] = {
            finding: _profile(finding, side) for side in sides for finding in side.findings
        }
    return _PROFILES.get(results, {})


def _profile(finding: Finding, searched: Searched) -> Profile:
    assert finding.occurrences is not None
    motif, alignment = finding.motif, searched.alignment
    is_symmetric = searched.both_strands and is_palindrome(motif.probabilities)
    sites = alignment.independent(finding.occurrences.sites, motif.width)
    if not len(sites.rows):
        return Profile(searched, finding, is_palindrome=is_symmetric)
    distribution = Distribution.of(sites, motif.width, alignment)
    has_strand = searched.both_strands and searched.has_direction and not is_symmetric
    strand = strand_bias(sites, motif.width, alignment.sequences) if has_strand else None
    interval = distribution.best_interval(alignment.span)
    return Profile(searched, finding, distribution, interval, strand, is_symmetric)


def _earliness(has_site: Mask) -> float:
    """The z of a rank-sum test, which is positive if the sequences with a site come early."""
    count, total = int(has_site.sum()), len(has_site)
    shortfall = count * (total - 1) / 2 - int(np.flatnonzero(has_site).sum())
    return shortfall / math.sqrt(max(count * (total - count) * (total + 1) / 12, 1))
