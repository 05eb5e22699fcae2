import json

import click

import cknseq
from cknseq.cli.options import model_argument, output_option
from cknseq.cli.output import check_output, emit


@click.command("info")
@model_argument
@output_option
def command(model_path: str, output: str) -> None:
    """Show what a model holds and how it was made, as JSON.

    \b
    Example:
      cknseq info model.ckn
    """
    check_output(output, model_path)
    emit(output, [json.dumps(cknseq.info(model_path), indent=2, ensure_ascii=False), "\n"])
