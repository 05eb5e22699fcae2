"""Motifs from a model, and from sequences in one go."""

import logging
from dataclasses import KW_ONLY, replace
from typing import Any

from cknseq.api.arguments import (
    Sources,
    as_weights,
    check_output_folder,
    for_search,
    one_task,
    read_tests,
    reader_for,
)
from cknseq.api.comparing import database_for
from cknseq.api.delivery import check_task_outputs, deliver, deliver_tasks, holds_tested_motifs
from cknseq.api.public import public
from cknseq.api.results import Discovery, tables_among
from cknseq.api.training import plan_training, training_sources
from cknseq.backends.choice import choose_backend
from cknseq.backends.protocol import Backend
from cknseq.checks import thread_count
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.metrics import Assessment
from cknseq.datasets.splitting import random_streams, split_tasks
from cknseq.discovery.findings import Results
from cknseq.discovery.search import MotifSearch
from cknseq.enrichment.mutations import mutation_effects
from cknseq.errors import DataError, OptionError, OutputError
from cknseq.files.reading import PathLike, as_paths
from cknseq.formats.motif_file import motif_files
from cknseq.formats.sequence_file import Source
from cknseq.formats.tsv import ResultTable
from cknseq.inference.scoring import assess
from cknseq.jit.ahead import compiling_ahead
from cknseq.model.storage import serialise
from cknseq.model.weights import Weights
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Motif
from cknseq.options import (
    DISCOVERY_HOLDOUT,
    ContrastOptions,
    DeviceOptions,
    ModelOrPath,
    MotifOptions,
    PairOptions,
    Progress,
    SeedOptions,
    TaskOptions,
    TrainingOptions,
    within,
)
from cknseq.report import folder
from cknseq.report.tables import metrics
from cknseq.training.fit import fit

log = logging.getLogger(__name__)


class FolderOptions(MotifOptions, PairOptions, ContrastOptions):
    """The options that `discover` and `logos` share."""

    command: str | None = None

    @property
    def input_files(self) -> tuple[object, ...]:
        tables = self.gtf, self.design, self.expressed, self.factor_table, *as_paths(self.exclude)
        return self.genome, motif_files(self.database), *tables

    def database_for(self, alphabet: str) -> Database | None:
        return database_for(alphabet, self.database, self.factor_table, self.expressed)


class DiscoverArguments(FolderOptions, TrainingOptions, kw_only=False):
    source: Sources
    output: PathLike | None = None
    _: KW_ONLY
    negatives: Sources | None = None
    progress: Progress | None = None
    holdout: float | None = within(None, (0.01, 0.5))  # Motifs need a test.


@public(
    DiscoverArguments,
    order="negatives command top name genome layout positive contrast gtf values design "
    "mutant_values holdout mask_lowercase database evalue min_share formats expect "
    "expressed",
)
def discover(given: DiscoverArguments) -> Discovery:
    """Train a model, refine, test and name its motifs, and write them to the folder `output`.

    Args:
        source: As for `train`. Several give one multitask model and one list of motifs.
        mutant_values: With `columns={"mutant": …}`, the column of the mutants' values. Each
            motif's effect is then measured in the pairs.
        command: Shown in the report as what made it.
    """
    from cknseq.model.network import Model

    weights, motifs, summary, tables = run_discovery(given)
    return Discovery(Model.from_weights(weights), motifs, summary, tables_among(tables))


def run_discovery(
    given: DiscoverArguments,
) -> tuple[Weights, list[Motif], dict[str, Any], dict[str, ResultTable]]:
    """`discover` without torch: the weights, the motifs, the metrics and the tables."""
    with compiling_ahead(thread_count(given.threads)):
        weights, results = _train_and_search(given)
        extras = {folder.MODEL_FILE: serialise(weights)}
        if len(results) > 1:
            tasks, tables = deliver_tasks(results, given.output, given.command, extras, given.seed)
            return weights, tasks.motifs, tasks.metrics(), tables
        (single,) = results
        tables = deliver(single, given.output, given.command, extras)
    assert single.evaluation is not None
    motifs = [finding.motif for finding in single.findings]
    return weights, motifs, metrics(single, single.evaluation), tables


def _train_and_search(given: DiscoverArguments) -> tuple[Weights, list[Results]]:
    """The model with its reported motifs, and each task's results."""
    names = *folder.MOTIF_FILES, *folder.EVALUATION_FILES, *folder.OPTIONAL_FILES, folder.MODEL_FILE
    sources = training_sources(given.source, given)
    inputs = given.init, sources, given.negatives, *given.input_files
    check_output_folder(given.output, names, *inputs)
    check_task_outputs(given.output, len(sources) > 1 or len(given.named_values) > 1, *inputs)
    if given.output is None:
        given.ignore("formats command", "without output")
    start = None if given.init is None else as_weights(given.init)
    known = given.database_for((start or given).architecture.alphabet)

    plan = plan_training(sources, given.negatives, given, start, is_discovery=True)
    weights, assessments = fit(plan, given.progress)
    # These copies lack the cached folds, which are as large as the data.
    plan = replace(plan, datasets={task: replace(data) for task, data in plan.datasets.items()})
    if not assessments:
        raise _nothing_to_test(plan.datasets[weights.tasks[0]])
    results = []
    for task, dataset in plan.datasets.items():
        search = MotifSearch(weights.only(task), known, given, given.backend == "reference")
        if task in assessments:
            searched = for_search(dataset, plan.reader, given.window)
            tested = search.tested(searched, assessments[task], given.seed, plan.backend.threads)
            results.append(_with_mutations(tested, known, plan.backend.threads))
        else:  # One small task must not stop the others.
            results.append(Results(search.model, given, [], []))
    reported = {
        task: [finding.motif for finding in result.findings if not finding.candidate.against]
        for task, result in zip(plan.datasets, results, strict=True)
        if result.evaluation
    }
    return weights.with_motifs(reported), results


