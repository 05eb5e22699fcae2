"""HOMER's format. `plain_matrices` reads it."""

import math
from collections.abc import Iterable, Iterator

from cknseq.motifs.matrix import Motif
from cknseq.motifs.scoring import NullScores

_UNFITTED_P_VALUE = 1e-4


def format_homer(motifs: Iterable[Motif]) -> str:
    return "".join(line for motif in motifs for line in _lines(motif))


def _lines(motif: Motif) -> Iterator[str]:
    bits = motif.threshold
    if bits is None:  # HOMER cannot do without one.
        bits = NullScores.of(motif.probabilities).threshold(_UNFITTED_P_VALUE)
    yield f">{motif.consensus}\t{motif.name}\t{bits * math.log(2):.6f}\n"
    for row in motif.probabilities:
        yield "\t".join(f"{value:.6f}" for value in row) + "\n"
