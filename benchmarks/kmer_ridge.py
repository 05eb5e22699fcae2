"""The baseline for regression: a ridge on the counts of all 4- to 6-mers."""

from itertools import product

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge

WORDS = ["".join(word) for length in (4, 5, 6) for word in product("ACGT", repeat=length)]
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def counts(texts, both_strands: bool):
    counter = CountVectorizer(
        analyzer="char", ngram_range=(4, 6), vocabulary=WORDS, lowercase=False
    )
    found = counter.transform(texts).astype(np.float32)
    if not both_strands:
        return found
    return (
        found + found[:, [counter.vocabulary_[one[::-1].translate(_COMPLEMENT)] for one in WORDS]]
    )


def kmer_ridge(texts, values, new) -> np.ndarray:
    """A fifth of the training data chooses the ridge, and whether to add up the strands."""
    values, held, trials = np.asarray(values), np.arange(len(values)) % 5 == 0, {}
    features = {both: counts(texts, both) for both in (False, True)}
    for both, ridge in product(features, 10.0 ** np.arange(1, 4.6, 0.5)):
        fitted = Ridge(ridge).fit(features[both][~held], values[~held])
        trials[both, ridge] = np.corrcoef(fitted.predict(features[both][held]), values[held])[0, 1]
    both, ridge = max(trials, key=trials.get)
    return Ridge(ridge).fit(features[both], values).predict(counts(new, both))
