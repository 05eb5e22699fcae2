"""Scanning with a deep or position-aware model: each window is scored as `predict` would."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cknseq.inference.attribution import hypothetical_attributions
from cknseq.inference.scanning import Chunk, Null, Scanner
from cknseq.inference.scoring import WINDOW_BASES, score, strand_scores
from cknseq.sequences import Floats, Indices, Mask, Regions


@dataclass(frozen=True, eq=False)
class WindowScanner(Scanner):
    """Scores the windows that are centred on the middles of bins of `step` bp."""

    step: int

    @property
    def _count(self) -> int:
        return max(1, WINDOW_BASES // max(self.window, self.step))

    def chunks(self, regions: Regions) -> Iterator[Chunk]:
        for starts, lengths in self._pieces(regions, self._count * self.step):
            blank = np.full((lengths + 1).sum() - self.window, np.nan, np.float32)
            chunk = Chunk.of(starts, lengths, blank)
            rows = chunk.bin_rows(self.genome.chromosomes, self.window, self.step)
            chunk.scores[rows] = self._scores(chunk.positions(rows))
            yield chunk

    def null(self, known: Regions, rng: np.random.Generator) -> Null:
        count = min(2 * self._count, max(known.size // 4, 2000))
        return self._null_of(self._scores(known.sample(np.full(count, self.window), rng)[0]))

    def cores(self, starts: Indices) -> tuple[Mask, Indices]:
        """Each window's better strand, and its stretch of filter width with most attribution."""
        reverse, cores = np.zeros(len(starts), bool), starts.copy()
        model, width = self.model, self.model.architecture.layers[0].width
        for first in range(0, len(starts), self._count):
            windows = self._windows(starts[rows := slice(first, first + self._count)])
            reverse[rows] = strand_scores(model, windows, self.backend)[..., 0].argmax(1)
            actual = hypothetical_attributions(model, windows, self.backend) * windows.one_hot()
            cores[rows] += sliding_window_view(actual.sum(1), width, 1).sum(2).argmax(1)
        return reverse, cores

    def _scores(self, starts: Indices) -> Floats:
        windows = self._windows(starts)
        scores = score(self.model, windows, self.backend)[:, 0]
        return np.where(windows.window_counts(self.window), scores, np.nan).astype(np.float32)
