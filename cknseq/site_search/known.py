"""The sites of known motifs, with their p-values: what `sites` and `variants` call a site."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cknseq.motifs.matrix import Consensus, Matrix, Motif
from cknseq.motifs.scoring import STEPS_PER_BIT, NullScores, q_values, rounded_log_odds
from cknseq.sequences import Codes, Indices
from cknseq.sequences.regions import some_names
from cknseq.site_search.bank import BANK_SIZE, Bank, Words
from cknseq.site_search.finder import Sites, best_of_each, without_overlaps
from cknseq.site_search.target import Target
from cknseq.threads import map_in_threads

log = logging.getLogger(__name__)

PIECE_BASES = 2**21  # Its words stay in a cache while all matrices pass over them.
SITES_AT_ONCE, MATRICES_AT_ONCE = 20_000_000, 256  # These bound the memory.

_ROUNDING = 0.5 / STEPS_PER_BIT  # A sum of weights may fall just short of its whole step.


class WeightMatrix(NamedTuple):
    """A motif's log-odds in bits, their null distribution, and the score that a site exceeds."""

    weights: Matrix
    null: NullScores
    threshold: float


class MotifSites(NamedTuple):
    """One motif's sites in order of position. `words` are in the motif's orientation."""

    motif: Motif
    sites: Sites
    p_values: np.ndarray
    q_values: np.ndarray
    words: Codes

    def apart(self) -> Sites:
        """The sites that overlap no better one, on either strand."""
        sites = self.sites.select(best_of_each(self.sites.starts, self.sites.scores))
        best_first = np.argsort(-sites.scores, kind="stable")
        return sites.select(without_overlaps(sites.starts, best_first, self.motif.width))


@dataclass(frozen=True, eq=False)
class KnownSearch:
    """A search for the windows whose log-odds against `background` reach `p_value`.

    Attributes:
        matches_words: Whether a `Consensus` has its exact matches as sites instead.
    """

    motifs: Sequence[Motif]
    background: Matrix
    p_value: float
    matches_words: bool
    both_strands: bool
    threads: int

    @property
    def rule(self) -> str:
        """What a site is, in words."""
        rules = {False: f"p ≤ {self.p_value:g}", True: "an exact match to a consensus"}
        return " or ".join(rules[kind] for kind in sorted(set(map(self._is_word, self.motifs))))

    def warn_of_short_motifs(self) -> None:
        def is_short(motif: Motif) -> bool:
            weights = rounded_log_odds(motif.probabilities, self.background)
            chance = ((weights == weights.max(1, keepdims=True)) @ self.background).prod()
            return chance > self.p_value and not self._is_word(motif)

        if short := [motif.name for motif in self.motifs if is_short(motif)]:
            log.warning(
                f"{len(short):,} motif(s) are too short to reach p ≤ {self.p_value:g}, and get no "
                f"site: {some_names(short)}; raise --p-value for them"
            )

    def matrix(self, motif: Motif) -> WeightMatrix:
        """Its threshold lies above the best score, where even that is not rare enough."""
        weights = rounded_log_odds(motif.probabilities, self.background)
        null = NullScores.of_weights(weights, self.background)
        if self._is_word(motif):
            lowest = np.where(motif.probabilities > 0, weights, np.inf).min(1).sum()
        else:
            lowest = null.scores[null.tails <= self.p_value].min(initial=null.scores[-1] + 1)
        return WeightMatrix(weights, null, float(lowest) - _ROUNDING)

    def sites(self, target: Target) -> Iterator[MotifSites]:
        """Those of each motif in turn. One pass serves as many as have room for their sites."""
        for are_words, group in groupby(self.motifs, self._is_word):
            motifs = list(group)
            chance = max(map(self._chance_of_word, motifs)) if are_words else self.p_value
            expected = 2 * chance * max(target.known.size, 1)
            count = int(np.clip(SITES_AT_ONCE / expected, 1, MATRICES_AT_ONCE))
            count -= count % BANK_SIZE * (count > BANK_SIZE)
            for first in range(0, len(motifs), count):
                batch = motifs[first : first + count]
                matrices = list(map(self.matrix, batch))
                candidates = self._candidates(matrices, target)
                yield from map(partial(self._verified, target), batch, matrices, candidates)

    def _is_word(self, motif: Motif) -> bool:
        return self.matches_words and isinstance(motif, Consensus)

    def _chance_of_word(self, motif: Motif) -> float:
        return max(float(((motif.probabilities > 0) @ self.background).prod()), 1e-30)

    def _candidates(self, matrices: list[WeightMatrix], target: Target) -> Iterator[Indices]:
        """For each matrix: twice each position that may be a site, plus 1 on the reverse strand."""
        weights, _, thresholds = zip(*matrices, strict=True)
        banks = Bank.all_of(weights, np.array(thresholds), self.both_strands)
        widest = max(map(len, weights))
        found: list[list[Indices]] = [[] for _ in matrices]

        def scan(starts: Indices, offsets: Indices, words: Words, bank: Bank) -> None:
            for member, packed in zip(bank.members, bank.candidates(words), strict=True):
                rows = np.searchsorted(2 * offsets, packed, side="right") - 1
                local = packed - 2 * offsets[rows]
                found[member].append((local + 2 * starts[rows])[local < 2 * PIECE_BASES])

        for starts, pieces in target.pieces(PIECE_BASES, widest - 1, "scanning"):
            work = partial(scan, starts, pieces.offsets, Words.of(pieces, widest))
            map_in_threads(work, banks, self.threads)
        return map(np.concatenate, found)

    def _verified(
        self, target: Target, motif: Motif, matrix: WeightMatrix, candidates: Indices
    ) -> MotifSites:
        """The candidates whose exact scores make them sites."""
        starts = candidates // 2
        reverse = candidates % 2 == 1
        words = target.fetch(starts, np.full(len(starts), motif.width)).oriented(reverse).codes
        words = words.reshape(-1, motif.width)
        scores = sum(map(np.take, matrix.weights, words.T), np.zeros(len(words)))
        kept = np.flatnonzero(scores >= matrix.threshold)
        p_values = matrix.null.tails[np.searchsorted(matrix.null.scores, scores[kept] - _ROUNDING)]
        windows = np.maximum(target.known.ends - target.known.starts - motif.width + 1, 0).sum()
        corrected = q_values(p_values, (1 + self.both_strands) * int(windows))
        if self._is_word(motif):  # Against an uneven background, many N can make up for a mismatch.
            is_exact = (motif.probabilities > 0)[np.arange(motif.width), words[kept]].all(1)
            kept, p_values, corrected = kept[is_exact], p_values[is_exact], corrected[is_exact]
        rows = np.searchsorted(target.offsets, starts, side="right") - 1
        sites = Sites(rows, starts, reverse, scores).select(kept)
        return MotifSites(motif, sites, p_values, corrected, words[kept])
