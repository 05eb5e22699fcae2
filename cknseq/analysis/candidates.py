"""The motifs that a model's filters spell, before any sequence is consulted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cknseq.analysis.deep_preimage import searched_preimages
from cknseq.analysis.preimage import preimages
from cknseq.model.network import Model
from cknseq.model.pairs import is_paired
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import with_floor
from cknseq.motifs.stitching import stitch

_LATEST: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Candidate:
    """The pre-image of one filter, or of several stitched together.

    Attributes:
        filters: Their numbers, from 1.
        share: Their part of the gap between the mean scores of positives and negatives.
        against: Whether a match lowers the score.
    """

    probabilities: Matrix
    filters: tuple[int, ...]
    share: float
    against: bool


def filter_candidates(model: Model, joins_pairs: bool = True) -> list[Candidate]:
    """One for each filter or pair: those for binding, largest share first, then those against."""
    count = model.architecture.filters
    members = np.arange(count).reshape(2 if joins_pairs and is_paired(model) else 1, -1)
    importance = model.importance[0].cpu().numpy().astype(np.float64)[members].sum(0)
    shares = importance / max(importance[importance > 0].sum(), 1e-30)
    against = model.head.weight[0].detach().cpu().numpy()[members].sum(0) < 0
    matrices = with_floor(_preimages(model, members.shape[1]))
    return [
        Candidate(
            matrices[row],
            tuple((members[:, row] + 1).tolist()),
            float(shares[row]),
            bool(against[row]),
        )
        for row in np.lexsort((-shares, against))
    ]


def _preimages(model: Model, count: int) -> Matrix:
    if not model.architecture.is_deep and model.first_layer.embedding is None:
        return preimages(model.first_layer.anchors[:count].detach().cpu().mT.numpy())
    # The search is slow, and all tasks and calls for one set of filters share its result.
    key = b"".join(one.detach().cpu().numpy().tobytes() for one in model.layers.parameters())
    if _LATEST.get("key") != (model.architecture, key):
        _LATEST.update(key=(model.architecture, key), matrices=searched_preimages(model))
    return _LATEST["matrices"]


def stitched_candidates(model: Model, against: bool = False) -> list[Candidate]:
    """Whole motifs from the filters that help, on one side; the largest share comes first."""
    helpful = [one for one in filter_candidates(model) if one.against == against and one.share > 0]
    pieces = stitch(
        [candidate.probabilities for candidate in helpful],
        [candidate.share for candidate in helpful],
        both_strands=model.architecture.strand_count == 2,
    )
    return [
        Candidate(
            piece.probabilities,
            tuple(number for member in piece.members for number in helpful[member].filters),
            piece.weight,
            against,
        )
        for piece in pieces
    ]
