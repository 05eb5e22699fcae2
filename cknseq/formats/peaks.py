"""From a file's intervals to windows and regions of a genome."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import PathLike
from cknseq.formats.bed import Intervals, find_intervals, parse_intervals
from cknseq.formats.genome import Genome
from cknseq.formats.labels import read_labels
from cknseq.formats.layouts import Choices
from cknseq.formats.objects import as_table
from cknseq.formats.table import Row, Table, first_lines
from cknseq.formats.values import read_values
from cknseq.limits import MAX_BASES
from cknseq.sequences import MISSING, Chromosomes, Coordinates, Indices, Records, Regions
from cknseq.sequences.introns import Introns
from cknseq.sequences.records import Peaks
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

PROMOTERS = "promoters"  # The layout of intervals that an annotation gives.
_CENTRES = "summit", "centre_region", "centre_start", "centre_end"
_WIDE = 8  # In windows. Beyond this, a window sees under an eighth of its peak.


def cut_peaks(
    table: Table, choices: Choices, genome: Genome, window: int | str, mask_lowercase: bool
) -> Records:
    """A window around each summit. One that the genome lacks becomes an empty sequence."""
    if not table.rows:
        raise DataError(f"{table.source} holds no peaks")
    intervals, source = parse_intervals(table, choices), table.source
    labels = read_labels(table, intervals.roles, choices, _summary(table, intervals, window))
    _warn_of_poor_centres(table, intervals, window)
    records = cut_intervals(intervals, source, genome, window, mask_lowercase)
    return replace(records, labels=labels, values=read_values(table, intervals.roles, choices))


def cut_intervals(
    intervals: Intervals, source: str, genome: Genome, window: int | str, mask_lowercase: bool
) -> Records:
    starts, lengths, introns = intervals.starts, intervals.lengths, intervals.introns
    width, summits = int(np.median(lengths)), (intervals.centres - starts) / np.maximum(lengths, 1)
    if not isinstance(window, str):
        starts, introns = introns.moved(starts, intervals.centres - window // 2 - starts)
        lengths, summits = np.full(len(starts), window), np.full(len(starts), 0.5)
    if lengths.sum() > MAX_BASES:
        raise DataError(
            f"{source}: {len(starts):,} windows of {lengths.mean():,.0f} are over the limit of "
            f"{MAX_BASES:,} letters; choose a shorter --window, or split the file"
        )
    chromosomes, numbers = _locate(intervals, genome, source)
    ends = introns.ends(starts, lengths)
    is_inside = (starts >= 0) & (ends <= chromosomes.lengths[numbers])
    placed = (numbers != MISSING) & is_inside
    _account_for_losses(intervals, numbers, placed, genome, source)
    positions = np.where(placed, chromosomes.offsets[numbers] + starts, 0)
    exon_starts, exon_lengths = introns.exons(positions, lengths * placed)
    exons = genome.fetch(exon_starts, exon_lengths, mask_lowercase)
    sequences = exons.of_lengths(exons.codes, lengths * placed, exons.alphabet)
    sequences = sequences.oriented(intervals.reverse)
    # One name for all, as `scan` writes its task, tells no row from another.
    is_same = len(set(intervals.names)) == 1 < len(intervals.names)
    places = zip(intervals.chromosomes, starts.tolist(), ends.tolist(), strict=True)
    names = [
        (name if not is_same else "") or "{}:{}-{}".format(*place)
        for name, place in zip(intervals.names, places, strict=True)
    ]
    windows = Regions.covering(exon_starts, exon_starts + exon_lengths)
    covered = _regions(intervals, chromosomes, numbers, intervals.introns) | windows
    summits = np.where(intervals.reverse, 1 - summits, summits)
    peaks = Peaks(covered, width, summits, intervals.signals)
    located = Coordinates(chromosomes, positions, intervals.reverse, introns)
    return Records(names, sequences, None, source, "", located, peaks)


def read_intervals(path: PathLike) -> Intervals:
    """The intervals of a file that must hold nothing else."""
    file = as_table(path)
    lines: Iterator[Row] = file.lines()
    head = first_lines(lines)
    table = find_intervals(head, file.name, Choices())
    if table is None and not all(text[0].startswith("#") for _, text in head):
        raise DataError(f"{file.name}: a row needs a chromosome, start and end, or chr:start-end")
    table = table or Table(file.name, ["chrom", "start", "end"])
    return parse_intervals(table.of(chain(head, lines)), Choices())


def read_regions(path: PathLike, genome: Genome) -> Regions:
    """What the intervals of a file cover. Chromosomes that the genome lacks do no harm."""
    intervals, source = read_intervals(path), as_table(path).name
    chromosomes, numbers = _locate(intervals, genome, source)
    missing, regions = numbers == MISSING, _regions(intervals, chromosomes, numbers, Introns())
    if len(numbers) and missing.all():
        log.warning(f"{source} covers nothing: {_lacking(intervals.chromosomes, genome)}")
    elif not len(numbers):
        log.warning(f"{source} holds no regions")
    elif missing.any():
        log.info(f"{source}: {missing.sum():,} region(s) are on chromosomes that the genome lacks")
    if beyond := (~missing & (intervals.starts >= chromosomes.lengths[numbers])).sum():
        log.warning(
            f"{source}: {beyond:,} region(s) lie beyond their chromosome's end; they may be "
            "from another assembly"
        )
    return regions


def _summary(table: Table, intervals: Intervals, window: int | str) -> str:
    roles = intervals.roles
    centre = " and ".join(table.name(roles[role]) for role in _CENTRES if role in roles)
    signal = roles.get("signal")
    order = "in the file's order" if signal is None else f"ranked by {table.name(signal)}"
    size = "whole peaks" if isinstance(window, str) else f"windows of {window} bp"
    windows = f"{size} around {centre or 'the midpoints'}"
    spliced = len(np.unique(intervals.introns.rows))
    joined = f"; the blocks of {spliced:,} are joined" * bool(spliced)
    return f"peaks, as {intervals.layout}{joined}; {windows}; {order}"


def _warn_of_poor_centres(table: Table, intervals: Intervals, window: int | str) -> None:
    roles = intervals.roles
    widths = intervals.lengths
    offsets = intervals.centres - intervals.starts
    margins = np.minimum(offsets, widths - offsets)
    at_edge = (10 * margins < widths - 20).sum()  # By chance, a fifth lie in the outer tenths.
    if "summit" in roles and 2 * at_edge > len(widths) > 2:
        log.warning(
            f"{table.source}: {at_edge:,} of {len(widths):,} summits lie at the edges of their "
            f"peaks, so {table.name(roles['summit'])} may be something else; --column summit=none "
            "takes the midpoints"
        )
    is_wide = not isinstance(window, str) and np.median(widths) > _WIDE * window
    if is_wide and not set(_CENTRES) & set(roles):
        log.warning(
            f"{table.source}: the peaks are far wider ({np.median(widths):,.0f} bp) than the "
            "window, which may miss their sites; give summits, a longer --window, or --window given"
        )


def _locate(intervals: Intervals, genome: Genome, source: str) -> tuple[Chromosomes, Indices]:
    found = genome.chromosomes.find(dict.fromkeys(intervals.chromosomes), source)
    numbers = np.array([found[name] for name in intervals.chromosomes], np.int64)
    return genome.chromosomes.spelled(found), numbers


def _regions(
    intervals: Intervals, chromosomes: Chromosomes, numbers: Indices, left_out: Introns
) -> Regions:
    lengths = intervals.ends - intervals.starts - left_out.totals(len(numbers))
    numbers = numbers.repeat(left_out.exon_counts(lengths))
    starts, lengths = left_out.exons(intervals.starts, lengths)
    limits = np.where(numbers == MISSING, 0, chromosomes.lengths[numbers])
    bounds = (np.clip(bound, 0, limits) for bound in (starts, starts + lengths))
    return Regions.covering(*(chromosomes.offsets[numbers] + bound for bound in bounds))


def _lacking(names: list[str], genome: Genome) -> str:
    present = some_names(genome.chromosomes.names)
    return f"{genome.source} lacks {some_names(names)} (it has {present})"


def _account_for_losses(
    intervals: Intervals, numbers: Indices, placed: np.ndarray, genome: Genome, source: str
) -> None:
    missing = numbers == MISSING
    beyond = ~missing & (intervals.starts >= genome.chromosomes.lengths[numbers])
    causes = []
    if names := [intervals.chromosomes[row] for row in np.flatnonzero(missing)]:
        causes.append(f"{missing.sum():,} are on a missing chromosome: {_lacking(names, genome)}")
    if beyond.any():
        causes.append(f"{beyond.sum():,} lie beyond their chromosome's end")
    if at_edge := (~placed & ~missing & ~beyond).sum():
        causes.append(f"{at_edge:,} have a window that runs past a chromosome's end")
    are_genes = intervals.layout == PROMOTERS
    noun, option = ("genes", "--promoter") if are_genes else ("peaks", "--window")
    summary = f"{source}: of {len(placed):,} {noun}, {'; '.join(causes)}"
    if 2 * at_edge > len(placed):
        raise DataError(f"{summary}; choose a shorter {option}")
    if 2 * missing.sum() > len(placed) and genome.chromosomes.names_differ(names):
        raise DataError(f"{summary}. They name chromosomes differently; rename them in one file")
    if 2 * placed.sum() < len(placed):
        raise DataError(
            f"{summary}. The {noun} are probably from another assembly, or the genome is only a "
            "part of theirs; give the genome that they belong to"
        )
    if causes:
        hint = "; they may be from another assembly" if beyond.any() else ""
        log.warning(f"{summary}. These get no sequence{hint}")
