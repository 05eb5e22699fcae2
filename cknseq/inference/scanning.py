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
from cknseq.inference import settings
from cknseq.jit import compiled
from cknseq.model.weights import Weights
from cknseq.motifs.sites import without_overlaps
from cknseq.sequences import Chromosomes, Codes, Floats, Indices, Mask, Regions
from cknseq.threads import in_threads


class Chunk(NamedTuple):
    """The scores of consecutive windows, the first of which begins at `start`."""

    start: int
    scores: Floats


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


class Scanner:
    """For a model with one task. Only windows without an unknown letter are scored."""

    def __init__(self, model: Weights, genome: Genome, window: int, backend: Backend) -> None:
        self.model, self.genome, self.window, self.backend = model, genome, window, backend

    @cached_property
    def _score_kmers(self) -> KmerScorer:
        return self.backend.kmer_scorer(self.model, settings.NULL_RUNS * settings.NULL_RUN_LENGTH)

    def chunks(self, regions: Regions) -> Iterator[Chunk]:
        """Every window within the regions, in order."""
        pieces = (
            (start, min(settings.CHUNK + self.window - 1, end - start))
            for first, end in zip(regions.starts.tolist(), regions.ends.tolist(), strict=True)
            for start in range(first, end - self.window + 1, settings.CHUNK)
        )
        while batch := list(islice(pieces, self.backend.threads)):
            codes = [self._fetch(np.array([start]), np.array([length])) for start, length in batch]
            yield from map(Chunk, (start for start, _ in batch), self._score_each(codes))

    def null(self, known: Regions, rng: np.random.Generator) -> Null:
        """Runs of windows are sampled, since a window costs far more alone than in a run."""
        run, count = settings.NULL_RUN_LENGTH, settings.NULL_RUNS
        counts = np.maximum(known.ends - known.starts - self.window + 1, 0)
        # A run may hang over either end of its region, so that every window is equally likely.
        bounds = np.r_[0, np.cumsum(np.where(counts, counts + run - 1, 0))]
        ranks = np.sort(rng.integers(0, max(bounds[-1], 1), count if bounds[-1] else 0))
        regions = np.searchsorted(bounds, ranks, side="right") - 1
        lasts = ranks - bounds[regions]
        firsts, lasts = np.maximum(lasts - run + 1, 0), np.minimum(lasts, counts[regions] - 1)
        starts, lengths = known.starts[regions] + firsts, lasts - firsts + self.window
        parts = np.array_split(np.arange(len(starts)), max(1, lengths.sum() // settings.CHUNK))
        # An unknown letter keeps each run apart from the next.
        codes = [
            np.insert(self._fetch(starts[part], lengths[part]), lengths[part].cumsum(), 4)
            for part in parts
        ]
        return self._null_of(np.concatenate(self._score_each(codes)))

    def cores(self, starts: Indices) -> tuple[Mask, Indices]:
        """For each window, whether the minus strand wins, and where its top k-mer starts."""
        reverse, cores = np.zeros(len(starts), bool), starts.copy()
        width, step = self.model.architecture.width, max(1, settings.CHUNK // self.window)
        for rows in (slice(first, first + step) for first in range(0, len(starts), step)):
            codes = self._fetch(starts[rows], np.full(len(starts[rows]), self.window))
            weights = np.pad(self._score_kmers(codes), ((0, 0), (0, width - 1)))
            weights = weights.reshape(len(weights), -1, self.window)[..., : self.window - width + 1]
            reverse[rows] = winners = weights.sum(2).argmax(0)
            cores[rows] += weights[winners, np.arange(len(winners))].argmax(1)
        return reverse, cores

    def _null_of(self, scores: Floats) -> Null:
        if not len(scores := scores[~np.isnan(scores)]):
            raise DataError(f"{self.genome.source} has no {self.window} known letters in a row")
        return Null(np.sort(scores))

    def _fetch(self, starts: Indices, lengths: Indices) -> Codes:
        return self.genome.fetch(starts, lengths, self.model.metadata.mask_lowercase).codes

    def _score_each(self, runs: list[Codes]) -> list[Floats]:
        scores = [np.empty(0, np.float32)] * len(runs)
        bias, by_mean = self.model.bias.item(), self.model.architecture.strands == "mean"
        score_kmers = self._score_kmers

        def work(first: int, end: int) -> None:
            for row, codes in enumerate(runs[first:end], first):
                means = _moving_means(codes, score_kmers(codes), self.window, bias, by_mean)
                scores[row] = self.model.in_units(means).astype(np.float32, copy=False)

        in_threads(work, len(runs), self.backend.threads)
        return scores


class SiteCollector:
    """Keeps the windows above a threshold that overlap no better site."""

    def __init__(self, threshold: float, window: int) -> None:
        self._threshold, self._window = threshold, window
        self._settled: list[Hits] = []
        self._waiting = Hits.join([])

    def add(self, chunk: Chunk) -> Chunk:
        above = np.flatnonzero(chunk.scores > self._threshold)
        hits = Hits.join([self._waiting, Hits(chunk.start + above, chunk.scores[above])])
        # Past the last gap, a window may yet meet a better one in the next chunk.
        steps = np.diff(hits.starts, append=chunk.start + len(chunk.scores))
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
) -> tuple[int, Indices, Floats]:
    """The chromosome's number, the starts of bins in it, and the scores of their middles."""
    number = int(chromosomes.numbers_at(np.array(chunk.start)))
    first_bin = chunk.start - chromosomes.offsets[number] + window // 2 - step // 2
    rows = np.arange(-first_bin % step, len(chunk.scores), step)
    rows = rows[~np.isnan(chunk.scores[rows])]
    return number, first_bin + rows, chunk.scores[rows]


@compiled
def _moving_means(codes: Codes, weights: Floats, window: int, bias: float, by_mean: bool) -> Floats:
    """NaN where the window holds an unknown letter."""
    scores = np.empty(max(len(codes) - window + 1, 0), np.float32)
    if not len(scores):
        return scores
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
            scores[max(position - window + 1, blanked) : position + 1] = np.nan
            blanked = position + 1
    return scores
