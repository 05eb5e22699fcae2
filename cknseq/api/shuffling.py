"""Shuffles of a file or of strings."""

from collections.abc import Iterable
from dataclasses import KW_ONLY

import numpy as np

from cknseq.api.arguments import check_peak_options, open_reader
from cknseq.api.public import public
from cknseq.checks import thread_count
from cknseq.errors import OptionError
from cknseq.formats.sequence_file import Source
from cknseq.limits import MAX_BASES, MAX_RECORDS
from cknseq.options import SHUFFLED_COPIES, PeakOptions, SeedOptions, within
from cknseq.sequences.shuffle import dinucleotide_shuffle


class ShuffleArguments(PeakOptions, SeedOptions, kw_only=False):
    source: Source
    _: KW_ONLY
    copies: int = within(SHUFFLED_COPIES, (1, 1_000_000))
    alphabet: str = "dna"


@public(ShuffleArguments, order="copies seed genome layout alphabet")
def shuffle(given: ShuffleArguments) -> list[str]:
    """`copies` dinucleotide shuffles of each sequence, those of one sequence side by side."""
    return list(shuffled_records(given)[1])


def shuffled_records(
    given: ShuffleArguments, threads: int | None = None
) -> tuple[Iterable[str], Iterable[str]]:
    """The shuffles' names and their sequences."""
    copies = given.copies
    records = open_reader(given, alphabet=given.alphabet).read(given.source, given.choices)
    check_peak_options(given, records)
    if records.peaks:
        records = records.select(np.flatnonzero(records.sequences.lengths))
    count, bases = len(records) * copies, len(records.sequences.codes) * copies
    if count > 10 * MAX_RECORDS or bases > MAX_BASES:
        raise OptionError(
            f"{copies:,} copies are over the limit of {10 * MAX_RECORDS:,} shuffles or "
            f"{MAX_BASES:,} letters; ask for fewer"
        )
    repeated = records.sequences[np.repeat(np.arange(len(records)), copies)]
    rng = np.random.default_rng(given.seed)
    shuffled = dinucleotide_shuffle(repeated, rng, thread_count(threads))
    endings = ["_shuffled"] if copies == 1 else [f"_shuffled_{n + 1}" for n in range(copies)]
    return (name + ending for name in records.names for ending in endings), shuffled.strings()
