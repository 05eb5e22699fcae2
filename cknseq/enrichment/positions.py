"""Whether a motif's sites prefer some interval of aligned sequences, or one strand."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cknseq.motifs.matrix import Matrix, centred
from cknseq.sequences import Indices, Sequences
from cknseq.site_search.finder import Sites, best_of_each

PREFERENCE_P = 0.001
MAX_STEPS = 50  # Of the grid on which intervals start and end.
MAX_INTERVAL_CHANCE = 0.6  # A wider interval is no preference.
PALINDROME = 0.9  # The correlation with its reverse complement from which a matrix has no strand.
MIRROR_FOLD = 1.5  # Among many sites, a centre that is off by a base gives a smaller difference.
SPAN_TAIL = 0.1  # The fraction of sequences that may reach beyond the grid, at either end.


class Interval(NamedTuple):
    """The fraction of sites from `first` to `last`, both included, and the fraction by chance."""

    first: int
    last: int
    fraction: float
    chance: float
    log10_p: float

    @property
    def is_preferred(self) -> bool:
        return self.log10_p <= math.log10(PREFERENCE_P)


class StrandBias(NamedTuple):
    """The fraction of sites on the given strand, and a two-sided binomial test against a half."""

    forward_fraction: float
    log10_p: float

    @property
    def is_biased(self) -> bool:
        return self.log10_p <= math.log10(PREFERENCE_P)


@dataclass(frozen=True, eq=False)
class Alignment:
    """Sequences on one axis of positions.

    Attributes:
        origins: For each sequence, the index of the code that has position 0.
        groups: Sequences of one group are copies or overlap, and count once.
        run_starts: Where each run of known letters starts, as an index of the codes.
    """

    sequences: Sequences
    origins: Indices
    groups: Indices
    run_starts: Indices
    run_lengths: Indices
    run_rows: Indices

    @classmethod
    def of(cls, sequences: Sequences, zeros: Indices, groups: Indices) -> Self:
        """`zeros` count from each sequence's first letter."""
        if sequences.codes.max(initial=0) < sequences.alphabet.size:
            starts, lengths = sequences.offsets[:-1], sequences.lengths
        else:
            starts, lengths = sequences.window_runs(1)
        origins = sequences.offsets[:-1] + zeros
        return cls(sequences, origins, groups, starts, lengths, sequences.rows_of(starts))

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and last position, without the ends of a few very long sequences."""
        offsets = self.sequences.offsets
        first = np.quantile(offsets[:-1] - self.origins, SPAN_TAIL, method="lower")
        last = np.quantile(offsets[1:] - 1 - self.origins, 1 - SPAN_TAIL, method="higher")
        return int(first), int(last)

    def positions(self, sites: Sites, width: int) -> Indices:
        """Of each site's middle letter."""
        return sites.starts + width // 2 - self.origins[sites.rows]

    def independent(self, sites: Sites, width: int) -> Sites:
        """The best site of each sequence, and one sequence of each group.

        Ties are broken at random, since taking the first would favour the sequences' starts.
        """
        runs = np.searchsorted(self.run_starts, sites.starts, side="right") - 1
        ends = np.r_[self.run_starts + self.run_lengths, 0]
        sites = sites.select(sites.starts + width <= ends[runs])
        jitter = 1e-6 * np.random.default_rng(0).random(len(sites.rows))
        best = sites.select(best_of_each(sites.rows, sites.scores + jitter))
        return best.select(np.unique(self.groups[best.rows], return_index=True)[1])

    def expected_counts(self, rows: Indices, width: int) -> tuple[int, np.ndarray]:
        """The first position, and the sites by chance at each, if these rows have one each."""
        has_site = np.zeros(len(self.sequences), bool)
        has_site[rows] = True
        kept = has_site[self.run_rows] & (self.run_lengths >= width)
        owners, places = self.run_rows[kept], self.run_lengths[kept] - width + 1
        firsts = self.run_starts[kept] + width // 2 - self.origins[owners]
        weights = 1 / np.bincount(owners, places)[owners]
        first = int(firsts.min())
        edges = np.r_[firsts, firsts + places] - first
        return first, np.bincount(edges, np.r_[weights, -weights]).cumsum()[:-1].clip(0)


