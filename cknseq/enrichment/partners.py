"""Partners: words that lie at some gaps from a motif's sites more often than at the gaps nearby.

The test compares the flanks of the given sites with themselves. So it needs no negatives, and the
enrichment of the motif or of the word adds nothing to it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cknseq.enrichment.copies import in_microsatellites
from cknseq.enrichment.spacing import MIN_GAP_FOLD, NEIGHBOURING_GAPS, has_no_strand
from cknseq.enrichment.statistics import log10_binomial_p
from cknseq.motifs.matrix import MOTIF_WIDTHS, Matrix, Motif
from cknseq.sequences import Codes, Indices, Mask, Sequences
from cknseq.sequences.collection import distinct_values
from cknseq.site_search.finder import SiteFinder, Sites

WORD_SIZES = 3, 4, 5  # A longer partner holds such a word.
RUNS = 1, 2, 3  # How many adjacent gaps are tested as one. Most complexes tolerate a base or two.
REACH = 40  # In bp, on either side of a site.
MIN_GAP = 3  # In bp. A nearer word is the motif's own flank, in which letters depend on each other.
OWN_PRIOR = 0.5  # Shared by the motif's own words, of which repeats and spacer variants are made.
RELATED_Z = 3.5  # Flanks that agree by so many standard deviations above chance are of one repeat.
SIDE_LOG10_P = -3  # Against the neighbouring gaps of either side alone.
PSEUDOCOUNT = 0.25
# These bound the time: the excess sites that a word needs, the words of one side that get the full
# test, and the sites whose flanks are compared with all others'.
MIN_EXCESS, MAX_TESTS, MAX_COMPARED = 5, 10, 300

_UNKNOWN = 4


class Partner(NamedTuple):
    """A word at a run of gaps. Its letters are in the order of their distance from the site."""

    word: tuple[int, ...]
    gaps: range


class GapTest(NamedTuple):
    """A partner's test on one side of a motif.

    Attributes:
        log10_p: Corrected for all words and gaps of that side.
        gap: The most frequent of the partner's gaps.
        expected: The sequences at `gap`, as the neighbouring gaps predict them.
        counts: The sequences with the word, at each gap from 0 on.
    """

    partner: Partner
    log10_p: float
    gap: int
    expected: float
    counts: Indices


@dataclass(frozen=True, eq=False)
class Flanks:
    """One side of the sites of a motif or of a part of it, on the motif's strand.

    Attributes:
        span: The columns of `motif` whose sites they are.
        letters: Shape (sites, `REACH`), from the site outwards.
        others: The same for the other side.
    """

    motif: Motif
    span: range
    both_strands: bool
    is_upstream: bool
    rows: Indices
    letters: Codes
    others: Codes

    @classmethod
    def around(cls, motif: Motif, span: range, sites: Sites, finder: SiteFinder) -> list[Self]:
        """The flanks on both sides of the sites. A palindrome's are alike, and are pooled."""
        before, after = _beside(sites, len(span), finder.sequences)
        downstream = cls(motif, span, finder.both_strands, False, sites.rows, after, before)
        if not (finder.both_strands and len(span) == motif.width and has_no_strand(motif)):
            return [downstream, replace(downstream, is_upstream=True, letters=before, others=after)]
        letters, others = np.r_[after, _complement(before)], np.r_[before, _complement(after)]
        return [replace(downstream, rows=np.tile(sites.rows, 2), letters=letters, others=others)]

    def select(self, kept: Mask) -> Self:
        return replace(
            self, rows=self.rows[kept], letters=self.letters[kept], others=self.others[kept]
        )

    def with_word(self, word: tuple[int, ...]) -> Mask:
        """Where the word lies, as (sites, gaps)."""
        return self._words[len(word)] == np.ravel_multi_index(word, (4,) * len(word))

    def carriers(self, partner: Partner) -> Mask:
        """The sites that have the partner."""
        return np.any(self.with_word(partner.word)[:, partner.gaps], axis=1)

    def frequencies(self, partner: Partner) -> Matrix:
        """The letter frequencies beside the partner's carriers, as (`REACH`, 4)."""
        counts = np.eye(5, 4)[self.letters[self.carriers(partner)]].sum(0) + PSEUDOCOUNT
        return counts / counts.sum(1, keepdims=True)

    def best(self, max_log10_p: float) -> GapTest | None:
        """The most significant partner, if one reaches this p-value."""
        screened = sorted(self._screened(max_log10_p), key=lambda pair: pair[0])
        tests = (self.test(partner) for _, partner in screened[:MAX_TESTS])
        significant = (test for test in tests if test.log10_p <= max_log10_p)
        return min(significant, key=lambda test: test.log10_p, default=None)

    def test(self, partner: Partner) -> GapTest:
        """A binomial test of the partner's gaps against those on either side.

        At the partner's gaps, a sequence counts once, and a repeat does not count. The gaps
        must also stand out from each side alone: a word that only lacks room on one has no spacer.
        """
        (word, gaps), size = partner, len(partner.word)
        found, room = self.with_word(word), (self._words[size] < 4**size).sum(0)
        sites, at = np.nonzero(found)
        counts = np.bincount(
            distinct_values(self.rows[sites] * REACH + at) % REACH, minlength=len(room)
        )
        count, sides = len(distinct_values(self.rows[self._unrelated(partner)])), _neighbours(gaps)
        rests, rooms = (np.array([row[side].sum() for side in sides]) for row in (counts, room))
        rate, least = ((rests.sum() + extra) / max(rooms.sum(), 1) for extra in (0, 1))
        folds = [max(MIN_GAP_FOLD, self._letter_fold(word, gap, least)) for gap in gaps]
        log10_p = _log10_p(count, room[gaps] @ folds, rests.sum(), rooms.sum())
        null_room = MIN_GAP_FOLD * room[gaps].sum()
        is_edge = any(
            _log10_p(count, null_room, rest, their_room) > SIDE_LOG10_P
            for rest, their_room in zip(rests, rooms, strict=True)
            if their_room
        )
        tests = float(self._log10_tests[size][np.ravel_multi_index(word, (4,) * size)])
        gap = gaps[counts[gaps].argmax()]
        return GapTest(partner, tests + log10_p * (not is_edge), gap, rate * room[gap], counts)

    def _screened(self, max_log10_p: float) -> Iterator[tuple[float, Partner]]:
        """The partners that may reach this p-value, each with a quick estimate of it."""
        for size in WORD_SIZES:
            totals = self._table(size).cumsum(0)
            for run in RUNS:
                firsts, words, log10_ps = _screen(totals, self._first_gaps(size, run), run)
                log10_ps += self._log10_tests[size][words]
                for cell in np.flatnonzero(log10_ps <= max_log10_p):
                    word = tuple(map(int, np.unravel_index(words[cell], (4,) * size)))
                    gaps = range(firsts[cell], firsts[cell] + run)
                    yield float(log10_ps[cell]), Partner(word, gaps)

    @cached_property
    def _words(self) -> dict[int, Indices]:
        """For each size, the word at each site and gap; 4 ** size where a letter is unknown."""
        letters = np.where(self.letters < _UNKNOWN, self.letters, np.int32(4 ** max(WORD_SIZES)))
        codes, words = letters, {}
        for size in range(2, max(WORD_SIZES) + 1):
            codes = 4 * codes[:, :-1] + letters[:, size - 1 :]
            words[size] = np.minimum(codes, 4**size)
        return words

    def _table(self, size: int) -> Indices:
        """The sites with each word at each gap, after a row of zeros. Shape (gaps + 1, words)."""
        gaps, words = self._words[size].shape[1], 4**size + 1
        cells = self._words[size] + words * np.arange(1, gaps + 1)
        return np.bincount(cells.ravel(), minlength=(gaps + 1) * words).reshape(-1, words)[:, :-1]

    def _first_gaps(self, size: int, run: int) -> Indices:
        """Where the runs of gaps start at which a composite fits into one matrix."""
        return np.arange(MIN_GAP, MOTIF_WIDTHS[1] - len(self.span) - size - run + 2)

    @cached_property
    def _log10_tests(self) -> dict[int, np.ndarray]:
        """For each size and word, −log₁₀ of one run of gaps' share of the error rate."""
        runs = sum(len(self._first_gaps(*shape)) for shape in product(WORD_SIZES, RUNS))
        consensus = self.motif.probabilities.argmax(1)[:: -1 if self.is_upstream else 1]
        strands = np.array([consensus, 3 - consensus[::-1]][: 1 + self.both_strands])
        tests = {}
        for size in WORD_SIZES:
            words = sliding_window_view(strands, size, 1) @ 4 ** np.arange(size)[::-1]
            shares = np.bincount(words.ravel(), minlength=4**size) / words.size
            tests[size] = np.log10(max(runs, 1) / (OWN_PRIOR * shares + (1 - OWN_PRIOR) / 4**size))
        return tests

    def _letter_fold(self, word: tuple[int, ...], gap: int, rate: float) -> float:
        """How far independent letters, as in a faint flank, raise the word here over its `rate`.

        A letter's frequency is taken where the rest of the word is absent, so a true partner does
        not raise it. One standard error is added. A word that is rarer nearby than its letters
        predict, as one with CpG is, need not be so here.
        """
        window = self.letters[:, gap : gap + len(word)]
        same = window[(window < _UNKNOWN).all(1)] == word
        lacks_rest = same.sum(1, keepdims=True) - same < len(word) - 1
        found, totals = (same & lacks_rest).sum(0) + 1, lacks_rest.sum(0) + 4
        here = (found / totals).prod() * np.exp(np.sqrt((1 / found - 1 / totals).sum()))
        first, end = max(gap - NEIGHBOURING_GAPS, 0), gap + len(word) + NEIGHBOURING_GAPS
        counts = np.bincount(self.letters[:, first:end].ravel(), minlength=4)[:4] + 1
        nearby = (counts[list(word)] / counts.sum()).prod()
        return float(here / min(nearby, rate))

    def _unrelated(self, partner: Partner) -> Indices:
        """The sites with the partner, less the copies of a repeat that no mask caught.

        The sites align the flanks. Young copies then resemble each other, and old ones their
        consensus. That counts only beyond the widest composite, within which a partner has one too.
        """
        word, gaps = partner
        sites = np.flatnonzero(self.carriers(partner))
        letters, others = self.letters[sites], self.others[sites]
        beside = np.delete(letters, slice(gaps[0], gaps[-1] + len(word)), 1)
        beyond = letters[:, MOTIF_WIDTHS[1] - len(self.span) :]
        is_copy = _resembles_earlier(np.c_[beside, others]) | _resembles_rest(np.c_[beyond, others])
        return sites[~is_copy]


