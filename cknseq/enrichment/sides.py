"""The results of two classes, each tested against the other, made consistent with each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cknseq.enrichment.assignment import SiteAssignment
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.displacement import Abundant, control_of
from cknseq.enrichment.known import Known, known_motifs
from cknseq.enrichment.matrix_scan import MatrixScan
from cknseq.enrichment.significance import log10_evalue
from cknseq.motifs.matrix import Motif

KEPT_EVIDENCE = 2 / 3  # The masks of a control cost any motif some of its sites.


@dataclass(frozen=True, eq=False)
class Side:
    """The motifs that are enriched in one class of two.

    Attributes:
        found: De novo motifs, with their thresholds.
        control: The contrast without the other side's sites, where those take up room.
    """

    contrast: Contrast
    repeats: Repeats
    known: list[Known]
    found: Sequence[Motif] = ()
    control: Contrast | None = None

    @property
    def motifs(self) -> list[Motif]:
        """The de novo motifs, and the known ones that have sites of their own."""
        leaders = (known for known in self.known if known.is_significant and not known.explained_by)
        return [
            *self.found,
            *(replace(known.motif, threshold=known.threshold) for known in leaders),
        ]

    def controlled(self, control: Contrast | None, threads: int) -> Self:
        """The results in which a known motif must also be enriched in the control."""
        if control is None:
            return self
        motifs = [result.motif for result in self.known]
        known = (
            known_motifs(motifs, self.contrast, self.repeats, threads, control) if motifs else []
        )
        return replace(self, known=known, control=control)

    def is_displaced(self, motif: Motif, evalue: float) -> bool:
        """Whether a significant motif fails in the control, and by more than its masks explain."""
        if self.control is None:
            return False
        if not self.control.count:  # The sites leave no room at all.
            return True
        before = MatrixScan.of(motif.probabilities, self.contrast)
        after = MatrixScan.of(motif.probabilities, self.control)
        is_weaker = after.enrichment.bits < KEPT_EVIDENCE * before.enrichment.bits
        return is_weaker and log10_evalue(after, SiteAssignment.empty(self.control)) > math.log10(
            evalue
        )


def reconciled(
    ours: Side, theirs: Side, rng: np.random.Generator, threads: int
) -> tuple[Side, Side]:
    """Both sides without what displacement explains, and with one direction for each motif."""
    if ours.contrast.count and theirs.contrast.count:
        abundant = Abundant.among(ours.motifs, ours.contrast, rng)
        opposite = Abundant.among(theirs.motifs, theirs.contrast, rng)
        ours = ours.controlled(control_of(ours.contrast, abundant, opposite, rng), threads)
        theirs = theirs.controlled(control_of(theirs.contrast, opposite, abundant, rng), threads)
    return (
        replace(ours, known=_yielding(ours.known, theirs.known)),
        replace(theirs, known=_yielding(theirs.known, ours.known)),
    )


def _yielding(known: list[Known], opposite: list[Known]) -> list[Known]:
    """A matrix that is significant on the other side, and more so, gets that side's shares.

    Each side picks its own threshold, and a matrix's weak sites may be enriched where its strong
    ones are depleted. It then counts for the stronger direction alone.
    """
    rivals = {result.motif: result for result in opposite if result.is_significant}
    results = []
    for result in known:
        rival = rivals.get(result.motif)
        if rival is None or result.log10_q < rival.log10_q:
            results.append(result)
        else:
            shares = rival.negative_fraction, rival.positive_fraction
            results.append(Known(result.motif, rival.threshold, *shares, log10_p=0.0))
    return sorted(results, key=lambda result: result.log10_p)
