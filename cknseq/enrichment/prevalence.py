"""How common some motifs' sites are in a contrast, each at the threshold that it comes with.

`known_motifs` picks the best threshold for each contrast, so its shares cannot be compared
between experiments. These can.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.known import Known, null_chances
from cknseq.enrichment.statistics import tail_bits
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.motifs.scoring import log_odds, q_values
from cknseq.sequences import PROTEIN, Codes, Indices
from cknseq.site_search.bank import Bank, Words
from cknseq.site_search.finder import SiteFinder


class Panel:
    """Motifs with thresholds, whose tables are built once for any number of contrasts."""

    def __init__(self, motifs: Sequence[Motif], both_strands: bool) -> None:
        self.motifs, self.both_strands = motifs, both_strands
        self._weights = [log_odds(motif.probabilities) for motif in motifs]
        self._thresholds = np.array([motif.threshold for motif in motifs], float)
        is_nucleic = all(len(motif.letters) == 4 for motif in motifs)
        self._banks = (
            Bank.all_of(self._weights, self._thresholds, both_strands) if is_nucleic else []
        )

    def measure(self, contrast: Contrast, two_sided: bool = False) -> list[Known]:
        """A result for each motif, in order. The q-values are over these motifs."""
        test, carriers = _CarrierTest(contrast, two_sided), dict(self._carriers(contrast.finder))
        rows = [carriers[number] for number in range(len(self.motifs))]
        log10_p = [test.log10_p(carrying) for carrying in rows]
        log10_q = q_values(log10_p, len(log10_p), in_log10=True).tolist()
        columns = self.motifs, self._thresholds.tolist(), rows, log10_p, log10_q
        return [
            Known(motif, threshold, *test.fractions(carrying), p, q)
            for motif, threshold, carrying, p, q in zip(*columns, strict=True)
        ]

    def _carriers(self, finder: SiteFinder) -> Iterator[tuple[int, Indices]]:
        """Each motif's number, and the rows that have a site of it."""
        sequences = finder.sequences
        if sequences.alphabet is PROTEIN:  # A bank has four letters.
            for number, motif in enumerate(self.motifs):
                sites = finder.windows(motif.probabilities, self._thresholds[number])
                yield number, np.unique(sites.rows)
            return
        words = Words.of(sequences, max(map(len, self._weights), default=0))
        for bank in self._banks:
            for number, windows in zip(bank.members.tolist(), bank.candidates(words), strict=True):
                scores = _scores(sequences.codes, windows, self._weights[number])
                starts = windows[scores >= self._thresholds[number]] >> 1
                yield number, np.unique(sequences.rows_of(starts))


def _scores(codes: Codes, windows: Indices, weights: Matrix) -> np.ndarray:
    """The exact scores of a bank's candidates, some of which fall just short."""
    steps, strands = np.arange(len(weights)), np.stack([weights, weights[::-1, ::-1]])
    return strands[windows[:, None] & 1, steps, codes[(windows[:, None] >> 1) + steps]].sum(1)


class _CarrierTest:
    """Whether the rows with a site are positives more often than their strata predict."""

    def __init__(self, contrast: Contrast, two_sided: bool) -> None:
        self._contrast, self._two_sided = contrast, two_sided
        self._chances, self._kinds = np.unique(null_chances(contrast), return_inverse=True)

    def fractions(self, rows: Indices) -> tuple[float, float]:
        """Of the positives, and of the negatives as they are weighted."""
        contrast = self._contrast
        sums = np.bincount(contrast.is_positive[rows], contrast.weights[rows], minlength=2)
        return float(sums[1] / contrast.count), float(sums[0] / contrast.count)

    def log10_p(self, rows: Indices) -> float:
        counts = np.bincount(self._kinds[rows], minlength=len(self._chances)).astype(float)
        points, positives = np.ones(len(counts)), float(self._contrast.is_positive[rows].sum())
        bits = tail_bits(self._chances, points, counts, positives)
        if self._two_sided:
            depleted = tail_bits(1 - self._chances, points, counts, len(rows) - positives)
            bits = max(bits, depleted) - 1
        return min(0.0, -bits * math.log10(2))
