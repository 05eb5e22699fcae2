"""The geometry of the report's logos, which its templates turn into inline SVG."""

from dataclasses import dataclass

import numpy as np

from cknseq.discovery.findings import Finding
from cknseq.motifs.alignment import align
from cknseq.motifs.logo import letter_boxes
from cknseq.motifs.matrix import Matrix, Motif, reverse_complement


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
