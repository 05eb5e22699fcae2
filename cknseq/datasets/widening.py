"""Longer windows for the search for motifs, where peaks are much wider than the model's."""

import logging
from dataclasses import replace

import numpy as np

from cknseq.datasets.dataset import Dataset
from cknseq.formats.genome import Genome
from cknseq.sequences import Regions

log = logging.getLogger(__name__)

PEAK_FRACTION, MAX_SEARCH_WINDOW = 0.75, 301  # Of the median width. Longer ones dilute the sites.


def search_margin(peak_width: int, length: int) -> int:
    """The bp that the search adds on each side of a window of this length."""
    window = min(int(PEAK_FRACTION * peak_width), MAX_SEARCH_WINDOW)
    return max(window - length, 0) // 50 * 25


def widened(dataset: Dataset, genome: Genome | None, mask_lowercase: bool) -> Dataset:
    """The dataset in longer windows. Each grows alike on both sides, within its chromosome."""
    located, lengths = dataset.coordinates, dataset.sequences.lengths
    if not (genome and located and all(records.coordinates for records in dataset.classes)):
        return dataset
    reach = search_margin(dataset.peak_width, int(lengths.max()))
    log.info(
        f"{dataset.sources[0]}: the peaks are typically {dataset.peak_width:,} bp wide, so motifs "
        f"are sought in windows of {lengths.max() + 2 * reach} bp; --window sets another"
    )
    numbers, offsets = located.chromosomes.numbers_at(located.starts), located.chromosomes.offsets
    room = np.minimum(
        located.starts - offsets[numbers], offsets[numbers + 1] - located.starts - lengths
    )
    growth = (room - located.introns.totals(len(room))).clip(0, reach)
    starts, introns = located.introns.moved(located.starts, -growth)
    lengths = lengths + 2 * growth
    exon_starts, exon_lengths = introns.exons(starts, lengths)
    exons = genome.fetch(exon_starts, exon_lengths, mask_lowercase)
    windows = Regions.covering(exon_starts, exon_starts + exon_lengths)
    return replace(
        dataset,
        sequences=exons.of_lengths(exons.codes, lengths, exons.alphabet).oriented(located.reverse),
        coordinates=replace(located, starts=starts, introns=introns),
        kind=dataset.kind.restricted(windows, inside=False),
    )
