"""Each cell's motif deviations, as chromVAR (Schep et al. 2017) defines them, without sampling.

For a cell with the counts c and their total d, the expected count of a peak is d · e, where e is
the peak's fraction of all counts. With the motif's scores x, adjusted under the weights e:

    z = Σ x c / √(φ · d · Σ e x²)        φ = Σ (c − d e)² / d

Adjusting takes the place of background peaks, and the dispersion φ that of their variance.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from cknseq.progress import tracked
from cknseq.samples.adjustment import Adjustment
from cknseq.samples.scores import MotifScores
from cknseq.sequences import Floats

_MOTIFS_AT_ONCE = 32  # Their scores in all peaks then stay in the processor's cache.


def deviations(
    blocks: Sequence[sparse.csr_array], scores: MotifScores, composition: np.ndarray
) -> Floats:
    """Shape (cells, motifs), for counts (cells, peaks) that are the sum of `blocks`.

    A cell without counts has NaN.
    """
    totals = np.sum([block.sum(0, np.float64) for block in blocks], axis=0)
    expected = totals / totals.sum()
    depths, squares, overlaps = np.sum(
        [(block.sum(1), block.power(2).sum(1), block @ expected) for block in blocks], axis=0
    )
    variances = squares - 2 * depths * overlaps + depths**2 * (expected @ expected)
    spreads = np.sqrt(np.where(variances > 0, variances, np.nan))

    adjustment, parts = Adjustment.of(np.c_[composition, np.log1p(totals)], expected), []
    firsts = range(0, len(scores), _MOTIFS_AT_ONCE)
    for first in tracked(firsts, "deviations", len(firsts), "batch"):
        batch = scores.of_motifs(slice(first, first + _MOTIFS_AT_ONCE)).in_rows(slice(None))
        adjusted = np.ascontiguousarray(adjustment.residuals(batch.T))
        adjusted /= np.sqrt(expected @ np.square(adjusted)).clip(min=1e-20)
        parts.append(sum(block @ adjusted for block in blocks))
    return (np.concatenate(parts, axis=1) / spreads[:, None]).astype(np.float32)
