"""Training a model on a user's inputs."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from cknseq.api.arguments import ModelOrPath, Sources, as_weights
from cknseq.checks import check_range
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.reading import read_dataset, read_excluded
from cknseq.datasets.values import Values, read_value_datasets, resolved
from cknseq.errors import OptionError
from cknseq.files.naming import stem
from cknseq.files.reading import PathLike, Paths, as_paths
from cknseq.formats.layouts import Columns, Split
from cknseq.formats.objects import is_frame, is_sequence_dictionary
from cknseq.formats.sequence_file import Reader, Source
from cknseq.limits import MAX_TASKS
from cknseq.model.weights import Weights
from cknseq.options import Progress, TrainingOptions, options_from
from cknseq.training.fit import fit
from cknseq.training.plan import Plan, base_architecture, make_plan

if TYPE_CHECKING:
    from cknseq.model.network import Model

Item = TypeVar("Item")


def train(
    source: Sources,
    negatives: Sources | None = None,
    *,
    progress: Progress | None = None,
    top: int | None = None,
    name: str | Sequence[str] | None = None,
    genome: PathLike | None = None,
    window: int | str | None = None,
    layout: str | None = None,
    columns: Columns | None = None,
    positive: str | None = None,
    exclude: Paths = (),
    contrast: str | None = None,
    cluster: str | int | None = None,
    fdr: float = Split.fdr,
    min_change: float = Split.min_change,
    gtf: PathLike | None = None,
    promoter: Sequence[int] | None = None,
    values: Values | None = None,
    log_values: bool = False,
    design: PathLike | None = None,
    holdout: float | None = None,
    unsupervised: bool = False,
    init: "ModelOrPath | None" = None,
    filters: int | Sequence[int] | None = None,
    width: int | Sequence[int] | None = None,
    sigma: float | Sequence[float] | None = None,
    subsampling: int | Sequence[int] | None = None,
    kernel: str | Sequence[str] | None = None,
    strands: str | None = None,
    alphabet: str | None = None,
    embedding: str | None = None,
    mask_lowercase: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
) -> "Model":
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
    given = dict(locals())
    from cknseq.model.network import Model

    return Model.from_weights(trained_weights(given))


def trained_weights(given: Mapping[str, Any]) -> Weights:
    """`train` on its arguments by name, without torch."""
    options = options_from(TrainingOptions, {**given, "values": resolved(given.get("values"))})
    sources = named_sources(given["source"], options)
    start = None if options.init is None else as_weights(options.init)
    return fit(
        plan_training(sources, given["negatives"], options, start), given.get("progress")
    ).model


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
    """Also gives the options with what `start` adds to them, and the reader."""
    given_window = options.window
    if start:  # Inputs are read as its own were, or it would not know them again.
        mask = options.mask_lowercase or start.metadata.mask_lowercase
        window = options.window or start.metadata.window
        options = replace(options, window=window, mask_lowercase=mask)
    alphabet = base_architecture(options, start).alphabet
    reader = Reader.of(options.genome, options.window, options.mask_lowercase, alphabet)
    reader = reader.with_genes(options.gtf, options.promoter, given_window)
    if options.values:
        if negatives is not None or as_paths(options.exclude):
            raise OptionError("--values needs no negatives; leave --negatives and --exclude out")
        return _value_tasks(sources, options, reader), options, reader
    if options.log_values:
        raise OptionError("--log-values needs --values COLUMN")
    excluded = read_excluded(options.exclude, reader)
    datasets = {
        task: read_dataset(sources[task], own, reader, options.top, excluded, options.choices)
        for task, own in zip(sources, _for_each_task(negatives, sources), strict=True)
    }
    return datasets, options, reader


def named_sources(source: Sources, options: TrainingOptions) -> dict[str, Source]:
    """Each source, under its given name or else its file's stem."""
    tasks = _by_task(source)
    sources = list(tasks.values()) if tasks is not None else _several(source)
    names = list(tasks) if tasks is not None else list(map(_stem, sources))
    return _named(sources, names, None if options.values else options.name, "input")


def _value_tasks(
    sources: dict[str, Source], options: TrainingOptions, reader: Reader
) -> dict[str, Dataset]:
    """One for each input and column, named by whichever of the two there are several of."""
    tasks, names = [], []
    for name, source in sources.items():
        arguments = options.log_values, reader, options.choices, options.top
        for task in read_value_datasets(source, options.values, *arguments):
            several = f"{name}:{task.column}" if len(options.values) > 1 else name
            names.append(several if len(sources) > 1 else task.column)
            tasks.append(task)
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
    if not all(isinstance(one, str) and one.strip() for one in names):
        raise OptionError("a task's name must not be empty")
    if repeated := [one for one, count in Counter(names).items() if count > 1]:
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
        isinstance(one, os.PathLike) or is_frame(one) for one in items
    )
    return list(items) if are_several and items else [items]


def _for_each_task(negatives: Sources | None, sources: dict[str, Source]) -> list[Source | None]:
    if (by_task := _by_task(negatives)) is not None:
        if unknown := set(by_task) - set(sources):
            raise OptionError(f"there are negatives for {min(unknown)!r}, which is no task")
        each = [by_task.get(name) for name in sources]
    else:
        each = [None] if negatives is None else _several(negatives)
        each *= len(sources) if len(each) == 1 else 1
    if len(each) != len(sources):
        raise OptionError("give --negatives once, or once for each input")
    if sum(isinstance(one, str) and one == "-" for one in (*each, *sources.values())) > 1:
        raise OptionError("standard input can supply one input or its negatives, not both")
    return each


def _stem(source: Source) -> str:
    if isinstance(source, str | os.PathLike) and source != "-":
        return stem(os.fspath(source)) or "task"
    return "task"
