"""Motifs from values: which sequences are searched, and what a motif does on the others."""

import math
from dataclasses import dataclass

import numpy as np

from cknseq.datasets.background import composition
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.metrics import mean_ranks
from cknseq.enrichment.statistics import log10_normal_tail
from cknseq.sequences import Indices, Mask

EXTREME_FRACTION, MAX_EXTREMES = 0.25, 500  # Searched at either end. More add mostly half-sites.
EFFECT_TAIL = 0.01  # Values beyond this quantile count as the quantile, in a motif's effect.
MIN_CARRIERS = 5  # Held-out sequences with a site, and without. Fewer give no effect.


@dataclass(frozen=True)
class Effect:
    """By how much the target of a held-out sequence is higher if it has a site.

    Attributes:
        error: The standard error of `size`.
        log10_p: One-sided, in the direction that the search found.
    """

    size: float
    error: float
    log10_p: float


def extremes(dataset: Dataset, lowest: bool) -> Dataset:
    """The highest or lowest values as positives, from the end inwards, against the other half."""
    return dataset.as_classes(*_end_and_other_half(dataset.targets, lowest))


def highest_against_lowest(dataset: Dataset) -> Dataset:
    """The positives of both `extremes`, so that a motif shows whichever way it acts."""
    highest, lowest = (_end_and_other_half(dataset.targets, end)[0] for end in (False, True))
    return dataset.as_classes(highest, lowest)


def _end_and_other_half(values: np.ndarray, lowest: bool) -> tuple[Indices, Indices]:
    middle = np.median(values)
    is_near_end = (values > middle if values.max() > middle else values >= middle) != lowest
    order = np.argsort(values if lowest else -values, kind="stable")
    count = min(math.ceil(EXTREME_FRACTION * len(values)), MAX_EXTREMES)
    return order[is_near_end[order]][:count], np.flatnonzero(~is_near_end)


def held_out_effect(held_out: Dataset, has_site: Mask, lowers: bool) -> Effect | None:
    """A site's effect on held-out values, at equal length, GC and CpG.

    Related sequences count once, and the test is on ranks.
    """
    rows = np.unique(held_out.groups, return_index=True)[1]
    values, carriers, sequences = held_out.targets[rows], has_site[rows], held_out.sequences[rows]
    if min(carriers.sum(), (~carriers).sum()) < MIN_CARRIERS:
        return None
    covariates = np.c_[np.ones(len(rows)), np.log(sequences.lengths), composition(sequences)]
    bounded = values.clip(*np.quantile(values, [EFFECT_TAIL, 1 - EFFECT_TAIL]))
    columns = np.c_[carriers, bounded, mean_ranks(values)]
    site, value, rank = (columns - covariates @ np.linalg.lstsq(covariates, columns)[0]).T
    if (spread := site @ site) < 1e-6 or not np.ptp(values):  # Length or composition tells all.
        return None
    size = site @ value / spread
    error = np.linalg.norm(site * (value - size * site)) / spread
    z = (site @ rank) / math.sqrt(spread * max(rank.var(), 1e-30)) * (-1 if lowers else 1)
    return Effect(float(size), float(error), log10_normal_tail(z))
