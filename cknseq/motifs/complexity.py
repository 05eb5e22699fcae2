"""Signs that a motif is a property of the genome rather than a binding site."""

import numpy as np

from cknseq.motifs.information import information
from cknseq.motifs.matrix import Matrix, centred

LOW_COMPLEXITY = "low-complexity"
REPEAT_LIKE = "repeat-like"
CONSTANT_FLANK = "constant-flank"

_PERIODIC_CORRELATION = 0.76  # With itself, shifted by a unit. GC boxes stay below it.
_REPEAT_WIDTH = 28  # A motif stops at 30, where a repeat would go on.
_REPEAT_BITS = 32  # Even the long sites of REST and CTCF hold under 25.
# How many copies of a unit make a tandem repeat, by its length in bp. Units of 5 or 6 may be
# half-sites, of which nuclear receptors bind two in a row, and IRF and DOF factors three.
REPEAT_COPIES = {1: 3, 2: 3, 3: 3, 4: 3, 5: 4, 6: 4}


def flags(probabilities: Matrix, has_sites: bool = False) -> tuple[str, ...]:
    """The flags that the matrix earns. Known sites show a repeat better than its length does."""
    if _is_periodic(probabilities):
        return (LOW_COMPLEXITY,)
    if has_sites or probabilities.shape[1] > 4:  # In proteins, a long conserved block is no repeat.
        return ()
    bits = information(probabilities).sum()
    is_long = len(probabilities) >= _REPEAT_WIDTH or bits > _REPEAT_BITS
    return (REPEAT_LIKE,) if is_long else ()


def _is_periodic(probabilities: Matrix) -> bool:
    """Whether it resembles itself a few positions on, as a homopolymer or microsatellite does."""
    for unit, copies in REPEAT_COPIES.items():
        if len(probabilities) < unit * copies:
            break
        early, late = centred(probabilities[:-unit]), centred(probabilities[unit:])
        norms = np.linalg.norm(early) * np.linalg.norm(late)
        if (early * late).sum() > _PERIODIC_CORRELATION * norms:
            return True
    return False
