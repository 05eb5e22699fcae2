"""The options of `train`, which other commands share in part."""

from collections.abc import Callable
from typing import Any

import click

from cknseq.cli import options
from cknseq.cli.options import PATH, option, together, words_or_files
from cknseq.model.architecture import ALPHABETS, EMBEDDINGS, KERNELS, STRANDS
from cknseq.options import DEFAULT_LAYER, HOLDOUT, PAIRED_FILTERS


class _PerLayer(click.ParamType):  # type: ignore[type-arg]  # Not generic in older clicks.
    """Comma-separated values, one for each layer."""

    def __init__(self, kind: Any) -> None:
        self.name, self._kind = f"{kind.name} list", kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return tuple(self._kind.convert(word.strip(), param, ctx) for word in value.split(","))

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        return self._kind.shell_complete(ctx, param, incomplete)


def _layer_setting(name: str, text: str, kind: Any, metavar: str) -> Callable[[Any], Any]:
    """An option for each layer, unset by default: the alphabet, depth or `--init` may decide."""
    text = f"{text}  [default for one layer of DNA: {getattr(DEFAULT_LAYER, name)}]"
    return option(f"--{name} {metavar}[,...]", text, _PerLayer(kind))


def holdout_option(default: float = HOLDOUT) -> Callable[[Any], Any]:
    return option(
        "--holdout FRACTION",
        "Test the model on this fraction, up to 5,000 positives, and never learn it.  "
        f"[default: test on {default}, and then learn that too]",
        float,
    )


def _negatives_option(**details: Any) -> Callable[[Any], Any]:
    default = "[default: INPUT's records with label 0, else genomic with --genome, else shuffle]"
    text = f"Once, or once for each INPUT.  {default}" if details else default
    complete = words_or_files("shuffle", "genomic")
    return option(
        "--negatives shuffle|genomic|FILE", text, PATH, shell_complete=complete, **details
    )


def one_or_several(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
    """Repeated paths as the Python API takes them, to which a list of strings is one input."""
    return [_Argument(path) for path in given] if len(given) > 1 else given[0] if given else None


def for_inputs(source: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The options for these inputs. With one input, the last of a repeated option holds."""
    names = ["negatives"] if given["values"] else ["name", "negatives"]
    repeated = (name for name in names if isinstance(given[name], list | tuple))
    return given | {name: given[name][-1] for name in repeated if isinstance(source, str)}


class _Argument(str):
    """A path as it was typed. `Path` would turn ./shuffle into the word shuffle."""

    def __fspath__(self) -> str:
        return str(self)


inputs_argument = click.argument(
    "source", metavar="INPUT...", type=PATH, nargs=-1, required=True, callback=one_or_several
)
negatives_options = together(_negatives_option(), options.genome, options.positive, options.exclude)
alphabet_option = option(
    "--alphabet", "The letters of INPUT.  [default: dna]", click.Choice(ALPHABETS)
)
kernel_options = together(
    _layer_setting("width", "Of a filter; unless it is set, the input decides.", click.INT, "N"),
    _layer_setting(
        "sigma", "Width of the exponential kernel; smaller is more specific.", click.FLOAT, "X"
    ),
    _layer_setting("subsampling", "The step of the pooling after each layer.", click.INT, "N"),
    _layer_setting("kernel", f"One of {', '.join(KERNELS)}.", click.Choice(KERNELS), "NAME"),
    option(
        "--strands",
        "How the strands combine.  [default: max for DNA unless the data favours forward]",
        click.Choice(STRANDS),
    ),
    alphabet_option,
    option(
        "--embedding",
        "Of the letters.  [default: blosum62 for protein, else one-hot]",
        click.Choice(EMBEDDINGS),
    ),
)
training_options = together(
    _negatives_option(multiple=True, callback=one_or_several),
    options.genome,
    options.positive,
    options.exclude,
    options.values,
    options.differences,
    options.top,
    option(
        "--name",
        "The task's name, once for each.  [default: INPUT's stem, or the title of --values]",
        multiple=True,
        callback=lambda _, __, given: given or None,
    ),
    option("--init MODEL", "Start from this model's filters.", PATH),
    option("--unsupervised", "Fit k-means filters and the head only.", is_flag=True),
    option(
        "--filters N[,...]",
        f"Number of filters; 64,32 makes two layers.  [default: {PAIRED_FILTERS} in pairs "
        f"for DNA without genomic negatives, else {DEFAULT_LAYER.filters}]",
        _PerLayer(click.INT),
    ),
    kernel_options,
    options.mask,
    options.seed,
    options.compute,
)
