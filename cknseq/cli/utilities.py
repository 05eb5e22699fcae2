"""The commands that prepare or describe files."""

import json
import logging
from importlib.resources import files
from pathlib import Path
from typing import Any

import click

import cknseq
from cknseq.cli import options
from cknseq.cli.options import COUNT, PATH, option
from cknseq.cli.output import check_output, emit
from cknseq.cli.training_options import alphabet_option
from cknseq.errors import OptionError, OutputError
from cknseq.files.writing import write_folder
from cknseq.options import SHUFFLED_COPIES

log = logging.getLogger(__name__)


@click.command()
@options.source
@options.output
@option("--copies N", "Shuffles of each record.", COUNT, default=SHUFFLED_COPIES)
@options.genome
@alphabet_option
@options.seed
@options.threads
def shuffle(source: str, output: str, threads: int | None, **given: Any) -> None:
    """Write dinucleotide shuffles as FASTA.

    Each keeps its record's dinucleotide counts exactly, and N stays in place.

    \b
    Example:
      cknseq shuffle peaks.fa -o negatives.fa
    """
    from cknseq.api.shuffling import ShuffleArguments, shuffled_records
    from cknseq.formats.fasta import format_fasta

    check_output(output, source, given["genome"])
    given["alphabet"] = given["alphabet"] or ShuffleArguments.alphabet
    emit(output, format_fasta(*shuffled_records(ShuffleArguments(source, **given), threads)))


@click.command()
@click.argument("genome", type=PATH)
@option("-o --output FILE", "The 2bit file.", PATH, required=True)
def index(genome: str, output: str) -> None:
    """Pack a genome as 2bit, which every command opens at once.

    This is optional: FASTA works too, and is packed on the way.

    \b
    Example:
      cknseq index hg38.fa.gz -o hg38.2bit
    """
    from cknseq.formats.genome import pack_genome

    if output == "-":
        raise OptionError("a 2bit file cannot go to standard output; give -o a file name")
    check_output(output, genome)
    pack_genome(genome, output)
    log.info(f"wrote {output}")


@click.command()
@options.model
@options.output
def info(model: str, output: str) -> None:
    """Show what a model holds and how it was made, as JSON.

    \b
    Example:
      cknseq info model.ckn
    """
    check_output(output, model)
    emit(output, [json.dumps(cknseq.info(model), indent=2, ensure_ascii=False), "\n"])


@click.command()
@option("-o --output DIR", "The folder to write.", PATH, default="example")
def example(output: str) -> None:
    """Write the simulated data of the tutorial.

    These are peaks with their genome, variants, sequences, measurements, counts and sample sheets.

    \b
    Example:
      cknseq example -o example
    """
    from cknseq.api.arguments import check_output_folder

    folder = files("cknseq") / "example"
    contents = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
    check_output_folder(output, contents)
    for name, content in contents.items():
        if (path := Path(output, name)).exists() and path.read_bytes() != content:
            raise OutputError(f"{path} exists, and is not the example's; choose another folder")
    write_folder(output, contents)
    log.info(f"wrote {len(contents)} files to {output}")
