"""Negatives from the part of a genome that holds no peak."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cknseq.formats.genome import Genome
from cknseq.sequences.collection import Indices, Sequences
from cknseq.sequences.hashing import Hashes, minimizers
from cknseq.sequences.places import Places, Regions
from cknseq.sequences.records import Records

_GC_BINS, _REPEAT_BINS = 51, 5
_LETTERS_PER_ROUND = 20_000_000
_MOST_ROUNDS = 25
_TOLERATED_SHARE = 0.01  # Of windows that are only the nearest match to be had.
_WORD, _SPAN, _LEAST_WORD = 32, 9, 12


@dataclass(frozen=True, eq=False)
class Background:
    """Where negatives may lie.

    Attributes:
        shunned: For positives of unknown place, their long words. A window that has one of
            them in or next to it may overlap a positive.
    """

    genome: Genome
    regions: Regions
    mask_lowercase: bool
    shunned: Hashes | None = None
    word: int = _WORD
    span: int = _SPAN

    @classmethod
    def around(
        cls, records: Records, genome: Genome, excluded: Regions, mask_lowercase: bool
    ) -> Self:
        """Chromosomes without a peak are left out: they may be a test set, or not in the cell."""
        if records.places is None or records.peaks is None:
            short = max(int(np.quantile(records.sequences.lengths, 0.05)), _LEAST_WORD)
            word, span = min(short, _WORD), int(np.clip(short - _WORD + 1, 1, _SPAN))
            shunned = np.unique(minimizers(records.sequences, word, span)[0])
            return cls(genome, genome.known() - excluded, mask_lowercase, shunned, word, span)
        known = genome.known(genome.chromosomes.numbers_at(records.peaks.covered.starts))
        return cls(genome, known - excluded - records.peaks.covered, mask_lowercase)

    def random(self, like: Records, count: int, rng: np.random.Generator) -> Records:
        """Up to `count` windows from anywhere, as long as those of `like`."""
        starts, lengths = self.regions.sample(rng.choice(like.sequences.lengths, count), rng)
        if self.shunned is not None and len(starts):
            offsets = self.genome.chromosomes.offsets
            numbers, reach = self.genome.chromosomes.numbers_at(starts), _WORD + _SPAN
            firsts = np.maximum(starts - reach, offsets[numbers])
            ends = np.minimum(starts + lengths + reach, offsets[numbers + 1])
            wider = self.genome.fetch(firsts, ends - firsts, self.mask_lowercase)
            words, word_ends = minimizers(wider, self.word, self.span)
            touching = wider.rows_of(word_ends[_among(words, self.shunned)] - 1)
            starts, lengths = np.delete(starts, touching), np.delete(lengths, touching)
        return self._records(starts, lengths)

    def matched(self, like: Records, copies: int, rng: np.random.Generator) -> Records:
        """For each of `like`, windows with its share of G and C and, if known, of repeats."""
        by_repeats = like.places is not None
        wanted = copies * np.bincount(
            self._bins(like, by_repeats), minlength=_GC_BINS * _REPEAT_BINS
        )
        length = max(int(like.sequences.lengths.mean()), 1)
        count = min(
            _LETTERS_PER_ROUND // length, 50 * wanted.sum(), 2 * self.regions.size // length
        )
        found = np.empty((3, 0), np.int64)  # Starts, lengths and bins.
        for done in range(1, _MOST_ROUNDS + 1):
            drawn = self.random(like, max(count, 1), rng)
            assert drawn.places is not None
            columns = drawn.places.starts, drawn.sequences.lengths, self._bins(drawn, by_repeats)
            found = np.c_[found, np.stack(columns)[:, rng.permutation(len(drawn))]]
            # One window for each tile of the genome, so that few of them overlap.
            found = found[:, np.sort(np.unique(found[0] // length, return_index=True)[1])]
            fitting = _ranks_within(found[2]) < wanted[found[2]]
            is_exhausted = done * count * length > 3 * self.regions.size or done == _MOST_ROUNDS
            if fitting.sum() >= (1 - _TOLERATED_SHARE) * wanted.sum() or is_exhausted:
                break
            found = found[:, fitting | (_ranks_within(found[2]) < wanted.sum() // 20)]
        starts, lengths, _ = found[:, _fill_with_nearest(found[2], fitting, wanted)]
        return self._records(starts, lengths)

    def _records(self, starts: Indices, lengths: Indices) -> Records:
        sequences = self.genome.fetch(starts, lengths, self.mask_lowercase)
        places = Places(self.genome.chromosomes, starts, np.zeros(len(starts), bool))
        return Records([""] * len(starts), sequences, None, self.genome.source, "", places)

    def _bins(self, records: Records, by_repeats: bool) -> Indices:
        bins = np.rint((_GC_BINS - 1) * gc_shares(records.sequences)).astype(np.int64)
        if not by_repeats or records.places is None:
            return bins
        shares = self.genome.repeat_shares(records.places.starts, records.sequences.lengths)
        return bins + _GC_BINS * np.rint((_REPEAT_BINS - 1) * shares).astype(np.int64)


def gc_shares(sequences: Sequences) -> np.ndarray:
    counts = sequences.letter_counts()
    return counts[:, 1:3].sum(1) / np.maximum(counts.sum(1), 1)


def _among(words: Hashes, sorted_words: Hashes) -> np.ndarray:
    places = np.searchsorted(sorted_words, words)
    return np.append(sorted_words, np.uint64(0))[places] == words


def _ranks_within(bins: Indices) -> Indices:
    """How many earlier entries have the same bin."""
    order, counts = np.argsort(bins.astype(np.int16), kind="stable"), np.bincount(bins)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(bins)) - (counts.cumsum() - counts)[bins[order]]
    return ranks


def _fill_with_nearest(bins: Indices, chosen: np.ndarray, wanted: Indices) -> np.ndarray:
    lacking = wanted - np.bincount(bins[chosen], minlength=len(wanted))
    for target in np.flatnonzero(lacking):
        spare = np.flatnonzero(~chosen)
        repeats, gc = np.divmod(bins[spare], _GC_BINS)
        distances = np.abs(gc - target % _GC_BINS) + 2 * np.abs(repeats - target // _GC_BINS)
        chosen[spare[np.argsort(distances.astype(np.int16), kind="stable")[: lacking[target]]]] = (
            True
        )
    return chosen
