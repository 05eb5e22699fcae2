"""The exact matches of a consensus, with the scores and p-values of its matrix."""

import numpy as np

from cknseq.inference.matrix_sites import MatrixSites, Target, matrix_sites
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.motifs.scoring import NullScores, rounded_log_odds


def exact_sites(
    motif: Motif, target: Target, background: Matrix, both_strands: bool, threads: int
) -> MatrixSites:
    """The windows that have, at each position, a letter whose probability is not zero."""
    weights, allowed = rounded_log_odds(motif.probabilities, background), motif.probabilities > 0
    lowest = np.where(allowed, weights, np.inf).min(axis=1).sum(keepdims=True)
    p_value = float(NullScores.of_weights(weights, background).p_values(lowest)[0])
    (found,) = matrix_sites([motif], target, background, p_value, both_strands, threads)
    # Against an uneven background, many N can make up for a mismatch.
    kept = np.flatnonzero(allowed[np.arange(motif.width), found.words].all(axis=1))
    columns = found.p_values[kept], found.q_values[kept], found.words[kept]
    return MatrixSites(motif, found.sites.select(kept), *columns)
