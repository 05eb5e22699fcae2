"""From what callers give to what the work needs: a model, its task, and a reader for it."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from cknseq.checks import WHOLE_PEAKS, WINDOW, check_range
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.values import read_value_datasets
from cknseq.datasets.widening import widened
from cknseq.errors import OptionError
from cknseq.files.reading import PathLike
from cknseq.files.writing import check_folder, paths_among
from cknseq.formats.columns import BY_TITLE
from cknseq.formats.genome import Genome
from cknseq.formats.layouts import Choices
from cknseq.formats.sequence_file import Reader, Source
from cknseq.limits import WINDOW_RANGE
from cknseq.model.storage import read_weights
from cknseq.model.weights import Weights
from cknseq.sequences import PROTEIN, Records

if TYPE_CHECKING:
    from cknseq.model.network import Model

log = logging.getLogger(__name__)

ModelOrPath: TypeAlias = "Model | Weights | PathLike"
Sources = Source | Mapping[str, Source] | Sequence[os.PathLike[str]]


def as_weights(model: ModelOrPath, task: str | None = None) -> Weights:
    """Of this task, or of all. A file is read without torch."""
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


def reader_for(
    model: Weights, genome: PathLike | None, window: int | str | None, mask: bool
) -> Reader:
    """Inputs are read as the model's training data was."""
    window = window_for(model, window) if genome and window != WHOLE_PEAKS else window
    mask = mask or model.metadata.mask_lowercase
    return Reader.of(genome, window, mask, model.architecture.alphabet)


def value_tasks_for(
    model: Weights,
    source: Source,
    values: Mapping[str, np.ndarray | None],
    is_log: bool,
    reader: Reader,
    choices: Choices,
) -> dict[str, Dataset]:
    """By the model's tasks: those that the columns are named after, or else all in order."""
    learnt = [model.metadata.columns.get(task) for task in model.tasks]
    if not values and not all(learnt):
        needing = "--log-values" if is_log else "this model of values"
        raise OptionError(f"{needing} needs --values COLUMN")
    values = values or dict.fromkeys(
        BY_TITLE * title.isdecimal() + title for title in map(str, learnt)
    )
    is_log = is_log or any(one.is_log for one in model.scales)
    datasets = read_value_datasets(source, values, is_log, reader, choices)
    by_column = {one.column: one for one in datasets}
    for names in (model.tasks, learnt):
        if set(by_column) <= set(names):
            pairs = zip(model.tasks, names, strict=True)
            return {task: by_column[name] for task, name in pairs if name in by_column}
    if len(datasets) != len(model.tasks):
        raise OptionError(
            f"the model has {len(model.tasks)} task(s); give --values once for each, or choose one "
            "with --task"
        )
    if misplaced := [
        a.column
        for a, b in zip(datasets, model.tasks, strict=True)
        if a.column != b and a.column in model.tasks
    ]:
        raise OptionError(
            f"{misplaced[0]!r} is another task's; give --values in the order of the tasks"
        )
    return dict(zip(model.tasks, datasets, strict=True))


def for_search(dataset: Dataset, reader: Reader, window: int | str | None) -> Dataset:
    """Motifs are sought in longer windows than a model sees, unless the user has set them."""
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
