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

    def svg(self, step: int, left: int, baseline: int, height: int) -> str:
        """Its letters, as references to the page's glyphs. The arguments are in pixels."""
        per_bit = height / self.top
        return "".join(
            f'<use href="#{letter}" transform="matrix({step} 0 0 {-per_bit * bits:.2f} '
            f'{left + step * (self.offset + position)} {baseline - per_bit * floor:.2f})"/>\n'
            for position, letter, floor, bits in letter_boxes(self.probabilities, self.alphabet)
        )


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
    rows.append(("Seed, before refinement", placement.orient(seed), placement.offset))
    if both_strands:
        rows.append(("Motif, reverse complement", reverse_complement(matrix), 0))
    first = min(offset for _, _, offset in rows)
    span = max(offset + len(values) for _, values, offset in rows) - first
    letters = finding.motif.letters
    return [Logo(caption, values, start - first, span, letters) for caption, values, start in rows]
