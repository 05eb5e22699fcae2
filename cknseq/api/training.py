"""Training a model on a user's inputs."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from cknseq.api.arguments import Sources, as_weights, check_peak_options, open_reader
from cknseq.api.public import public
from cknseq.checks import check_range
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.reading import read_dataset, read_excluded
from cknseq.datasets.values import read_value_datasets
from cknseq.errors import OptionError
from cknseq.files.naming import stem
from cknseq.files.reading import as_paths
from cknseq.formats.objects import is_frame, is_sequence_dictionary
from cknseq.formats.sequence_file import Reader, Source
from cknseq.limits import MAX_TASKS
from cknseq.model.weights import Weights
from cknseq.options import Progress, TrainingOptions
from cknseq.training.fit import fit
from cknseq.training.plan import Plan, base_architecture, make_plan

if TYPE_CHECKING:
    from cknseq.model.network import Model

Item = TypeVar("Item")


class TrainArguments(TrainingOptions, kw_only=False):
    source: Sources
    negatives: Sources | None = None
    _: KW_ONLY
    progress: Progress | None = None


@public(
    TrainArguments,
    order="progress top name genome layout positive contrast gtf values design holdout "
    "mask_lowercase",
)
def train(given: TrainArguments) -> "Model":
    """Train a model on a file of sequences or peaks, or on a list of strings.

    The options are those of `cknseq train`.

    Args:
        source: For a multitask model, a dictionary of sources by task, or a list of `Path`.
        negatives: "shuffle", "genomic", a path or a list of strings; or one for each task. By
            default the records with label 0, else genomic windows if `genome` is given, else
            shuffles.
        values: For regression: the title of a column, or several, each of which is a task. For a
            list of strings, a number for each, or a dictionary of such lists by task.
        design: A file with the sequence of each name in a table.
        holdout: The fraction that tests the model, and is never learnt. By default a tenth tests
            it, and is learnt afterwards.
        progress: Called with the steps done and the steps in all.
    """
    from cknseq.model.network import Model

    return Model.from_weights(trained_weights(given))


def trained_weights(given: TrainArguments) -> Weights:
    """`train` without torch."""
    sources = training_sources(given.source, given)
    start = None if given.init is None else as_weights(given.init)
    return fit(plan_training(sources, given.negatives, given, start), given.progress).model


def plan_training(
    sources: dict[str, Source],
    negatives: Sources | None,
    options: TrainingOptions,
    start: Weights | None,
    is_discovery: bool = False,
) -> Plan:
    datasets, options, reader = read_tasks(sources, negatives, options, start)
    return make_plan(datasets, options, reader, start, is_discovery)


def read_tasks(
    sources: dict[str, Source],
    negatives: Sources | None,
    options: TrainingOptions,
    start: Weights | None,
) -> tuple[dict[str, Dataset], TrainingOptions, Reader]:
    """Each task's dataset, the options with what `start` adds to them, and the reader."""
    architecture = base_architecture(options, start)
    options.ignore_unused_by(architecture)
    # A start's inputs are read as its own were, or it would not know them again.
    window = start.metadata.window if start else None
    mask = bool(start and start.metadata.mask_lowercase)
    reader = open_reader(options, window, architecture.alphabet, mask)
    if options.named_values:
        if negatives is not None or as_paths(options.exclude):
            raise OptionError("--values needs no negatives; leave --negatives and --exclude out")
        datasets = _value_tasks(sources, options, reader)
    else:
        options.refuse("log_values", "--values COLUMN")
        excluded = read_excluded(options.exclude, reader)
        datasets = {
            task: read_dataset(
                sources[task], unbound, reader, options.top, excluded, options.choices
            )
            for task, unbound in zip(sources, _for_each_task(negatives, sources), strict=True)
        }
    check_peak_options(options, *datasets.values())
    options = replace(
        options, window=options.window or window, mask_lowercase=reader.mask_lowercase
    )
    return datasets, options, reader


def named_sources(source: Sources, names: str | Sequence[str] | None) -> dict[str, Source]:
    """Each source, under its given name or else its file's stem."""
    tasks = _by_task(source)
    sources = list(tasks.values()) if tasks is not None else _several(source)
    stems = list(tasks) if tasks is not None else list(map(_stem, sources))
    return _named(sources, stems, names, "input")


def training_sources(source: Sources, options: TrainingOptions) -> dict[str, Source]:
    """With values, the given names are those of the columns, and not of the sources."""
    return named_sources(source, None if options.named_values else options.name)


def _value_tasks(
    sources: dict[str, Source], options: TrainingOptions, reader: Reader
) -> dict[str, Dataset]:
    """A task for each input and column, named by whichever of the two there are several of."""
    tasks, names = [], []
    for name, source in sources.items():
        datasets = read_value_datasets(
            source, options.named_values, options.log_values, reader, options.choices, options.top
        )
        for dataset in datasets:
            several = f"{name}:{dataset.column}" if len(options.named_values) > 1 else name
            names.append(several if len(sources) > 1 else dataset.column)
        tasks += datasets
    return _named(tasks, names, options.name, "column")


def _named(
    sources: list[Item], names: list[str], given: str | Sequence[str] | None, noun: str
) -> dict[str, Item]:
    if given is not None:
        names = [given] if isinstance(given, str) else list(given)
    if len(names) != len(sources) or not sources:
        raise OptionError(
            f"there are {len(names)} name(s) for {len(sources)} {noun}(s); give one each"
        )
    check_range("the number of tasks", len(names), (1, MAX_TASKS))
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise OptionError("a task's name must not be empty")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise OptionError(
            f"several tasks are named {repeated[0]!r}; give --name once for each {noun}"
        )
    return dict(zip(names, sources, strict=True))


def _by_task(source: Sources | None) -> Mapping[str, Source] | None:
    is_mapping = isinstance(source, Mapping) and not is_sequence_dictionary(source)
    return cast(Mapping[str, Source], source) if is_mapping else None


def _several(source: Any) -> list[Any]:
    """A list of strings is one source; a list of paths or of data frames is several."""
    items = list(source) if isinstance(source, Iterator) else source
    are_several = isinstance(items, list | tuple) and all(
        isinstance(item, os.PathLike) or is_frame(item) for item in items
    )
    return list(items) if are_several and items else [items]


def _for_each_task(negatives: Sources | None, sources: dict[str, Source]) -> list[Source | None]:
    if (by_task := _by_task(negatives)) is not None:
        if unknown := set(by_task) - set(sources):
            raise OptionError(f"there are negatives for {min(unknown)!r}, which is no task")
        chosen = [by_task.get(name) for name in sources]
    else:
        chosen = [None] if negatives is None else _several(negatives)
        chosen *= len(sources) if len(chosen) == 1 else 1
    if len(chosen) != len(sources):
        raise OptionError("give --negatives once, or once for each input")
    if sum(isinstance(file, str) and file == "-" for file in (*chosen, *sources.values())) > 1:
        raise OptionError("standard input can supply one input or its negatives, not both")
    return chosen


def _stem(source: Source) -> str:
    if isinstance(source, str | os.PathLike) and source != "-":
        return stem(os.fspath(source)) or "task"
    return "task"
