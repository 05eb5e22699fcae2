"""The sites of a motif file's matrices."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations_with_replacement, groupby
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from cknseq.api.arguments import check_peak_options, open_reader
from cknseq.api.comparing import Motifs, as_motifs, uses_both_strands
from cknseq.api.public import public
from cknseq.checks import check_range, thread_count
from cknseq.enrichment.copies import in_microsatellites, in_repeats
from cknseq.enrichment.spacing import Placed, enriched_spacings
from cknseq.errors import OptionError
from cknseq.files.reading import PathLike, TextFile, lines_of
from cknseq.files.writing import check_file, paths_among, write_text
from cknseq.formats.fasta import is_fasta
from cknseq.formats.genome import Genome, is_packed
from cknseq.formats.gtf import is_gtf
from cknseq.formats.motif_file import motif_files
from cknseq.formats.sequence_file import Source, holds_chromosomes
from cknseq.formats.table import first_lines
from cknseq.formats.tsv import distinct, format_tsv
from cknseq.inference.consensus_sites import exact_sites
from cknseq.inference.matrix_sites import MatrixSites, Target, matrix_sites
from cknseq.limits import MAX_SPACED_MOTIFS
from cknseq.motifs.matrix import Consensus, Matrix, Motif
from cknseq.motifs.scoring import rounded_log_odds
from cknseq.options import (
    SITE_P_VALUE,
    GeneOptions,
    InputOptions,
    MotifOptions,
    SiteOptions,
    ThreadOptions,
)
from cknseq.progress import tracked
from cknseq.report.known import SPACING_COLUMNS, spacing_rows
from cknseq.report.site_blocks import Places, SiteBlock
from cknseq.report.sites import count_table
from cknseq.sequences import Records, Sequences
from cknseq.sequences.regions import some_names
from cknseq.site_search.finder import best_of_each, without_overlaps

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


class CountArguments(ThreadOptions, InputOptions, GeneOptions, SiteOptions, kw_only=False):
    motifs: Motifs
    target: Source


class SiteArguments(CountArguments):
    counts: PathLike | None = None
    spacings: PathLike | None = None


@public(SiteArguments, order="p_value strands counts genome layout gtf")
def sites(given: SiteArguments) -> "pd.DataFrame":
    """Each window that matches a motif, in FIMO's ten columns.

    Args:
        motifs: Motifs, or whatever `read_motifs` takes: a file, a taxon, a factor or a consensus.
        target: Sequences, peaks with `genome`, or a genome. With `gtf`, a list of genes, or the
            genome for all of them; four more columns then place each site in the genome.
        p_value: By default 0.0001, and for a consensus whatever its exact matches have.
        strands: "both" or "forward". By default both, unless the motifs are of RNA.
        background: "uniform", "target", or a fraction of G and C.
        counts: Also write there how many sites of each motif each record has.
        spacings: Also write there the enriched gaps between the motifs.
    """
    titles, blocks = site_blocks(given, given.counts, given.spacings)
    parts = [block.columns() for block in blocks]
    import pandas as pd

    table = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(dict(zip(titles, table, strict=True)))


@public(CountArguments, order="p_value strands genome layout gtf")
def count_sites(given: CountArguments) -> "pd.DataFrame":
    """The table that `sites` writes to `counts`: a row for each record, a column for each motif.

    Overlapping sites of a motif count once. The arguments are those of `sites`.
    """
    import pandas as pd

    frames = []

    def keep(names: list[str], titles: list[str], tallies: list[np.ndarray]) -> None:
        table = dict(zip(distinct(titles), tallies, strict=True))
        frames.append(pd.DataFrame(table, pd.Index(names, name="id")))

    for _ in site_blocks(given, take_counts=keep)[1]:
        pass
    return frames[0]


def site_blocks(
    given: CountArguments,
    counts: PathLike | None = None,
    spacings: PathLike | None = None,
    take_counts: Callable[[list[str], list[str], list[np.ndarray]], None] | None = None,
) -> tuple[tuple[str, ...], Iterator[SiteBlock]]:
    """The columns' titles, and one motif's sites at a time: a genome's would not fit in memory.

    Args:
        take_counts: After the last block, gets the records' names, the motifs', and their counts.
    """
    motifs, target, genome, gtf, p_value = (
        given.motifs,
        given.target,
        given.genome,
        given.gtf,
        given.p_value,
    )
    limit = SITE_P_VALUE if p_value is None else p_value
    for output in filter(None, (counts, spacings)):
        check_file(output, paths_among([motifs, motif_files(motifs), target, genome, gtf]))
    known = as_motifs(motifs)
    both_strands = uses_both_strands(given.strands, known)
    has_all_genes = gtf is not None and _is_own_genome(target, genome, gtf)
    reader = open_reader(replace(given, genome=cast(PathLike, target)) if has_all_genes else given)
    if gtf is None and isinstance(target, str | os.PathLike) and holds_chromosomes(target):
        given.ignore("genome window layout columns", "on a whole genome")
        scanned = Target(opened := Genome(target), given.mask_lowercase)
        names = list(opened.chromosomes.names)
        places = Places.of_names(names, scanned.offsets)
    else:
        promoters = reader.promoters if has_all_genes else None
        records = promoters.all() if promoters else reader.read(target, given.choices)
        check_peak_options(given, records)
        _warn_of_unscanned_peaks(records, reader.window)
        scanned, names = Target(records.sequences), records.names
        places = Places.of(records)
        if reader.promoters and records.coordinates:
            places = places.within_genes(names, scanned.offsets)
    if spacings and (len(known) > MAX_SPACED_MOTIFS or isinstance(scanned.content, Genome)):
        raise OptionError(
            f"--spacings takes up to {MAX_SPACED_MOTIFS} motifs, in peaks or short sequences"
        )
    chances, workers = background_for(given.background, scanned), thread_count(given.threads)
    exact = {motif for motif in known if isinstance(motif, Consensus) and p_value is None}
    warn_of_short_motifs([motif for motif in known if motif not in exact], chances, limit)

    def each_motif() -> Iterator[MatrixSites]:
        for is_exact, group in groupby(known, exact.__contains__):
            if is_exact:
                for motif in group:
                    yield exact_sites(motif, scanned, chances, both_strands, workers)
            else:
                yield from matrix_sites(list(group), scanned, chances, limit, both_strands, workers)

    def blocks() -> Iterator[SiteBlock]:
        tallies, placed, total = [], [], 0
        for found in tracked(each_motif(), "finding sites", len(known), "motif"):
            total += len(found.p_values)
            if counts or spacings or take_counts:
                apart = _apart(found)
                tallies.append(np.bincount(apart.sites.rows, minlength=len(names)).astype(np.int32))
                placed += [apart] * bool(spacings)
            yield SiteBlock(
                found.motif, places, found.sites, found.p_values, found.q_values, found.words
            )
        if counts:
            write_text(counts, count_table(names, [one.name for one in known], tallies))
        if take_counts:
            take_counts(names, [motif.name for motif in known], tallies)
        if spacings and isinstance(scanned.content, Sequences):
            write_text(spacings, _spacing_table(placed, scanned.content, both_strands))
        rules = [f"p ≤ {limit:g}"] * (len(exact) < len(known))
        rules += ["an exact match to a consensus"] * bool(exact)
        log.info(f"{total:,} sites of {len(known):,} motif(s) with {' or '.join(rules)}")

    return places.titles, blocks()


def _is_own_genome(target: Source, genome: PathLike | None, gtf: PathLike) -> bool:
    """With a GTF, FASTA or 2bit can only be the genome, or the FASTA of promoters itself."""
    if not isinstance(target, str | os.PathLike) or not _holds_sequences(path := Path(target)):
        return False
    rule = "with --gtf, TARGET is a list of genes, or the genome for all of them"
    if genome is not None and Path(genome).resolve() != path.resolve():
        raise OptionError(
            f"{rule}, but {target} holds other sequences than --genome; leave out --genome, or "
            "--gtf"
        )
    if _holds_sequences(Path(gtf)) and not (path.samefile(gtf) or holds_chromosomes(path)):
        raise OptionError(f"{rule}, but {target} holds other sequences; leave out --gtf")
    return True


def _holds_sequences(path: Path) -> bool:
    """A pipe is not looked into."""
    if not path.is_file() or is_packed(path):
        return path.is_file()
    head = first_lines(lines_of(TextFile(path).chunks()))
    return is_fasta(head) and not is_gtf(head)


def _warn_of_unscanned_peaks(records: Records, window: int | str) -> None:
    if records.peaks and isinstance(window, int) and records.peaks.width > 2 * window:
        log.warning(
            f"{records.source}: most of each peak is not scanned, since the window is {window:,} "
            f"bp and the median peak {records.peaks.width:,} bp; --window given scans whole peaks"
        )


def warn_of_short_motifs(motifs: list[Motif], background: Matrix, p_value: float) -> None:
    def chance_of_best_score(motif: Motif) -> float:
        weights = rounded_log_odds(motif.probabilities, background)
        return float(((weights == weights.max(1, keepdims=True)) @ background).prod())

    if short := [motif.name for motif in motifs if chance_of_best_score(motif) > p_value]:
        log.warning(
            f"{len(short):,} motif(s) are too short to reach p ≤ {p_value:g}, and get no site: "
            f"{some_names(short)}; raise --p-value for them"
        )


def background_for(choice: str | float, target: Target) -> Matrix:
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
