"""The commands that give features and kernels to other learners."""

from typing import Any

import click

import cknseq
from cknseq.cli import options
from cknseq.cli.options import PATH, option
from cknseq.cli.output import check_output, emit_matrix
from cknseq.cli.training_options import kernel_options
from cknseq.options import GRAM_KINDS, KernelOptions


@click.command()
@options.model
@options.source
@options.output
@option("--separate-strands", "Give both strands' features, not their mean.", is_flag=True)
@options.genome
@options.mask
@options.compute
def embed(model: str, source: str, output: str, **given: Any) -> None:
    """Write a model's features for each sequence.

    The result is a table, or a NumPy array if FILE ends in .npy.

    \b
    Example:
      cknseq embed model.ckn peaks.fa -o features.tsv
    """
    check_output(output, model, source, given["genome"])
    emit_matrix(output, cknseq.embed(model, source, **given))


@click.command()
@options.source
@options.output
@option("--against TRAINING", "The columns.  [default: INPUT]", PATH)
@option(
    "--kind",
    "The convolutional kernel, or a derived one with max or average responses.",
    click.Choice(GRAM_KINDS),
    default=KernelOptions.kind,
)
@option("--normalise/--raw", "Scale each sequence to length 1.", default=KernelOptions.normalise)
@option("--templates", "At each level of a derived kernel.", default=KernelOptions.templates)
@kernel_options
@options.genome
@options.mask
@options.seed
@options.threads
def kernel(source: str, output: str, against: str | None, **given: Any) -> None:
    """Write an exact Gram matrix, as SVC(kernel="precomputed") takes it.

    The result is a table, or a NumPy array if FILE ends in .npy. For a derived kernel, --width
    gives the length of the words at each level.

    \b
    Examples:
      cknseq kernel train.fa -o train.npy
      cknseq kernel test.fa --against train.fa -o test.npy
    """
    check_output(output, source, against, given["genome"])
    emit_matrix(output, cknseq.kernel(source, against, **given))
