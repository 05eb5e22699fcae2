"""Masking duplicates and the later copies of repeats, which are no independent evidence."""

from dataclasses import replace

import numpy as np

from cknseq.discovery import settings
from cknseq.sequences import Indices, Mask, Sequences
from cknseq.sequences.hashing import fingerprints, minimizers


def independent(classes: list[Sequences], jointly: bool) -> list[Sequences]:
    """Each class without duplicates, and with repeats masked within it or across both."""
    parts = [one[np.sort(np.unique(fingerprints(one), return_index=True)[1])] for one in classes]
    if not jointly:
        return list(map(mask_repeats, parts))
    order = np.concatenate([np.linspace(0, 1, len(one)) for one in parts]).argsort(kind="stable")
    masked = mask_repeats(Sequences.join(parts)[order])[np.argsort(order)]
    return [masked[: len(parts[0])], masked[len(parts[0]) :]]


def mask_repeats(sequences: Sequences) -> Sequences:
    """Mask the surroundings of each long k-mer that an earlier sequence has, unless many do."""
    k, margin = settings.REPEAT_KMER, settings.REPEAT_MARGIN
    hashes, ends = minimizers(sequences, k, span=1)
    hashes, ends = hashes[ends >= k], ends[ends >= k]  # K-mers of proteins are shorter.
    rows, size = sequences.rows_of(ends - 1), len(sequences.codes)
    _, firsts, kmers, copies = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    common = ends[copies[kmers] > max(10, settings.UBIQUITOUS_FRACTION * len(sequences))]
    common_before = np.r_[0, np.cumsum(_covered(common - k, common, size))]
    is_copy = (rows != rows[firsts][kmers]) & (common_before[ends] == common_before[ends - k])

    ends, rows = ends[is_copy], rows[is_copy]
    starts = np.maximum(ends - k - margin, sequences.offsets[rows])
    hidden = _covered(starts, np.minimum(ends + margin, sequences.offsets[rows + 1]), size)
    unknown = np.uint8(sequences.alphabet.size)
    return replace(sequences, codes=np.where(hidden, unknown, sequences.codes))


def _covered(starts: Indices, ends: Indices, size: int) -> Mask:
    changes = np.bincount(starts, minlength=size + 1) - np.bincount(ends, minlength=size + 1)
    return np.cumsum(changes[:size]) > 0
