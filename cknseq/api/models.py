"""Using and describing models."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np

from cknseq.api.arguments import ModelOrPath, as_weights, reader_for, value_tasks_for, warn_unscored
from cknseq.backends.choice import choose_backend
from cknseq.datasets.reading import read_dataset, read_excluded
from cknseq.datasets.values import Values, resolved
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike, Paths
from cknseq.formats.layouts import Choices, Columns, Titles
from cknseq.formats.sequence_file import Source
from cknseq.inference.scoring import assess, assess_changes, score
from cknseq.model.storage import describe

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def predict(
    model: ModelOrPath,
    source: Source,
    *,
    genome: PathLike | None = None,
    window: int | str | None = None,
    layout: str | None = None,
    columns: Columns | None = None,
    design: PathLike | None = None,
    mask_lowercase: bool = False,
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
) -> "pd.DataFrame":
    """Logits or values, with a row for each record and a column for each task; NaN if unscorable.

    Args:
        genome: What a source of peaks is cut from, in windows of the model's own length.
        columns: With the role "mutant", each task also has TASK_mutant and TASK_change.
    """
    import pandas as pd

    arguments = genome, window, layout, columns, design, mask_lowercase, threads, device, backend
    names, tasks, logits = score_source(model, source, *arguments)
    return pd.DataFrame(logits, pd.Index(names, name="id"), list(tasks))


def score_source(
    model: ModelOrPath,
    source: Source,
    genome: PathLike | None,
    window: int | str | None,
    layout: str | None,
    columns: Columns | None,
    design: PathLike | None,
    mask_lowercase: bool,
    threads: int | None,
    device: str,
    backend: str,
) -> tuple[list[str], tuple[str, ...], np.ndarray]:
    """`predict` without pandas, which takes longer to import than a small input to score."""
    weights = as_weights(model)
    reader = reader_for(weights, genome, window, mask_lowercase)
    choices = Choices(layout, columns, reads_labels=False, design=design)
    records = reader.read(source, choices.paired(needs_values=False))
    chosen = choose_backend(weights.architecture, backend, device, threads)
    logits = score(weights, records.sequences, chosen)
    warn_unscored(records, logits, weights)
    if records.mutants is None:
        return records.names, weights.tasks, logits
    mutated = score(weights, records.mutants.sequences, chosen)
    titles = [f"{task}_{kind}" for kind in ("mutant", "change") for task in weights.tasks]
    return records.names, (*weights.tasks, *titles), np.c_[logits, mutated, mutated - logits]


def evaluate(
    model: ModelOrPath,
    source: Source,
    negatives: Source | None = None,
    *,
    task: str | None = None,
    genome: PathLike | None = None,
    window: int | str | None = None,
    layout: str | None = None,
    columns: Columns | None = None,
    positive: str | None = None,
    exclude: Paths = (),
    values: Values | None = None,
    log_values: bool = False,
    design: PathLike | None = None,
    mutant_values: Titles | None = None,
    mask_lowercase: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
) -> dict[str, Any]:
    """Each task's auROC and auPRC, on a labelled source, or against `negatives` or the genome.

    Args:
        values: As for `train`, which gives correlations instead. A regression model's default is
            the columns that it has learnt.
        mutant_values: As for `discover`. Each task then has "changes", the scores of its pairs.
    """
    weights, named = as_weights(model, task), resolved(values)
    reader = reader_for(weights, genome, window, mask_lowercase)
    excluded = read_excluded(exclude, reader)
    choices = Choices(layout, columns, positive, design=design).paired(mutant_values)
    has_classes = negatives is not None or positive is not None or "label" in (columns or ())
    if named or log_values or (weights.scales and not has_classes):
        if negatives is not None:
            raise OptionError("--values needs no negatives; leave --negatives out")
        tasks = value_tasks_for(weights, source, named, log_values, reader, choices)
        tests = [(weights.only(name), dataset) for name, dataset in tasks.items()]
    else:
        dataset = read_dataset(source, negatives, reader, None, excluded, choices)
        if negatives is None and dataset.negatives_kind == "shuffle":
            raise DataError(
                f"{dataset.sources[0]} has one class only: no record is labelled 0; supply "
                "negatives with `--negatives shuffle`, `--negatives FILE` or `--genome`"
            )
        tests = [(weights, dataset)]
    tests = [(own, dataset.scorable(weights.architecture.width)) for own, dataset in tests]
    if seen := max(weights.has_seen(dataset.sequences).sum() for _, dataset in tests):
        log.warning(f"the model was trained on {seen:,} of these sequences, which flatters it")
    chosen = choose_backend(weights.architecture, backend, device, threads)
    scores: dict[str, Any] = {}
    for own, dataset in tests:
        assessments = assess(own, dataset, chosen, np.random.default_rng(seed))
        scores |= {name: one.scores for name, one in zip(own.tasks, assessments, strict=True)}
        if dataset.pairs:
            scores[own.tasks[0]]["changes"] = assess_changes(own, dataset.pairs, dataset, chosen)
    return {"tasks": scores}


def info(model: ModelOrPath) -> dict[str, Any]:
    """What a model holds and how it was made, and the norm of each task's function in the RKHS."""
    weights = as_weights(model)
    norms = weights.rkhs_norms()
    shown = describe(weights)
    if "data" in shown:  # Hundreds of numbers, which only figures need.
        shown["data"] = {
            task: {
                key: one for key, one in data.items() if key not in ("held_out_points", "motifs")
            }
            for task, data in shown["data"].items()
        }
    if shown.pop("motifs", None) is not None:
        pairs = weights.metadata.motifs.items()
        shown["motifs"] = {task: {m.name: m.usual_name for m in motifs} for task, motifs in pairs}
    return shown | {"rkhs_norm": dict(zip(weights.tasks, norms, strict=True))}
