"""The results of two classes, each tested against the other, made consistent with each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cknseq.enrichment.competition import Claims
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.displacement import Abundant, control_of
from cknseq.enrichment.fit import Fit
from cknseq.enrichment.known import Known, known_motifs
from cknseq.enrichment.significance import log10_evalue
from cknseq.motifs.matrix import Motif

KEPT_EVIDENCE = 2 / 3  # The masks of a control cost any motif some of its sites.


@dataclass(frozen=True, eq=False)
class Side:
    """What a contrast's positives have more often than its negatives.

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
        """All that have sites of their own."""
        leaders = (one for one in self.known if one.is_significant and not one.explained_by)
        return [*self.found, *(replace(one.motif, threshold=one.threshold) for one in leaders)]

    def controlled(self, control: Contrast | None, threads: int) -> Self:
        """A known motif must also be enriched in the control."""
        if control is None:
            return self
        motifs = [one.motif for one in self.known]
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
        before, after = (Fit.of(motif.probabilities, one) for one in (self.contrast, self.control))
        is_weaker = after.enrichment.bits < KEPT_EVIDENCE * before.enrichment.bits
        return is_weaker and log10_evalue(after, Claims(self.control)) > math.log10(evalue)


def reconciled(
    ours: Side, theirs: Side, rng: np.random.Generator, threads: int
) -> tuple[Side, Side]:
    """Without what displacement explains, and with one direction for each known motif."""
    if ours.contrast.count and theirs.contrast.count:
        own, other = (Abundant.among(side.motifs, side.contrast, rng) for side in (ours, theirs))
        ours = ours.controlled(control_of(ours.contrast, own, other, rng), threads)
        theirs = theirs.controlled(control_of(theirs.contrast, other, own, rng), threads)
    return (
        replace(ours, known=_yielding(ours.known, theirs.known)),
        replace(theirs, known=_yielding(theirs.known, ours.known)),
    )


def _yielding(known: list[Known], opposite: list[Known]) -> list[Known]:
    """A matrix that is significant on the other side, and more so, gets that side's shares.

    Each side picks its own threshold, and a matrix's weak sites may be enriched where its strong
    ones are depleted. It then counts for the stronger direction alone.
    """
    rivals = {one.motif: one for one in opposite if one.is_significant}
    results = []
    for own in known:
        rival = rivals.get(own.motif)
        if rival is None or own.log10_q < rival.log10_q:
            results.append(own)
        else:
            shares = rival.negative_fraction, rival.positive_fraction
            results.append(Known(own.motif, rival.threshold, *shares, log10_p=0.0))
    return sorted(results, key=lambda one: one.log10_p)
