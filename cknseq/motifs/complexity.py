"""Signs that a motif is a property of the genome rather than a binding site."""

import numpy as np

from cknseq.motifs import settings
from cknseq.motifs.matrix import Matrix, centred, information

LOW_COMPLEXITY = "low-complexity"
REPEAT_LIKE = "repeat-like"
CONSTANT_FLANK = "constant-flank"


def flags(probabilities: Matrix, has_sites: bool = False) -> tuple[str, ...]:
    """Where a motif's sites are known, they show a repeat better than its length does."""
    if _is_periodic(probabilities):
        return (LOW_COMPLEXITY,)
    if has_sites or probabilities.shape[1] > 4:  # In proteins, a long conserved block is no repeat.
        return ()
    bits = information(probabilities).sum()
    is_long = len(probabilities) >= settings.REPEAT_WIDTH or bits > settings.REPEAT_BITS
    return (REPEAT_LIKE,) if is_long else ()


def _is_periodic(probabilities: Matrix) -> bool:
    """A homopolymer or a microsatellite resembles itself a few positions on."""
    for unit, copies in settings.REPEAT_COPIES.items():
        if len(probabilities) < unit * copies:
            break
        early, late = centred(probabilities[:-unit]), centred(probabilities[unit:])
        norms = np.linalg.norm(early) * np.linalg.norm(late)
        if (early * late).sum() > settings.PERIODIC_CORRELATION * norms:
            return True
    return False
