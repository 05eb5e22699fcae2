"""Options that several commands share."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from cknseq.checks import WINDOW
from cknseq.formats.taxa import TAXA
from cknseq.fused.choices import BACKENDS, DEVICES
from cknseq.options import IMAGE_FORMATS, MotifOptions, TrainingOptions

Target = TypeVar("Target", bound=Callable[..., Any])

DEBUG = "cknseq.debug"
_QUIET = "cknseq.quiet"
_DEFAULTS = asdict(TrainingOptions()) | asdict(MotifOptions())

# Paths are checked where they are opened, so that a missing file is bad data, not bad usage.
PATH = click.Path(readable=False, allow_dash=True)


def together(*options: Callable[[Any], Any]) -> Callable[[Target], Target]:
    def apply(target: Target) -> Target:
        for option in reversed(options):
            target = option(target)
        return target

    return apply


def words_or_files(*words: str) -> Callable[[Any, Any, str], list[CompletionItem]]:
    """Tab completion for an option that takes either."""

    def complete(_: Any, __: Any, typed: str) -> list[CompletionItem]:
        fitting = [CompletionItem(word) for word in words if typed and word.startswith(typed)]
        return fitting or [CompletionItem(typed, type="file")]

    return complete


def _note_debug(ctx: click.Context, _: click.Parameter, given: bool) -> None:
    ctx.meta[DEBUG] = given or ctx.meta.get(DEBUG)


def _note_quiet(ctx: click.Context, _: click.Parameter, given: bool) -> None:
    ctx.meta[_QUIET] = quiet = given or ctx.meta.get(_QUIET)
    logging.getLogger("cknseq").setLevel(logging.WARNING if quiet else logging.INFO)


def setting(name: str, text: str, **details: Any) -> Callable[[Any], Any]:
    details.setdefault("default", _DEFAULTS[name])
    return click.option(f"--{name.replace('_', '-')}", show_default=True, help=text, **details)


reporting_options = together(
    click.option(
        "-q",
        "--quiet",
        is_flag=True,
        expose_value=False,
        callback=_note_quiet,
        help="Show only warnings and errors.",
    ),
    click.option(
        "--debug",
        is_flag=True,
        expose_value=False,
        callback=_note_debug,
        help="Show the traceback of an error.",
    ),
)
model_argument = click.argument("model_path", metavar="MODEL", type=PATH)
input_argument = click.argument("source", metavar="INPUT", type=PATH)
output_option = click.option(
    "-o",
    "--output",
    type=PATH,
    default="-",
    metavar="FILE",
    help="Write here, not to standard output.",
)
seed_option = setting("seed", "Seed of all random choices.", type=click.IntRange(0), metavar="N")
threads_option = click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="[default: every core, up to 8]"
)
mask_option = click.option(
    "--mask-lowercase", is_flag=True, help="Treat lower case, which marks repeats, as unknown."
)
device_option = setting(
    "device", "auto takes a GPU for the reference back end only.", type=click.Choice(DEVICES)
)
compute_options = together(
    threads_option,
    device_option,
    setting(
        "backend", "fused is the fast path; reference is plain torch.", type=click.Choice(BACKENDS)
    ),
)
window_option = click.option(
    "--window",
    type=click.IntRange(1),
    metavar="N",
    help=f"Letters around each summit or site.  [default: a model's own, else {WINDOW}]",
)
genome_options = together(
    click.option(
        "--genome",
        type=PATH,
        metavar="FASTA",
        help="The genome, as FASTA or 2bit: INPUT may be peaks.",
    ),
    window_option,
)
exclude_option = click.option(
    "--exclude",
    type=PATH,
    multiple=True,
    metavar="BED",
    help="Keep genomic negatives out of these regions; may be repeated.",
)


task_option = click.option("--task", metavar="NAME", help="Use this task of a multitask model.")
database_option = setting(
    "database",
    "Names come from this motif file, or from this part of JASPAR: see `cknseq compare`.",
    metavar="FILE|TAXON",
    shell_complete=words_or_files(*TAXA),
)
format_option = click.option(
    "--format",
    "formats",
    type=click.Choice(IMAGE_FORMATS),
    multiple=True,
    help="Draw the logos in this format too; SVG is always written.",
)
folder_option = click.option(
    "-o", "--output", type=PATH, required=True, metavar="DIR", help="The folder for the results."
)
motif_options = together(
    database_option,
    setting("max_motifs", "Report at most this many.", metavar="N"),
    setting("evalue", "Report motifs up to this held-out E-value."),
    setting("min_share", "Report motifs that this share of the positives has, beyond chance."),
    format_option,
)
