"""Using and describing models."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np

from cknseq.api.arguments import ModelOrPath, as_weights, reader_for, warn_unscored
from cknseq.backends.choice import choose_backend
from cknseq.datasets.reading import read_dataset, read_excluded
from cknseq.errors import DataError
from cknseq.files.reading import PathLike, Paths
from cknseq.formats.layouts import Choices, Columns
from cknseq.formats.sequence_file import Source
from cknseq.inference.scoring import rank, score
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
    mask_lowercase: bool = False,
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
) -> "pd.DataFrame":
    """Logits with a row for each record and a column for each task; NaN where unscorable.

    Args:
        genome: What a source of peaks is cut from, in windows of the model's own length.
    """
    import pandas as pd

    arguments = genome, window, layout, columns, mask_lowercase, threads, device, backend
    names, tasks, logits = score_source(model, source, *arguments)
    return pd.DataFrame(logits, pd.Index(names, name="id"), list(tasks))


def score_source(
    model: ModelOrPath,
    source: Source,
    genome: PathLike | None,
    window: int | str | None,
    layout: str | None,
    columns: Columns | None,
    mask_lowercase: bool,
    threads: int | None,
    device: str,
    backend: str,
) -> tuple[list[str], tuple[str, ...], np.ndarray]:
    """`predict` without pandas, which takes longer to import than a small input to score."""
    weights = as_weights(model)
    reader = reader_for(weights, genome, window, mask_lowercase)
    records = reader.read(source, Choices(layout, columns, reads_labels=False))
    chosen = choose_backend(weights.architecture, backend, device, threads)
    logits = score(weights, records.sequences, chosen)
    warn_unscored(records, logits, weights)
    return records.names, weights.tasks, logits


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
    mask_lowercase: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
) -> dict[str, Any]:
    """Each task's auROC and auPRC, on a labelled source, or against `negatives` or the genome."""
    weights = as_weights(model, task)
    reader = reader_for(weights, genome, window, mask_lowercase)
    excluded, choices = read_excluded(exclude, reader), Choices(layout, columns, positive)
    dataset = read_dataset(source, negatives, reader, None, excluded, choices)
    if negatives is None and dataset.negatives_kind == "shuffle":
        raise DataError(
            f"{dataset.sources[0]} has one class only: no record is labelled 0; supply negatives "
            "with `--negatives shuffle`, `--negatives FILE` or `--genome`"
        )
    dataset = dataset.scorable(weights.architecture.width)
    if seen := weights.has_seen(dataset.sequences).sum():
        log.warning(f"the model was trained on {seen:,} of these sequences, which flatters it")
    chosen = choose_backend(weights.architecture, backend, device, threads)
    rankings = rank(weights, dataset, chosen, np.random.default_rng(seed))
    results = ({**one.summary(), "negatives_kind": dataset.negatives_kind} for one in rankings)
    return {"tasks": dict(zip(weights.tasks, results, strict=True))}


def info(model: ModelOrPath) -> dict[str, Any]:
    """What a model holds and how it was made, and the norm of each task's function in the RKHS."""
    weights = as_weights(model)
    norms = weights.rkhs_norms()
    return describe(weights) | {"rkhs_norm": dict(zip(weights.tasks, norms, strict=True))}
