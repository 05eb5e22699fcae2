"""The sites of a motif file's matrices."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from cknseq.api.arguments import check_peak_options, open_reader
from cknseq.api.comparing import Motifs, as_motifs, uses_both_strands
from cknseq.api.public import public
from cknseq.checks import thread_count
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
from cknseq.limits import MAX_SPACED_MOTIFS
from cknseq.motifs.matrix import Motif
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
from cknseq.report.site_blocks import CountTable, Places, SiteBlock
from cknseq.sequences import Records, Sequences
from cknseq.site_search.finder import Sites
from cknseq.site_search.known import KnownSearch, MotifSites
from cknseq.site_search.target import Target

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
    titles, blocks = site_blocks(given)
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

    scan = _Scan(given)
    counts = [scan.counts(found.apart()) for found in scan]
    titles = distinct([motif.name for motif in scan.search.motifs])
    return pd.DataFrame(dict(zip(titles, counts, strict=True)), pd.Index(scan.names, name="id"))


def site_blocks(given: SiteArguments) -> tuple[tuple[str, ...], Iterator[SiteBlock]]:
    """The columns' titles, and one motif's sites at a time: a genome's would not fit in memory."""
    inputs = [given.motifs, motif_files(given.motifs), given.target, given.genome, given.gtf]
    for output in filter(None, (given.counts, given.spacings)):
        check_file(output, paths_among(inputs))
    scan = _Scan(given)
    motifs, content = scan.search.motifs, scan.target.content
    if given.spacings and (len(motifs) > MAX_SPACED_MOTIFS or isinstance(content, Genome)):
        raise OptionError(
            f"--spacings takes up to {MAX_SPACED_MOTIFS} motifs, in peaks or short sequences"
        )

    def blocks() -> Iterator[SiteBlock]:
        counts, placed = [], []
        for found in scan:
            if given.counts or given.spacings:
                counts.append(scan.counts(apart := found.apart()))
                placed += [Placed(found.motif, apart)] * bool(given.spacings)
            yield SiteBlock(
                found.motif, scan.places, found.sites, found.p_values, found.q_values, found.words
            )
        if given.counts:
            write_text(
                given.counts, CountTable(scan.names, [motif.name for motif in motifs], counts)
            )
        if given.spacings and isinstance(content, Sequences):
            write_text(given.spacings, _spacing_table(placed, content, scan.search.both_strands))

    return scan.places.titles, blocks()


def known_search(
    motifs: list[Motif], target: Target, options: SiteOptions, threads: int | None
) -> KnownSearch:
    search = KnownSearch(
        motifs,
        target.background(options.background),
        p_value=options.p_value or SITE_P_VALUE,
        matches_words=options.p_value is None,
        both_strands=uses_both_strands(options.strands, motifs),
        threads=thread_count(threads),
    )
    search.warn_of_short_motifs()
    return search


class _Scan:
    """The opened target with its records' names and places. It yields each motif's sites."""

    def __init__(self, given: CountArguments) -> None:
        motifs = as_motifs(given.motifs)
        self.target, self.names, self.places = _open_target(given)
        self.search = known_search(motifs, self.target, given, given.threads)

    def __iter__(self) -> Iterator[MotifSites]:
        count, total = len(self.search.motifs), 0
        for found in tracked(self.search.sites(self.target), "finding sites", count, "motif"):
            total += len(found.p_values)
            yield found
        log.info(f"{total:,} sites of {count:,} motif(s) with {self.search.rule}")

    def counts(self, sites: Sites) -> np.ndarray:
        return np.bincount(sites.rows, minlength=len(self.names)).astype(np.int32)


def _open_target(given: CountArguments) -> tuple[Target, list[str], Places]:
    source, gtf = given.target, given.gtf
    has_all_genes = gtf is not None and _is_own_genome(source, given.genome, gtf)
    reader = open_reader(replace(given, genome=cast(PathLike, source)) if has_all_genes else given)
    if gtf is None and isinstance(source, str | os.PathLike) and holds_chromosomes(source):
        given.ignore("genome window layout columns", "on a whole genome")
        target = Target(genome := Genome(source), given.mask_lowercase)
        names = list(genome.chromosomes.names)
        return target, names, Places.of_names(names, target.offsets)
    promoters = reader.promoters if has_all_genes else None
    records = promoters.all() if promoters else reader.read(source, given.choices)
    check_peak_options(given, records)
    _warn_of_unscanned_peaks(records, reader.window)
    places = Places.of(records)
    if reader.promoters and records.coordinates:
        places = places.within_genes(records.names, records.sequences.offsets)
    return Target(records.sequences), records.names, places


def _is_own_genome(target: Source, genome: PathLike | None, gtf: PathLike) -> bool:
    """Whether the target beside a GTF is the genome, or the FASTA of promoters itself."""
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
    """Whether it is FASTA or 2bit. A pipe is not looked into."""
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


def _spacing_table(placed: list[Placed], sequences: Sequences, both_strands: bool) -> Iterator[str]:
    """The enriched gaps, without sites in repeats, since each copy would repeat their spacing."""
    repeats = in_repeats(sequences) | in_microsatellites(sequences)
    placed = [
        Placed(motif, sites.select(~repeats[sites.starts + motif.width // 2]))
        for motif, sites in placed
    ]
    pairs = combinations_with_replacement(placed, 2)
    found = enriched_spacings(pairs, sequences.lengths, both_strands, MotifOptions.evalue)
    return format_tsv(SPACING_COLUMNS, spacing_rows(found))
