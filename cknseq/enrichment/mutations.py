"""Which motifs matter in a paired assay, and which only share a stronger one's mutations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cknseq.datasets.pairs import Pairs
from cknseq.enrichment.changes import Changes, Estimate, Regression
from cknseq.enrichment.known import KNOWN_Q
from cknseq.motifs.matrix import Motif
from cknseq.motifs.scoring import NullScores, q_values
from cknseq.progress import progress
from cknseq.sequences import Indices
from cknseq.site_search.finder import SiteFinder
from cknseq.threads import in_threads

# A strong site of a long motif still passes the first after one substitution.
SITE_P_VALUES = 1e-3, 1e-4, 1e-5
SHARED_FRACTION = 0.5  # Of its changed sites. If more overlap a stronger motif's, that explains it.
TARGET_FRACTION = 0.5  # Of the pairs. A motif that more of them lose is what the design mutates.


@dataclass(frozen=True, eq=False)
class MotifEffect:
    """A motif in the pairs.

    Attributes:
        losses: Each reference's sites less its mutant's, at `threshold` bits.
        effects: What a site adds to the value, in all pairs and then in each third.
        explained_by: For a significant one, a stronger motif: of its family, on whose sites most
            of its own lie, or beside which it is no longer significant.
    """

    motif: Motif
    threshold: float
    losses: np.ndarray
    log10_p: float = 0.0
    effects: Sequence[Estimate | None] = ()
    log10_q: float = 0.0
    explained_by: Motif | None = None

    @property
    def is_significant(self) -> bool:
        return self.log10_q <= math.log10(KNOWN_Q)

    @property
    def broken(self) -> int:
        return int((self.losses > 0).sum())

    @property
    def made(self) -> int:
        return int((self.losses < 0).sum())


@dataclass(frozen=True, eq=False)
class Mutations:
    """The tests of motifs in pairs. `tested` has those that enough pairs change, best first.

    Attributes:
        target: The motif that most pairs lose, if there is one. Few may be left to compare with.
    """

    changes: Changes
    tested: list[MotifEffect]
    target: MotifEffect | None

    @property
    def leaders(self) -> list[MotifEffect]:
        return [
            effect for effect in self.tested if effect.is_significant and not effect.explained_by
        ]


def mutation_effects(
    pairs: Pairs, motifs: Sequence[Motif], both_strands: bool, threads: int
) -> Mutations:
    changes = Changes.of(pairs)
    regression, best = Regression(changes), dict[int, MotifEffect]()
    finders = [SiteFinder(side, both_strands) for side in (pairs.references, pairs.mutants)]
    net_losses = np.zeros(len(motifs), np.int64)

    def work(start: int, stop: int) -> None:
        for number in range(start, stop):
            counted = _counted(motifs[number], finders)
            net_losses[number] = counted[0].broken - counted[0].made
            if testable := [effect for effect in counted if changes.can_test(effect.losses)]:
                best[number] = _best_of(testable, regression)
            advance(1)

    with progress("testing motifs in pairs", len(motifs), "motif") as advance:
        in_threads(work, len(motifs), threads)
    tested = sorted((best[number] for number in sorted(best)), key=lambda effect: effect.log10_p)
    log10_q = q_values([effect.log10_p for effect in tested], len(tested), in_log10=True).tolist()
    tested = [replace(effect, log10_q=q) for effect, q in zip(tested, log10_q, strict=True)]
    if count := sum(effect.is_significant for effect in tested):
        limit = math.log10(KNOWN_Q * count / len(tested))  # Benjamini and Hochberg's, for p.
        tested[:count] = _grouped(tested[:count], finders, changes, limit)
    has_target = net_losses.max(initial=0) > TARGET_FRACTION * len(pairs)
    target = _counted(motifs[int(net_losses.argmax())], finders)[0] if has_target else None
    return Mutations(changes, tested, target)


def _counted(motif: Motif, finders: list[SiteFinder]) -> list[MotifEffect]:
    """A motif's untested losses, at each threshold from the lowest on."""
    thresholds = sorted(set(map(NullScores.of(motif.probabilities).threshold, SITE_P_VALUES)))
    sites = [finder.all(motif.probabilities, thresholds[0]) for finder in finders]
    counted, count = [], len(finders[0].sequences)
    for bits in thresholds:
        before, after = (
            np.bincount(found.rows[found.scores >= bits], None, count) for found in sites
        )
        counted.append(MotifEffect(motif, bits, (before - after).clip(-127, 127).astype(np.int8)))
    return counted


def _best_of(thresholds: list[MotifEffect], regression: Regression) -> MotifEffect:
    log10_p = [regression.log10_p(effect.losses) for effect in thresholds]
    best, corrected = thresholds[np.argmin(log10_p)], min(log10_p) + math.log10(len(log10_p))
    return replace(best, log10_p=min(corrected, 0.0), effects=regression.effects(best.losses))


def _grouped(
    significant: list[MotifEffect], finders: list[SiteFinder], changes: Changes, limit: float
) -> list[MotifEffect]:
    """Forward selection of families. Each leader's effects are then given the other leaders."""
    leaders, remaining, explained = list[MotifEffect](), significant, dict[MotifEffect, Motif]()
    letters = {effect: _changed_sites(effect, finders) for effect in significant}
    is_taken = np.zeros(len(finders[0].sequences.codes), bool)
    while remaining:
        leader, *rest = remaining
        leaders.append(leader)
        kin = {effect for effect in rest if effect.motif.family == leader.motif.family != ""}
        for effect in leader, *kin:
            is_taken[letters[effect]] = True
        regression = Regression(changes, [effect.losses for effect in leaders])
        log10_p = {
            effect: regression.log10_p(effect.losses)
            for effect in rest
            if effect not in kin and is_taken[letters[effect]].any(1).mean() <= SHARED_FRACTION
        }
        remaining = sorted(
            (effect for effect in log10_p if log10_p[effect] <= limit), key=log10_p.__getitem__
        )
        explained |= dict.fromkeys(set(rest) - set(remaining), leader.motif)

    def final(effect: MotifEffect) -> MotifEffect:
        if effect in explained:
            return replace(effect, explained_by=explained[effect])
        others = [other.losses for other in leaders if other is not effect]
        return replace(effect, effects=Regression(changes, others).effects(effect.losses))

    return list(map(final, significant))


def _changed_sites(effect: MotifEffect, finders: list[SiteFinder]) -> Indices:
    """The letters (sites, width) of the references where a site is broken or made.

    A site is known again by its score, since an indel moves it.
    """
    references, starts = finders[0].sequences, []
    sites = [finder.all(effect.motif.probabilities, effect.threshold) for finder in finders]
    keys = [changed.rows + 1j * changed.scores for changed in sites]
    for side, sign in enumerate((1, -1)):
        changed = sites[side]
        changed = changed.select(
            ~np.isin(keys[side], keys[1 - side]) & (sign * effect.losses[changed.rows] > 0)
        )
        starts.append(
            changed.starts + (references.offsets - finders[side].sequences.offsets)[changed.rows]
        )
    letters = np.concatenate(starts)[:, None] + np.arange(effect.motif.width)
    return np.minimum(letters, len(references.codes) - 1)
