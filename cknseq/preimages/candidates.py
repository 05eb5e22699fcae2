"""The motifs that a model's filters spell, before any sequence is consulted."""

from dataclasses import dataclass, replace

import numpy as np

from cknseq.model.weights import Weights
from cknseq.motifs.information import information
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import with_floor
from cknseq.motifs.similarity import same_motif
from cknseq.motifs.stitching import stitch
from cknseq.preimages.single_layer import embedded_preimages, preimages

MAX_PREIMAGES = 40  # Each costs a pass over the sample.
MAX_WHOLE_SEED, SEED_CORE = 12, 8  # A wider filter buries a short motif in noise, so it is cut.

_LATEST: dict[object, Matrix] = {}


@dataclass(frozen=True, eq=False)
class Candidate:
    """The pre-image of one filter or of several stitched together, or a motif's seed.

    Attributes:
        filters: The numbers, from 1, of those that spell it.
        importance: Their fraction of the gap between the mean scores of positives and negatives.
        against: Whether a match lowers the score.
    """

    probabilities: Matrix
    filters: tuple[int, ...]
    importance: float
    against: bool


def filter_candidates(model: Weights, joins_pairs: bool = True) -> list[Candidate]:
    """A candidate for each filter or pair, by importance; those against binding come last."""
    count = model.architecture.filters
    members = np.arange(count).reshape(2 if joins_pairs and model.is_paired else 1, -1)
    importance = model.importance[0].astype(np.float64)[members].sum(0)
    importance /= max(importance[importance > 0].sum(), 1e-30)
    against = model.head[0][members].sum(0) < 0
    matrices = with_floor(_preimages(model, members.shape[1]))
    filters = (members + 1).T.tolist()
    return [
        Candidate(matrices[row], tuple(filters[row]), float(importance[row]), bool(against[row]))
        for row in np.lexsort((-importance, against))
    ]


def _preimages(model: Weights, count: int) -> Matrix:
    # The search is slow, and all tasks and calls for one set of filters share its result.
    key = model.architecture, count, b"".join(layer.tobytes() for layer in model.anchors)
    if (matrices := _LATEST.get(key)) is None:
        _LATEST.clear()
        matrices = _LATEST[key] = _solve(model, count)
    return matrices


def _solve(model: Weights, count: int) -> Matrix:
    if model.architecture.is_deep:
        from cknseq.preimages.deep import deep_preimages

        return deep_preimages(model)
    is_plain = model.embedding is None
    return preimages(model.anchors[0][:count].mT) if is_plain else embedded_preimages(model)


def stitched_candidates(model: Weights, against: bool = False) -> list[Candidate]:
    """Whole motifs from the filters that help, on one side; the most important comes first."""
    helpful = _helpful(model, against)
    matrices = [candidate.probabilities for candidate in helpful]
    weights = [candidate.importance for candidate in helpful]
    pieces = stitch(matrices, weights, both_strands=model.has_unstranded_motifs)
    return [
        Candidate(
            piece.probabilities,
            tuple(number for member in piece.members for number in helpful[member].filters),
            piece.weight,
            against,
        )
        for piece in pieces
    ]


def seed_preimages(model: Weights, against: bool) -> list[Matrix]:
    """Seeds for the search: stitched pre-images, and single ones, since stitching can fail."""
    stitched = stitched_candidates(model, against)[: MAX_PREIMAGES // 2]
    helpful, alone = _helpful(model, against), {candidate.filters for candidate in stitched}
    singles = [candidate.probabilities for candidate in helpful if candidate.filters not in alone]
    if model.architecture.width > MAX_WHOLE_SEED:
        singles = [_core(candidate.probabilities) for candidate in helpful]
    return [*(candidate.probabilities for candidate in stitched), *singles][:MAX_PREIMAGES]


def _core(matrix: Matrix) -> Matrix:
    start = np.convolve(information(matrix), np.ones(SEED_CORE), "valid").argmax()
    return matrix[start : start + SEED_CORE]


def attributed(model: Weights, seeds: list[Candidate], motifs: list[Matrix]) -> list[Candidate]:
    """Each motif's seed, with the filters that spell that motif and no earlier one."""
    free, candidates = _helpful(model, seeds[0].against) if seeds else [], []
    for seed, motif in zip(seeds, motifs, strict=True):
        matrices = [candidate.probabilities for candidate in free]
        same = same_motif(motif, matrices, model.has_unstranded_motifs) if free else {}
        matching = [candidate for row, candidate in enumerate(free) if row in same]
        numbers = tuple(number for candidate in matching for number in candidate.filters)
        importance = sum(candidate.importance for candidate in matching)
        candidates.append(replace(seed, filters=numbers, importance=importance))
        free = [candidate for candidate in free if candidate not in matching]
    return candidates


def _helpful(model: Weights, against: bool) -> list[Candidate]:
    useful = (candidate for candidate in filter_candidates(model) if candidate.importance > 0)
    return [candidate for candidate in useful if candidate.against == against]
