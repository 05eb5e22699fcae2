"""Using and describing models."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np

from cknseq.api.arguments import (
    as_weights,
    backend_for,
    check_peak_options,
    read_tests,
    reader_for,
    warn_unscored,
)
from cknseq.api.public import public
from cknseq.errors import DataError
from cknseq.formats.sequence_file import Source
from cknseq.inference.scoring import assess, assess_changes, score
from cknseq.model.storage import describe
from cknseq.options import (
    ComputeOptions,
    DesignOptions,
    InputOptions,
    ModelOrPath,
    PairOptions,
    SeedOptions,
    TaskOptions,
)

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


class PredictArguments(ComputeOptions, InputOptions, DesignOptions, kw_only=False):
    model: ModelOrPath
    source: Source


@public(PredictArguments, order="genome layout design")
def predict(given: PredictArguments) -> "pd.DataFrame":
    """Logits or values, with a row for each record and a column for each task; NaN if unscorable.

    Args:
        genome: What a source of peaks is cut from, in windows of the model's own length.
        columns: With the role "mutant", each task also has TASK_mutant and TASK_change.
    """
    import pandas as pd

    names, titles, logits = score_source(given)
    return pd.DataFrame(logits, pd.Index(names, name="id"), list(titles))


def score_source(given: PredictArguments) -> tuple[list[str], tuple[str, ...], np.ndarray]:
    """`predict` without pandas, which takes longer to import than a small input to score."""
    weights = as_weights(given.model)
    choices = given.choices.paired(needs_values=False)
    records = reader_for(weights, given).read(given.source, choices)
    check_peak_options(given, records)
    backend = backend_for(weights.architecture, given)
    logits = score(weights, records.sequences, backend)
    warn_unscored(records, logits, weights)
    if records.mutants is None:
        return records.names, weights.tasks, logits
    mutated = score(weights, records.mutants.sequences, backend)
    titles = [f"{task}_{kind}" for kind in ("mutant", "change") for task in weights.tasks]
    return records.names, (*weights.tasks, *titles), np.c_[logits, mutated, mutated - logits]


class EvaluateArguments(
    ComputeOptions, SeedOptions, InputOptions, PairOptions, TaskOptions, kw_only=False
):
    model: ModelOrPath
    source: Source
    negatives: Source | None = None


@public(EvaluateArguments, order="genome layout positive values design mutant_values")
def evaluate(given: EvaluateArguments) -> dict[str, Any]:
    """Each task's auROC and auPRC, on a labelled source, or against `negatives` or the genome.

    Args:
        values: As for `train`, which gives correlations instead. A regression model's default is
            the columns that it has learnt.
        mutant_values: As for `discover`. Each task then has "changes", the scores of its pairs.
    """
    weights = as_weights(given.model, given.task)
    tests = read_tests(weights, given.source, given.negatives, reader_for(weights, given), given)
    first = tests[0][1]
    if given.negatives is None and first.negatives_kind == "shuffle":
        raise DataError(
            f"{first.sources[0]} has one class only: no record is labelled 0; supply "
            "negatives with `--negatives shuffle`, `--negatives FILE` or `--genome`"
        )
    if first.kind.is_given:
        given.ignore("seed", "where no negatives are drawn")
    tests = [(model, dataset.scorable(weights.architecture.width)) for model, dataset in tests]
    if seen := max(weights.has_seen(dataset.sequences).sum() for _, dataset in tests):
        log.warning(f"the model was trained on {seen:,} of these sequences, which flatters it")
    backend = backend_for(weights.architecture, given)
    scores: dict[str, Any] = {}
    for model, dataset in tests:
        assessments = assess(model, dataset, backend, np.random.default_rng(given.seed))
        scores |= {task: test.scores for task, test in zip(model.tasks, assessments, strict=True)}
        if pairs := dataset.pairs:
            scores[model.tasks[0]]["changes"] = assess_changes(model, pairs, dataset, backend)
    return {"tasks": scores}


def info(model: ModelOrPath) -> dict[str, Any]:
    """What a model holds and how it was made, and the norm of each task's function in the RKHS."""
    weights = as_weights(model)
    shown = describe(weights)
    bulky = "held_out_points", "motifs"  # Hundreds of numbers, which only figures need.
    if "data" in shown:
        shown["data"] = {
            task: {key: value for key, value in data.items() if key not in bulky}
            for task, data in shown["data"].items()
        }
    if shown.pop("motifs", None) is not None:
        shown["motifs"] = {
            task: {motif.name: motif.usual_name for motif in motifs}
            for task, motifs in weights.metadata.motifs.items()
        }
    return shown | {"rkhs_norm": dict(zip(weights.tasks, weights.rkhs_norms(), strict=True))}
