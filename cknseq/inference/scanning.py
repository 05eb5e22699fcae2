"""The score of every window of a genome, and the sites among them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.backends.protocol import Backend, KmerScorer
from cknseq.errors import DataError
from cknseq.formats.genome import Genome
from cknseq.inference.scoring import CHUNK
from cknseq.jit import compiled
from cknseq.model.weights import Weights
from cknseq.progress import progress
from cknseq.sequences import Chromosomes, Codes, Floats, Indices, Mask, Regions, Sequences
from cknseq.sequences.collection import draw_from_runs, steps_within
from cknseq.site_search.finder import without_overlaps
from cknseq.threads import map_in_threads

NULL_RUNS, NULL_RUN_LENGTH = 2**14, 256  # Four million windows resolve p-values down to 1e-6.


class Chunk(NamedTuple):
    """The scores of the windows in some pieces of the genome, with NaN between the pieces.

    A piece starts at one of `starts`, and its first score is at one of `offsets`.
    """

    starts: Indices
    offsets: Indices
    scores: Floats

    @classmethod
    def of(cls, starts: Indices, lengths: Indices, scores: Floats) -> Self:
        return cls(starts, (lengths + 1).cumsum() - lengths - 1, scores)

    def positions(self, rows: Indices) -> Indices:
        return rows + (self.starts - self.offsets)[np.searchsorted(self.offsets, rows, "right") - 1]

    def bin_rows(self, chromosomes: Chromosomes, window: int, step: int) -> Indices:
        """The rows whose windows are centred on the bins of `step` bp of a chromosome."""
        origins = chromosomes.offsets[chromosomes.numbers_at(self.starts)]
        firsts = self.offsets + (origins + step // 2 - window // 2 - self.starts) % step
        ends = np.r_[self.offsets[1:] - window, len(self.scores)]
        counts = np.maximum(-(-(ends - firsts) // step), 0)
        return firsts.repeat(counts) + step * steps_within(counts)


class Hits(NamedTuple):
    starts: Indices
    scores: Floats

    @classmethod
    def join(cls, parts: Iterable["Hits"]) -> Self:
        nothing = np.empty(0, np.int64), np.empty(0, np.float32)
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def select(self, chosen: slice | Mask) -> "Hits":
        return Hits(self.starts[chosen], self.scores[chosen])


@dataclass(frozen=True, eq=False)
class Null:
    """The sorted scores of random windows of the genome."""

    scores: Floats

    def p_values(self, scores: Floats) -> NDArray[np.float64]:
        reaching = len(self.scores) - np.searchsorted(self.scores, scores)
        return (1 + reaching) / (1 + len(self.scores))

    def threshold(self, p_value: float) -> float:
        """What a score must exceed to be this rare."""
        max_reaching = int(p_value * (1 + len(self.scores))) - 1
        return float(self.scores[-1 - max_reaching]) if max_reaching >= 0 else np.inf


@dataclass(frozen=True, eq=False)
class Scanner:
    """Scores a genome's windows of known letters by sums of k-mers, for a model of one task."""

    model: Weights
    genome: Genome
    window: int
    backend: Backend

    @cached_property
    def _score_kmers(self) -> KmerScorer:
        return self.backend.kmer_scorer(self.model, NULL_RUNS * NULL_RUN_LENGTH)

    def chunks(self, regions: Regions) -> Iterator[Chunk]:
        """Every window within the regions, in order."""
        batches = self._pieces(regions, CHUNK)
        while batch := list(islice(batches, self.backend.threads)):
            scores = self._score_each([self._runs(*pieces) for pieces in batch])
            yield from map(Chunk.of, *zip(*batch, strict=True), scores)

    def null(self, known: Regions, rng: np.random.Generator) -> Null:
        """The scores of random windows, in runs, since a window costs far more alone."""
        run = NULL_RUN_LENGTH
        counts = np.maximum(known.ends - known.starts - self.window + 1, 0)
        # A run may hang over either end of its region, so that every window is equally likely.
        sizes = np.where(counts, counts + run - 1, 0)
        regions, lasts = draw_from_runs(sizes, NULL_RUNS if sizes.any() else 0, rng)
        firsts, lasts = np.maximum(lasts - run + 1, 0), np.minimum(lasts, counts[regions] - 1)
        starts, lengths = known.starts[regions] + firsts, lasts - firsts + self.window
        parts = np.array_split(np.arange(len(starts)), max(1, lengths.sum() // CHUNK))
        codes = [self._runs(starts[part], lengths[part]) for part in parts]
        return self._null_of(np.concatenate(self._score_each(codes)))

    def cores(self, starts: Indices) -> tuple[Mask, Indices]:
        """For each window, whether the minus strand wins, and where its top k-mer starts."""
        reverse, cores = np.zeros(len(starts), bool), starts.copy()
        width, step = self.model.architecture.width, max(1, CHUNK // self.window)
        for rows in (slice(first, first + step) for first in range(0, len(starts), step)):
            codes = self._windows(starts[rows]).codes
            weights = np.pad(self._score_kmers(codes), ((0, 0), (0, width - 1)))
            weights = weights.reshape(len(weights), -1, self.window)[..., : self.window - width + 1]
            reverse[rows] = winners = weights.sum(2).argmax(0)
            cores[rows] += weights[winners, np.arange(len(winners))].argmax(1)
        return reverse, cores

    def _null_of(self, scores: Floats) -> Null:
        if not len(scores := scores[~np.isnan(scores)]):
            raise DataError(f"{self.genome.source} has no {self.window} known letters in a row")
        return Null(np.sort(scores))

    def _windows(self, starts: Indices) -> Sequences:
        lengths = np.full(len(starts), self.window)
        return self.genome.fetch(starts, lengths, self.model.metadata.mask_lowercase)

    def _pieces(self, regions: Regions, size: int) -> Iterator[tuple[Indices, Indices]]:
        with progress("scanning", regions.size, "bp") as advance:
            for starts, lengths in regions.pieces(size, self.window - 1):
                if (fits := lengths >= self.window).any():
                    yield starts[fits], lengths[fits]
                advance(lengths.clip(max=size).sum())

    def _runs(self, starts: Indices, lengths: Indices) -> Codes:
        """The codes of some stretches, with an unknown letter between each and the next."""
        codes = self.genome.fetch(starts, lengths, self.model.metadata.mask_lowercase).codes
        return np.insert(codes, lengths.cumsum()[:-1], 4)

    def _score_each(self, runs: list[Codes]) -> list[Floats]:
        """Each window's score from its k-mers' weights; NaN where it holds an unknown letter."""
        bias = self.model.bias.item()
        by_mean = self.model.architecture.strands == "mean"
        score_kmers = self._score_kmers

        def score(codes: Codes) -> Floats:
            scores = np.empty(max(len(codes) - self.window + 1, 0), np.float32)
            if len(scores):
                _slide(codes, score_kmers(codes), self.window, bias, by_mean, scores)
            return self.model.in_units(scores).astype(np.float32, copy=False)

        return map_in_threads(score, runs, self.backend.threads)


class SiteCollector:
    """Keeps the windows above a threshold that overlap no better site."""

    def __init__(self, threshold: float, window: int) -> None:
        self._threshold, self._window = threshold, window
        self._settled: list[Hits] = []
        self._waiting = Hits.join([])

    def add(self, chunk: Chunk) -> Chunk:
        above = np.flatnonzero(chunk.scores > self._threshold)
        hits = Hits.join([self._waiting, Hits(chunk.positions(above), chunk.scores[above])])
        # Past the last gap, a window may yet meet a better one in the next chunk.
        steps = np.diff(hits.starts, append=chunk.positions(np.array([len(chunk.scores)])))
        done = np.flatnonzero(steps >= self._window).max(initial=-1) + 1
        self._settled.append(self._thin(hits.select(slice(done))))
        self._waiting = hits.select(slice(done, None))
        return chunk

    def sites(self) -> Hits:
        return Hits.join([*self._settled, self._thin(self._waiting)])

    def _thin(self, hits: Hits) -> Hits:
        best_first = np.argsort(-hits.scores, kind="stable")
        return hits.select(without_overlaps(hits.starts, best_first, self._window))


def track(
    chunk: Chunk, chromosomes: Chromosomes, window: int, step: int
) -> tuple[Indices, Indices, Floats]:
    """For each bin: its chromosome's number, its start there, and the score of its middle."""
    rows = chunk.bin_rows(chromosomes, window, step)
    positions = chunk.positions(rows := rows[~np.isnan(chunk.scores[rows])])
    numbers = chromosomes.numbers_at(positions)
    starts = positions - chromosomes.offsets[numbers] + window // 2 - step // 2
    return numbers, starts, chunk.scores[rows]


@compiled
def _slide(
    codes: Codes, weights: Floats, window: int, bias: float, by_mean: bool, scores: Floats
) -> None:
    count = window - (len(codes) - weights.shape[1])
    plus, minus = weights[0], weights[len(weights) - 1]
    forward = reverse = 0.0
    for position in range(count):
        forward, reverse = forward + plus[position], reverse + minus[position]
    scale = 1 / count
    for start in range(len(scores)):
        summed = (forward + reverse) / 2 if by_mean else max(forward, reverse)
        scores[start] = summed * scale + bias
        entering = np.uintp(min(start + count, len(plus) - 1))
        forward += np.float64(plus[entering]) - plus[start]
        reverse += np.float64(minus[entering]) - minus[start]
    blanked = 0
    for position in range(len(codes)):
        if codes[position] > 3:
            for start in range(max(position - window + 1, blanked), min(position + 1, len(scores))):
                scores[start] = np.nan
            blanked = position + 1
