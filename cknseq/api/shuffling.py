"""Shuffles of a file or of strings."""

from collections.abc import Iterable

import numpy as np

from cknseq.checks import check_range, thread_count
from cknseq.errors import OptionError
from cknseq.files.reading import PathLike
from cknseq.formats.layouts import Choices, Columns
from cknseq.formats.sequence_file import Reader, Source
from cknseq.limits import MAX_BASES, MAX_RECORDS
from cknseq.sequences import Records
from cknseq.sequences.shuffle import dinucleotide_shuffle


def shuffle(
    source: Source,
    *,
    copies: int = 1,
    seed: int = 0,
    genome: PathLike | None = None,
    window: int | str | None = None,
    layout: str | None = None,
    columns: Columns | None = None,
    alphabet: str = "dna",
) -> list[str]:
    """`copies` dinucleotide shuffles of each sequence, those of one sequence side by side."""
    reader = Reader.of(genome, window, alphabet=alphabet)
    return list(
        shuffled_records(
            reader.read(source, Choices(layout, columns, reads_labels=False)), copies, seed
        )[1]
    )


def shuffled_records(
    records: Records, copies: int, seed: int, threads: int | None = None
) -> tuple[Iterable[str], Iterable[str]]:
    """The shuffles' names and their sequences."""
    check_range("copies", copies, (1, 1_000_000))
    if records.peaks:
        records = records.select(np.flatnonzero(records.sequences.lengths))
    count, bases = len(records) * copies, len(records.sequences.codes) * copies
    if count > 10 * MAX_RECORDS or bases > MAX_BASES:
        raise OptionError(
            f"{copies:,} copies are over the limit of {10 * MAX_RECORDS:,} shuffles or "
            f"{MAX_BASES:,} letters; ask for fewer"
        )
    repeated = records.sequences[np.repeat(np.arange(len(records)), copies)]
    shuffled = dinucleotide_shuffle(repeated, np.random.default_rng(seed), thread_count(threads))
    endings = ["_shuffled"] if copies == 1 else [f"_shuffled_{n + 1}" for n in range(copies)]
    return (name + ending for name in records.names for ending in endings), shuffled.strings()
