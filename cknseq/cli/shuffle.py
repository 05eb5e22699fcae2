import click

from cknseq.cli.options import input_argument, output_option, seed_option, threads_option
from cknseq.cli.output import check_output, emit
from cknseq.formats.fasta import format_fasta


@click.command("shuffle")
@input_argument
@output_option
@click.option(
    "--copies",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    metavar="N",
    help="Shuffles of each record.",
)
@seed_option
@threads_option
def command(source: str, output: str, copies: int, seed: int, threads: int | None) -> None:
    """Write dinucleotide shuffles as FASTA.

    Each keeps its record's dinucleotide counts exactly, and N stays in place.

    \b
    Example:
      cknseq shuffle peaks.fa -o negatives.fa
    """
    from cknseq.api.shuffling import shuffled_records

    check_output(output, source)
    emit(output, format_fasta(*shuffled_records(source, copies, seed, threads)))
