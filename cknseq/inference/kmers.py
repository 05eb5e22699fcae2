"""A one-task model's weight for every word of some length."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from cknseq.backends.compiled.kmers import kmer_table, partial_sums
from cknseq.errors import OptionError
from cknseq.model.weights import Weights
from cknseq.sequences import Floats


def kmer_weights(model: Weights, length: int) -> Floats:
    """All words' weights, alphabetically. A shorter word has the mean of the k-mers with it."""
    (layer,), width = model.architecture.layers, model.architecture.width
    if length == width:
        return kmer_table(model, strands=1, threads=1)[:, 0]
    if not layer.is_exponential:
        raise OptionError(
            f"with this kernel, only words of the model's width, {width}, have weights"
        )
    exponents = layer.alpha / math.sqrt(width) * model.unit_anchors().astype(np.float64)
    means = np.log(np.exp(exponents).mean(1, keepdims=True))
    scales = model.head[0] * math.sqrt(width) * np.exp(means.sum((1, 2)) - layer.alpha)
    table = np.zeros((4 ** (length // 2), 4 ** (length - length // 2)), np.float32)
    for start in range(width - length + 1):
        halves = np.split((exponents - means)[..., start : start + length], [length // 2], axis=2)
        left, right = (np.exp(partial_sums(half)) for half in halves)
        table += (left * scales).astype(np.float32) @ right.astype(np.float32).T
    table /= width - length + 1
    return table.ravel()


def listed_kmers(
    weights: Floats, stranded: bool, letters: str
) -> Iterator[tuple[list[str], Floats]]:
    """Words and weights in parts. Unless stranded, a word and its reverse complement are one."""
    length = round(math.log(len(weights), 4))
    left, right = length // 2, length - length // 2
    endings = np.array(_words(right, letters), object)
    opposite_endings = _reverse_complements(right) * 4**left
    beginnings = zip(_words(left, letters), _reverse_complements(left), strict=True)
    for first, (start, opposite) in enumerate(beginnings):
        numbers = first * len(endings) + np.arange(len(endings))
        opposites = opposite_endings + opposite
        kept = stranded | (numbers <= opposites)
        values = weights[numbers] if stranded else (weights[numbers] + weights[opposites]) / 2
        yield (start + endings[kept]).tolist(), values[kept]


def _words(length: int, letters: str) -> list[str]:
    return ["".join(word) for word in product(letters, repeat=length)]


def _reverse_complements(length: int) -> np.ndarray:
    """The number of each word's reverse complement."""
    return np.arange(4**length)[::-1].reshape((4,) * length).T.ravel()
