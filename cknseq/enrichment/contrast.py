"""Positives and negatives in strata, within which only a motif could tell them apart."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cknseq.datasets.background import composition, ranks_within
from cknseq.enrichment.copies import copied, masked
from cknseq.sequences import Indices, Mask, Sequences
from cknseq.sequences.collection import random_rows
from cknseq.sequences.shuffle import dinucleotide_shuffle
from cknseq.site_search.finder import SiteFinder

SAMPLE_BASES = 900_000  # Of the part that is searched. It bounds the time.
MIN_SAMPLE = 2000  # Positives in the part that is searched, however long they are.
SAMPLE_RATIO, MAX_SAMPLE_RATIO = 1.5, 8  # Its negatives for each positive.
LEADING_PEAKS = 1000  # Peak files are sorted by strength, and the strongest are always searched.
MIN_FOLD_OVER_SHUFFLES = 2  # Any DNA has many words up to twice as often as its shuffles.
STRATUM_SIZE, MIN_STRATA = 4, 16  # The size counts the smaller class.
MIN_SPREAD = 0.02  # A feature that varies less, such as an equal length, splits no stratum.
MIN_KNOWN = 6  # With a shorter run of known letters, a sequence holds no motif.


@dataclass(frozen=True, eq=False)
class Contrast:
    """The sequences of a test, with a row each. Every stratum has both classes.

    Attributes:
        summits: Where each sequence is centred, as a fraction of its length.
        ranks: Of the positives, in the input's order.
        is_ranked: Whether that order is one of strength.
        stand_ins: The negatives that are shuffles, in place of windows that a genome lacks.
    """

    finder: SiteFinder
    is_positive: Mask
    strata: Indices
    summits: np.ndarray
    ranks: Indices
    are_shuffles: bool = False
    is_ranked: bool = True
    stand_ins: Mask | None = None

    @classmethod
    def of_shuffles(
        cls, positives: Sequences, copies: int, both_strands: bool, rng: np.random.Generator
    ) -> Self:
        """A contrast in which each positive and its shuffles are a stratum."""
        rows = np.flatnonzero(positives.window_counts(MIN_KNOWN))
        shuffles = dinucleotide_shuffle(positives[rows.repeat(copies)], rng)
        finder = SiteFinder(Sequences.join([positives[rows], shuffles]), both_strands)
        strata = np.r_[rows, rows.repeat(copies)]
        is_positive = np.arange(len(strata)) < len(rows)
        return cls(
            finder, is_positive, strata, np.full(len(strata), 0.5), strata, are_shuffles=True
        )

    @classmethod
    def of_classes(
        cls,
        positives: Sequences,
        negatives: Sequences,
        summits: np.ndarray,
        both_strands: bool,
        rng: np.random.Generator,
        shuffles: int = 0,
    ) -> Self:
        """A contrast in strata of length, GC and CpG. The last negatives may be `shuffles`."""
        negatives = _lengthen(negatives, positives)
        classes = _crop_to(positives, negatives), _crop_to(negatives, positives)
        # The order is blind to the class, so which copy of a repeat is kept favours neither.
        order = rng.permutation(len(positives) + len(negatives))
        pooled = Sequences.join(classes)[order]
        pooled = masked(pooled, copied(pooled)[0])
        summits = np.r_[summits, rng.choice(summits, len(negatives))][order]
        finder, is_positive = SiteFinder(pooled, both_strands), order < len(positives)
        stand_ins = order >= len(order) - shuffles if shuffles else None
        whole = cls(finder, is_positive, np.zeros_like(order), summits, order, stand_ins=stand_ins)
        return whole.restratified(pooled)

    def restratified(self, sequences: Sequences) -> Self:
        """With these sequences for its rows, in strata of similar length, GC and CpG."""
        known, count = sequences.window_counts(MIN_KNOWN), len(sequences)
        features = np.c_[np.log(known + 1), composition(sequences)]
        size = count * min(STRATUM_SIZE / min(self.count, count - self.count), 1 / MIN_STRATA)
        strata = np.zeros(count, np.int64)
        strata[known > 0] = 1 + stratify(features[known > 0], size)
        whole = replace(self, finder=replace(self.finder, sequences=sequences), strata=strata)
        return whole._select((known > 0) & (whole.chances > 0) & (whole.chances < 1))

    @property
    def sequences(self) -> Sequences:
        return self.finder.sequences

    @cached_property
    def count(self) -> int:
        """The number of positives."""
        return int(self.is_positive.sum())

    @cached_property
    def chances(self) -> np.ndarray:
        """Each row's probability of being a positive, given only its stratum."""
        sizes = np.maximum(np.bincount(self.strata), 1)
        return (np.bincount(self.strata, self.is_positive) / sizes)[self.strata]

    @cached_property
    def distinct_chances(self) -> tuple[np.ndarray, Indices]:
        """The few values of `chances`, and which of them each row has."""
        return np.unique(self.chances, return_inverse=True)

    @cached_property
    def shuffled_fractions(self) -> np.ndarray:
        """The fraction of shuffles among the negatives of each row's stratum."""
        if self.stand_ins is None:
            return np.full(len(self.strata), float(self.are_shuffles))
        negatives = np.maximum(np.bincount(self.strata, ~self.is_positive), 1)
        return (np.bincount(self.strata, self.stand_ins) / negatives)[self.strata]

    @cached_property
    def weights(self) -> np.ndarray:
        """Weights by which a stratum's negatives together count as much as its positives."""
        return np.where(self.is_positive, 1, self.chances / np.maximum(1 - self.chances, 1e-9))

    @cached_property
    def centres(self) -> np.ndarray:
        """The summits, as indices of the codes."""
        return self.sequences.offsets[:-1] + self.summits * self.sequences.lengths

    @cached_property
    def _length(self) -> float:
        return float(self.sequences.lengths.sum() / max(len(self.strata), 1) + 1)

    def sample(self, rng: np.random.Generator) -> Self:
        """The leading positives and others at random, with some negatives of their strata."""
        wanted = int(max(SAMPLE_BASES / self._length, MIN_SAMPLE))
        rows = np.flatnonzero(self.is_positive)[np.argsort(self.ranks[self.is_positive])]
        kept = np.zeros(len(self.strata), bool)
        kept[rows[random_rows(len(rows), wanted, LEADING_PEAKS * self.is_ranked, rng)]] = True
        return self._with_some_negatives(kept, MAX_SAMPLE_RATIO)

    def thinned(self) -> Self:
        """All positives, with as many negatives as a sample would have for them."""
        return self._with_some_negatives(self.is_positive.copy(), np.inf)

    def _with_some_negatives(self, kept: Mask, max_ratio: float) -> Self:
        ratio = np.clip(SAMPLE_BASES / self._length / max(kept.sum(), 1), SAMPLE_RATIO, max_ratio)
        room = np.ceil(ratio * np.bincount(self.strata, kept))[self.strata]
        negatives = np.flatnonzero(~self.is_positive)
        kept[negatives] = ranks_within(self.strata[negatives]) < room[negatives]
        return self._select(kept)

    def _select(self, kept: Mask) -> Self:
        if kept.all():
            return self
        finder = replace(self.finder, sequences=self.sequences[kept])
        return replace(
            self,
            finder=finder,
            is_positive=self.is_positive[kept],
            strata=self.strata[kept],
            summits=self.summits[kept],
            ranks=self.ranks[kept],
            stand_ins=None if self.stand_ins is None else self.stand_ins[kept],
        )


