"""The k-mer models that stand beside cknseq in `given.py`."""

from itertools import combinations, product

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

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


def gapped_kmer_svm(texts, labels, wanted) -> np.ndarray:
    """An SVM on 6 of 10 letters of both strands, with 40 of the 210 ways to place the gaps."""
    codes = np.array([["ACGT".find(letter) % 4 for letter in one] for one in (*texts, *wanted)])
    strands, gram = np.stack([codes, 3 - codes[:, ::-1]], axis=1), 0
    windows = np.lib.stride_tricks.sliding_window_view(strands, 10, axis=2)
    for kept in np.random.default_rng(0).permutation(list(combinations(range(10), 6)))[:40]:
        words = (windows[..., kept] @ 4 ** np.arange(6)).reshape(len(codes), -1)
        counts = np.float32([np.bincount(row, minlength=4**6) for row in words])
        gram = gram + counts @ counts.T
    gram /= np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    known, asked = np.split(gram[:, : len(texts)], [len(texts)])
    return SVC(kernel="precomputed").fit(known, labels).decision_function(asked)
