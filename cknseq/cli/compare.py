import click

import cknseq
from cknseq.cli.options import PATH, output_option, threads_option
from cknseq.cli.output import check_output, emit
from cknseq.formats.tsv import format_tsv


@click.command("compare")
@click.argument("query", type=PATH)
@click.argument("targets", type=PATH, default="vertebrates")
@output_option
@click.option("--max-q", default=0.5, show_default=True, help="List matches up to this q-value.")
@threads_option
def command(query: str, targets: str, output: str, max_q: float, threads: int | None) -> None:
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
