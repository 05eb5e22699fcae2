"""Negatives that are also positives, or come from the same place as one."""

import logging

import numpy as np

from cknseq.datasets.grouping import (
    GROUPING_BASES,
    KMER,
    MAX_KMER_COPIES,
    MINIMIZER_SPAN,
    are_among,
)
from cknseq.datasets.widening import search_margin
from cknseq.jit import compiled
from cknseq.sequences import Codes, Indices, Mask, Records, Regions, Sequences
from cknseq.sequences.hashing import fingerprints, minimizers

log = logging.getLogger(__name__)

Windows = tuple[Indices, Indices, Indices]  # The record, start and end of each exon.

# A background has so many times as many records of its own as the positives have of theirs.
_BACKGROUND_RATIO = 2
# Sequences that overlap by this much share a minimizer, and report it at the same place.
_MIN_OVERLAP = KMER + 2 * MINIMIZER_SPAN


def without_positives(negatives: Records, positives: Records, only_copies: bool = False) -> Records:
    """A background, such as all peaks or all expressed genes, less the positives in it.

    The search counts shared sequence once, for either class at random, so these would cost half of
    the positives. That is right only for two sets on an equal footing, which stay as they are:
    giving the shared part to one would make its motifs a difference between them.

    Args:
        only_copies: Keep negatives that merely overlap a positive, as a user's labels ask.
    """
    ours, theirs = fingerprints(positives.sequences), fingerprints(negatives.sequences)
    copies = are_among(ours, theirs), are_among(theirs, ours)
    neighbours = _overlapping(positives, negatives, is_thorough=not only_copies)
    related = copies[0] | neighbours[0], copies[1] | neighbours[1]
    filled = positives.sequences.lengths > 0, negatives.sequences.lengths > 0
    if not (count := (related[1] & filled[1]).sum()):
        return negatives
    shared = copies if only_copies else related
    unshared = [(is_filled & ~mask).sum() for is_filled, mask in zip(filled, shared, strict=True)]
    leaving = shared[1] & filled[1]
    if leaving.any() and unshared[1] >= max(_BACKGROUND_RATIO * unshared[0], 1):
        same = (leaving & copies[1]).sum()
        log.info(
            f"{negatives.source}: {leaving.sum():,} of the {len(negatives):,} negatives are left "
            f"out, since {same:,} are also positives and {leaving.sum() - same:,} overlap one"
        )
        return negatives.select(np.flatnonzero(~leaving))
    log.warning(
        f"{negatives.source}: {count:,} of the {len(negatives):,} negatives are also among the "
        "positives, or overlap one. The motif search counts what they share once, for either "
        "side; to keep it for the positives, remove these from the negatives"
    )
    return negatives


def _overlapping(positives: Records, negatives: Records, is_thorough: bool) -> tuple[Mask, Mask]:
    """Those of each class that overlap one of the other: by place, or else by sequence."""
    if positives.coordinates and negatives.coordinates:
        width = positives.peaks.width if positives.peaks else 0
        margin = search_margin(width, int(positives.sequences.lengths.max(initial=0)))
        ours, theirs = _windows(positives, margin), _windows(negatives, margin)
        return _meeting(ours, theirs), _meeting(theirs, ours)
    # A background outnumbers its positives, and no other case is worth the time.
    if is_thorough and len(negatives) > len(positives) and positives.sequences.alphabet.size == 4:
        # Either an end of the negative lies within the positive, or it holds the whole positive.
        strands = positives.sequences.with_reverse_complements()
        theirs_met, strands_met = _ends_within(negatives.sequences, strands)
        contained, containing = _ends_within(positives.sequences, negatives.sequences)
        return contained | strands_met.reshape(-1, 2).any(1), theirs_met | containing
    return np.zeros(len(positives), bool), np.zeros(len(negatives), bool)


def _windows(records: Records, margin: int) -> Windows:
    assert records.coordinates is not None
    starts, lengths = records.coordinates.starts, records.sequences.lengths
    margins = margin * (lengths > 0)
    starts, introns = records.coordinates.introns.moved(starts, -margins)
    lengths = lengths + 2 * margins
    rows = np.arange(len(starts)).repeat(introns.exon_counts(lengths))
    starts, lengths = introns.exons(starts, lengths)
    return rows, starts, starts + lengths


def _meeting(ours: Windows, theirs: Windows) -> Mask:
    return np.bincount(ours[0], Regions.covering(*theirs[1:]).overlaps(*ours[1:])) > 0


def _ends_within(guests: Sequences, hosts: Sequences) -> tuple[Mask, Mask]:
    """The guests that start, on either strand, within a host; and those hosts.

    They must agree from there to the end of either, which two copies of a repeat seldom do.
    """
    strands = guests.with_reverse_complements()
    openings = strands.subsequences(strands.offsets[:-1], strands.lengths.clip(max=_MIN_OVERLAP))
    keys, ends = minimizers(openings, KMER, MINIMIZER_SPAN)
    order = np.argsort(keys)
    keys, owners = keys[order], openings.rows_of(ends - 1)[order]
    depths = ends[order] - openings.offsets[owners]
    guests_met, hosts_met = np.zeros(len(guests), bool), np.zeros(len(hosts), bool)
    batches = 1 + len(hosts.codes) // GROUPING_BASES
    for rows in np.array_split(np.arange(len(hosts)), batches):
        batch, found = hosts[rows], np.zeros(len(rows), bool)
        hashes, ends = minimizers(batch, KMER, MINIMIZER_SPAN)
        order = np.argsort(hashes)  # Sorted, they are found several times as fast.
        firsts, lasts = (keys.searchsorted(hashes[order], side) for side in ("left", "right"))
        is_hit = (lasts > firsts) & (lasts - firsts <= MAX_KMER_COPIES)
        ends = ends[order[is_hit]]
        hits = np.column_stack([batch.rows_of(ends - 1), ends, firsts[is_hit], lasts[is_hit]])
        letters = batch.codes, batch.offsets, strands.codes, strands.offsets
        _mark_agreeing(*letters, hits, owners, depths, found, guests_met)
        hosts_met[rows] = found
    return guests_met, hosts_met


@compiled
def _mark_agreeing(
    hosts: Codes,
    host_offsets: Indices,
    strands: Codes,
    offsets: Indices,
    hits: Indices,
    owners: Indices,
    depths: Indices,
    hosts_met: Mask,
    guests_met: Mask,
) -> None:
    """Mark the hosts and guests that agree from a hit to the end of either.

    A hit is a host, a position in `hosts`, and the range of keys that match there. A key
    lies `depths` letters into one of `strands`, of which each guest has two.
    """
    for hit in range(len(hits)):
        host = hits[hit, 0]
        for key in range(hits[hit, 2], hits[hit, 3]):
            start, guest = hits[hit, 1] - depths[key], offsets[owners[key]]
            length = min(host_offsets[host + 1] - start, offsets[owners[key] + 1] - guest)
            if start < host_offsets[host] or length < _MIN_OVERLAP:
                continue
            agreeing = 0
            while agreeing < length and hosts[start + agreeing] == strands[guest + agreeing]:
                agreeing += 1
            if agreeing == length:
                hosts_met[host] = guests_met[owners[key] // 2] = True
