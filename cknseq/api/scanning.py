"""Predicted sites in a genome."""

import logging
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from pathlib import Path

import numpy as np
import pandas as pd

from cknseq.api.arguments import as_weights, backend_for, genome_for, one_task, window_for
from cknseq.api.public import public
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike, Paths, as_paths
from cknseq.files.writing import check_file, paths_among
from cknseq.formats.bigwig import Bin, require_bigwig, write_bigwig
from cknseq.formats.genome import Genome
from cknseq.formats.objects import is_frame
from cknseq.formats.peaks import read_regions
from cknseq.inference.scanning import Chunk, Hits, Null, Scanner, SiteCollector, track
from cknseq.inference.window_scanning import WindowScanner
from cknseq.limits import WINDOW_RANGE
from cknseq.model.weights import Weights
from cknseq.options import (
    SCAN_P_VALUE,
    TRACK_STEP,
    ComputeOptions,
    ModelOrPath,
    SeedOptions,
    TaskOptions,
    within,
)
from cknseq.sequences import MISSING, Coordinates, Regions
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

_REGION = re.compile(r"(.+):([\d,]{1,20})-([\d,]{1,20})")


class ScanArguments(ComputeOptions, SeedOptions, TaskOptions, kw_only=False):
    model: ModelOrPath
    genome: PathLike
    _: KW_ONLY
    region: Paths = ()
    p_value: float = within(SCAN_P_VALUE, (1e-6, 0.1))
    window: int | None = None
    bigwig: PathLike | None = None
    step: int = within(TRACK_STEP, WINDOW_RANGE)


@public(ScanArguments, order="region task p_value seed")
def scan(given: ScanArguments) -> pd.DataFrame:
    """The windows that score higher than most of the genome and overlap no better one.

    Args:
        region: Chromosomes, `chr:first-last` counted from 1, or BED files; all by default.
        p_value: The fraction of the genome's windows that may reach a site's score.
        bigwig: Also write a track there, with a score for every `step` bp. A deep or
            position-aware model scores only those windows.
    """
    regions = as_paths(given.region)
    if given.bigwig is not None:
        require_bigwig()
        check_file(given.bigwig, paths_among([given.model, given.genome, *regions]))
    weights = one_task(as_weights(given.model), given.task)
    is_fast = weights.architecture.is_sum_of_kmers
    if is_fast and given.bigwig is None:
        given.ignore("step", "without a bigWig track")
    window = window_for(weights, given.window)
    genome = genome_for(weights, given.genome)
    known = genome.known()
    wanted = known - (known - _parse_regions(regions, genome)) if regions else known
    _announce(weights, wanted, window)

    setting = weights, genome, window, backend_for(weights.architecture, given)
    scanner = Scanner(*setting) if is_fast else WindowScanner(*setting, given.step)
    null = scanner.null(known, np.random.default_rng(given.seed))
    threshold = null.threshold(given.p_value)
    if threshold >= null.scores[-1]:
        log.warning(f"the genome is too small for any window to reach p ≤ {given.p_value:g}")
    collector = SiteCollector(threshold, window)
    chunks = map(collector.add, scanner.chunks(wanted))
    if given.bigwig is None:
        deque(chunks, maxlen=0)
    else:
        write_bigwig(given.bigwig, genome.chromosomes, _bins(chunks, scanner, given.step))
    table = _site_table(scanner, collector.sites(), null)
    log.info(f"{len(table):,} sites with p ≤ {given.p_value:g}")
    return table


def _parse_regions(given: Iterable[PathLike], genome: Genome) -> Regions:
    regions = Regions.nothing()
    for item in given:
        if is_frame(item) or (
            os.fspath(item) not in genome.chromosomes.names and Path(item).is_file()
        ):
            regions |= read_regions(item, genome)
        else:
            regions |= _parse_region(os.fspath(item), genome)
    return regions


def _parse_region(text: str, genome: Genome) -> Regions:
    chromosomes = genome.chromosomes
    match = None if text in chromosomes.names else _REGION.fullmatch(text.strip())
    name = match[1] if match else text
    if (number := chromosomes.find([name], "the region")[name]) == MISSING:
        raise DataError(
            f"{genome.source} has no chromosome {name!r} (it has {some_names(chromosomes.names)}); "
            "a region is a chromosome, chr:first-last, or a BED file"
        )
    length = int(chromosomes.lengths[number])
    ends = match.groups()[1:] if match else ("1", str(length))
    first, last = (int("0" + end.replace(",", "")) for end in ends)
    if match and first > last:
        raise OptionError(f"the region {text} ends before it starts")
    if match and first > length:
        raise DataError(
            f"the region {text} lies beyond the {length:,} letters of {name}; it may be from "
            "another assembly"
        )
    bounds = chromosomes.offsets[number] + np.array([[max(first - 1, 0)], [min(last, length)]])
    return Regions.covering(*bounds)


def _announce(model: Weights, wanted: Regions, window: int) -> None:
    if model.metadata.negatives.get(model.tasks[0]) == "shuffle":
        log.warning(
            "the model has seen only shuffles as negatives, so most of its sites in a genome "
            "will be false; train it with --genome"
        )
    log.info(f"scanning {wanted.size:,} known letters in windows of {window}")
    if not wanted.size:
        log.warning("there is nothing to scan")
    elif short := (wanted.ends - wanted.starts < window).sum():
        log.warning(f"{short:,} region(s) or stretches between gaps hold no window of {window}")


def _bins(chunks: Iterable[Chunk], scanner: Scanner, step: int) -> Iterator[Bin]:
    chromosomes = scanner.genome.chromosomes
    for chunk in chunks:
        numbers, starts, scores = track(chunk, chromosomes, scanner.window, step)
        firsts, ends = np.clip([starts, starts + step], 0, chromosomes.lengths[numbers]).tolist()
        names = map(chromosomes.names.__getitem__, numbers.tolist())
        yield from zip(names, firsts, ends, scores.tolist(), strict=True)


def _site_table(scanner: Scanner, hits: Hits, null: Null) -> pd.DataFrame:
    reverse, cores = scanner.cores(hits.starts)
    names, starts = Coordinates(scanner.genome.chromosomes, hits.starts, reverse).named()
    cores = cores - hits.starts + starts
    p_values = null.p_values(hits.scores)
    return pd.DataFrame(
        {
            "chrom": names,
            "start": starts,
            "end": starts + scanner.window,
            "name": scanner.model.tasks[0],
            "score": np.rint(-100 * np.log10(p_values)).astype(np.int64),
            "strand": np.where(reverse, "-", "+"),
            "core_start": cores,
            "core_end": cores + scanner.model.architecture.layers[0].width,
            "rgb": 0,
            "logit": hits.scores.astype(np.float64),
            "p_value": p_values,
        }
    )
