"""Positives beside negatives of the same lengths, ready to be searched for sites."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cknseq.discovery import settings
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.sites import SiteFinder
from cknseq.sequences import Sequences
from cknseq.sequences.shuffle import dinucleotide_shuffle


@dataclass(frozen=True, eq=False)
class Contrast:
    """`shuffles` is the number of consecutive negatives made from each positive, or 0."""

    positives: SiteFinder
    negatives: SiteFinder
    shuffles: int

    @classmethod
    def of(
        cls, classes: Sequence[Sequences], both_strands: bool, bases: int, rng: np.random.Generator
    ) -> Self:
        """From positives and negatives, or from positives and `bases` of their shuffles."""
        positives, shuffles = classes[0], 0
        if len(classes) == 1:
            shuffles = int(np.clip(bases // len(positives.codes), 1, settings.MAX_SHUFFLES))
            copies = positives[np.repeat(np.arange(len(positives)), shuffles)]
            negatives = dinucleotide_shuffle(copies, rng)
        else:
            given = _lengthen(classes[1], positives)
            positives, negatives = _crop_to(positives, given), _crop_to(given, positives)
        finders = SiteFinder(positives, both_strands), SiteFinder(negatives, both_strands)
        return cls(*finders, shuffles)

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
    return negatives.subsequences(offsets[:-1], np.diff(offsets))


def _crop_to(sequences: Sequences, others: Sequences) -> Sequences:
    """Cut each sequence, about its middle, to the length at its quantile among the others.

    Done both ways, this gives the classes the same lengths. Otherwise every word would be
    enriched in the longer class.
    """
    ranks = np.argsort(np.argsort(sequences.lengths, kind="stable"))
    quantiles = (ranks + 0.5) / len(ranks)
    limits = np.sort(others.lengths)[(quantiles * len(others)).astype(np.int64)]
    lengths = np.minimum(sequences.lengths, limits)
    return sequences.subsequences(
        sequences.offsets[:-1] + (sequences.lengths - lengths) // 2, lengths
    )
