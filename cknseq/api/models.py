"""Using and describing models."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np

from cknseq.api.arguments import (
    as_model,
    one_task,
    reader_for,
    warn_unscored,
)
from cknseq.core import rkhs_norm
from cknseq.files.reading import PathLike, Paths
from cknseq.formats.sequence_file import Source
from cknseq.fused.backend import choose_backend
from cknseq.model.network import Model
from cknseq.model.scoring import on_device, score
from cknseq.model.storage import describe
from cknseq.training.fit import rank_examples
from cknseq.training.inputs import read_examples, read_excluded

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def predict(
    model: Model | PathLike,
    source: Source,
    *,
    genome: PathLike | None = None,
    window: int | None = None,
    mask_lowercase: bool = False,
    **compute: Any,
) -> "pd.DataFrame":
    """Logits with a row for each record and a column for each task; NaN where unscorable.

    Args:
        genome: What a source of peaks is cut from, in windows of the model's own length.
        compute: `threads`, `device` and `backend`, as for `train`.
    """
    import pandas as pd

    model = as_model(model)
    records = reader_for(model, genome, window, mask_lowercase).read(source)
    backend = choose_backend(model.first_layer, **compute)
    with backend.active():
        logits = score(on_device(model, backend), records.sequences, backend)
    warn_unscored(records, logits, model)
    return pd.DataFrame(logits, pd.Index(records.names, name="id"), list(model.tasks))


def evaluate(
    model: Model | PathLike,
    source: Source,
    negatives: Source | None = None,
    *,
    task: str | None = None,
    genome: PathLike | None = None,
    window: int | None = None,
    exclude: Paths = (),
    mask_lowercase: bool = False,
    seed: int = 0,
    **compute: Any,
) -> dict[str, Any]:
    """Each task's auROC and auPRC, on a labelled source, or against `negatives` or the genome."""
    model = as_model(model) if task is None else one_task(as_model(model), task)
    reader = reader_for(model, genome, window, mask_lowercase)
    examples = read_examples(source, negatives, reader, None, read_excluded(exclude, reader))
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
    """What a model holds and how it was made, and the norm of each task's function in the RKHS."""
    model = as_model(model)
    norms = rkhs_norm(model.kernel_layers[-1], model.head.weight).tolist()
    return describe(model) | {"rkhs_norm": dict(zip(model.tasks, norms, strict=True))}
