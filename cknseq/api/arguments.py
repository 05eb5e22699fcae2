"""From what callers give to what the work needs: a model, its task, and a reader for it."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cknseq.backends.choice import choose_backend
from cknseq.backends.protocol import Backend
from cknseq.checks import WHOLE_PEAKS, WINDOW, check_range
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.reading import read_dataset, read_excluded
from cknseq.datasets.values import read_value_datasets
from cknseq.datasets.widening import widened
from cknseq.errors import OptionError
from cknseq.files.reading import PathLike
from cknseq.files.writing import check_folder, paths_among
from cknseq.formats.columns import BY_TITLE
from cknseq.formats.genome import Genome
from cknseq.formats.sequence_file import Reader, Source
from cknseq.limits import WINDOW_RANGE
from cknseq.model.architecture import Architecture
from cknseq.model.storage import read_weights
from cknseq.model.weights import Weights
from cknseq.options import (
    ComputeOptions,
    GeneOptions,
    InputOptions,
    ModelOrPath,
    PairOptions,
    PeakOptions,
)
from cknseq.sequences import PROTEIN, Records

log = logging.getLogger(__name__)

Sources = Source | Mapping[str, Source] | Sequence[os.PathLike[str]]


def as_weights(model: ModelOrPath, task: str | None = None) -> Weights:
    """A model's weights, for one task or for all. A file is read without torch."""
    if isinstance(model, str | os.PathLike):
        model = read_weights(model)
    weights = model if isinstance(model, Weights) else model.to_weights()
    return weights if task is None else one_task(weights, task)


def one_task(model: Weights, task: str | None) -> Weights:
    if task is None and len(model.tasks) == 1:
        return model
    if task not in model.tasks:
        problem = "choose one with --task" if task is None else f"none is named {task!r}"
        names = ", ".join(map(repr, model.tasks[:10])) + (", …" if len(model.tasks) > 10 else "")
        raise OptionError(f"the model's tasks are {names}; {problem}")
    return model.only(task)


def genome_for(model: Weights, genome: PathLike) -> Genome:
    if model.alphabet is PROTEIN:
        raise OptionError("this model reads proteins, and a genome holds none")
    return Genome(genome, model.alphabet)


def window_for(model: Weights, window: int | str | None) -> int:
    window = (model.metadata.window or WINDOW) if window is None else window
    check_range("window", window, (model.architecture.width, WINDOW_RANGE[1]))
    return int(window)


def backend_for(architecture: Architecture, options: ComputeOptions) -> Backend:
    return choose_backend(architecture, options.backend, options.device, options.threads)


def open_reader(
    options: PeakOptions, window: int | None = None, alphabet: str = "dna", mask: bool = False
) -> Reader:
    """A reader as the options ask, with `window` and `mask` where they ask for none."""
    mask = mask or (isinstance(options, InputOptions) and options.mask_lowercase)
    length = window if options.window is None else options.window
    reader = Reader.of(options.genome, length, mask, alphabet)
    if isinstance(options, GeneOptions):
        return reader.with_genes(options.gtf, options.promoter, options.window)
    return reader


def reader_for(model: Weights, options: PeakOptions) -> Reader:
    """A reader that reads inputs as the model's training data was read."""
    cuts_windows = options.genome and options.window != WHOLE_PEAKS
    window = window_for(model, options.window) if cuts_windows else None
    return open_reader(options, window, model.architecture.alphabet, model.metadata.mask_lowercase)


def check_peak_options(options: PeakOptions, *inputs: Records | Dataset) -> None:
    """Warn of the options for peaks, if none of the inputs was cut from a genome."""
    has_design = options.genome and options.choices.design  # It may hold the peaks.
    if not has_design and not any(data.coordinates for data in inputs):
        draws = any(isinstance(data, Dataset) and data.background for data in inputs)
        options.ignore("window layout" if draws else "genome window layout", "without peaks")


def read_tests(
    model: Weights, source: Source, negatives: Source | None, reader: Reader, options: PairOptions
) -> list[tuple[Weights, Dataset]]:
    """What tests a model: one dataset of classes for all its tasks, or values for each task."""
    choices = options.choices
    has_labels = choices.positive is not None or choices.split or "label" in (options.columns or ())
    has_classes = negatives is not None or has_labels
    if not (options.named_values or options.log_values) and (has_classes or not model.scales):
        excluded = read_excluded(options.exclude, reader)
        tests = [(model, read_dataset(source, negatives, reader, None, excluded, choices))]
    elif negatives is not None:
        raise OptionError("--values needs no negatives; leave --negatives out")
    else:
        options.ignore("exclude", "on values, which need no negatives")
        tasks = _value_tasks(model, source, reader, options)
        tests = [(model.only(task), dataset) for task, dataset in tasks.items()]
    check_peak_options(options, tests[0][1])
    return tests


def _value_tasks(
    model: Weights, source: Source, reader: Reader, options: PairOptions
) -> dict[str, Dataset]:
    """By the model's tasks: those that the columns are named after, or else all in order."""
    learnt = [model.metadata.columns.get(task) for task in model.tasks]
    if not options.named_values and not all(learnt):
        needing = "--log-values" if options.log_values else "this model of values"
        raise OptionError(f"{needing} needs --values COLUMN")
    values = options.named_values or dict.fromkeys(
        BY_TITLE * title.isdecimal() + title for title in map(str, learnt)
    )
    is_log = options.log_values or any(scale.is_log for scale in model.scales)
    datasets = read_value_datasets(source, values, is_log, reader, options.choices)
    by_column = {dataset.column: dataset for dataset in datasets}
    for names in (model.tasks, learnt):
        if set(by_column) <= set(names):
            pairs = zip(model.tasks, names, strict=True)
            return {task: by_column[name] for task, name in pairs if name in by_column}
    if len(datasets) != len(model.tasks):
        raise OptionError(
            f"the model has {len(model.tasks)} task(s); give --values once for each, or choose one "
            "with --task"
        )
    tasks = dict(zip(model.tasks, datasets, strict=True))
    for task, dataset in tasks.items():
        if dataset.column != task and dataset.column in tasks:
            raise OptionError(
                f"{dataset.column!r} is another task's; give --values in the order of the tasks"
            )
    return tasks


def for_search(dataset: Dataset, reader: Reader, window: int | str | None) -> Dataset:
    """The dataset in which motifs are sought: in longer windows, unless the user has set them."""
    is_set = window is not None or reader.promoters
    return dataset if is_set else widened(dataset, reader.genome, reader.mask_lowercase)


def warn_unscored(records: Records, logits: np.ndarray, model: Weights) -> None:
    unscored = np.isnan(logits[:, 0])
    if records.peaks:  # Those that the genome lacks are reported already.
        unscored &= records.sequences.lengths > 0
    if unscored.any():
        log.warning(
            f"{records.source}: {unscored.sum():,} sequence(s) have no "
            f"{model.architecture.width} known letters in a row, and get no score"
        )


def check_output_folder(output: PathLike | None, names: Iterable[str], *inputs: object) -> None:
    if output == "-":
        raise OptionError("the results are a folder, which cannot go to standard output")
    if output is not None:
        check_folder(output, names, paths_among(inputs))
