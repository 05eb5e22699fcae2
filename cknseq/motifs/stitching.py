"""Whole motifs from filters, which are shifted and reverse-complemented views of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cknseq.motifs.alignment import Placement
from cknseq.motifs.matrix import Matrix, informative_span
from cknseq.motifs.similarity import same_motif

_FLANK_SHRINKAGE = 0.15  # A flank that few filters cover is drawn towards uniform.
_STITCHED_EDGE_BITS = 0.25  # Pre-images are noisy, so fainter ends are cut.


@dataclass(frozen=True, eq=False)
class Piece:
    """One or more aligned filters.

    Attributes:
        sums: The weighted sum of their probabilities at each position.
        members: Which matrices they are, by descending weight.
    """

    sums: Matrix
    weight: float
    members: tuple[int, ...]

    @property
    def profile(self) -> Matrix:
        cover = self.sums.sum(axis=1, keepdims=True)
        prior = _FLANK_SHRINKAGE * (cover.max() - cover)
        return (self.sums + prior / self.sums.shape[1]) / (cover + prior)

    @property
    def probabilities(self) -> Matrix:
        profile = self.profile
        return profile[informative_span(profile, _STITCHED_EDGE_BITS)]

    def joined(self, other: "Piece", placement: Placement) -> "Piece":
        before = max(0, -placement.offset)
        after = max(0, placement.offset + len(other.sums) - len(self.sums))
        sums = np.pad(self.sums, ((before, after), (0, 0)))
        start = before + placement.offset
        sums[start : start + len(other.sums)] += placement.orient(other.sums)
        return Piece(sums, self.weight + other.weight, self.members + other.members)


def stitch(matrices: Sequence[Matrix], weights: Sequence[float], both_strands: bool) -> list[Piece]:
    """Join the matrices that agree where they overlap; results are sorted by weight."""
    pairs = enumerate(zip(matrices, weights, strict=True))
    pieces = [Piece(weight * matrix, weight, (member,)) for member, (matrix, weight) in pairs]
    # Averaging cleans a profile, so pieces that were too noisy to match may match now.
    while len(joined := _join_once(pieces, both_strands)) < len(pieces):
        pieces = joined
    return joined


def _join_once(pieces: list[Piece], both_strands: bool) -> list[Piece]:
    waiting = sorted(pieces, key=lambda piece: -piece.weight)
    profiles = [piece.profile for piece in waiting]
    finished = []
    while waiting:
        piece = waiting.pop(0)
        del profiles[0]
        while waiting and (same := same_motif(piece.profile, profiles, both_strands)):
            row, placement = next(iter(same.items()))
            piece = piece.joined(waiting.pop(row), placement)
            del profiles[row]
        finished.append(piece)
    return finished
