"""From a file's intervals to windows and regions of a genome."""

import logging

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import PathLike, TextFile
from cknseq.formats.bed import Intervals, parse_intervals
from cknseq.formats.genome import Genome
from cknseq.limits import MAX_BASES
from cknseq.sequences import MISSING, Chromosomes, Coordinates, Indices, Records, Regions
from cknseq.sequences.records import Peaks
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)


def cut_peaks(
    intervals: Intervals, file: TextFile, genome: Genome, window: int, mask_lowercase: bool
) -> Records:
    """A window around each summit. One that the genome lacks becomes an empty sequence."""
    if len(intervals.starts) * window > MAX_BASES:
        raise DataError(
            f"{file.name}: {len(intervals.starts):,} windows of {window:,} are over the limit of "
            f"{MAX_BASES:,} letters; choose a shorter --window, or split the file"
        )
    chromosomes, numbers = _locate(intervals, genome, file.name)
    starts = intervals.centres - window // 2
    placed = (
        (numbers != MISSING) & (starts >= 0) & (starts + window <= chromosomes.lengths[numbers])
    )
    _account_for_losses(intervals, numbers, placed, genome, file.name)
    positions = np.where(placed, chromosomes.offsets[numbers] + starts, 0)
    sequences = genome.fetch(positions, window * placed, mask_lowercase).oriented(intervals.reverse)
    # One name for all, as `scan` writes its task, tells no row from another.
    is_same = len(set(intervals.names)) == 1 < len(intervals.names)
    names = [
        (name if not is_same else "") or f"{chromosome}:{start}-{start + window}"
        for name, chromosome, start in zip(
            intervals.names, intervals.chromosomes, starts.tolist(), strict=True
        )
    ]
    windows = Regions.covering(positions, positions + sequences.lengths)
    peaks = Peaks(_regions(intervals, chromosomes, numbers) | windows, intervals.signals)
    located = Coordinates(chromosomes, positions, intervals.reverse)
    return Records(names, sequences, None, file.name, file.sha256, located, peaks)


def read_regions(path: PathLike, genome: Genome) -> Regions:
    """What the intervals of a file cover. Chromosomes that the genome lacks do no harm."""
    file = TextFile(path)
    intervals = parse_intervals(file.lines(), file.name)
    chromosomes, numbers = _locate(intervals, genome, file.name)
    missing, regions = numbers == MISSING, _regions(intervals, chromosomes, numbers)
    if len(numbers) and missing.all():
        log.warning(f"{file.name} covers nothing: {_lacking(intervals.chromosomes, genome)}")
    elif not len(numbers):
        log.warning(f"{file.name} holds no regions")
    elif missing.any():
        log.info(
            f"{file.name}: {missing.sum():,} region(s) are on chromosomes that the genome lacks"
        )
    if beyond := (~missing & (intervals.starts >= chromosomes.lengths[numbers])).sum():
        log.warning(
            f"{file.name}: {beyond:,} region(s) lie beyond their chromosome's end; they may be "
            "from another assembly"
        )
    return regions


def _locate(intervals: Intervals, genome: Genome, source: str) -> tuple[Chromosomes, Indices]:
    found = genome.chromosomes.find(dict.fromkeys(intervals.chromosomes), source)
    numbers = np.array([found[name] for name in intervals.chromosomes], np.int64)
    return genome.chromosomes.spelled(found), numbers


def _regions(intervals: Intervals, chromosomes: Chromosomes, numbers: Indices) -> Regions:
    lengths = np.where(numbers == MISSING, 0, chromosomes.lengths[numbers])
    starts, ends = (np.clip(bounds, 0, lengths) for bounds in (intervals.starts, intervals.ends))
    return Regions.covering(*(chromosomes.offsets[numbers] + one for one in (starts, ends)))


def _lacking(names: list[str], genome: Genome) -> str:
    present = some_names(genome.chromosomes.names)
    return f"{genome.source} lacks {some_names(names)} (it has {present})"


def _account_for_losses(
    intervals: Intervals, numbers: Indices, placed: np.ndarray, genome: Genome, source: str
) -> None:
    missing = numbers == MISSING
    beyond = ~missing & (intervals.starts >= genome.chromosomes.lengths[numbers])
    causes = []
    if missing.any():
        names = [intervals.chromosomes[row] for row in np.flatnonzero(missing)]
        causes.append(f"{missing.sum():,} are on a missing chromosome: {_lacking(names, genome)}")
    if beyond.any():
        causes.append(f"{beyond.sum():,} lie beyond their chromosome's end")
    if at_edge := (~placed & ~missing & ~beyond).sum():
        causes.append(f"{at_edge:,} have a window that runs past a chromosome's end")
    summary = f"{source}: of {len(placed):,} peaks, {'; '.join(causes)}"
    if 2 * at_edge > len(placed):
        raise DataError(f"{summary}; choose a shorter --window")
    if 2 * placed.sum() < len(placed):
        raise DataError(
            f"{summary}. The peaks are probably from another assembly, or the genome is only a "
            "part of theirs; give the genome that they were called on"
        )
    if causes:
        hint = "; they may be from another assembly" if beyond.any() else ""
        log.warning(f"{summary}. These get no sequence{hint}")
