"""The commands that export and compare motifs."""

from typing import Any

import click

import cknseq
from cknseq.cli import options
from cknseq.cli.options import PATH, option
from cknseq.cli.output import check_output, command_line, emit
from cknseq.cli.training_options import negatives_options
from cknseq.formats.tsv import format_tsv


@click.command()
@options.model
@options.folder
@option(
    "--sequences INPUT",
    "Refine and test the motifs on these, and write their sites and a report.",
    PATH,
)
@negatives_options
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
@click.argument("targets", type=PATH, default="vertebrates")
@options.output
@option("--max-q", "List matches up to this q-value.", default=0.5)
@options.threads
def compare(query: str, targets: str, output: str, max_q: float, threads: int | None) -> None:
    """Match motifs against a database.

    QUERY and TARGETS are in MEME, JASPAR, HOMER or TRANSFAC format. TARGETS may also be a part
    of the bundled JASPAR: vertebrates (the default), plants, insects, fungi, nematodes,
    urochordates, diatoms or all.

    \b
    Example:
      cknseq compare out/motifs.meme plants
    """
    check_output(output, query, targets)
    table = cknseq.compare(query, targets, max_q=max_q, threads=threads)
    emit(output, format_tsv(list(table.columns), table.itertuples(index=False, name=None)))
