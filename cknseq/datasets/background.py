"""Negatives from the part of a genome that holds no peak."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cknseq.datasets import settings
from cknseq.datasets.settings import GC_BINS, KMER, MINIMIZER_SPAN, REPEAT_BINS
from cknseq.errors import DataError
from cknseq.formats.genome import Genome
from cknseq.sequences import Coordinates, Indices, Records, Regions, Sequences
from cknseq.sequences.hashing import Hashes, minimizers


@dataclass(frozen=True, eq=False)
class Background:
    """Where negatives may lie.

    Attributes:
        avoided: The minimizers of positives without coordinates. A window that has one of
            them in or next to it may overlap a positive.
    """

    genome: Genome
    regions: Regions
    mask_lowercase: bool
    avoided: Hashes | None = None
    k: int = KMER
    span: int = MINIMIZER_SPAN

    @classmethod
    def around(
        cls, records: Records, genome: Genome, excluded: Regions, mask_lowercase: bool
    ) -> Self:
        """Chromosomes without a peak are left out: they may be a test set, or not in the cell."""
        if records.coordinates is None or records.peaks is None:
            short = max(int(np.quantile(records.sequences.lengths, 0.05)), settings.MIN_KMER)
            k, span = min(short, KMER), int(np.clip(short - KMER + 1, 1, MINIMIZER_SPAN))
            avoided = np.unique(minimizers(records.sequences, k, span)[0])
            return cls(genome, genome.known() - excluded, mask_lowercase, avoided, k, span)
        known = genome.known(genome.chromosomes.numbers_at(records.peaks.covered.starts))
        return cls(genome, known - excluded - records.peaks.covered, mask_lowercase)

    def random(self, like: Records, count: int, rng: np.random.Generator) -> Records:
        """Up to `count` windows from anywhere, as long as those of `like`."""
        starts, lengths = self.regions.sample(rng.choice(like.sequences.lengths, count), rng)
        if self.avoided is not None and len(starts):
            wider = self.flanked(starts, lengths, KMER + MINIMIZER_SPAN)
            kmers, kmer_ends = minimizers(wider, self.k, self.span)
            touching = wider.rows_of(kmer_ends[_among(kmers, self.avoided)] - 1)
            starts, lengths = np.delete(starts, touching), np.delete(lengths, touching)
        return self._records(starts, lengths)

    def matched(self, like: Records, copies: int, width: int, rng: np.random.Generator) -> Records:
        """Scorable windows for each of `like`, with its GC content and, if known, its repeats."""
        by_repeats = like.coordinates is not None
        wanted = copies * np.bincount(self._bins(like, by_repeats), minlength=GC_BINS * REPEAT_BINS)
        length = max(int(like.sequences.lengths.mean()), 1)
        count = min(
            settings.BASES_PER_ROUND // length, 50 * wanted.sum(), 2 * self.regions.size // length
        )
        found = np.empty((3, 0), np.int64)  # Starts, lengths and bins.
        for done in range(1, settings.MAX_ROUNDS + 1):
            drawn = self.random(like, max(count, 1), rng)
            assert drawn.coordinates is not None
            columns = (
                drawn.coordinates.starts,
                drawn.sequences.lengths,
                self._bins(drawn, by_repeats),
            )
            found = np.c_[found, np.stack(columns)[:, rng.permutation(len(drawn))]]
            # One window for each tile of the genome, so that few of them overlap.
            found = found[:, np.sort(np.unique(found[0] // length, return_index=True)[1])]
            fitting = _ranks_within(found[2]) < wanted[found[2]]
            is_exhausted = (
                done * count * length > 3 * self.regions.size or done == settings.MAX_ROUNDS
            )
            if (
                fitting.sum() >= (1 - settings.MAX_UNMATCHED_FRACTION) * wanted.sum()
                or is_exhausted
            ):
                break
            found = found[:, fitting | (_ranks_within(found[2]) < wanted.sum() // 20)]
        starts, lengths, _ = found[:, _fill_with_nearest(found[2], fitting, wanted)]
        drawn = self._records(starts, lengths)
        drawn = drawn.select(np.flatnonzero(drawn.sequences.window_counts(width)))
        if len(drawn) < max(1, min(len(like) // 4, settings.MIN_CLASS_SIZE)):
            raise DataError(
                f"{drawn.source} has too little sequence outside the peaks and the excluded "
                "regions to draw negatives from; exclude less, or use `--negatives shuffle`"
            )
        return drawn

    def flanked(self, starts: Indices, lengths: Indices, reach: Indices | int) -> Sequences:
        """Windows with up to `reach` more bp on each side, within their chromosomes."""
        offsets, numbers = (
            self.genome.chromosomes.offsets,
            self.genome.chromosomes.numbers_at(starts),
        )
        firsts = np.maximum(starts - reach, offsets[numbers])
        ends = np.minimum(starts + lengths + reach, offsets[numbers + 1])
        return self.genome.fetch(firsts, ends - firsts, self.mask_lowercase)

    def _records(self, starts: Indices, lengths: Indices) -> Records:
        sequences = self.genome.fetch(starts, lengths, self.mask_lowercase)
        coordinates = Coordinates(self.genome.chromosomes, starts, np.zeros(len(starts), bool))
        return Records([""] * len(starts), sequences, None, self.genome.source, "", coordinates)

    def _bins(self, records: Records, by_repeats: bool) -> Indices:
        bins = np.rint((GC_BINS - 1) * gc_fractions(records.sequences)).astype(np.int64)
        if not by_repeats or records.coordinates is None:
            return bins
        fractions = self.genome.repeat_fractions(
            records.coordinates.starts, records.sequences.lengths
        )
        return bins + GC_BINS * np.rint((REPEAT_BINS - 1) * fractions).astype(np.int64)


def gc_fractions(sequences: Sequences) -> np.ndarray:
    counts = sequences.letter_counts()
    return counts[:, 1:3].sum(1) / np.maximum(counts.sum(1), 1)


def _among(kmers: Hashes, sorted_kmers: Hashes) -> np.ndarray:
    return np.append(sorted_kmers, np.uint64(0))[np.searchsorted(sorted_kmers, kmers)] == kmers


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
        repeats, gc = np.divmod(bins[spare], GC_BINS)
        distances = np.abs(gc - target % GC_BINS) + 2 * np.abs(repeats - target // GC_BINS)
        nearest = np.argsort(distances.astype(np.int16), kind="stable")[: lacking[target]]
        chosen[spare[nearest]] = True
    return chosen
