"""Negatives from the part of a genome that holds no peak."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cknseq.datasets.grouping import KMER, MINIMIZER_SPAN, are_among
from cknseq.errors import DataError
from cknseq.formats.genome import Genome
from cknseq.jit import compiled
from cknseq.sequences import Codes, Coordinates, Indices, Mask, Records, Regions, Sequences
from cknseq.sequences.collection import steps_within
from cknseq.sequences.hashing import Hashes, minimizers

GC_BINS, REPEAT_BINS = 51, 5  # Matched to 2% of GC and 25% of repeats, which a genome can fill.
BASES_PER_ROUND, MAX_ROUNDS = 20_000_000, 25  # Bound the memory and time for rare compositions.
CPG_BINS, MAX_CPG = 5, 0.12  # Even in the root of the fraction, up to that of a CpG island.
CPG_ROUNDS, MIN_MATCHES = 2, 4  # With fewer windows for each positive, its composition is too rare.
MAX_UNMATCHED_FRACTION = 0.01  # The last bins would take most of the time; they get the nearest.
MIN_KMER = 12  # Shorter k-mers of the positives would exclude most of the genome.
MIN_CLASS_SIZE = 10  # Fewer sequences cannot be trained on and held out.

Shape = tuple[int, int, int]  # How many bins there are for CpG, repeats and GC.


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
        """The genome's known sequence, less the records and what is `excluded`.

        Chromosomes without a peak are left out: they may be a test set, or not in the cell.
        """
        if records.coordinates is None or records.peaks is None:
            short = max(int(np.quantile(records.sequences.lengths, 0.05)), MIN_KMER)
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
            touching = wider.rows_of(kmer_ends[are_among(kmers, self.avoided)] - 1)
            starts, lengths = np.delete(starts, touching), np.delete(lengths, touching)
        return self._records(starts, lengths)

    def matched(self, like: Records, copies: int, width: int, rng: np.random.Generator) -> Records:
        """Scorable windows for each of `like`, with its GC content and, if known, its repeats."""
        shape = 1, REPEAT_BINS if like.coordinates else 1, GC_BINS
        wanted = copies * np.bincount(self._bins(like, shape), minlength=math.prod(shape))
        found, fitting = self._draw(like, wanted, shape, MAX_ROUNDS, rng)
        starts, lengths, _ = found[:, _fill_with_nearest(found[2], fitting, wanted)]
        drawn = self._records(starts, lengths)
        drawn = drawn.select(np.flatnonzero(drawn.sequences.window_counts(width)))
        if len(drawn) < max(1, min(len(like) // 4, MIN_CLASS_SIZE)):
            raise DataError(
                f"{drawn.source} has too little sequence outside the peaks and the excluded "
                "regions to draw negatives from; exclude less, or use `--negatives shuffle`"
            )
        return drawn

    def matched_for_cpg(
        self, like: Records, copies: int, rng: np.random.Generator
    ) -> tuple[Sequences, Indices]:
        """Windows that also match in CpG; and the rows of `like` for which there are too few."""
        shape = CPG_BINS, REPEAT_BINS if like.coordinates else 1, GC_BINS // 2 + 1
        counts = np.bincount(bins := self._bins(like, shape), minlength=math.prod(shape))
        found, fitting = self._draw(like, copies * counts, shape, CPG_ROUNDS, rng)
        supply = np.bincount(found[2, fitting], minlength=len(counts)) / np.maximum(counts, 1)
        lacking = np.flatnonzero(supply[bins] < min(MIN_MATCHES, copies / 2))
        return self._records(*found[:2, fitting]).sequences, lacking

    def _draw(
        self, like: Records, wanted: Indices, shape: Shape, rounds: int, rng: np.random.Generator
    ) -> tuple[Indices, Mask]:
        """Random windows as starts, lengths and bins, and those of them that are `wanted`."""
        length = max(int(like.sequences.lengths.mean()), 1)
        count = min(BASES_PER_ROUND // length, 50 * wanted.sum(), 2 * self.regions.size // length)
        found = np.empty((3, 0), np.int64)
        for done in range(1, rounds + 1):
            drawn = self.random(like, max(count, 1), rng)
            assert drawn.coordinates is not None
            columns = drawn.coordinates.starts, drawn.sequences.lengths, self._bins(drawn, shape)
            found = np.c_[found, np.stack(columns)[:, rng.permutation(len(drawn))]]
            # One window for each tile of the genome, so that few of them overlap.
            found = found[:, np.sort(np.unique(found[0] // length, return_index=True)[1])]
            fitting = ranks_within(found[2]) < wanted[found[2]]
            is_exhausted = done * count * length > 3 * self.regions.size or done == rounds
            is_matched = fitting.sum() >= (1 - MAX_UNMATCHED_FRACTION) * wanted.sum()
            if is_matched or is_exhausted:
                break
            found = found[:, fitting | (ranks_within(found[2]) < wanted.sum() // 20)]
        return found, fitting

    def flanked(self, starts: Indices, lengths: Indices, reach: Indices | int) -> Sequences:
        """Windows with up to `reach` more bp on each side, within their chromosomes."""
        return self.genome.flanked(starts, lengths, reach, self.mask_lowercase)

    def _records(self, starts: Indices, lengths: Indices) -> Records:
        sequences = self.genome.fetch(starts, lengths, self.mask_lowercase)
        coordinates = Coordinates(self.genome.chromosomes, starts, np.zeros(len(starts), bool))
        return Records([""] * len(starts), sequences, None, self.genome.source, "", coordinates)

    def _bins(self, records: Records, shape: Shape) -> Indices:
        fractions = np.zeros((3, len(records)))
        fractions[2], cpg = composition(records.sequences).T
        fractions[0] = np.minimum(cpg / MAX_CPG**0.5, 1)
        if shape[1] > 1 and records.coordinates:
            starts, lengths = records.coordinates.starts, records.sequences.lengths
            fractions[1] = self.genome.repeat_fractions(starts, lengths)
        bins = np.rint(fractions * (np.array(shape)[:, None] - 1)).astype(np.int64)
        return np.ravel_multi_index(tuple(bins), shape)


def composition(sequences: Sequences) -> np.ndarray:
    """For each sequence, its fraction of G and C, and the root of that of CpG. For proteins, 0."""
    known, gc, cpg = counts = np.empty((3, len(sequences)), np.int64)
    _count_bases(sequences.codes, sequences.offsets, counts)
    fractions = np.c_[gc / np.maximum(known, 1), np.sqrt(cpg / np.maximum(known, 1))]
    return fractions * (sequences.alphabet.size == 4)


@compiled
def _count_bases(codes: Codes, offsets: Indices, counts: Indices) -> None:
    for row in range(len(offsets) - 1):
        bases, known, gc, cpg = codes[offsets[row] : offsets[row + 1]], 0, 0, 0
        for at in range(len(bases)):
            known, gc = known + (bases[at] < 4), gc + ((bases[at] == 1) | (bases[at] == 2))
        for at in range(len(bases) - 1):
            cpg += (bases[at] == 1) & (bases[at + 1] == 2)
        counts[0, row], counts[1, row], counts[2, row] = known, gc, cpg


def ranks_within(bins: Indices) -> Indices:
    """How many earlier entries have the same bin."""
    counts = np.bincount(bins)
    order = np.argsort(bins.astype(np.min_scalar_type(len(counts))), kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = steps_within(counts)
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
