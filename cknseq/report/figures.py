"""The geometry of the report's figures, which its templates turn into inline SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cknseq.discovery.findings import Finding
from cknseq.motifs.alignment import align
from cknseq.motifs.logo import letter_boxes
from cknseq.motifs.matrix import Matrix, Motif, reverse_complement
from cknseq.report import settings


@dataclass(frozen=True)
class Logo:
    """A logo that starts `offset` positions into a frame that is `span` wide."""

    caption: str
    probabilities: Matrix
    offset: int
    span: int
    alphabet: str

    @property
    def top(self) -> float:
        return float(np.log2(len(self.alphabet)))

    @property
    def letters(self) -> list[tuple[int, str, float, float]]:
        return list(letter_boxes(self.probabilities, self.alphabet))


def lone_logo(motif: Motif, caption: str = "") -> Logo:
    return Logo(caption, motif.probabilities, 0, motif.width, motif.letters)


def aligned_logos(finding: Finding, both_strands: bool) -> list[Logo]:
    """The motif, its best match and its seed in one frame, and then its other strand."""
    matrix, seed = finding.motif.probabilities, finding.candidate.probabilities
    rows = [("Motif", matrix, 0)]
    for match in finding.matches[:1]:
        strand = ", reverse complement" if match.placement.reverse else ""
        caption = f"Best match: {match.target.title} ({match.target.name}{strand})"
        target = match.placement.orient(match.target.probabilities)
        rows.append((caption, target, match.placement.offset))
    placement, _ = align(matrix, seed, both_strands)
    rows.append(("Its seed, before refinement", placement.orient(seed), placement.offset))
    if both_strands:
        rows.append(("Motif, reverse complement", reverse_complement(matrix), 0))
    first = min(offset for _, _, offset in rows)
    span = max(offset + len(values) for _, values, offset in rows) - first
    letters = finding.motif.letters
    return [
        Logo(caption, values, offset - first, span, letters) for caption, values, offset in rows
    ]


def polyline(x: ArrayLike, y: ArrayLike) -> str:
    """Points in the unit square, thinned to what a screen can show."""
    points = np.column_stack([np.asarray(x), np.asarray(y)])
    kept = np.unique(np.linspace(0, len(points) - 1, settings.MAX_CURVE_POINTS).round().astype(int))
    return " ".join(f"{a:.4f},{b:.4f}" for a, b in points[kept])


@dataclass(frozen=True)
class Histogram:
    heights: Sequence[float]  # The tallest is 1.
    chance: float  # The height if sites lay anywhere.
    max_count: int


def position_histogram(positions: ArrayLike) -> Histogram:
    counts, _ = np.histogram(positions, settings.HISTOGRAM_BINS, (0, 1))
    max_count = max(int(counts.max()), 1)
    return Histogram((counts / max_count).tolist(), float(counts.mean()) / max_count, max_count)