class LogosArguments(FolderOptions, DeviceOptions, SeedOptions, TaskOptions, kw_only=False):
    model: ModelOrPath
    output: PathLike | None = None
    _: KW_ONLY
    sequences: Source | None = None
    negatives: Source | None = None
    per_filter: bool = False


@public(
    LogosArguments,
    order="sequences genome layout positive contrast gtf values design mutant_values per_filter "
    "seed command database evalue min_share formats expect expressed",
)
def logos(given: LogosArguments) -> list[Motif]:
    """A model's motifs, best first, which are also written to the folder `output`.

    Args:
        sequences: Refine and test the motifs on these, and score the model on those it never saw.
        values: As for `evaluate`.
        task: One task of a multitask model; by default the motifs of all, without repeats.
        per_filter: Give each filter's pre-image instead.
    """
    _check_combination(given)
    output, sequences = given.output, given.sequences
    tested = () if sequences is None else (*folder.EVALUATION_FILES, *folder.OPTIONAL_FILES)
    inputs = given.model, sequences, given.negatives, *given.input_files
    check_output_folder(output, folder.MOTIF_FILES + tested, *inputs)
    if sequences is None and output is not None and holds_tested_motifs(output):
        raise OutputError(
            f"{output} holds tested motifs, which untested ones would replace; add --sequences, "
            "or choose another folder"
        )
    weights = as_weights(given.model)
    known = given.database_for(weights.architecture.alphabet)
    is_multitask = len(weights.tasks) > 1 and sequences is None
    is_multitask &= not given.changed("task per_filter")
    check_task_outputs(output, is_multitask, *inputs)
    if is_multitask:
        tasks = [MotifSearch(weights.only(task), known, given).untested() for task in weights.tasks]
        return deliver_tasks(tasks, output, given.command, {})[0].motifs
    search = MotifSearch(one_task(weights, given.task), known, given)
    if sequences is None:
        results = search.per_filter() if given.per_filter else search.untested()
    else:
        results = _with_mutations(
            _tested(search, sequences, given), known, thread_count(given.threads)
        )
    deliver(results, output, given.command, {})
    return [finding.motif for finding in results.findings]


def _check_combination(given: LogosArguments) -> None:
    if given.sequences is None:
        given.refuse(
            "negatives genome exclude contrast gtf design mutant_values cluster values log_values",
            "--sequences",
        )
        given.ignore(
            "window layout columns positive fdr min_change promoter seed threads device evalue "
            "min_share",
            "without sequences to test the motifs on",
        )
    elif given.per_filter:
        raise OptionError("single filters are not refined; give --per-filter or --sequences")
    if given.per_filter:
        given.ignore("max_motifs", "where every filter is listed")
    if given.output is None:
        given.ignore("formats command", "without output")


def _tested(search: MotifSearch, sequences: Source, given: LogosArguments) -> Results:
    model = search.model
    reader = reader_for(model, given)
    ((_, dataset),) = read_tests(model, sequences, given.negatives, reader, given)
    dataset = dataset.trainable(model.architecture.width)
    backend = choose_backend(model.architecture, "auto", given.device, given.threads)
    dataset, assessment = _split_and_assess(model, dataset, backend, given.seed)
    searched = for_search(dataset, reader, given.window)
    return search.tested(searched, assessment, given.seed, backend.threads)


def _with_mutations(results: Results, known: Database | None, threads: int) -> Results:
    """The results with each motif's effect in a paired assay, found and known ones together."""
    if not results.evaluation or not (pairs := results.evaluation.dataset.pairs):
        return results
    found = [finding.motif for finding in results.findings]
    motifs = [*found, *(known.targets if known else ())]
    mutations = mutation_effects(pairs, motifs, results.model.has_unstranded_motifs, threads)
    return replace(results, mutations=mutations)


def _split_and_assess(
    model: Weights, dataset: Dataset, backend: Backend, seed: int
) -> tuple[Dataset, Assessment]:
    """The folds, and the model's test on sequences that it never saw, or else that of training."""
    split_rng, _, test_rng = random_streams(seed)
    (split,) = split_tasks([dataset], DISCOVERY_HOLDOUT, split_rng, model.has_seen)
    if split.held_out:
        return split, assess(model, split.held_out, backend, test_rng)[0]
    if (recorded := model.metadata.assessments.get(model.tasks[0])) is None:
        raise _nothing_to_test(dataset)
    log.info(
        "the model has learnt these sequences, so its scores are those of its test in training"
    )
    return split_tasks([dataset], DISCOVERY_HOLDOUT, random_streams(seed)[0])[0], recorded


def _nothing_to_test(dataset: Dataset) -> DataError:
    return DataError(
        f"{dataset.sources[0]} leaves nothing to test the model on: it was trained on every "
        "sequence, or on one that overlaps it; give further, distinct sequences"
    )
