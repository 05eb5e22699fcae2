"""The sites of matrices in sequences or in a genome, with their p-values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cknseq.formats.genome import Genome
from cknseq.inference import settings
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.motifs.scoring import NullScores, q_values, rounded_log_odds
from cknseq.progress import progress
from cknseq.sequences import Codes, Indices, Regions, Sequences
from cknseq.site_search.bank import BANK_SIZE, Bank, Words
from cknseq.site_search.finder import Sites
from cknseq.threads import in_threads


@dataclass(frozen=True, eq=False)
class Target:
    """A position counts through all records or chromosomes."""

    content: Sequences | Genome
    mask_lowercase: bool = False

    @property
    def offsets(self) -> Indices:
        return (
            self.content.chromosomes.offsets
            if isinstance(self.content, Genome)
            else self.content.offsets
        )

    @cached_property
    def known(self) -> Regions:
        """The runs of known letters, or whole records."""
        if isinstance(self.content, Genome):
            return self.content.known()
        return Regions(self.offsets[:-1], self.offsets[1:])

    def fetch(self, starts: Indices, lengths: Indices) -> Sequences:
        if isinstance(self.content, Genome):
            return self.content.fetch(starts, lengths, self.mask_lowercase)
        return self.content.subsequences(starts, lengths)

    def pieces(self, overlap: int, title: str) -> Iterator[tuple[Indices, Sequences]]:
        """Batches of pieces, with their starts. Each reaches so far into the next."""
        with progress(title, self.known.size, "bp") as advance:
            for starts, lengths in self.known.pieces(settings.PIECE_BASES, overlap):
                yield starts, self.fetch(starts, lengths)
                advance(lengths.clip(max=settings.PIECE_BASES).sum())

    def gc_fraction(self) -> float:
        counts = sum(
            one.letter_counts().sum(0) for _, one in self.pieces(0, "counting bases")
        ) + np.ones(4)
        return float(counts[1:3].sum() / counts.sum())


@dataclass(frozen=True, eq=False)
class MatrixSites:
    """In order. `words` are in the motif's orientation."""

    motif: Motif
    sites: Sites
    p_values: np.ndarray
    q_values: np.ndarray
    words: Codes


def matrix_sites(
    motifs: Sequence[Motif],
    target: Target,
    background: Matrix,
    p_value: float,
    both_strands: bool,
    threads: int,
) -> Iterator[MatrixSites]:
    """For each motif in turn. One pass serves as many as have room for their sites."""
    each = 2 * p_value * max(target.known.size, 1)
    count = int(np.clip(settings.SITES_AT_ONCE / each, 1, settings.MATRICES_AT_ONCE))
    count -= count % BANK_SIZE * (count > BANK_SIZE)
    for first in range(0, len(motifs), count):
        batch = motifs[first : first + count]
        weights = [rounded_log_odds(one.probabilities, background) for one in batch]
        nulls = [NullScores.of_weights(one, background) for one in weights]
        thresholds = np.array([one.threshold(p_value) for one in nulls])
        found = _candidates(weights, thresholds - 0.005, target, both_strands, threads)
        for motif, matrix, null, packed in zip(batch, weights, nulls, found, strict=True):
            starts, reverse = packed // 2, packed % 2 == 1
            words = target.fetch(starts, np.full(len(starts), motif.width)).oriented(reverse).codes
            words = words.reshape(-1, motif.width)
            scores = sum(
                row.take(letters) for row, letters in zip(matrix, words.T, strict=True)
            ) + np.zeros(len(words))
            p_values = null.tails[np.searchsorted(null.scores, scores - 0.005)]
            rows, kept = (
                np.searchsorted(target.offsets, starts, side="right") - 1,
                p_values <= p_value,
            )
            windows = np.maximum(target.known.ends - target.known.starts - motif.width + 1, 0).sum()
            corrected = q_values(p_values[kept], (1 + both_strands) * int(windows))
            sites = Sites(rows, starts, reverse, scores).select(kept)
            yield MatrixSites(motif, sites, p_values[kept], corrected, words[kept])


def _candidates(
    weights: list[Matrix], thresholds: np.ndarray, target: Target, both_strands: bool, threads: int
) -> Iterator[Indices]:
    """For each matrix, twice each position, plus 1 for the reverse strand."""
    banks, widest = Bank.all_of(weights, thresholds, both_strands), max(map(len, weights))
    found: list[list[Indices]] = [[] for _ in weights]

    def scan(starts: Indices, offsets: Indices, words: Words, first: int, stop: int) -> None:
        for bank in banks[first:stop]:
            for member, packed in zip(bank.members, bank.candidates(words), strict=True):
                rows = np.searchsorted(2 * offsets, packed, side="right") - 1
                local = packed - 2 * offsets[rows]
                found[member].append((local + 2 * starts[rows])[local < 2 * settings.PIECE_BASES])

    for starts, pieces in target.pieces(widest - 1, "scanning"):
        in_threads(
            partial(scan, starts, pieces.offsets, Words.of(pieces, widest)), len(banks), threads
        )
    return map(np.concatenate, found)
