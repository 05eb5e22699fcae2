"""The constant ends of reads, such as the adapters and barcodes of SELEX."""

import logging
from dataclasses import replace

import numpy as np

from cknseq.sequences import Codes, Indices, Records, Sequences

log = logging.getLogger(__name__)

CONSTANT_FRACTION, MIN_FLANK, MAX_FLANK = 0.9, 6, 200  # Allows for sequencing errors.
MAX_INSERT = 40  # In bp, between the flanks: the longest random region of common SELEX libraries.


def constant_flanks(sequences: Sequences) -> list[tuple[Indices, int]]:
    """For each end at which nearly all sequences agree: where it starts in each, and its width."""
    left, right = map(len, _consensus_flanks(sequences))
    sides = (sequences.offsets[:-1], left), (sequences.offsets[1:] - right, right)
    return [(starts[sequences.lengths > width], width) for starts, width in sides if width]


def are_reads(records: Records) -> bool:
    """Whether they are reads: by their format, or by inserts too short to be peak windows."""
    if records.are_reads or records.coordinates or not len(records):
        return records.are_reads
    flanks = sum(map(len, _consensus_flanks(records.sequences)))
    return bool(np.median(records.sequences.lengths) - flanks <= MAX_INSERT)


def with_flanks_of(negatives: Records, positives: Records) -> Records:
    """The negatives with the positives' constant ends, since a SELEX round has its own barcode."""
    ours, theirs = (_consensus_flanks(side.sequences) for side in (positives, negatives))
    if not any(map(len, theirs)) or all(map(np.array_equal, ours, theirs)):
        return negatives
    if positives.coordinates or negatives.coordinates:
        return negatives
    reads, count = negatives.sequences, len(negatives)
    spelled = ["…".join(map(reads.alphabet.decode, ends)) for ends in (theirs, ours)]
    log.warning(
        f"{negatives.source}: the negatives have the constant ends {spelled[0]}, and the positives "
        f"{spelled[1] if any(map(len, ours)) else 'none'}; the negatives' are replaced, so that "
        "they do not tell the classes apart"
    )
    starts = np.full((count, 3), len(reads.codes) + np.array([0, 0, len(ours[0])]))
    lengths = np.full((count, 3), [len(ours[0]), 0, len(ours[1])])
    starts[:, 1] = reads.offsets[:-1] + len(theirs[0])
    lengths[:, 1] = np.maximum(reads.lengths - sum(map(len, theirs)), 0)
    source = replace(reads, codes=np.concatenate([reads.codes, *ours]))
    codes = source.subsequences(starts.ravel(), lengths.ravel()).codes
    return replace(negatives, sequences=Sequences.of_lengths(codes, lengths.sum(1), reads.alphabet))


def _consensus_flanks(sequences: Sequences) -> list[Codes]:
    """The left one and the right one, each of which may be empty."""
    flanks, reach = [], min(int(np.quantile(sequences.lengths, 0.01)), MAX_FLANK)
    rows = np.flatnonzero(sequences.lengths >= reach)
    for edges, step in (sequences.offsets[rows], 1), (sequences.offsets[rows + 1] - 1, -1):
        sample = edges[:: len(edges) // 1000 + 1, None] + step * np.arange(reach)
        letters = sequences.codes[sample]
        counts = (letters[..., None] == np.arange(sequences.alphabet.size)).mean(0)
        width = int(np.argmin(np.r_[counts.max(1) >= CONSTANT_FRACTION, False]))
        width *= MIN_FLANK <= width < reach
        flanks.append(counts[:width].argmax(1).astype(np.uint8)[::step])
    return flanks
