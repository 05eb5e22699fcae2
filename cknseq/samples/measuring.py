"""Each motif's activity in each sample: one rule for discovered and for known motifs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from cknseq.motifs.matrix import Motif
from cknseq.motifs.scoring import q_values
from cknseq.samples.regression import AdjustedScores
from cknseq.samples.selection import select
from cknseq.sequences import Floats

SIGNIFICANT_Q = 0.01


class Group(NamedTuple):
    """Related motifs by their numbers: the one that is measured for all, and the others."""

    leader: int
    relatives: list[int]


@dataclass(frozen=True, eq=False)
class Activities:
    """Effects and their tests, as (groups, samples), for one standard deviation of the score."""

    groups: list[Group]
    effects: np.ndarray
    z: np.ndarray
    q: np.ndarray

    @property
    def is_significant(self) -> np.ndarray:
        return self.q <= SIGNIFICANT_Q


def measure(
    motifs: Sequence[Motif], discovered: int, scores: AdjustedScores, residuals: Floats
) -> Activities:
    """The activities of each group of motifs: discovered ones, and then known ones, by evidence.

    `motifs` starts with the `discovered` ones, and `residuals` is (rows, samples).
    A group's leader is chosen for its z, so the q-values allow for every motif and not only these.
    """
    single = scores.sums(residuals)
    selection = select(single, motifs, discovered, scores.scores.both_strands)
    leaders = np.array(selection.fitted + selection.others)
    joint = scores.sums(residuals, selection.mixing(single.gram))
    spreads = np.sqrt(single.gram.diagonal()[leaders] / np.square(scores.adjustment.roots).sum())
    effects = joint.products * (spreads / joint.gram.diagonal().clip(min=1e-30))[:, None]
    z = joint.z
    q = q_values(2 * ndtr(-np.abs(z)).ravel(), single.products.size).reshape(z.shape)
    order = np.lexsort((-np.abs(z).max(1), leaders >= discovered))
    groups = []
    for leader in leaders[order].tolist():
        members = np.flatnonzero(selection.leaders == leader)
        members = members[np.argsort(-np.square(single.z[members]).sum(1), kind="stable")]
        groups.append(Group(leader, members[members != leader].tolist()))
    return Activities(groups, effects[order], z[order], q[order])
