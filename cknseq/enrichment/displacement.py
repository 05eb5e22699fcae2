"""A control for displacement: words that one class lacks only because its sites fill the room.

An abundant site leaves fewer windows for every other word, and shifts the composition by which
sequences are matched. So all other words seem enriched in the class without it. In the control
such sites are masked, and each sequence also gets the mask of one from the other class. Both
classes then have the same room, and are matched on what is left.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cknseq.enrichment.contrast import MIN_FOLD_OVER_SHUFFLES, MIN_SAMPLE, Contrast
from cknseq.enrichment.copies import masked
from cknseq.motifs.matrix import Motif
from cknseq.sequences import Indices, Mask, Sequences
from cknseq.sequences.collection import steps_within
from cknseq.sequences.shuffle import dinucleotide_shuffle
from cknseq.site_search.finder import MIN_WIDTH, SiteFinder

MIN_ERRORS = 2  # The room that is lost, in standard errors of a share. Less misleads no test.


class Abundant(NamedTuple):
    """The motifs that take up room in a contrast's positives, since their shuffles lack them.

    Attributes:
        exclusive: Those that the negatives lack too, so that no displacement is the cause.
    """

    motifs: list[Motif]
    exclusive: list[Motif]

    @classmethod
    def among(cls, motifs: Sequence[Motif], contrast: Contrast, rng: np.random.Generator) -> Self:
        """Select them among motifs with thresholds."""
        positives, negatives = (
            contrast.sequences[rng.permutation(np.flatnonzero(members))[:MIN_SAMPLE]]
            for members in (contrast.is_positive, ~contrast.is_positive)
        )
        ours, shuffled, other = (
            SiteFinder(sequences, contrast.finder.both_strands)
            for sequences in (positives, dinucleotide_shuffle(positives, rng), negatives)
        )
        usable = (motif for motif in motifs if motif.width >= MIN_WIDTH)
        abundant = [motif for motif in usable if _is_richer(ours, shuffled, motif)]
        return cls(abundant, [motif for motif in abundant if _is_richer(ours, other, motif)])


def control_of(
    contrast: Contrast, ours: Abundant, theirs: Abundant, rng: np.random.Generator
) -> Contrast | None:
    """The contrast without the room that `theirs` take, or `None` if they take too little.

    The sites of our exclusive motifs stay. Two motifs may lie at the same place in their classes,
    as at the summits, and would else mask each other.
    """
    if not theirs.motifs:
        return None
    sequences, spared = contrast.sequences, _covered(contrast.finder, ours.exclusive)
    taken = _covered(contrast.finder, theirs.motifs) & ~spared
    is_ours = contrast.is_positive.repeat(sequences.lengths)
    if (taken[~is_ours].mean() - taken[is_ours].mean()) * math.sqrt(contrast.count) < MIN_ERRORS:
        return None
    partners = _partners(sequences.lengths, contrast.is_positive, rng)
    hidden = (taken | _copied_masks(taken, sequences, partners)) & ~spared
    return contrast.restratified(masked(sequences, hidden))


def _is_richer(finder: SiteFinder, other: SiteFinder, motif: Motif) -> bool:
    ours, theirs = (_covered(searched, [motif]).mean() for searched in (finder, other))
    return bool(ours > MIN_FOLD_OVER_SHUFFLES * theirs)


def _covered(finder: SiteFinder, motifs: Sequence[Motif]) -> Mask:
    """The positions within a site."""
    covered = np.zeros(len(finder.sequences.codes), bool)
    for motif in motifs:
        assert motif.threshold is not None
        starts = finder.windows(motif.probabilities, motif.threshold).starts
        for step in range(motif.width):
            covered[step:][starts] = True
    return covered


def _partners(lengths: Indices, is_positive: Mask, rng: np.random.Generator) -> Indices:
    """For each row, one of the other class at the same quantile of length."""
    order = np.lexsort((rng.random(len(lengths)), lengths))
    positives, negatives = order[is_positive[order]], order[~is_positive[order]]
    partners = np.empty_like(order)
    for rows, others in (positives, negatives), (negatives, positives):
        partners[rows] = others[(2 * np.arange(len(rows)) + 1) * len(others) // (2 * len(rows))]
    return partners


def _copied_masks(mask: Mask, sequences: Sequences, partners: Indices) -> Mask:
    """Each row's partner's part of `mask`, as far as both reach."""
    lengths = np.minimum(sequences.lengths, sequences.lengths[partners])
    steps, copied = steps_within(lengths), np.zeros_like(mask)
    sources = sequences.offsets[partners].repeat(lengths) + steps
    copied[sequences.offsets[:-1].repeat(lengths) + steps] = mask[sources]
    return copied
