"""Options that several commands share."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from cknseq.checks import MAX_DEFAULT_THREADS, WHOLE_PEAKS, WINDOW
from cknseq.formats.layouts import CONTRASTS, PEAKS, PROMOTER, Split
from cknseq.formats.taxa import TAXA
from cknseq.options import (
    BACKENDS,
    DATABASE,
    DEVICES,
    IMAGE_FORMATS,
    SITE_STRANDS,
    ComputeOptions,
    MotifOptions,
    SeedOptions,
    SiteOptions,
)

Target = TypeVar("Target", bound=Callable[..., Any])

DEBUG = "cknseq.debug"
_QUIET = "cknseq.quiet"

# Paths are checked where they are opened, so that a missing file is bad data, not bad usage.
PATH = click.Path(readable=False, allow_dash=True)
COUNT = click.IntRange(1)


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


def option(usage: str, text: str, kind: Any = None, **details: Any) -> Callable[[Any], Any]:
    """A click option. `usage` is as in the help: the flags, and then any name for the value."""
    flags = [word for word in usage.split() if word.startswith("-")]
    metavar = usage.split()[-1] if len(flags) < len(usage.split()) else None
    return click.option(*flags, help=text, type=kind, metavar=metavar, show_default=True, **details)


def _as_window(ctx: click.Context, parameter: click.Parameter, given: Any) -> Any:
    return given if given in (None, WHOLE_PEAKS) else COUNT.convert(given, parameter, ctx)


def _by_role(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write ROLE=COLUMN, as in summit=7")
    return dict(pair.split("=", 1) for pair in given)


_switch = partial(click.option, is_flag=True, expose_value=False)
reporting = together(
    _switch("-q", "--quiet", callback=_note_quiet, help="Show only warnings and errors."),
    _switch("--debug", callback=_note_debug, help="Show the traceback of an error."),
)
model = click.argument("model", type=PATH)
source = click.argument("source", metavar="INPUT", type=PATH)
output = click.option(
    "-o", "--output", type=PATH, default="-", metavar="FILE", help="[default: standard output]"
)
seed = option(
    "--seed N", "Seed of all random choices.", click.IntRange(0), default=SeedOptions.seed
)
threads = option("--threads N", f"[default: every core, up to {MAX_DEFAULT_THREADS}]", COUNT)
mask = option(
    "--mask-lowercase", "Treat lower case, which marks repeats, as unknown.", is_flag=True
)
device = option(
    "--device",
    "auto takes a GPU for the reference only.",
    click.Choice(DEVICES),
    default=ComputeOptions.device,
)
_backend = option(
    "--backend",
    "fused is compiled; reference is torch.",
    click.Choice(BACKENDS),
    default=ComputeOptions.backend,
)
compute = together(threads, device, _backend)
window = option(
    "--window N", f"Length in bp around each site.  [default: a model's own, else {WINDOW}]", COUNT
)
_genome = option("--genome FASTA", "The genome, as FASTA or 2bit: INPUT may be peaks.", PATH)
column = click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_by_role,
    metavar="ROLE=COLUMN",
    help="Name a column by its title or number, as in name=2 or name=none; may be repeated.",
)


def layout(names: Iterable[str]) -> Callable[[Any], Any]:
    text = f"One of {', '.join(names)}.  [default: the first that every row fits]"
    return option("--layout NAME", text, click.Choice(list(names), case_sensitive=False))


def peak_options(default_window: str) -> Callable[[Any], Any]:
    text = f"Length in bp around each summit, or whole peaks.  [default: {default_window}]"
    window = option(f"--window N|{WHOLE_PEAKS}", text, callback=_as_window)
    return together(_genome, window, layout(PEAKS.layouts), column)


positive = option(
    "--positive WORD", "The label of the positives.  [default: 1, true, yes and the like]"
)
genome = peak_options(f"a model's own, else {WINDOW}")
exclude = option(
    "--exclude BED",
    "Keep genomic negatives out of these regions; may be repeated.",
    PATH,
    multiple=True,
)


def _as_pair(ctx: click.Context, parameter: click.Parameter, given: Any) -> Any:
    return given and tuple(click.INT.convert(word, parameter, ctx) for word in given.split(","))


promoter = option(
    "--promoter BEFORE,AFTER",
    "In bp from a gene's start.  [default: {},{}]".format(*PROMOTER),
    callback=_as_pair,
)
differences = together(
    option(
        "--contrast",
        "Split a table of DESeq2, edgeR, Seurat or the like into positives:negatives.",
        click.Choice(CONTRASTS),
    ),
    option("--cluster NAME", "Use only this cluster's rows, in a table of several."),
    option("--fdr X", "With --contrast: a row has changed up to this FDR.", default=Split.fdr),
    option("--min-change X", "And from this log2 fold change on.", default=Split.min_change),
    option(
        "--gtf FILE",
        "Genes as GTF, GFF3 or BED, or their promoters as FASTA: INPUT then lists genes.",
        PATH,
    ),
    promoter,
)
design = option("--design FILE", "The sequences of the names in INPUT, as FASTA or a table.", PATH)
mutant_values = option(
    "--mutant-values COLUMN",
    "With --column mutant=COLUMN: the mutants' measurements; once for each of --values.",
    multiple=True,
)
values = together(
    option(
        "--values COLUMN",
        "Measurements in place of classes: a column's title or number; once for each task.",
        multiple=True,
    ),
    option("--log-values", "Work on the logarithms of the values.", is_flag=True),
    design,
)
site_strands = option(
    "--strands",
    "Where a motif may lie.  [default: both; forward for motifs of RNA]",
    click.Choice(SITE_STRANDS),
)
background = partial(option, "--background uniform|target|GC", default=SiteOptions.background)
top = option("--top N", "Use the N strongest peaks, or first records.", COUNT)
task = option("--task NAME", "Use this task of a multitask model.")
database = option(
    "--database MOTIFS",
    "The known motifs: a file, a folder, a part of JASPAR or factors; see `cknseq compare`. "
    "May be repeated.",
    default=[DATABASE],
    multiple=True,
    callback=lambda _, __, given: given[0] if len(given) == 1 else list(given),
    shell_complete=words_or_files(*TAXA),
)
naming = together(
    database,
    option(
        "--factor-table FILE", "The factor of each motif of --database, as CIS-BP has it.", PATH
    ),
    option("--expressed FILE", "A gene list or expression table, whose factors name motifs.", PATH),
)
image_format = click.option(
    "--format",
    "formats",
    type=click.Choice(IMAGE_FORMATS),
    multiple=True,
    help="Draw the logos and figures in this format too; SVG is always written.",
)
folder = option("-o --output DIR", "The folder for the results.", PATH, required=True)
motifs = together(
    option("--expect FACTOR", "The factor that was pulled down: say whether its motif is there."),
    naming,
    option("--max-motifs N", "Report at most this many.", default=MotifOptions.max_motifs),
    option("--evalue", "Report motifs up to this E-value.", default=MotifOptions.evalue),
    option(
        "--min-share",
        "Report motifs that this fraction of the positives has, in excess of the negatives.",
        default=MotifOptions.min_share,
    ),
    image_format,
)
