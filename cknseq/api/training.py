"""Training a model on a user's inputs."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cknseq.api.arguments import as_model
from cknseq.checks import check_range
from cknseq.errors import OptionError
from cknseq.files.naming import stem
from cknseq.formats.sequence_file import Reader, Source
from cknseq.fused.backend import choose_backend
from cknseq.limits import MOST_TASKS
from cknseq.model.architecture import Architecture
from cknseq.model.network import Model
from cknseq.options import GENOMIC_WIDTHS, PAIRED_FILTERS, TrainingOptions
from cknseq.training.examples import Examples
from cknseq.training.fit import Fitted, fit
from cknseq.training.inputs import read_examples, read_excluded
from cknseq.training.stages import suits_pairs
from cknseq.training.supervised import Progress

Sources = Source | Mapping[str, Source] | Sequence[os.PathLike[str]]


def train(
    source: Sources,
    negatives: Sources | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """Train a model on a file of sequences or peaks, or on a list of strings.

    Args:
        source: For a multitask model, a dictionary of sources by task, or a list of `Path`.
        negatives: "shuffle", "genomic", a path or a list of strings; or one for each task. By
            default the records with label 0, else genomic windows if `genome` is given, else
            shuffles.
        progress: Called with the steps done and the steps in all.
        options: Those of `cknseq train`: `genome`, `top`, `filters`, `seed` and so on.
    """
    return run_training(source, negatives, TrainingOptions(**options), progress).model


def run_training(
    source: Sources, negatives: Sources | None, options: TrainingOptions, progress: Progress | None
) -> Fitted:
    sources = named_sources(source, options.name)
    start = None if options.init is None else as_model(options.init)
    if start:  # Inputs are read as its own were, or it would not know them again.
        masks = options.mask_lowercase or start.masks_lowercase
        options = replace(options, window=options.window or start.window, mask_lowercase=masks)
    architecture = _architecture(options, start)
    reader = Reader.of(
        options.genome, options.window, options.mask_lowercase, architecture.alphabet
    )
    excluded = read_excluded(options.exclude, reader)
    pairs = zip(sources.values(), _for_each_task(negatives, sources), strict=True)
    tasks = [read_examples(*pair, reader, options.top, excluded) for pair in pairs]
    if options.filters is None and start is None and suits_pairs(tasks, options):
        architecture = replace(options, filters=PAIRED_FILTERS).architecture
    shapes = [replace(options, width=width).architecture for width in _widths(tasks, options)]
    candidates = [Model(shape, list(sources)) for shape in shapes or [architecture]]
    widest = max(model.architecture.width for model in candidates)
    tasks = [task.trainable(widest) for task in tasks]
    layer = candidates[0].first_layer
    backend = choose_backend(layer, options.backend, options.device, options.threads)
    fitted = fit(candidates, tasks, options, backend, progress, start)
    if reader.genome:
        fitted.model.history["genome"] = reader.genome.summary()
    if any(task.positives.peaks for task in tasks):
        fitted.model.history["training"]["window"] = reader.window
    return fitted


def named_sources(source: Sources, name: str | Sequence[str] | None) -> dict[str, Source]:
    """Each task's source, under its given name or else its file's stem."""
    sources = list(source.values()) if isinstance(source, Mapping) else _several(source)
    if name is not None:
        names = [name] if isinstance(name, str) else list(name)
    else:
        names = list(source) if isinstance(source, Mapping) else list(map(_stem, sources))
    if len(names) != len(sources) or not sources:
        raise OptionError(
            f"there are {len(names)} name(s) for {len(sources)} input(s); give one each"
        )
    check_range("the number of tasks", len(names), (1, MOST_TASKS))
    if not all(isinstance(one, str) and one.strip() for one in names):
        raise OptionError("a task's name must not be empty")
    if repeated := [one for one, count in Counter(names).items() if count > 1]:
        raise OptionError(
            f"several tasks are named {repeated[0]!r}; give --name once for each input"
        )
    return dict(zip(names, sources, strict=True))


def _several(source: Source | Sequence[os.PathLike[str]]) -> list[Any]:
    """A list of strings is one source; a list of paths is several."""
    if isinstance(source, str | os.PathLike):
        return [source]
    items = list(source)
    return items if items and all(isinstance(one, os.PathLike) for one in items) else [items]


def _for_each_task(negatives: Sources | None, sources: dict[str, Source]) -> list[Source | None]:
    if isinstance(negatives, Mapping):
        if unknown := set(negatives) - set(sources):
            raise OptionError(f"there are negatives for {min(unknown)!r}, which is no task")
        each = [negatives.get(name) for name in sources]
    else:
        each = [None] if negatives is None else _several(negatives)
        each *= len(sources) if len(each) == 1 else 1
    if len(each) != len(sources):
        raise OptionError("give --negatives once, or once for each input")
    if sum(isinstance(one, str) and one == "-" for one in (*each, *sources.values())) > 1:
        raise OptionError("standard input can supply one input or its negatives, not both")
    return each


def _architecture(options: TrainingOptions, start: Model | None) -> Architecture:
    if start is None:
        return options.architecture
    fixed = start.architecture
    architecture = replace(options, alphabet=None).architecture_from(fixed)
    if (
        options.alphabet not in (None, fixed.alphabet)
        or replace(architecture, strands=fixed.strands) != fixed
    ):
        raise OptionError(
            "--init fixes the filters and the alphabet, which `cknseq info` shows; leave those "
            "options out"
        )
    return architecture


def _widths(tasks: list[Examples], options: TrainingOptions) -> list[int]:
    """Among the windows of a genome, a long motif needs wide filters and a short one does not."""
    is_fixed = options.width is not None or options.init is not None or options.unsupervised
    if is_fixed or options.architecture.is_deep or not all(task.background for task in tasks):
        return []
    usual_length = min(task.positives.sequences.lengths.mean() for task in tasks)
    return [width for width in GENOMIC_WIDTHS if 2 * width <= usual_length]


def _stem(source: Source) -> str:
    if isinstance(source, str | os.PathLike) and source != "-":
        return stem(os.fspath(source)) or "task"
    return "task"
