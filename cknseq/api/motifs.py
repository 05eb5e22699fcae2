"""Motifs from a model, and from sequences in one go."""

from dataclasses import dataclass, fields, replace
from typing import Any

from cknseq.analysis.discovery import MotifSearch
from cknseq.analysis.results import Results, Trial
from cknseq.api.arguments import as_model, check_output_folder, one_task, reader_for
from cknseq.api.comparing import database_for
from cknseq.api.delivery import check_task_outputs, deliver, deliver_tasks, holds_tested_motifs
from cknseq.api.training import Sources, named_sources, run_training
from cknseq.checks import check_range
from cknseq.errors import DataError, OptionError, OutputError
from cknseq.files.reading import PathLike, Paths, as_paths
from cknseq.formats.sequence_file import Source
from cknseq.fused.backend import choose_backend
from cknseq.model.network import Model
from cknseq.model.scoring import on_device
from cknseq.model.storage import serialise
from cknseq.motifs.matrix import Motif
from cknseq.options import DISCOVERY_HOLDOUT, MotifOptions, TrainingOptions
from cknseq.report import folder
from cknseq.report.tables import metrics
from cknseq.training.fit import rank_examples
from cknseq.training.inputs import read_examples, read_excluded
from cknseq.training.metrics import Ranking
from cknseq.training.splitting import Split, split_tasks
from cknseq.training.stages import random_streams
from cknseq.training.supervised import Progress


@dataclass(frozen=True)
class Discovery:
    """What `discover` gives: the model, its motifs best first, and the content of metrics.json."""

    model: Model
    motifs: list[Motif]
    metrics: dict[str, Any]


def discover(
    source: Sources,
    output: PathLike | None = None,
    *,
    negatives: Sources | None = None,
    progress: Progress | None = None,
    command: str | None = None,
    **options: Any,
) -> Discovery:
    """Train a model, refine, test and name its motifs, and write them to the folder `output`.

    Args:
        source: As for `train`. Several give one multitask model and one list of motifs.
        command: Shown in the report as what made it.
        options: Those of `train` and those of `logos`.
    """
    shared = {field.name for field in fields(MotifOptions)} & set(options)
    motif_options = MotifOptions(**{name: options.pop(name) for name in shared})
    training = TrainingOptions(**{"holdout": DISCOVERY_HOLDOUT, **options})
    check_range("holdout", training.holdout, (0.01, 0.5))
    names = *folder.MOTIF_FILES, *folder.TRIAL_FILES, folder.SITES_BED, folder.MODEL_FILE
    sources = named_sources(source, training.name)
    inputs = (
        sources,
        negatives,
        training.genome,
        *as_paths(training.exclude),
        motif_options.database,
    )
    check_output_folder(output, names, training.init, *inputs)
    if len(sources) > 1:
        check_task_outputs(output, training.init, *inputs)
    if training.init is not None:
        training = replace(training, init=as_model(training.init))
    start = (
        training.init.architecture if isinstance(training.init, Model) else training.architecture
    )
    database = database_for(start.alphabet, motif_options.database)

    fitted = run_training(sources, negatives, training, progress)
    model, results = fitted.model, []
    extras = {folder.MODEL_FILE: serialise(model)}
    if not any(fitted.rankings):
        raise _nothing_to_test(fitted.splits[0])
    for task, split, ranking in zip(model.tasks, fitted.splits, fitted.rankings, strict=True):
        search = MotifSearch(model.only(task), database, motif_options)
        if ranking is None:  # One small task must not stop the others.
            results.append(Results(search.model, motif_options, [], []))
        else:
            results.append(_tested(search, split, ranking, training.seed, fitted.choices))
    if len(results) > 1:
        together = deliver_tasks(results, output, command, extras)
        return Discovery(model, together.motifs, together.metrics())
    (single,) = results
    deliver(single, output, command, extras)
    assert single.trial is not None
    return Discovery(model, [one.motif for one in single.findings], metrics(single, single.trial))


def logos(
    model: Model | PathLike,
    output: PathLike | None = None,
    *,
    task: str | None = None,
    sequences: Source | None = None,
    negatives: Source | None = None,
    genome: PathLike | None = None,
    window: int | None = None,
    exclude: Paths = (),
    per_filter: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    command: str | None = None,
    **options: Any,
) -> list[Motif]:
    """A model's motifs, best first, which are also written to the folder `output`.

    Args:
        sequences: Refine the motifs on these, and test them on those that the model never saw.
        task: One task of a multitask model; by default the motifs of all, without repeats.
        per_filter: Give each filter's pre-image instead.
        options: `database`, `max_motifs`, `evalue`, `min_share` and `formats`.
    """
    if sequences is not None and per_filter:
        raise OptionError("single filters are not refined; give --per-filter or --sequences")
    if sequences is None and (negatives is not None or genome or exclude):
        raise OptionError("negatives and a genome are used only together with --sequences")
    motif_options = MotifOptions(**options)
    names = folder.MOTIF_FILES + (
        () if sequences is None else (*folder.TRIAL_FILES, folder.SITES_BED)
    )
    inputs = model, sequences, negatives, genome, *as_paths(exclude), motif_options.database
    check_output_folder(output, names, *inputs)
    if sequences is None and output is not None and holds_tested_motifs(output):
        raise OutputError(
            f"{output} holds tested motifs, which untested ones would replace; add --sequences, "
            "or choose another folder"
        )
    model = as_model(model)
    database = database_for(model.architecture.alphabet, motif_options.database)
    if len(model.tasks) > 1 and task is None and sequences is None and not per_filter:
        check_task_outputs(output, *inputs)
        searches = (MotifSearch(model.only(one), database, motif_options) for one in model.tasks)
        return deliver_tasks(list(map(_untested, searches)), output, command, {}).motifs
    model = one_task(model, task)
    search = MotifSearch(model, database, motif_options)

    if sequences is not None:
        reader = reader_for(model, genome, window, False)
        examples = read_examples(sequences, negatives, reader, None, read_excluded(exclude, reader))
        examples = examples.trainable(model.architecture.width)
        backend = choose_backend(model.first_layer, device=device, threads=threads)
        (split,) = split_tasks(
            [examples], DISCOVERY_HOLDOUT, random_streams(seed)[0], model.has_seen
        )
        if split.held_out is None:
            raise _nothing_to_test(split)
        with backend.active():
            placed, rng = on_device(model, backend), random_streams(seed)[2]
            (ranking,) = rank_examples(placed, split.held_out, backend, rng)
        results = _tested(search, split, ranking, seed)
    elif per_filter:
        results = Results(model, motif_options, search.per_filter(), [])
    else:
        results = _untested(search)
    deliver(results, output, command, {})
    return [finding.motif for finding in results.findings]


def _untested(search: MotifSearch) -> Results:
    return Results(search.model, search.options, search.untested(), search.against())


def _tested(
    search: MotifSearch, split: Split, ranking: Ranking, seed: int, models: int = 1
) -> Results:
    findings, tried = search.tested(split, random_streams(seed)[1], models)
    against = search.against() if findings else []
    return Results(search.model, search.options, findings, against, Trial(split, ranking, tried))


def _nothing_to_test(split: Split) -> DataError:
    return DataError(
        f"{split.whole.positives.source} leaves nothing to test motifs on: the model was trained "
        "on every sequence, or on one that overlaps it; give further, distinct sequences"
    )
