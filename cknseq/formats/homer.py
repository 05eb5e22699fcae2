"""HOMER's format. `plain_matrices` reads it."""

import math
from collections.abc import Iterable

from cknseq.motifs.matrix import Motif
from cknseq.motifs.scoring import NullScores

_UNFITTED_P_VALUE = 1e-4


def format_homer(motifs: Iterable[Motif]) -> str:
    lines = []
    for motif in motifs:
        bits = motif.threshold
        if bits is None:  # HOMER cannot do without one.
            bits = NullScores.of(motif.probabilities).threshold(_UNFITTED_P_VALUE)
        lines.append(f">{motif.consensus}\t{motif.name}\t{bits * math.log(2):.6f}\n")
        lines += ("\t".join(f"{value:.6f}" for value in row) + "\n" for row in motif.probabilities)
    return "".join(lines)
