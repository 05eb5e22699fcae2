"""Several files of peaks, genes or sequences as one table of which file has which."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cknseq.errors import DataError
from cknseq.formats.layouts import Choices
from cknseq.formats.samples.table import SampleTable
from cknseq.formats.sequence_file import Reader, Source
from cknseq.sequences import Coordinates, Indices, Records, Sequences
from cknseq.sequences.hashing import fingerprints
from cknseq.sequences.records import Peaks

log = logging.getLogger(__name__)


def merge_files(sources: Mapping[str, Source], reader: Reader, choices: Choices) -> SampleTable:
    """A row for each distinct peak, gene or sequence, and a sample for each file."""
    choices = choices._replace(reads_labels=False)
    files = [reader.read(source, choices).strongest(None) for source in sources.values()]
    if len({file.coordinates is None for file in files}) > 1:
        raise DataError("some of the files hold peaks and others sequences; give one kind")
    samples = np.arange(len(files)).repeat(list(map(len, files)))
    whole = _joined(files)
    if whole.coordinates and not reader.promoters:
        centres = whole.coordinates.starts + whole.sequences.lengths // 2
        keys = _neighbourhoods(centres, int(np.median(whole.sequences.lengths)))
    else:
        keys = centres = fingerprints(whole.sequences).view(np.int64)
    _, rows, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    middles = np.argsort(centres, kind="stable")[sizes.cumsum() - (sizes + 1) // 2]
    table = SampleTable.of_groups(whole.select(middles), rows, samples, list(sources))
    for sample, file in enumerate(files):
        # A broad peak covers the summits of other files' peaks, however far its own is.
        if file.peaks and not reader.promoters:
            covers = file.peaks.covered.overlaps(centres[middles], centres[middles] + 1) > 0
            table.values[covers, sample] = 1
    log.info(f"the {len(whole):,} rows of {len(files):,} files are merged into {len(middles):,}")
    return replace(table, kind="binary")


def _neighbourhoods(centres: Indices, reach: int) -> Indices:
    """For each centre, the first of its run. A run ends `reach` after that, so none grows long."""
    firsts, first = np.empty_like(centres), -reach
    for row in np.argsort(centres).tolist():
        firsts[row] = first = first if centres[row] < first + reach else centres[row]
    return firsts


def _joined(files: list[Records]) -> Records:
    names = [name for file in files for name in file.names]
    digest = hashlib.sha256("".join(file.sha256 for file in files).encode()).hexdigest()
    sequences = Sequences.join([file.sequences for file in files])
    records = Records(names, sequences, None, "the merged files", digest)
    places = [file.coordinates for file in files if file.coordinates]
    peaks = [file.peaks for file in files if file.peaks]
    if not places:
        return records
    starts = np.concatenate([place.starts for place in places])
    reverse = np.concatenate([place.reverse for place in places])
    summits = np.concatenate([part.summits for part in peaks])
    width = int(np.median([part.width for part in peaks]))
    return replace(
        records,
        coordinates=Coordinates(places[0].chromosomes, starts, reverse),
        peaks=Peaks(peaks[0].covered, width, summits, np.full(len(starts), np.nan)),
    )