def stratify(features: np.ndarray, size: float) -> Indices:
    """Halve each group along its widest feature, until the groups have about `size` rows."""
    features = features / np.maximum(features.std(0) if len(features) else 1, MIN_SPREAD)
    order, sizes = np.arange(len(features)), np.array([len(features)])
    while sizes[0] > 1.5 * max(size, 2 * STRATUM_SIZE):
        for length in set(sizes.tolist()):  # There are at most two.
            places = (sizes.cumsum() - sizes)[sizes == length, None] + np.arange(length)
            rows = order[places]
            groups = features.take(rows, 0)
            widest = groups[np.arange(len(rows)), :, groups.std(1).argmax(1)]
            order[places] = np.take_along_axis(rows, widest.argsort(kind="stable"), 1)
        sizes = np.c_[sizes - sizes // 2, sizes // 2].ravel()
    strata = np.empty_like(order)
    strata[order] = np.arange(len(sizes)).repeat(sizes)
    return strata


def _lengthen(negatives: Sequences, positives: Sequences) -> Sequences:
    """Join short negatives end to end and cut them anew, so that no positive has to be cropped."""
    if negatives.lengths.mean() >= 0.9 * positives.lengths.mean():
        return negatives
    count = max(1, int(len(negatives.codes) / positives.lengths.mean()))
    lengths = np.quantile(positives.lengths, (np.arange(count) + 0.5) / count, method="nearest")
    offsets = np.minimum(np.r_[0, np.cumsum(lengths)], len(negatives.codes))
    return negatives.subsequences(offsets[:-1], np.diff(offsets))


def _crop_to(sequences: Sequences, others: Sequences) -> Sequences:
    """Cut each sequence, about its middle, to the length at its quantile among the others.

    Done both ways, this gives the classes the same lengths. Otherwise every word would be
    enriched in the longer class.
    """
    ranks = np.argsort(np.argsort(sequences.lengths, kind="stable"))
    quantiles = (ranks + 0.5) / len(ranks)
    limits = np.sort(others.lengths)[(quantiles * len(others)).astype(np.int64)]
    lengths = np.minimum(sequences.lengths, limits)
    return sequences.subsequences(
        sequences.offsets[:-1] + (sequences.lengths - lengths) // 2, lengths
    )
