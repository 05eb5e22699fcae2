"""The options of `train`, which other commands share in part."""

from collections.abc import Callable
from typing import Any

import click

from cknseq.cli.options import (
    PATH,
    compute_options,
    exclude_option,
    genome_options,
    mask_option,
    seed_option,
    setting,
    together,
    words_or_files,
)
from cknseq.model.architecture import ALPHABETS, EMBEDDINGS, KERNELS, STRANDS
from cknseq.options import DEFAULT_LAYER, PAIRED_FILTERS, TrainingOptions


class _PerLayer(click.ParamType):  # type: ignore[type-arg]  # Not generic in older clicks.
    """Comma-separated values, one for each layer."""

    def __init__(self, kind: Any) -> None:
        self.name, self._kind = f"{kind.name} list", kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return tuple(self._kind.convert(one.strip(), param, ctx) for one in value.split(","))

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        return self._kind.shell_complete(ctx, param, incomplete)


def _layer_setting(name: str, text: str, kind: Any, metavar: str) -> Callable[[Any], Any]:
    """Unset by default, since the alphabet, the depth or `--init` may decide it."""
    text = f"{text}  [default for one layer of DNA: {getattr(DEFAULT_LAYER, name)}]"
    return click.option(f"--{name}", help=text, type=_PerLayer(kind), metavar=f"{metavar}[,...]")


def holdout_option(default: float = TrainingOptions.holdout) -> Callable[[Any], Any]:
    text = "Share kept for testing; at most 5,000 positives."
    return setting("holdout", text, default=default, metavar="SHARE")


def _negatives_option(**details: Any) -> Callable[[Any], Any]:
    default = "[default: INPUT's records with label 0, else genomic with --genome, else shuffle]"
    text = f"Once, or once for each INPUT.  {default}" if details else default
    return click.option(
        "--negatives",
        type=PATH,
        metavar="shuffle|genomic|FILE",
        help=text,
        shell_complete=words_or_files("shuffle", "genomic"),
        **details,
    )


def _one_or_several(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
    """As the Python API takes them: a list of strings would be one input's sequences."""
    return [_Argument(one) for one in given] if len(given) > 1 else given[0] if given else None


def for_inputs(source: Any, options: dict[str, Any]) -> dict[str, Any]:
    """With one input, the last of a repeated option holds, as for any other."""
    repeated = (name for name in ("name", "negatives") if isinstance(options[name], list | tuple))
    return options | {name: options[name][-1] for name in repeated if isinstance(source, str)}


class _Argument(str):
    """A path as it was typed. `Path` would turn ./shuffle into the word shuffle."""

    def __fspath__(self) -> str:
        return str(self)


inputs_argument = click.argument(
    "source", metavar="INPUT...", type=PATH, nargs=-1, required=True, callback=_one_or_several
)
negatives_options = together(_negatives_option(), genome_options, exclude_option)
alphabet_option = click.option(
    "--alphabet", type=click.Choice(ALPHABETS), help="The letters of INPUT.  [default: dna]"
)
kernel_options = together(
    _layer_setting(
        "width",
        "Positions in a filter; with --genome, held-out data may choose more.",
        click.INT,
        "N",
    ),
    _layer_setting(
        "sigma", "Width of the exponential kernel; smaller is more specific.", click.FLOAT, "X"
    ),
    _layer_setting("subsampling", "The step of the pooling after each layer.", click.INT, "N"),
    _layer_setting("kernel", f"One of {', '.join(KERNELS)}.", click.Choice(KERNELS), "NAME"),
    click.option(
        "--strands",
        type=click.Choice(STRANDS),
        help="How the strands combine.  [default: max for DNA, else forward]",
    ),
    alphabet_option,
    click.option(
        "--embedding",
        type=click.Choice(EMBEDDINGS),
        help="Of the letters.  [default: blosum62 for protein, else one-hot]",
    ),
)
training_options = together(
    _negatives_option(multiple=True, callback=_one_or_several),
    genome_options,
    exclude_option,
    click.option(
        "--top",
        type=click.IntRange(1),
        metavar="N",
        help="Use the N strongest peaks, or first records.",
    ),
    click.option(
        "--name",
        multiple=True,
        callback=lambda _, __, given: given or None,
        help="The task's name, once for each INPUT.  [default: its stem]",
    ),
    click.option("--init", type=PATH, metavar="MODEL", help="Start from this model's filters."),
    click.option("--unsupervised", is_flag=True, help="Fit k-means filters and the head only."),
    click.option(
        "--filters",
        type=_PerLayer(click.INT),
        metavar="N[,...]",
        help=f"Number of filters; 64,32 makes two layers.  [default: {PAIRED_FILTERS} in pairs "
        f"for DNA without genomic negatives, else {DEFAULT_LAYER.filters}]",
    ),
    kernel_options,
    mask_option,
    seed_option,
    compute_options,
)
