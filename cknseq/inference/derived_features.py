"""Features of sequences whose inner products are a derived kernel (see `cknseq.core.derived`)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from cknseq.inference.scoring import CHUNK
from cknseq.sequences import Codes, Sequences


@dataclass(frozen=True)
class _Level:
    """Windows of one width, with a row of features for each of their templates."""

    width: int
    templates: Tensor


def derived_features(
    sequences: Sequences,
    widths: Sequence[int],
    response: str,
    templates: int,
    rng: np.random.Generator,
    both_strands: bool,
    sources: Sequences,
) -> NDArray[np.float64]:
    """F, as (sequences, templates), such that F @ F.T is the exact derived Gram matrix.

    The narrowest windows are compared by their fraction of equal letters. Each wider window, and
    at last the sequence, responds to the templates one level down through its sub-strings,
    and is normalised. So a row has norm 1, or is zero if the sequence has no widest window of
    known letters or resembles no template at all.

    Args:
        widths: The levels' window widths, ascending.
        response: "max" or "average".
        templates: How many windows each level samples from `sources`.
        both_strands: Whether a sequence also responds through its reverse complement.
    """
    levels: list[_Level] = []
    for width in widths:
        windows = sources.sample_windows(width, templates, rng)
        if levels:
            features = _features(windows, levels, response, both_strands=False)
        else:
            features = _letters(windows.codes, windows.alphabet.size, width)[::width].clone()
        levels.append(_Level(width, features))
    return _features(sequences, levels, response, both_strands).numpy()


def _features(
    sequences: Sequences, levels: Sequence[_Level], response: str, both_strands: bool
) -> Tensor:
    """Unit-norm responses to the last level's templates.

    The flat codes are read in overlapping blocks, so no sequence is too long for the memory.
    """
    strands = sequences.with_reverse_complements() if both_strands else sequences
    width, letters = levels[-1].width, sequences.alphabet.size
    step = max(CHUNK // max(levels[0].templates.shape), width)
    # No match is negative, so a maximum may start at zero. A sum is as good as an average,
    # because every response is normalised.
    pooled = torch.zeros(len(sequences), len(levels[-1].templates), dtype=torch.float64)
    for start in range(0, len(strands.codes) - width + 1, step):
        codes = strands.codes[start : start + step + width - 1]
        matches = _matches(codes, letters, levels, response)
        positions = start + np.arange(len(matches))
        rows = strands.rows_of(positions)
        unknowns = np.append(0, np.cumsum(codes >= letters))
        whole = unknowns[width:] == unknowns[:-width]
        whole &= positions + width <= strands.offsets[rows + 1]
        matches *= torch.from_numpy(whole)[:, None]
        targets = torch.from_numpy(rows // 2 if both_strands else rows)[:, None].expand_as(matches)
        pooled.scatter_reduce_(0, targets, matches, "amax" if response == "max" else "sum")
    return normalize(pooled)


def _matches(codes: Codes, letters: int, levels: Sequence[_Level], response: str) -> Tensor:
    """The last level's kernel, up to a factor, between each of its windows and each template."""
    matches = _letters(codes, letters, levels[0].width) @ levels[0].templates.T
    for below, level in pairwise(levels):
        inside = matches.unfold(0, level.width - below.width + 1, 1)
        pooled = inside.amax(2) if response == "max" else inside.sum(2)
        matches = normalize(pooled) @ level.templates.T
    return matches


def _letters(codes: Codes, letters: int, width: int) -> Tensor:
    """A one-hot row for each window; the inner product of two counts their equal letters."""
    one_hot = torch.from_numpy(codes[:, None] == np.arange(letters)).double()
    return one_hot.flatten().unfold(0, width * letters, letters)
