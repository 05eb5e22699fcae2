"""The sites of a motif file's matrices."""

import logging
import os
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import numpy as np

from cknseq.api.comparing import Motifs, as_motifs
from cknseq.checks import check_choice, check_range, thread_count
from cknseq.discovery.copies import in_microsatellites, in_repeats
from cknseq.discovery.spacing import Placed, enriched_spacings
from cknseq.errors import OptionError
from cknseq.files.reading import PathLike
from cknseq.files.writing import check_file, paths_among, write_text
from cknseq.formats.genome import Genome
from cknseq.formats.layouts import Choices, Columns
from cknseq.formats.loci import locate
from cknseq.formats.sequence_file import Reader, Source, holds_chromosomes
from cknseq.formats.tsv import format_tsv
from cknseq.inference.matrix_sites import MatrixSites, Target, matrix_sites
from cknseq.limits import MAX_SPACED_MOTIFS
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.sites import best_of_each, without_overlaps
from cknseq.options import SITE_P_VALUE, SITE_STRANDS, MotifOptions
from cknseq.progress import tracked
from cknseq.report.known import SPACING_COLUMNS, spacing_rows
from cknseq.report.site_blocks import Places, SiteBlock
from cknseq.report.sites import SITE_COLUMNS, count_table, loci_of
from cknseq.sequences import Sequences
from cknseq.sequences.regions import some_names

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def sites(
    motifs: Motifs,
    target: Source,
    *,
    p_value: float = SITE_P_VALUE,
    background: str | float = "uniform",
    strands: str = "both",
    counts: PathLike | None = None,
    spacings: PathLike | None = None,
    genome: PathLike | None = None,
    window: int | str | None = None,
    layout: str | None = None,
    columns: Columns | None = None,
    mask_lowercase: bool = False,
    threads: int | None = None,
) -> "pd.DataFrame":
    """Each window that matches a motif, in FIMO's ten columns.

    Args:
        motifs: A motif file, a list of motifs, or a taxon of the bundled JASPAR.
        target: Sequences, peaks with `genome`, or a genome.
        background: "uniform", "target", or a fraction of G and C.
        counts: Also write there how many sites of each motif each record has.
        spacings: Also write there the enriched gaps between the motifs.
    """
    blocks = [one.columns() for one in site_blocks(**locals())]
    import pandas as pd

    table = map(np.concatenate, zip(*blocks, strict=True))
    return pd.DataFrame(dict(zip(SITE_COLUMNS, table, strict=True)))


def site_blocks(
    motifs: Motifs,
    target: Source,
    *,
    p_value: float,
    background: str | float,
    strands: str,
    counts: PathLike | None,
    spacings: PathLike | None,
    genome: PathLike | None,
    window: int | str | None,
    layout: str | None,
    columns: Columns | None,
    mask_lowercase: bool,
    threads: int | None,
) -> Iterator[SiteBlock]:
    """One motif's at a time, since a genome's would not fit in memory."""
    check_range("p_value", p_value, (1e-30, 0.1))
    check_choice("strands", strands, SITE_STRANDS)
    for output in filter(None, (counts, spacings)):
        check_file(output, paths_among([motifs, target, genome]))
    known, reader = as_motifs(motifs), Reader.of(genome, window, mask_lowercase)
    if isinstance(target, str | os.PathLike) and holds_chromosomes(target):
        scanned = Target(opened := Genome(target), mask_lowercase)
        names, lengths = list(opened.chromosomes.names), opened.chromosomes.lengths.tolist()
        loci = list(map(locate, names, lengths))
    else:
        records = reader.read(target, Choices(layout, columns, reads_labels=False))
        scanned, names, loci = Target(records.sequences), records.names, loci_of(records)
    if spacings and (len(known) > MAX_SPACED_MOTIFS or isinstance(scanned.content, Genome)):
        raise OptionError(
            f"--spacings takes up to {MAX_SPACED_MOTIFS} motifs, in peaks or short sequences"
        )
    chances, places = _background(background, scanned), Places.of(loci, scanned.offsets)
    setting = scanned, chances, p_value, strands == "both", thread_count(threads)

    def blocks() -> Iterator[SiteBlock]:
        tallies, placed, total = [], [], 0
        for found in tracked(matrix_sites(known, *setting), "finding sites", len(known), "motif"):
            total += len(found.p_values)
            if counts or spacings:
                apart = _apart(found)
                tallies.append(np.bincount(apart.sites.rows, minlength=len(names)).astype(np.int32))
                placed += [apart] * bool(spacings)
            yield SiteBlock(
                found.motif, places, found.sites, found.p_values, found.q_values, found.words
            )
        if counts:
            write_text(counts, count_table(names, [one.name for one in known], tallies))
        if spacings and isinstance(scanned.content, Sequences):
            write_text(spacings, _spacing_table(placed, scanned.content, strands == "both"))
        log.info(f"{total:,} sites of {len(known):,} motif(s) with p ≤ {p_value:g}")

    rarest = {one.name: chances[one.probabilities.argmax(1)].prod() for one in known}
    if short := [name for name, chance in rarest.items() if chance > p_value]:
        log.warning(
            f"{len(short):,} motif(s) are too short to reach p ≤ {p_value:g}, and get no site: "
            f"{some_names(short)}; raise --p-value for them"
        )
    return blocks()


def _background(choice: str | float, target: Target) -> Matrix:
    if choice in ("uniform", "target"):
        gc = 0.5 if choice == "uniform" else target.gc_fraction()
    else:
        try:
            check_range("background", gc := float(choice), (0.05, 0.95))
        except ValueError:
            raise OptionError(
                "--background is uniform, target, or a GC fraction, as 0.41"
            ) from None
    log.info(f"scores and p-values are against independent bases with {gc:.1%} GC")
    return np.array([1 - gc, gc, gc, 1 - gc]) / 2


def _apart(found: MatrixSites) -> Placed:
    """Without those that overlap a better one, on either strand."""
    sites = found.sites.select(best_of_each(found.sites.starts, found.sites.scores))
    best_first = np.argsort(-sites.scores, kind="stable")
    return Placed(
        found.motif, sites.select(without_overlaps(sites.starts, best_first, found.motif.width))
    )


def _spacing_table(placed: list[Placed], sequences: Sequences, both_strands: bool) -> Iterator[str]:
    """Sites in repeats are left out, since each copy would repeat their spacing."""
    repeats = in_repeats(sequences) | in_microsatellites(sequences)
    placed = [
        Placed(motif, own.select(~repeats[own.starts + motif.width // 2])) for motif, own in placed
    ]
    pairs = combinations_with_replacement(placed, 2)
    found = enriched_spacings(pairs, sequences.lengths, both_strands, MotifOptions.evalue)
    return format_tsv(SPACING_COLUMNS, spacing_rows(found))
