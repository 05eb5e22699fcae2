"""Positives beside negatives of the same lengths, ready to be searched for sites."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cknseq.motifs.matrix import Matrix
from cknseq.motifs.sites import SiteFinder
from cknseq.sequences.collection import Sequences
from cknseq.sequences.shuffle import dinucleotide_shuffle
from cknseq.training.examples import Examples

_MOST_SHUFFLES = 100


@dataclass(frozen=True, eq=False)
class Contrast:
    """`shuffles` is the number of consecutive negatives made from each positive, or 0."""

    positives: SiteFinder
    negatives: SiteFinder
    shuffles: int

    @classmethod
    def of(
        cls, examples: Examples, both_strands: bool, letters: int, rng: np.random.Generator
    ) -> Self:
        """Where the negatives are shuffles, make as many as fit into `letters`."""
        positives, shuffles = examples.positives.sequences, 0
        if examples.negatives is None:
            shuffles = int(np.clip(letters // len(positives.codes), 1, _MOST_SHUFFLES))
            copies = positives[np.repeat(np.arange(len(positives)), shuffles)]
            negatives = dinucleotide_shuffle(copies, rng)
        else:
            given = _lengthen(examples.negatives.sequences, positives)
            positives, negatives = _crop_to(positives, given), _crop_to(given, positives)
        return cls(
            SiteFinder(positives, both_strands), SiteFinder(negatives, both_strands), shuffles
        )

    @property
    def ratio(self) -> float:
        """Positives for each negative."""
        return len(self.positives.sequences) / len(self.negatives.sequences)

    def without(self, probabilities: Matrix, threshold: float, span: slice) -> Self:
        return replace(
            self,
            positives=self.positives.without(probabilities, threshold, span),
            negatives=self.negatives.without(probabilities, threshold, span),
        )


def _lengthen(negatives: Sequences, positives: Sequences) -> Sequences:
    """Join short negatives end to end and cut them anew, so that no positive has to be cropped."""
    if negatives.lengths.mean() >= 0.9 * positives.lengths.mean():
        return negatives
    count = max(1, int(len(negatives.codes) / positives.lengths.mean()))
    lengths = np.quantile(positives.lengths, (np.arange(count) + 0.5) / count, method="nearest")
    offsets = np.minimum(np.r_[0, np.cumsum(lengths)], len(negatives.codes))
    return negatives.stretches(offsets[:-1], np.diff(offsets))


def _crop_to(sequences: Sequences, others: Sequences) -> Sequences:
    """Cut each sequence, about its middle, to the length at its quantile among the others.

    Done both ways, this gives the classes the same lengths. Otherwise every word would be
    enriched in the longer class.
    """
    ranks = np.argsort(np.argsort(sequences.lengths, kind="stable"))
    quantiles = (ranks + 0.5) / len(ranks)
    limits = np.sort(others.lengths)[(quantiles * len(others)).astype(np.int64)]
    lengths = np.minimum(sequences.lengths, limits)
    return sequences.stretches(sequences.offsets[:-1] + (sequences.lengths - lengths) // 2, lengths)