@dataclass(frozen=True, eq=False)
class Distribution:
    """How many independent sites lie at each position from `first` on, and how many by chance."""

    first: int
    counts: Indices
    expected: np.ndarray

    @classmethod
    def of(cls, sites: Sites, width: int, alignment: Alignment) -> Self:
        first, expected = alignment.expected_counts(sites.rows, width)
        positions = alignment.positions(sites, width)
        return cls(first, np.bincount(positions - first, minlength=len(expected)), expected)

    def below(self, bounds: Indices) -> np.ndarray:
        """The sites below each bound, and then those by chance: shape (2, bounds)."""
        sums = np.c_[np.zeros(2), np.cumsum([self.counts, self.expected], axis=1)]
        return sums[:, (bounds - self.first).clip(0, len(self.counts))]

    def best_interval(self, span: tuple[int, int]) -> Interval | None:
        """A binomial test of each interval of a grid, with Bonferroni's correction for them all."""
        step = int(round_up(max((span[1] - span[0]) / MAX_STEPS, 1)))
        grid = np.arange(span[0] // step, math.ceil(span[1] / step) + 1) * step
        firsts, lasts = (grid[ends].clip(*span) for ends in np.triu_indices(len(grid), 1))
        total = int(self.counts.sum())
        fractions, chances = (self.below(lasts + 1) - self.below(firsts)) / total
        tried = np.flatnonzero((chances > 1e-9) & (chances <= MAX_INTERVAL_CHANCE))
        if not len(tried):
            return None
        best = tried[_surprise(fractions[tried], chances[tried]).argmax()]
        fraction, chance = float(fractions[best]), float(chances[best])
        log10_p = log10_binomial_tail(round(fraction * total), total, chance)
        corrected = min(log10_p + math.log10(len(tried)), 0)
        return Interval(int(firsts[best]), int(lasts[best]), fraction, chance, corrected)

    def exceeds_mirror(self, interval: Interval, centre: int) -> bool:
        """Whether it holds clearly more sites than its image across the centre."""
        first, last = interval.first, interval.last
        bounds = np.array([first, last + 1, 2 * centre - last, 2 * centre - first + 1])
        (ours, theirs), (our_room, their_room) = np.diff(self.below(bounds))[:, ::2]
        chance = min(our_room / (our_room + their_room / MIRROR_FOLD), 1 - 1e-9)
        log10_p = log10_binomial_tail(int(ours), int(ours + theirs), chance)
        return log10_p <= math.log10(PREFERENCE_P)


def strand_bias(sites: Sites, width: int, sequences: Sequences) -> StrandBias | None:
    """Test for a preferred strand. A site that is its own reverse complement does not count."""
    words = sequences.subsequences(sites.starts, np.full(len(sites.starts), width))
    codes = words.codes.reshape(-1, width)
    reverse = sites.reverse[(codes + codes[:, ::-1] != 3).any(1)]
    if not (total := len(reverse)):
        return None
    forward = total - int(reverse.sum())
    log10_p = log10_binomial_tail(max(forward, total - forward), total, 0.5)
    return StrandBias(forward / total, min(log10_p + math.log10(2), 0))


def is_palindrome(probabilities: Matrix) -> bool:
    """Whether a matrix matches its reverse complement at some offset."""
    values = centred(probabilities)
    products = sum(np.convolve(values[:, base], values[:, 3 - base]) for base in range(4))
    return bool(np.max(products) >= PALINDROME * (values**2).sum())


def log10_binomial_tail(count: int, total: int, chance: float) -> float:
    """log₁₀ P(`count` or more of `total`)."""
    choices = math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)
    first = choices + count * math.log(chance) + (total - count) * math.log1p(-chance)
    counts = np.arange(count, total)
    terms = np.r_[0, np.log((total - counts) / (counts + 1) * chance / (1 - chance)).cumsum()]
    top = terms.max()
    return float(first + top + math.log(np.exp(terms - top).sum())) / math.log(10)


def round_up(value: float) -> float:
    """Round up to 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(max(value, 1e-300)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= value)


def _surprise(fractions: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The Kullback-Leibler divergence, which is negated where there is no excess."""
    inside = fractions.clip(1e-12, 1 - 1e-12)
    outside = (1 - inside) * np.log((1 - inside) / (1 - chances))
    return np.sign(fractions - chances) * (inside * np.log(inside / chances) + outside)
