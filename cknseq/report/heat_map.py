"""What the heat map of motifs by samples shows, and in which order."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.cluster.hierarchy import dendrogram, linkage

from cknseq.samples.results import ActivityResults, MeasuredMotif

MIN_ROWS, MAX_ROWS = 5, 60  # About what one page holds.
MIN_LIMIT, SATURATED = 5, 0.02  # So that noise stays pale, and one motif does not bleach the rest.
COLOURS = (33, 102, 172), (255, 255, 255), (178, 24, 43)  # For lower, level and higher.

_MAX_ORDERED = 500  # The optimal order of leaves takes cubic time.


class Tree(NamedTuple):
    """A dendrogram: `branches` (branches, 4 corners, 2) have places and heights up to 1."""

    order: list[int]
    branches: np.ndarray

    @classmethod
    def of(cls, profiles: np.ndarray, keeps_order: bool = False) -> Self:
        """The tree of average linkage, by the angle between profiles."""
        if keeps_order or len(profiles) < 3:
            return cls(list(range(len(profiles))), np.empty((0, 4, 2)))
        units = profiles / np.linalg.norm(profiles, axis=1, keepdims=True).clip(min=1e-12)
        merges = linkage(units, "average", optimal_ordering=len(units) <= _MAX_ORDERED)
        drawn = dendrogram(merges, no_plot=True)
        heights = np.array(drawn["dcoord"]) / max(merges[-1, 2], 1e-12)
        return cls(drawn["leaves"], np.stack([np.array(drawn["icoord"]) / 10, heights], axis=2))


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Arrays (motifs, samples) in the order of two trees. Colours end at ± `limit`."""

    motifs: list[MeasuredMotif]
    samples: list[str]
    z: np.ndarray
    q: np.ndarray
    is_significant: np.ndarray
    limit: int
    motif_tree: Tree
    sample_tree: Tree

    @classmethod
    def of(cls, results: ActivityResults) -> Self:
        activities, rows = results.activities, _shown_rows(results)
        z, samples = activities.z[rows], results.table.samples
        # Bins of a number have an order of their own.
        keeps_order = all(name.startswith(f"bin {at}: ") for at, name in enumerate(samples, 1))
        by_sample = Tree.of(z.T, keeps_order)
        by_motif = Tree.of(z)
        cells = rows[by_motif.order, None], by_sample.order
        return cls(
            [results.motifs[row] for row in rows[by_motif.order]],
            [samples[column] for column in by_sample.order],
            activities.z[cells],
            activities.q[cells],
            activities.is_significant[cells],
            max(MIN_LIMIT, math.ceil(np.quantile(np.abs(z), 1 - SATURATED))),
            by_motif,
            by_sample,
        )

    def colours(self, z: np.ndarray) -> np.ndarray:
        """Red, green and blue from 0 to 255, on a further axis."""
        stops = -self.limit, 0, self.limit
        channels = [np.interp(z, stops, channel) for channel in np.transpose(COLOURS)]
        return np.stack(channels, axis=-1).round().astype(np.uint8)


def _shown_rows(results: ActivityResults) -> np.ndarray:
    """The motifs to show: every sample's first, then its second; discovered ones rank high."""
    activities = results.activities
    sizes = np.abs(activities.z)
    is_discovered = np.arange(len(sizes)) < len(results.discovered)
    ranks = (-activities.z).argsort(0).argsort(0)
    ranks = np.minimum(ranks, 1 + (-sizes).argsort(0).argsort(0))
    ranks = np.where(activities.is_significant, ranks, len(sizes)).min(1)
    order = np.lexsort((-sizes.max(1), np.where(is_discovered, ranks.clip(max=2), ranks)))
    wanted = (is_discovered | activities.is_significant.any(1)).sum()
    return order[: np.clip(wanted, MIN_ROWS, MAX_ROWS)]
