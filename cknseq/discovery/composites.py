"""Composites: a motif, or a half of one, with a partner at a preferred gap.

The partner need be no motif alone. Where it is the motif's other half, the composite is a spacer
variant. A word in the flanks gives the test and the seed, and the motif network gives the matrix.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cknseq.discovery.findings import Finding
from cknseq.discovery.naming import SAME_MOTIF
from cknseq.discovery.network import MotifNetwork
from cknseq.discovery.occupancy import SEED_BLUR, Filter, NetworkInputs
from cknseq.enrichment.assignment import NOBODY, SiteAssignment
from cknseq.enrichment.matrix_scan import ASSIGNMENT_ODDS, MatrixScan
from cknseq.enrichment.partners import Flanks, GapTest, Partner
from cknseq.enrichment.spacing import Spacing, has_no_strand
from cknseq.enrichment.statistics import MIN_SCORE
from cknseq.motifs.alignment import align
from cknseq.motifs.information import information
from cknseq.motifs.matrix import MOTIF_WIDTHS, Consensus, Matrix, Motif, blurred, informative_span
from cknseq.motifs.scoring import log_odds, with_floor
from cknseq.sequences import Indices
from cknseq.site_search.finder import Sites, without_overlaps

HALF_BITS, HALF_EDGE_BITS = 6, 0.3  # A half with fewer bits has mostly chance sites.
PARTNER_PROBABILITY = 0.6  # The mean over its letters, from which a matrix spells a partner.
PARTNER_BITS = 2  # What the partner must add to the best site of its parent.
SEED_EDGE_BITS = 0.4  # Counts of a dozen sites have half as many by chance.
ROUNDS, MAX_SITES = 2, 5000  # Of training, and of one motif. These bound the time and the memory.


class Composite(NamedTuple):
    """A composite motif. Below `min_score`, the motif named `parent` alone would make sites."""

    matrix: Matrix
    parent: str
    min_score: float
    spacing: Spacing


class _Spelling(NamedTuple):
    """A composite's seed: a matrix, and the columns in it that the partner's `letters` have."""

    matrix: Matrix
    columns: Indices
    letters: Indices

    def as_filter(self) -> Filter:
        """A filter with only the partner blurred; a vaguer parent would lose it all sites."""
        start = self.matrix.copy()
        start[self.columns] = blurred(start[self.columns], SEED_BLUR)
        return Filter(self.matrix, np.log(start))

    def is_in(self, other: Matrix, both_strands: bool) -> bool:
        """Whether another matrix holds this one, with the partner."""
        placement, correlation = align(self.matrix, other, both_strands)
        columns = self.columns - placement.offset
        is_inside = (columns >= 0) & (columns < len(other))
        chances = placement.orient(other)[columns[is_inside], self.letters[is_inside]]
        return correlation >= SAME_MOTIF and chances.sum() >= PARTNER_PROBABILITY * len(columns)


@dataclass(frozen=True, eq=False)
class CompositeSearch:
    """The search for partners in the flanks of the unflagged, named and grouped `findings`."""

    inputs: NetworkInputs
    findings: Sequence[Finding]
    evalue: float

    def run(self) -> Iterator[Composite]:
        """The composites, best first. Each is tested without the sequences of earlier ones."""
        if self.inputs.contrast.sequences.alphabet.size != 4 or not self._sides:
            return
        limit, sides = math.log10(self.evalue / len(self._sides)), self._sides
        matrices = [finding.motif.probabilities for finding in self.findings]
        while tests := {side: test for side in sides if (test := side.best(limit))}:
            best, test = min(tests.items(), key=lambda pair: pair[1].log10_p)
            seed, rows = _counted(best, test), best.rows[best.carriers(test.partner)]
            # A half and the rest of its own motif are a pair too, in that motif's weak sites.
            if not any(seed.is_in(matrix, best.both_strands) for matrix in matrices):
                scan = MatrixScan.of(self._matrix(seed, best), self.inputs.contrast)
                yield self._composite(scan, best, test)
                matrices.append(scan.probabilities)
                rows = np.r_[rows, _sites(scan.against(self._assignment, 0), scan.threshold).rows]
            sides = [side.select(~np.isin(side.rows, rows)) for side in tests]

    @cached_property
    def _scans(self) -> list[MatrixScan]:
        matrices = (finding.motif.probabilities for finding in self.findings)
        return [MatrixScan.of(matrix, self.inputs.contrast) for matrix in matrices]

    @cached_property
    def _assignment(self) -> SiteAssignment:
        return self._assignment_without(None)

    def _assignment_without(self, motif: Motif | None) -> SiteAssignment:
        assignment = SiteAssignment.empty(self.inputs.contrast)
        for number, scan in enumerate(self._scans):
            if self.findings[number].motif is not motif:
                scan.assign(assignment, number)
        return assignment

    @cached_property
    def _sides(self) -> list[Flanks]:
        sides, contrast = [], self.inputs.contrast
        for number, finding in enumerate(self.findings):
            if finding.flags:
                continue
            motif = finding.motif
            sides += self._flanks(motif, range(motif.width), self._scans[number], number)
            for half in halves(motif, contrast.finder.both_strands):
                scan = MatrixScan.of(motif.probabilities[half], contrast)
                sides += self._flanks(motif, half, scan.against(self._assignment, 0), NOBODY)
        return sides

    def _flanks(self, motif: Motif, span: range, scan: MatrixScan, owner: int) -> list[Flanks]:
        """The flanks of the sites that no other motif wins, weak ones too."""
        sites = _sites(scan, scan.curve.threshold(ASSIGNMENT_ODDS))
        sites = self._assignment.won(owner, sites, len(span), 0)
        sites = sites.select(np.sort(sites.best_first()[:MAX_SITES]))
        return Flanks.around(motif, span, sites, scan.contrast.finder)

    def _matrix(self, seed: _Spelling, side: Flanks) -> Matrix:
        """The motif of a filter that competes for sites with the parent, and with its half.

        Few sites cannot pay for a filter's columns. It then loses the partner, and the seed stands.
        """
        network = MotifNetwork.empty(self.inputs, self._assignment_without(side.motif))
        for span in dict.fromkeys([side.span, range(side.motif.width)]):
            rival = side.motif.probabilities[span]
            network = network.with_filter(Filter(rival, np.log(rival)))
        network = network.trained(0, 1).with_filter(seed.as_filter())
        matrix = network.trained(len(network.filters) - 1, ROUNDS).filters[-1].motif
        return matrix if seed.is_in(matrix, False) else seed.matrix

    def _composite(self, scan: MatrixScan, side: Flanks, test: GapTest) -> Composite:
        spacing, parent = self._spacing(side, test), side.motif.parent or side.motif.name
        return Composite(scan.probabilities, parent, _min_score(scan, spacing), spacing)

    def _spacing(self, side: Flanks, test: GapTest) -> Spacing:
        word = test.partner.word[:: -1 if side.is_upstream else 1]
        rows = side.rows[side.carriers(_at_best_gap(test))]
        return Spacing(
            _part(side.motif, side.span),
            Consensus.of("".join(side.motif.letters[letter] for letter in word)),
            "upstream-same" if side.is_upstream else "downstream-same",
            test.gap,
            int(test.counts[test.gap]),
            test.expected,
            test.log10_p + math.log10(len(self._sides)),
            np.arange(len(test.counts)),
            test.counts,
            np.unique(self.inputs.contrast.ranks[rows]),
        )


def halves(motif: Motif, both_strands: bool) -> list[range]:
    """The columns on either side of the faintest one near its middle; one half of a palindrome."""
    bits = information(motif.probabilities)
    smaller = np.minimum(bits.cumsum() - bits, bits.sum() - bits.cumsum())
    cuts = np.flatnonzero(smaller >= max(HALF_BITS, bits.sum() / 3))
    if not len(cuts):
        return []
    cut, columns = cuts[bits[cuts].argmin()], range(motif.width)
    parts = [columns[:cut], columns[cut + 1 :]][: 1 if both_strands and has_no_strand(motif) else 2]
    parts = [part[informative_span(motif.probabilities[part], HALF_EDGE_BITS)] for part in parts]
    return [part for part in parts if len(part) >= MOTIF_WIDTHS[0]]


def _sites(scan: MatrixScan, threshold: float) -> Sites:
    """The sites in the positives that overlap no better one."""
    hits = scan.hits.select(
        (scan.hits.scores >= threshold) & scan.contrast.is_positive[scan.hits.rows]
    )
    return hits.select(without_overlaps(hits.starts, hits.best_first(), len(scan.probabilities)))


def _part(motif: Motif, span: range) -> Motif:
    """The motif, or a half of it, which is named by its columns from 1 on."""
    if len(span) == motif.width:
        return motif
    name = f"{motif.name}:{span.start + 1}-{span.stop}"
    half = Motif(name, motif.probabilities[span], letters=motif.letters)
    return replace(half, label=half.consensus)


def _at_best_gap(test: GapTest) -> Partner:
    return test.partner._replace(gaps=range(test.gap, test.gap + 1))


def _counted(side: Flanks, test: GapTest) -> _Spelling:
    """A seed: the matrix, then the flank's letter frequencies while they hold information."""
    core, word = side.motif.probabilities[side.span], np.array(test.partner.word)
    flank = with_floor(side.frequencies(_at_best_gap(test))[: MOTIF_WIDTHS[1] - len(core)])
    end = test.gap + len(word)
    end += int(np.r_[0, (information(flank[end:]) - SEED_EDGE_BITS).cumsum()].argmax())
    outwards = test.gap + np.arange(len(word))
    if side.is_upstream:
        return _Spelling(np.r_[flank[:end][::-1], core], end - 1 - outwards, word)
    return _Spelling(np.r_[core, flank[:end]], len(core) + outwards, word)


def _min_score(scan: MatrixScan, spacing: Spacing) -> float:
    """A score beyond the parent's reach; or lower, to admit all positives with the word."""
    best = scan.curve.sites
    scores = np.r_[best.scores[scan.contrast.is_positive[best.rows]], MIN_SCORE]
    reach = log_odds(spacing.first.probabilities).max(1).sum() + PARTNER_BITS
    return math.floor(100 * min(reach, scores[: spacing.count][-1]) - 0.5) / 100
