"""The commands that train a model."""

import logging
from typing import Any

import click

from cknseq.cli import options
from cknseq.cli.options import PATH, option
from cknseq.cli.output import check_output, command_line
from cknseq.cli.training_options import (
    for_inputs,
    holdout_option,
    inputs_argument,
    training_options,
)
from cknseq.errors import OptionError
from cknseq.files.writing import write_file
from cknseq.options import DISCOVERY_HOLDOUT

log = logging.getLogger(__name__)


@click.command()
@inputs_argument
@options.folder
@options.motifs
@holdout_option(DISCOVERY_HOLDOUT)
@training_options
@options.mutant_values
def discover(source: Any, output: str, **given: Any) -> None:
    """Find, test and name the motifs in bound sequences.

    INPUT is FASTA, a table with a sequence column, peaks with --genome, or - for standard input.
    Open DIR/report.html to see the result; the model, the matrices and the sites lie beside it.
    Several INPUTs train one multitask model, and the report shows which has which motif.

    \b
    Examples:
      cknseq discover peaks.fa -o out
      cknseq discover peaks.narrowPeak --genome hg38.fa -o out
      cknseq discover assay.tsv --values activity -o out
      cknseq discover pairs.tsv --values ref --column mutant=mutated --mutant-values alt -o out
    """
    from cknseq.api.motifs import DiscoverArguments, run_discovery

    given = for_inputs(source, given)
    run_discovery(DiscoverArguments(source, output, command=command_line(), **given))


@click.command()
@inputs_argument
@option("-o --output MODEL", "The model file.", PATH, required=True)
@holdout_option()
@training_options
def train(source: Any, output: str, **given: Any) -> None:
    """Train a model on bound sequences, or on measured values.

    INPUT is FASTA, a table with a sequence column, peaks with --genome, or - for standard input.
    Several give one multitask model, with shared filters and a head for each.

    \b
    Examples:
      cknseq train peaks.fa -o model.ckn
      cknseq train peaks.narrowPeak --genome hg38.fa -o model.ckn
      cknseq train k562.fa hepg2.fa hela.fa -o joint.ckn
      cknseq train array.tsv --values intensity --log-values -o model.ckn
    """
    if output == "-":
        raise OptionError("a model cannot go to standard output; give -o a file name")
    others = given["negatives"], given["genome"], given["gtf"], given["init"], *given["exclude"]
    check_output(output, source, given["design"], *others)
    from cknseq.api.training import TrainArguments, trained_weights
    from cknseq.model.storage import serialise

    model = trained_weights(TrainArguments(source, **for_inputs(source, given)))
    write_file(output, [serialise(model)])
    log.info(f"wrote {output}")
