"""Naming a motif by the family of its matches, and by the factor that the user expects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from cknseq.motifs.alignment import Placement, mutual_correlations
from cknseq.motifs.matching import Database, Match
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.motifs.names import Names
from cknseq.motifs.symbols import symbols_in

SAME_MOTIF = 0.8  # Pearson's r over the whole of a known matrix.
NAMING_Q, NAMING_CORRELATION = 0.1, 0.75  # A significant match may still look unlike the motif.
RELATIVES_CORRELATION = 0.06  # Below the best match's: one family's matrices lie this close.
TIED_CORRELATION = 0.015  # Two matrices of one protein differ by more.
MAX_MATCHES = 8  # Large families would fill the table.

_ZINC_FINGER = re.compile(r"(ZNF|ZFP|ZBTB|ZK?SCAN)\w+")


@dataclass(frozen=True, eq=False)
class Expected:
    """The factor that was pulled down, with its matrices; or, if it has none, similar names."""

    factor: str
    matrices: list[Motif]
    similar_names: list[str]
    is_factor: bool = True  # Or it is a family, or a matrix.

    @classmethod
    def of(cls, factor: str, motifs: Sequence[Motif]) -> Self:
        """The matrices of a factor and of its dimers, or else those of a family so named."""
        names = Names(motifs)
        named_so = {*names.own(factor), *names.in_dimers(factor)}
        matrices = [motif for motif in motifs if motif in named_so] or names.in_family(factor)
        is_factor = any({*symbols_in(factor)} <= {*symbols_in(motif.title)} for motif in named_so)
        return cls(factor, matrices, names.similar(factor), is_factor)

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys(motif.family for motif in self.matrices))


def named(
    motif: Motif,
    matches: Sequence[Match],
    database: Database | None,
    may_reverse: bool,
    expected: Expected | None = None,
) -> tuple[Motif, Sequence[Match]]:
    """The motif with its best match and its names, on that match's strand; and its matches."""
    motif, matches = oriented(motif, matches, may_reverse)
    site = _textbook_site(motif, matches, database)
    if matches := best_named(matches, expected):
        motif = replace(motif, match=matches[0].target.title, match_id=matches[0].target.name)
    if namesake := site or _namesake(matches, expected):
        factors = namesake.expressed
        if expected and expected.is_factor and namesake.family in expected.families:
            factors = (expected.factor,)
        motif = replace(motif, family=namesake.family, usual_name=namesake.usual_name)
        motif = replace(motif, expressed=factors)
    others = sorted(matches[1:], key=lambda match: match.target.family != motif.family)
    return motif, [*matches[:1], *others][:MAX_MATCHES]


def _textbook_site(
    motif: Motif, matches: Sequence[Match], database: Database | None
) -> Motif | None:
    """The well-known site, if any, that fits better than all of the database's matrices."""
    if not (sites := database.textbook_sites if database else []):
        return None
    likeness = mutual_correlations(motif.probabilities, [site.probabilities for site in sites])
    rivals = [NAMING_CORRELATION, *(match.whole_correlation for match in matches)]
    return sites[int(likeness.argmax())] if likeness.max() > max(rivals) else None


def _namesake(matches: Sequence[Match], expected: Expected | None) -> Motif | None:
    """The matrix to be named after, among near equals. If two families tie, it has both names."""

    def doubts(match: Match) -> tuple[bool, bool, bool]:
        is_expected = bool(expected and match.target in expected.matrices)
        return not is_expected, not match.target.expressed, _is_obscure(match)

    if not matches:
        return None
    best, *others = sorted(matches, key=lambda match: (doubts(match), -match.whole_correlation))
    if _is_obscure(best) and all(doubts(best)) and best.whole_correlation < SAME_MOTIF:
        return replace(best.target, usual_name="")
    for other in others:
        is_tied = best.whole_correlation - other.whole_correlation <= TIED_CORRELATION
        stems = [match.target.usual_name.partition(" (")[0] for match in (best, other)]
        is_other = other.target.family != best.target.family and stems[0] != stems[1]
        if is_tied and is_other and doubts(other) == doubts(best):
            factors = best.target.expressed + other.target.expressed
            return replace(best.target, usual_name=" or ".join(stems), expressed=factors)
    return best.target


def _is_obscure(match: Match) -> bool:
    """Whether it is one of JASPAR's many little-known zinc fingers, which resemble any motif."""
    return bool(_ZINC_FINGER.fullmatch(match.target.usual_name))


def oriented(
    motif: Motif, matches: Sequence[Match], may_reverse: bool
) -> tuple[Motif, Sequence[Match]]:
    """The motif and its matches, on the strand on which the database has the best match."""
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
    expected_names = {motif.name for motif in expected.matrices} if expected else set()
    best = matches[0]
    kept = [
        match
        for match in matches
        if match.whole_correlation >= best.whole_correlation - RELATIVES_CORRELATION
        or (match.target.name in expected_names and match.target.family == best.target.family)
    ]
    kept.sort(key=lambda match: match.target.name not in expected_names)
    family = kept[0].target.family
    return sorted(kept, key=lambda match: match.target.family != family)


def close_matches(probabilities: Matrix, database: Database | None) -> list[Match]:
    """The database's significant matches, by correlation.

    By p-value, a long matrix that merely contains the motif would come first.
    """
    found = database.search(probabilities, NAMING_Q) if database else []
    close = (match for match in found if match.correlation >= NAMING_CORRELATION)
    return sorted(close, key=lambda match: -match.whole_correlation)


def _reverse_complement_match(match: Match, width: int) -> Match:
    offset, reverse = match.placement
    return replace(match, placement=Placement(width - offset - match.target.width, not reverse))
