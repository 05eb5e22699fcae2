"""Naming a motif by the family of its matches, and by the factor that the user expects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from cknseq.motifs.alignment import Placement
from cknseq.motifs.matching import Database, Match
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.motifs.names import Names

SAME_MOTIF = 0.8  # Pearson's r over the whole of a known matrix.
NAMING_Q, NAMING_CORRELATION = 0.1, 0.75  # A significant match may still look unlike the motif.
RELATIVES_CORRELATION = 0.06  # Below the best match's: one family's matrices lie this close.
MAX_MATCHES = 8  # Large families would fill the table.


@dataclass(frozen=True, eq=False)
class Expected:
    """The factor that was pulled down, with its matrices; or, if it has none, similar names."""

    factor: str
    matrices: list[Motif]
    similar_names: list[str]

    @classmethod
    def of(cls, factor: str, motifs: Sequence[Motif]) -> Self:
        """The matrices of a factor and of its dimers, or else those of a family so named."""
        names = Names(motifs)
        own = {*names.own(factor), *names.in_dimers(factor)}
        matrices = [motif for motif in motifs if motif in own] or names.in_family(factor)
        return cls(factor, matrices, names.similar(factor))

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys(one.family for one in self.matrices))


def named(
    motif: Motif, matches: Sequence[Match], may_reverse: bool, expected: Expected | None = None
) -> tuple[Motif, Sequence[Match]]:
    """With the family and name of its best match, and on that one's strand."""
    motif, matches = oriented(motif, matches, may_reverse)
    if matches := best_named(matches, expected):
        best = matches[0].target
        motif = replace(motif, family=best.family, match=best.title, match_id=best.name)
    return motif, matches


def oriented(
    motif: Motif, matches: Sequence[Match], may_reverse: bool
) -> tuple[Motif, Sequence[Match]]:
    """On the strand on which the database has its best match."""
    reverse = motif.reverse_complement()
    if may_reverse and (
        matches[0].placement.reverse if matches else reverse.consensus < motif.consensus
    ):
        motif = reverse
        matches = [_reverse_complement_match(match, motif.width) for match in matches]
    return replace(motif, label=motif.consensus), matches


def best_named(matches: Sequence[Match], expected: Expected | None) -> list[Match]:
    """The best match and its near equals, by family: one family's matrices are much alike.

    The expected factor leads if it is a near equal, or of the best one's family.
    """
    if not matches:
        return []
    own = {one.name for one in expected.matrices} if expected else set()
    best = matches[0]
    kept = [
        one
        for one in matches
        if one.whole_correlation >= best.whole_correlation - RELATIVES_CORRELATION
        or (one.target.name in own and one.target.family == best.target.family)
    ]
    kept.sort(key=lambda one: one.target.name not in own)
    family = kept[0].target.family
    return sorted(kept, key=lambda one: one.target.family != family)[:MAX_MATCHES]


def close_matches(probabilities: Matrix, database: Database | None) -> list[Match]:
    """By p-value alone, a long matrix that merely contains the motif would come first."""
    found = database.search(probabilities, NAMING_Q) if database else []
    close = (match for match in found if match.correlation >= NAMING_CORRELATION)
    return sorted(close, key=lambda match: -match.whole_correlation)


def _reverse_complement_match(match: Match, width: int) -> Match:
    offset, reverse = match.placement
    return replace(match, placement=Placement(width - offset - match.target.width, not reverse))
