"""Training, using and describing models."""

import logging
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cknseq.errors import OptionError
from cknseq.files.reading import PathLike
from cknseq.formats.sequence_file import Source, read_sequences
from cknseq.fused.backend import Backend, choose_backend
from cknseq.model.network import Model
from cknseq.model.scoring import on_device, score
from cknseq.model.storage import describe, load
from cknseq.options import TrainingOptions
from cknseq.training.examples import Examples, read_examples
from cknseq.training.fit import LEAST_SEQUENCES, fit, rank_examples
from cknseq.training.supervised import Progress

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_COMPRESSION_SUFFIX = re.compile(r"\.(gz|bgz|bz2|xz)$", re.IGNORECASE)


def train(
    source: Source,
    negatives: Source | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """Train a model on a sequence file or on a list of strings.

    Args:
        negatives: "shuffle", a path or a list of strings. By default the source's records with
            label 0 if it has any, else dinucleotide shuffles.
        progress: Called with the steps done and the steps in all.
        options: Those of `cknseq train`: `top`, `filters`, `width`, `seed` and so on.
    """
    return run_training(source, negatives, TrainingOptions(**options), progress)[0]


def predict(
    model: Model | PathLike, source: Source, *, mask_lowercase: bool = False, **compute: Any
) -> "pd.DataFrame":
    """Logits with a row for each record and a column for each task; NaN where unscorable.

    Args:
        compute: `threads`, `device` and `backend`, as for `train`.
    """
    import pandas as pd

    model = as_model(model)
    records = read_sequences(source, mask_lowercase or model.masks_lowercase)
    backend = choose_backend(model.first_layer, **compute)
    with backend.active():
        logits = score(on_device(model, backend), records.sequences, backend)
    if unscored := np.isnan(logits[:, 0]).sum():
        log.warning(
            f"{records.source}: {unscored:,} sequence(s) have no {model.architecture.width} "
            "known letters in a row, and get no score"
        )
    return pd.DataFrame(logits, pd.Index(records.names, name="id"), list(model.tasks))


def evaluate(
    model: Model | PathLike,
    source: Source,
    negatives: Source | None = None,
    *,
    mask_lowercase: bool = False,
    seed: int = 0,
    **compute: Any,
) -> dict[str, Any]:
    """Each task's auROC and auPRC, on a labelled source or against `negatives`."""
    model = as_model(model)
    examples = read_examples(source, negatives, None, mask_lowercase or model.masks_lowercase)
    if negatives is None:
        examples.require_negatives()
    examples = examples.scorable(model.architecture.width, least=1)
    if seen := model.has_seen(examples.sequences).sum():
        log.warning(f"the model was trained on {seen:,} of these sequences, which flatters it")
    backend = choose_backend(model.first_layer, **compute)
    with backend.active():
        rng = np.random.default_rng(seed)
        rankings = rank_examples(on_device(model, backend), examples, backend, rng)
    results = ({**ranking.summary(), "negatives_kind": examples.kind} for ranking in rankings)
    return {"tasks": dict(zip(model.tasks, results, strict=True))}


def info(model: Model | PathLike) -> dict[str, Any]:
    """What a model holds and how it was made."""
    return describe(as_model(model))


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def run_training(
    source: Source, negatives: Source | None, options: TrainingOptions, progress: Progress | None
) -> tuple[Model, Examples, Backend]:
    model = Model(options.architecture, [_task_name(source, options.name)])
    examples = read_examples(source, negatives, options.top, options.mask_lowercase)
    examples = examples.scorable(options.width, LEAST_SEQUENCES)
    backend = choose_backend(model.first_layer, options.backend, options.device, options.threads)
    fit(model, examples, options, backend, progress)
    return model, examples, backend


def _task_name(source: Source, name: str | None) -> str:
    if name is not None and not name.strip():
        raise OptionError("the task's name must not be empty")
    if name is None and isinstance(source, str | os.PathLike) and source != "-":
        name = Path(_COMPRESSION_SUFFIX.sub("", Path(source).name)).stem
    return name or "task"
