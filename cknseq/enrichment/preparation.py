"""From a dataset to the contrast in which motifs are sought, and what that took."""

from dataclasses import dataclass, replace

import numpy as np

from cknseq.datasets.background import composition
from cknseq.datasets.dataset import Dataset
from cknseq.enrichment.contrast import LEADING_PEAKS, MIN_SAMPLE, Contrast
from cknseq.enrichment.copies import NEGATIVE_BASES, copied, masked, without_flanks
from cknseq.sequences import Indices, Sequences
from cknseq.sequences.collection import random_rows
from cknseq.sequences.shuffle import dinucleotide_shuffle

POSITIVE_BASES = 10_000_000  # In a contrast. It bounds the time.
MAX_NEGATIVES, MAX_STAND_INS = 100, 20  # For each positive. More add little power.
GC_GAP, CPG_GAP = 0.03, 0.01  # Between the classes, from which the user is told.


@dataclass(frozen=True)
class Matching:
    """How the negatives compare with the positives.

    Attributes:
        positives: All that were looked at; `independent` is how many whole ones the test saw.
        gc: Of the positives, of the negatives, and of the negatives as they are weighted.
        shuffled: The positives that got shuffles, since the genome has too little like them.
    """

    positives: int
    independent: int
    negatives: int
    gc: tuple[float, float, float]
    cpg: tuple[float, float, float]
    shuffled: int

    @property
    def has_gap(self) -> bool:
        return abs(self.gc[0] - self.gc[1]) > GC_GAP or abs(self.cpg[0] - self.cpg[1]) > CPG_GAP


def prepare(
    dataset: Dataset,
    both_strands: bool,
    rng: np.random.Generator,
    negative_bases: int = NEGATIVE_BASES,
) -> tuple[Contrast, Matching]:
    """The contrast of a dataset's positives with about `negative_bases` of its negatives."""
    is_ranked = dataset.are_ranked[0]
    rows = _affordable(dataset.positives.sequences, POSITIVE_BASES, is_ranked, rng)
    records, summits = dataset.positives.select(rows), dataset.summits[dataset.class_rows[0][rows]]
    positives, lacking = without_flanks(records.sequences), np.empty(0, np.int64)
    copies = int(np.clip(negative_bases // len(positives.codes), 1, MAX_NEGATIVES))
    stand_ins = min(copies, MAX_STAND_INS)
    if dataset.background:
        windows, lacking = dataset.background.matched_for_cpg(records, copies, rng)
        shuffles = dinucleotide_shuffle(positives[lacking.repeat(stand_ins)], rng)
        negatives = Sequences.join([windows, shuffles])
    elif dataset.negatives:
        given, bases = dataset.negatives.sequences, max(negative_bases, len(positives.codes))
        negatives = without_flanks(given[_affordable(given, bases, dataset.are_ranked[1], rng)])
    else:
        distinct = masked(positives, copied(positives)[0])
        contrast = Contrast.of_shuffles(distinct, copies, both_strands, rng)
        contrast = replace(contrast, summits=summits[contrast.ranks], is_ranked=is_ranked)
        return contrast, _matching(contrast, positives, positives, 0)
    contrast = Contrast.of_classes(
        positives, negatives, summits, both_strands, rng, stand_ins * len(lacking)
    )
    contrast = replace(contrast, is_ranked=is_ranked)
    return contrast, _matching(contrast, positives, negatives, len(lacking))


def _affordable(
    sequences: Sequences, bases: int, is_ranked: bool, rng: np.random.Generator
) -> Indices:
    """In order: the leading sequences of a ranking, and others at random."""
    count = max(int(bases / sequences.lengths.mean()), MIN_SAMPLE)
    return random_rows(len(sequences), count, LEADING_PEAKS * is_ranked, rng)


def _matching(
    contrast: Contrast, positives: Sequences, negatives: Sequences, shuffled: int
) -> Matching:
    def means(sequences: Sequences, weights: np.ndarray) -> np.ndarray:
        return weights @ composition(sequences) ** [1, 2] / max(weights.sum(), 1e-9)

    known = contrast.sequences.letter_counts().sum(1) @ contrast.is_positive
    independent = round(len(positives) * known / max(positives.letter_counts().sum(), 1))
    rows = [means(side, np.ones(len(side))) for side in (positives, negatives)]
    rows.append(means(contrast.sequences, contrast.weights * ~contrast.is_positive))
    gc, cpg = map(tuple, np.transpose(rows).round(4).tolist())
    compared = len(contrast.strata) - contrast.count
    return Matching(len(positives), independent, compared, gc, cpg, shuffled)
