"""Gaps and orientations at which the sites of two motifs lie more often than at those nearby."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cknseq.enrichment.statistics import log10_binomial_p
from cknseq.motifs.matrix import Motif, centred
from cknseq.sequences import Indices
from cknseq.sequences.collection import distinct_values, steps_within
from cknseq.site_search.finder import Sites

MAX_GAP, NEIGHBOURING_GAPS = 100, 8  # In bp. A gap is compared with so many on either side.
MAX_OVERLAP = 4  # In bp. The halves of a composite site share their flanks.
MIN_GAP_FOLD = 1.5  # Over those, since sites that gather at a summit favour all short gaps.
SYMMETRY = 0.9  # With its reverse complement, from which a matrix has no strand.

# Where the second site lies as the first one reads, and on which strand.
ORIENTATIONS = [
    f"{side}-{strand}"
    for side in ("downstream", "upstream")
    for strand in ("same", "opposite", "either")
]


class Placed(NamedTuple):
    """A motif, and its sites in order. No two of them overlap."""

    motif: Motif
    sites: Sites


@dataclass(frozen=True, eq=False)
class Spacing:
    """A gap and orientation at which two motifs' sites are enriched.

    Attributes:
        counts: The sequences with such a pair at each of `gaps`, in this orientation.
        rows: Those at `gap`.
        composite: The name of the reported motif that spells the pair, if any.
    """

    first: Motif
    second: Motif
    orientation: str
    gap: int
    count: int
    expected: float
    log10_evalue: float
    gaps: Indices
    counts: Indices
    rows: Indices
    composite: str = ""


def enriched_spacings(
    pairs: Iterable[tuple[Placed, Placed]], lengths: Indices, both_strands: bool, evalue: float
) -> list[Spacing]:
    """The spacings that reach the E-value, best first."""
    found, tests = [], 0
    sizes, frequencies = np.unique(lengths, return_counts=True)
    for first, second in pairs:
        span = first.motif.width + second.motif.width
        for orientation, gaps, cells, odds in _histograms(first, second, both_strands):
            rows, columns = np.divmod(cells, len(gaps))
            counts = np.bincount(columns, minlength=len(gaps))
            room = frequencies @ np.maximum(sizes[:, None] - span - gaps + 1, 0)
            tests += int(np.count_nonzero(room))
            kind = partial(Spacing, first.motif, second.motif, orientation)
            for peak in _peaks(gaps, counts, room, odds, math.log10(evalue)):
                found.append(kind(*peak, gaps, counts, rows[gaps[columns] == peak[0]]))
    found = [replace(gap, log10_evalue=gap.log10_evalue + math.log10(tests)) for gap in found]
    kept = (spacing for spacing in found if spacing.log10_evalue <= math.log10(evalue))
    return sorted(kept, key=lambda spacing: spacing.log10_evalue)


def _histograms(
    first: Placed, second: Placed, both_strands: bool
) -> Iterator[tuple[str, Indices, Indices, np.ndarray]]:
    """For each orientation: the gaps, the pairs, and how much the matrices favour each gap.

    A pair is its row times the number of gaps, plus its gap's index.
    """
    ours, theirs, widths = first.sites, second.sites, (first.motif.width, second.motif.width)
    begins = np.searchsorted(theirs.starts, ours.starts - widths[1] - MAX_GAP)
    counts = np.searchsorted(theirs.starts, ours.starts + widths[0] + MAX_GAP + 1) - begins
    ours = ours.select(np.arange(len(counts)).repeat(counts))
    theirs = theirs.select(begins.repeat(counts) + steps_within(counts))
    is_after = 2 * theirs.starts + widths[1] > 2 * ours.starts + widths[0]
    gaps = np.where(
        is_after, theirs.starts - ours.starts - widths[0], ours.starts - theirs.starts - widths[1]
    )
    is_symmetric = [both_strands and has_no_strand(side.motif) for side in (first, second)]
    reverse = ~is_after if is_symmetric[0] else ours.reverse
    kinds = 3 * (is_after == reverse) + (2 if is_symmetric[1] else theirs.reverse != reverse)
    is_pair = ours.rows == theirs.rows
    for kind, orientation in enumerate(ORIENTATIONS):
        is_upstream, strand = divmod(kind, 3)
        is_twin = first is second and is_upstream and strand == 0
        if is_twin or (is_upstream and is_symmetric[0]) or (strand == 2) != is_symmetric[1]:
            continue
        if strand == 1 and not both_strands:
            continue
        overlap = 0 if first is second else min(MAX_OVERLAP, min(widths) // 2)
        span = np.arange(-overlap, MAX_GAP + 1)
        odds = np.ones(len(span))
        other = second.motif.reverse_complement() if strand == 1 else second.motif
        left, right = (other, first.motif) if is_upstream else (first.motif, other)
        odds[:overlap] = [_agreement(left, right, size) for size in range(overlap, 0, -1)]
        chosen = is_pair & (kinds == kind) & (gaps >= span[0])
        cells = distinct_values(ours.rows[chosen] * len(span) + gaps[chosen] - span[0])
        yield orientation, span, cells, odds


def _peaks(
    gaps: Indices, counts: Indices, room: Indices, odds: np.ndarray, max_log10_p: float
) -> Iterator[tuple[int, int, float, float]]:
    """The gap, its count, what its neighbours predict, and log₁₀ p of a binomial test.

    The neighbours get no `odds`: only chance sites follow them, so they could understate a rate.
    """
    reach = NEIGHBOURING_GAPS
    window = np.r_[np.ones(reach), 0, np.ones(reach)]
    others, their_room = (np.convolve(values, window, "same") for values in (counts, room))
    expected = odds * others * room / np.maximum(their_room, 1)
    for at in np.flatnonzero((counts > MIN_GAP_FOLD * expected + 2) & (their_room > 0)):
        null_room = MIN_GAP_FOLD * odds[at] * room[at]
        chance, total = null_room / (null_room + their_room[at]), counts[at] + others[at]
        if (log10_p := log10_binomial_p(counts[at], total, chance)) <= max_log10_p:
            yield int(gaps[at]), int(counts[at]), float(expected[at]), log10_p


def _agreement(left: Motif, right: Motif, size: int) -> float:
    """How much likelier a site of one makes a site of the other that shares so many letters."""
    shared = left.probabilities[-size:] * right.probabilities[:size]
    return max(float((shared.shape[1] * shared.sum(1)).prod()), 1)


def has_no_strand(motif: Motif) -> bool:
    values = centred(motif.probabilities)
    return bool((values * values[::-1, ::-1]).sum() >= SYMMETRY * (values**2).sum())
