"""The commands that export, compare, test and find motifs."""

from itertools import chain
from pathlib import Path
from typing import Any

import click

import cknseq
from cknseq.cli import options
from cknseq.cli.options import PATH, option
from cknseq.cli.output import check_output, command_line, emit
from cknseq.cli.training_options import negatives_options
from cknseq.errors import OptionError
from cknseq.formats.tsv import format_tsv
from cknseq.options import DATABASE, MATCH_Q, SITE_P_VALUE


@click.command()
@options.model
@options.folder
@option(
    "--sequences INPUT",
    "Refine and test the motifs on these, and write their sites and a report.",
    PATH,
)
@negatives_options
@options.values
@options.mutant_values
@options.differences
@option("--per-filter", "Give each filter's pre-image, unmerged.", is_flag=True)
@options.task
@options.motifs
@options.seed
@options.threads
@options.device
def logos(model: str, output: str, **given: Any) -> None:
    """Export a model's motifs as matrices and logos.

    Writes DIR/motifs.meme, best first, the same in other formats, DIR/motifs.tsv and DIR/logos/.

    \b
    Examples:
      cknseq logos model.ckn -o motifs --format png
      cknseq logos model.ckn -o motifs --sequences peaks.fa
    """
    cknseq.logos(model, output, command=command_line(), **given)


@click.command()
@click.argument("query", type=PATH)
@click.argument("targets", type=PATH, default=DATABASE)
@options.output
@option("--max-q", "List matches up to this q-value.", default=MATCH_Q)
@options.site_strands
@options.threads
def compare(query: str, targets: str, output: str, **given: Any) -> None:
    """Match motifs against a database.

    QUERY and TARGETS are each a motif file, a folder of them, or a part of the bundled JASPAR:
    vertebrates (the default), plants, insects, fungi, nematodes, urochordates, diatoms or all.
    These are of 2026; vertebrates-2024 and so on are of 2024. They may also be factors or
    consensus strings, as in CTCF,TGASTCA, or a choice from a collection, as in FILE:CTCF.

    \b
    Examples:
      cknseq compare out/motifs.meme plants
      cknseq compare TGASTCA hocomoco.meme
    """
    from cknseq.formats.motif_file import motif_files

    check_output(output, motif_files(query), motif_files(targets))
    table = cknseq.compare(query, targets, **given)
    emit(output, format_tsv(list(table.columns), table.itertuples(index=False, name=None)))


@click.command()
@options.source
@options.output
@options.naming
@option("--grouped", "Keep the members of each family together.", is_flag=True)
@negatives_options
@options.differences
@options.top
@options.site_strands
@options.mask
@options.seed
@options.threads
def enrich(source: str, output: str, **given: Any) -> None:
    """Test which known motifs are enriched.

    Writes a row for each motif of the database, most enriched first. INPUT and its negatives
    are as for `discover`.

    \b
    Examples:
      cknseq enrich peaks.narrowPeak --genome hg38.fa -o known.tsv
      cknseq enrich genes.txt --genome hg38.fa --gtf genes.gtf -o known.tsv
    """
    from cknseq.api.enriching import EnrichArguments, enriched_rows
    from cknseq.formats.motif_file import motif_files
    from cknseq.report.known import KNOWN_COLUMNS

    others = (given[name] for name in ("negatives", "genome", "gtf", "expressed", "factor_table"))
    check_output(output, source, *others, motif_files(given["database"]), *given["exclude"])
    emit(output, format_tsv(KNOWN_COLUMNS, enriched_rows(EnrichArguments(source, **given))))


@click.command()
@click.argument("motifs", type=PATH)
@click.argument("target", type=PATH)
@options.output
@option(
    "--p-value X",
    f"Report sites up to this p-value.  [default: {SITE_P_VALUE:g}; a consensus's exact matches]",
    float,
)
@options.background(
    "The bases' frequencies for scores and p-values: equal, TARGET's, or a GC fraction."
)
@option("--format", "FIMO's ten columns, or BED6.", click.Choice(["tsv", "bed"]), default="tsv")
@option("--counts FILE", "Also write how many sites of each motif each record has.", PATH)
@option("--spacings FILE", "Also write the enriched gaps between the motifs.", PATH)
@options.genome
@option("--gtf FILE", "The genome's genes: scan promoters, and name the sites by gene.", PATH)
@options.promoter
@options.site_strands
@options.mask
@options.threads
def sites(motifs: str, target: str, output: str, **given: Any) -> None:
    """Find the sites of matrices in sequences, peaks, promoters or a genome.

    MOTIFS is a motif file, a factor, a consensus, or anything else that `compare` takes. TARGET
    is sequences, peaks with --genome, or a genome as FASTA or 2bit. With --gtf, it is a list of
    genes, or the genome for all genes.

    \b
    Examples:
      cknseq sites CTCF peaks.fa
      cknseq sites TGASTCA hg38.fa --gtf genes.gtf --counts genes.tsv -o sites.tsv
      cknseq sites out/motifs.meme hg38.fa --format bed -o sites.bed
      cknseq sites motifs.jaspar peaks.bed --genome hg38.fa --counts counts.tsv -o sites.tsv
    """
    from cknseq.api.finding_sites import SiteArguments, site_blocks
    from cknseq.formats.motif_file import motif_files

    check_output(output, motif_files(motifs), target, given["genome"], given["gtf"])
    others = [Path(file).resolve() for file in (given["counts"], given["spacings"]) if file]
    if len({*others} - {Path(output).resolve(), Path("-").resolve()}) < len(others):
        raise OptionError("--counts and --spacings each need a file of their own")
    is_bed = given.pop("format") == "bed"
    titles, blocks = site_blocks(SiteArguments(motifs, target, **given))
    lines = (text for block in blocks for text in block.text(is_bed))
    emit(output, lines if is_bed else chain(format_tsv(titles, []), lines))
