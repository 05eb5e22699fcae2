"""Whether another part of JASPAR fits a result clearly better than the one that named it."""

from collections.abc import Sequence

import numpy as np

from cknseq.formats.jaspar_core import bundled_taxa
from cknseq.formats.motif_file import is_taxon
from cknseq.formats.taxa import PARTS
from cknseq.motifs.alignment import mutual_correlations
from cknseq.motifs.matrix import Motif

# Some taxon has a fair match for any motif, so the best must be very good.
MIN_CORRELATION, MIN_GAIN = 0.88, 0.1


def better_taxon(first: Motif, known: Sequence[Motif], database: object) -> str | None:
    """A hint in words, if the first motif is other taxa's and none of `known`."""
    if not is_taxon(database) or PARTS[str(database)][0] == "all":
        return None
    if (current := _closest(first, known)[0]) > 1 - MIN_GAIN:
        return None
    fits = [(*_closest(first, motifs), taxon) for taxon, motifs in bundled_taxa().items()]
    better = sorted((fit for fit in fits if fit[0] >= current + MIN_GAIN), reverse=True)[:2]
    if not better or better[0][0] < MIN_CORRELATION:
        return None
    named = " and ".join(f"{name} of {taxon} (r = {r:.2f})" for r, name, taxon in better)
    options = " or ".join(f"--database {taxon}" for *_, taxon in better)
    return (
        f"{first.name} fits {named} better than any matrix of {database} (r = {current:.2f}); for "
        f"such a species, add {options}"
    )


def _closest(motif: Motif, others: Sequence[Motif]) -> tuple[float, str]:
    likeness = mutual_correlations(motif.probabilities, [other.probabilities for other in others])
    return float(likeness.max()), others[int(np.argmax(likeness))].usual_name
