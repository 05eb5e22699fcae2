"""The information content of a probability matrix."""

import numpy as np
from numpy.typing import NDArray


def information(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bits at each position against a uniform background: log₂ letters + Σ p log₂ p."""
    logs = np.log2(np.where(probabilities > 0, probabilities, 1))
    return np.maximum(np.log2(probabilities.shape[-1]) + (probabilities * logs).sum(axis=-1), 0)
