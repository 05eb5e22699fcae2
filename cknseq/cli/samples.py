"""The command that compares samples."""

from typing import Any

import click

import cknseq
from cknseq.cli import options
from cknseq.cli.options import PATH, option
from cknseq.cli.output import command_line
from cknseq.cli.training_options import one_or_several
from cknseq.formats.layouts import BINS, VALUE_KINDS
from cknseq.options import ACTIVITY_WINDOW, EvalueOptions


@click.command()
@click.argument(
    "source", metavar="TABLE...", type=PATH, nargs=-1, required=True, callback=one_or_several
)
@options.folder
@options.peak_options(str(ACTIVITY_WINDOW))
@option(
    "--gtf FILE", "Genes as GTF, GFF3 or BED, or their promoters as FASTA: rows are genes.", PATH
)
@options.promoter
@option(
    "--values COLUMN",
    "Take this column as a sample; may be repeated.  [default: all columns of numbers]",
    multiple=True,
)
@option(
    "--normalise",
    "What the numbers are.  [default: told from the numbers and their titles]",
    click.Choice(VALUE_KINDS),
)
@option("--groups COLUMN", "The column of clusters or labels: in --sheet, or else in TABLE.")
@option(
    "--bins N",
    f"Cut the numbers of --groups into so many bins.  [default: {BINS}, unless they are whole]",
    int,
)
@option("--sheet FILE", "Each sample's or cell's group. Replicates are averaged.", PATH)
@option(
    "--name",
    "For several files, a sample's name, once for each.  [default: the file's stem]",
    multiple=True,
    callback=lambda _, __, given: given or None,
)
@option("--known-only", "Measure the known motifs, and train no model.", is_flag=True)
@options.naming
@option("--evalue", "Keep discovered motifs up to this E-value.", default=EvalueOptions.evalue)
@options.site_strands
@options.mask
@options.seed
@options.compute
def activity(source: Any, output: str, **given: Any) -> None:
    """Find which motifs drive which samples.

    TABLE has a row for each peak, sequence or gene, and a column of numbers for each sample. It
    may also be single cells, as .h5ad or a 10x matrix folder; or give a peak file for each sample.
    Writes DIR/report.html, activity.tsv, motifs.meme and model.ckn.

    \b
    Examples:
      cknseq activity counts.tsv --genome hg38.fa -o out
      cknseq activity markers.csv --groups cluster --genome hg38.fa -o out
      cknseq activity cells.h5ad --groups leiden --genome hg38.fa -o out
      cknseq activity liver.bed heart.bed brain.bed --genome hg38.fa -o out
    """
    cknseq.activity(source, output, command=command_line(), **given)