def _deviations(letters: Codes) -> tuple[np.ndarray, np.ndarray]:
    """One-hot letters less their row's composition, and 1 for each known letter."""
    known = (letters < _UNKNOWN).astype(np.float32)
    bases = np.eye(5, 4, dtype=np.float32).take(letters, 0)
    frequencies = known[:, None] @ bases / np.maximum(known.sum(1), 1)[:, None, None]
    return bases - known[..., None] @ frequencies, known


def _resembles_earlier(letters: Codes) -> Mask:
    deviations, known = _deviations(letters)
    flat = deviations.reshape(len(letters), 4 * letters.shape[1])
    variances = 3 / 16 * known @ known[:MAX_COMPARED].T
    is_related = flat @ flat[:MAX_COMPARED].T > RELATED_Z * np.sqrt(variances)
    return np.any(np.tril(is_related, -1), axis=1)


def _resembles_rest(letters: Codes) -> Mask:
    deviations, known = _deviations(letters)
    rest = deviations.sum(0) - deviations
    variances = np.einsum("sp,spl,spl->s", known, rest, rest) / 4
    return np.einsum("spl,spl->s", deviations, rest) > RELATED_Z * np.sqrt(variances)


def _beside(sites: Sites, width: int, sequences: Sequences) -> tuple[Codes, Codes]:
    """The letters before and after each site as it reads, outwards, without microsatellites."""
    steps = np.arange(-REACH, width + REACH)
    places = sites.starts[:, None] + np.where(sites.reverse[:, None], steps[::-1], steps)
    firsts, ends = sequences.offsets[sites.rows, None], sequences.offsets[sites.rows + 1, None]
    letters = sequences.codes.take(places, mode="clip")
    letters[(places < firsts) | (places >= ends) | (letters > _UNKNOWN)] = _UNKNOWN
    letters[sites.reverse] = _complement(letters[sites.reverse])
    stretches = Sequences.of_lengths(letters.ravel(), np.full(len(letters), len(steps)))
    letters[in_microsatellites(stretches).reshape(letters.shape)] = _UNKNOWN
    return letters[:, REACH - 1 :: -1], letters[:, -REACH:]


