"""From many related motifs to one for each group, by forward selection."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cknseq.discovery.forward_selection import are_related
from cknseq.motifs.matrix import Motif
from cknseq.samples.regression import Sums
from cknseq.sequences import Indices

# Correlations of two motifs' scores over the rows, from which they are one group.
SAME_SITES, SAME_SITES_IN_FAMILY = 0.6, 0.25


class Selection(NamedTuple):
    """The groups of motifs and their representatives, by the motifs' numbers.

    Attributes:
        fitted: Those that add to the earlier ones. Each represents a group.
        others: The representatives of the groups that add nothing.
        leaders: For each motif, its group's representative.
    """

    fitted: list[int]
    others: list[int]
    leaders: Indices

    def mixing(self, gram: np.ndarray) -> np.ndarray:
        """Shape (groups, motifs): each representative, less what the other fitted ones explain."""
        count, inverse = len(self.fitted), np.linalg.inv(gram[np.ix_(self.fitted, self.fitted)])
        mixing = np.eye(len(gram))[self.fitted + self.others]
        mixing[:count, self.fitted] = inverse / inverse.diagonal()[:, None]
        mixing[count:, self.fitted] = -gram[np.ix_(self.others, self.fitted)] @ inverse
        return mixing


def select(sums: Sums, motifs: Sequence[Motif], discovered: int, both_strands: bool) -> Selection:
    """Add the motif with the largest Σ z² given the earlier ones, while any z is significant.

    The first `discovered` motifs have passed a test of their own, and so are taken first.
    """
    sizes = sums.gram.diagonal().clip(min=1e-30)
    # Motifs without a match have no family, and count as one: their matrices then decide.
    families = ["::".join(sorted(motif.family.split("::"))) for motif in motifs]
    kinds = np.unique(families, return_inverse=True)[1]
    correlations = sums.gram / np.sqrt(np.outer(sizes, sizes))
    same_family = kinds[:, None] == kinds
    related = correlations >= np.where(same_family, SAME_SITES_IN_FAMILY, SAME_SITES)
    # About one of all cells would pass by chance.
    min_z = -NormalDist().inv_cdf(0.5 / (1 + sums.products.size))

    gram, products, fitted = sums.gram.copy(), sums.products.copy(), list[int]()
    leaders, is_discovered = np.full(len(sizes), -1), np.arange(len(sizes)) < discovered
    while True:
        left = gram.diagonal() / sizes
        squares = products**2 / (sums.variances * left.clip(min=1e-9)[:, None])
        is_open = (leaders < 0) & (left > 1 - SAME_SITES**2)
        if not (candidates := is_open & is_discovered).any():
            candidates = is_open & (squares.max(1) >= min_z**2)
        if not candidates.any():
            break
        fitted.append(best := int(np.where(candidates, squares.sum(1), -1).argmax()))
        leaders[(leaders < 0) & related[best]] = best
        for kin in np.flatnonzero((leaders < 0) & same_family[best]).tolist():
            if are_related(motifs[best].probabilities, motifs[kin].probabilities, both_strands):
                leaders[kin] = best
        slopes = gram[best] / gram[best, best]
        products -= np.outer(slopes, products[best])
        gram -= np.outer(slopes, gram[best])

    for motif in np.flatnonzero(leaders < 0) if fitted else ():
        if (kin := same_family[motif, fitted]).any() or left[motif] <= 1 - SAME_SITES**2:
            leaders[motif] = fitted[int((correlations[motif, fitted] + 2 * kin).argmax())]
    others = []
    for motif in np.argsort(-squares.sum(1), kind="stable").tolist():
        if leaders[motif] < 0:
            others.append(motif)
            leaders[(leaders < 0) & (related[motif] | same_family[motif])] = motif
    return Selection(fitted, others, leaders)
