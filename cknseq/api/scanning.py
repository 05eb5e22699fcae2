"""Predicted sites in a genome."""

import logging
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cknseq.api.arguments import ModelOrPath, as_weights, genome_for, one_task, window_for
from cknseq.backends.choice import choose_backend
from cknseq.checks import check_range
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
from cknseq.options import SCAN_P_VALUE, TRACK_STEP
from cknseq.sequences import MISSING, Coordinates, Regions
from cknseq.sequences.regions import some_names

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_REGION = re.compile(r"(.+):([\d,]{1,20})-([\d,]{1,20})")


def scan(
    model: ModelOrPath,
    genome: PathLike,
    *,
    region: Paths = (),
    task: str | None = None,
    p_value: float = SCAN_P_VALUE,
    window: int | None = None,
    bigwig: PathLike | None = None,
    step: int = TRACK_STEP,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
) -> "pd.DataFrame":
    """The windows that score higher than most of the genome and overlap no better one.

    Args:
        region: Chromosomes, `chr:first-last` counted from 1, or BED files; all by default.
        p_value: The fraction of the genome's windows that may reach a site's score.
        bigwig: Also write a track there, with a score for every `step` bp. A deep or
            position-aware model scores only those windows.
    """
    regions = as_paths(region)
    check_range("p_value", p_value, (1e-6, 0.1))
    check_range("step", step, WINDOW_RANGE)
    if bigwig is not None:
        require_bigwig()
        check_file(bigwig, paths_among([model, genome, *regions]))
    weights = one_task(as_weights(model), task)
    window, opened = window_for(weights, window), genome_for(weights, genome)
    known = opened.known()
    wanted = known - (known - _parse_regions(regions, opened)) if regions else known
    _announce(weights, wanted, window)

    chosen = choose_backend(weights.architecture, backend, device, threads)
    setting = weights, opened, window, chosen
    is_fast = weights.architecture.is_sum_of_kmers
    scanner = Scanner(*setting) if is_fast else WindowScanner(*setting, step)
    null = scanner.null(known, np.random.default_rng(seed))
    if null.threshold(p_value) >= null.scores[-1]:
        log.warning(f"the genome is too small for any window to reach p ≤ {p_value:g}")
    collector = SiteCollector(null.threshold(p_value), window)
    chunks = map(collector.add, scanner.chunks(wanted))
    if bigwig is None:
        deque(chunks, maxlen=0)
    else:
        write_bigwig(bigwig, opened.chromosomes, _bins(chunks, scanner, step))
    table = _site_table(scanner, collector.sites(), null)
    log.info(f"{len(table):,} sites with p ≤ {p_value:g}")
    return table


def _parse_regions(texts: Iterable[PathLike], genome: Genome) -> Regions:
    regions = Regions.nothing()
    for one in texts:
        if is_frame(one):
            regions |= read_regions(one, genome)
            continue
        text = os.fspath(one)
        is_file = text not in genome.chromosomes.names and Path(text).is_file()
        regions |= read_regions(text, genome) if is_file else _parse_region(text, genome)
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
    first, last = (int("0" + one.replace(",", "")) for one in ends)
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


def _site_table(scanner: Scanner, hits: Hits, null: Null) -> "pd.DataFrame":
    import pandas as pd

    reverse, cores = scanner.cores(hits.starts)
    names, starts = Coordinates(scanner.genome.chromosomes, hits.starts, reverse).named()
    cores, p_values = cores - hits.starts + starts, null.p_values(hits.scores)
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