def _complement(letters: Codes) -> Codes:
    return np.where(letters < _UNKNOWN, letters ^ 3, letters)


def _neighbours(gaps: range) -> tuple[slice, slice]:
    first = max(gaps.start - NEIGHBOURING_GAPS, 0)
    return slice(first, gaps.start), slice(gaps.stop, gaps.stop + NEIGHBOURING_GAPS)


def _log10_p(count: int, room: float, rest: int, their_room: int) -> float:
    """log₁₀ P that `room` gets `count` or more of all, if `their_room` is as likely to."""
    return log10_binomial_p(count, count + rest, room / (room + max(their_room, 1)))


def _screen(totals: Indices, firsts: Indices, run: int) -> tuple[Indices, Indices, np.ndarray]:
    """The first gaps and the words with an excess of sites, and about their log₁₀ p.

    `totals` (gaps + 1, words) are the sites at all smaller gaps.
    """
    starts = np.maximum(firsts - NEIGHBOURING_GAPS, 0)
    ends = np.minimum(firsts + run + NEIGHBOURING_GAPS, len(totals) - 1)
    counts, sizes = totals[firsts + run] - totals[firsts], totals.sum(1)
    inside = sizes[firsts + run] - sizes[firsts]
    room, their_room = MIN_GAP_FOLD * inside, sizes[ends] - sizes[starts] - inside
    rows, words = np.divmod(np.flatnonzero(counts >= MIN_EXCESS), totals.shape[1])
    count, total = counts[rows, words], totals[ends[rows], words] - totals[starts[rows], words]
    mean = total * (room / np.maximum(room + their_room, 1))[rows]
    kept = np.flatnonzero(count >= mean + MIN_EXCESS)
    count, total, mean = count[kept], total[kept], mean[kept]
    nats = count * np.log(count / mean) + np.log(2 * np.pi * count) / 2
    nats += (total - count) * np.log(np.maximum(total - count, 1) / (total - mean))
    return firsts[rows[kept]], words[kept], -nats / math.log(10)
