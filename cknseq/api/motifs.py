"""Motifs from a model, and from sequences in one go."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cknseq.api.arguments import (
    ModelOrPath,
    Sources,
    as_weights,
    check_output_folder,
    for_search,
    one_task,
    reader_for,
    value_tasks_for,
)
from cknseq.api.comparing import database_for
from cknseq.api.delivery import check_task_outputs, deliver, deliver_tasks, holds_tested_motifs
from cknseq.api.results import Discovery, tables_among
from cknseq.api.training import named_sources, plan_training
from cknseq.backends.choice import choose_backend
from cknseq.backends.protocol import Backend
from cknseq.checks import check_range, thread_count
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.metrics import Assessment
from cknseq.datasets.reading import read_dataset, read_excluded
from cknseq.datasets.splitting import random_streams, split_tasks
from cknseq.datasets.values import Values, resolved
from cknseq.discovery.findings import Results
from cknseq.discovery.search import MotifSearch
from cknseq.enrichment.mutations import mutation_effects
from cknseq.errors import DataError, OptionError, OutputError
from cknseq.files.reading import PathLike, Paths, as_paths
from cknseq.formats.layouts import Choices, Columns, Split, Titles
from cknseq.formats.motif_file import motif_files
from cknseq.formats.sequence_file import Source
from cknseq.inference.scoring import assess
from cknseq.jit.ahead import compiling_ahead
from cknseq.model.storage import serialise
from cknseq.model.weights import Weights
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Motif
from cknseq.options import (
    DISCOVERY_HOLDOUT,
    Databases,
    DiscoveryOptions,
    MotifOptions,
    Progress,
    TrainingOptions,
    options_from,
    split_of,
)
from cknseq.report import folder
from cknseq.report.tables import metrics
from cknseq.training.fit import fit

log = logging.getLogger(__name__)


def discover(
    source: Sources,
    output: PathLike | None = None,
    *,
    negatives: Sources | None = None,
    progress: Progress | None = None,
    command: str | None = None,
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
    mutant_values: Titles | None = None,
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
    database: Databases = MotifOptions.database,
    max_motifs: int = MotifOptions.max_motifs,
    evalue: float = MotifOptions.evalue,
    min_share: float = MotifOptions.min_share,
    formats: Sequence[str] = (),
    expect: str | None = None,
    expressed: PathLike | None = None,
    factor_table: PathLike | None = None,
) -> Discovery:
    """Train a model, refine, test and name its motifs, and write them to the folder `output`.

    Args:
        source: As for `train`. Several give one multitask model and one list of motifs.
        mutant_values: With `columns={"mutant": …}`, the column of the mutants' values. Each
            motif's effect is then measured in the pairs.
        command: Shown in the report as what made it.
    """
    given = dict(locals())
    from cknseq.model.network import Model

    weights, motifs, summary, files = discovered(given)
    return Discovery(Model.from_weights(weights), motifs, summary, tables_among(files))


def discovered(
    given: Mapping[str, Any],
) -> tuple[Weights, list[Motif], dict[str, Any], dict[str, bytes]]:
    """`discover` on its arguments by name, without torch. Also gives the files."""
    with compiling_ahead(thread_count(given.get("threads"))):
        return _discovered(given)


def _discovered(
    given: Mapping[str, Any],
) -> tuple[Weights, list[Motif], dict[str, Any], dict[str, bytes]]:
    motif_options = options_from(MotifOptions, given)
    options = options_from(DiscoveryOptions, {**given, "values": resolved(given.get("values"))})
    output, negatives, command = given["output"], given["negatives"], given.get("command")
    if options.holdout is not None:
        check_range("holdout", options.holdout, (0.01, 0.5))
    names = *folder.MOTIF_FILES, *folder.EVALUATION_FILES, *folder.OPTIONAL_FILES, folder.MODEL_FILE
    sources = named_sources(given["source"], options)
    inputs = (
        options.init,
        sources,
        negatives,
        options.genome,
        options.gtf,
        options.design,
        motif_files(motif_options.database),
        motif_options.expressed,
        motif_options.factor_table,
        *as_paths(options.exclude),
    )
    check_output_folder(output, names, *inputs)
    check_task_outputs(output, len(sources) > 1 or len(options.values) > 1, *inputs)
    start = None if options.init is None else as_weights(options.init)
    known = _database(start or options, motif_options)

    plan = plan_training(sources, negatives, options, start, is_discovery=True)
    weights, assessments = fit(plan, given.get("progress"))
    # These copies lack the cached folds, which are as large as the data.
    plan = replace(plan, datasets={task: replace(one) for task, one in plan.datasets.items()})
    results = []
    if not assessments:
        raise _nothing_to_test(plan.datasets[weights.tasks[0]])
    for task, dataset in plan.datasets.items():
        search = MotifSearch(
            weights.only(task), known, motif_options, options.backend == "reference"
        )
        if task in assessments:
            searched = for_search(dataset, plan.reader, options.window)
            tested = search.tested(searched, assessments[task], options.seed, plan.backend.threads)
            results.append(_with_mutations(tested, known, plan.backend.threads))
        else:  # One small task must not stop the others.
            results.append(Results(search.model, motif_options, [], []))
    reported = {
        own.model.tasks[0]: [
            finding.motif for finding in own.findings if not finding.candidate.against
        ]
        for own in results
        if own.evaluation
    }
    weights = weights.with_motifs(reported)
    extras = {folder.MODEL_FILE: serialise(weights)}
    if len(results) > 1:
        together, files = deliver_tasks(results, output, command, extras, options.seed)
        return weights, together.motifs, together.metrics(), files
    (single,) = results
    files = deliver(single, output, command, extras)
    assert single.evaluation is not None
    motifs = [one.motif for one in single.findings]
    return weights, motifs, metrics(single, single.evaluation), files


def logos(
    model: ModelOrPath,
    output: PathLike | None = None,
    *,
    task: str | None = None,
    sequences: Source | None = None,
    negatives: Source | None = None,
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
    mutant_values: Titles | None = None,
    per_filter: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    command: str | None = None,
    database: Databases = MotifOptions.database,
    max_motifs: int = MotifOptions.max_motifs,
    evalue: float = MotifOptions.evalue,
    min_share: float = MotifOptions.min_share,
    formats: Sequence[str] = (),
    expect: str | None = None,
    expressed: PathLike | None = None,
    factor_table: PathLike | None = None,
) -> list[Motif]:
    """A model's motifs, best first, which are also written to the folder `output`.

    Args:
        sequences: Refine and test the motifs on these, and score the model on those it never saw.
        values: As for `evaluate`.
        task: One task of a multitask model; by default the motifs of all, without repeats.
        per_filter: Give each filter's pre-image instead.
    """
    if sequences is not None and per_filter:
        raise OptionError("single filters are not refined; give --per-filter or --sequences")
    if sequences is None and (
        negatives is not None or genome or as_paths(exclude) or contrast or gtf
    ):
        raise OptionError("negatives and a genome are used only together with --sequences")
    if sequences is None and (design or mutant_values):
        raise OptionError("--design and --mutant-values describe --sequences; add that")
    if sequences is None and cluster is not None:
        raise OptionError("--cluster chooses among the rows of --sequences; add that")
    named = resolved(values)
    if (named or log_values) and (sequences is None or negatives is not None):
        raise OptionError("--values needs --sequences, and no negatives")
    options = options_from(MotifOptions, locals())
    tested = () if sequences is None else (*folder.EVALUATION_FILES, *folder.OPTIONAL_FILES)
    inputs = model, sequences, negatives, genome, gtf, *as_paths(exclude), expressed, factor_table
    inputs = *inputs, design, motif_files(database)
    check_output_folder(output, folder.MOTIF_FILES + tested, *inputs)
    if sequences is None and output is not None and holds_tested_motifs(output):
        raise OutputError(
            f"{output} holds tested motifs, which untested ones would replace; add --sequences, "
            "or choose another folder"
        )
    weights = as_weights(model)
    known = _database(weights, options)
    is_multitask = len(weights.tasks) > 1 and task is None and sequences is None and not per_filter
    check_task_outputs(output, is_multitask, *inputs)
    if is_multitask:
        each = [MotifSearch(weights.only(one), known, options).untested() for one in weights.tasks]
        return deliver_tasks(each, output, command, {})[0].motifs
    weights = one_task(weights, task)
    search = MotifSearch(weights, known, options)

    if sequences is None:
        results = search.per_filter() if per_filter else search.untested()
    else:
        reader = reader_for(weights, genome, window, False).with_genes(gtf, promoter, window)
        split = split_of(contrast, fdr, min_change)
        choices = Choices(layout, columns, positive, split=split, cluster=cluster, design=design)
        choices = choices.paired(mutant_values)
        has_classes = negatives is not None or positive or contrast or "label" in (columns or ())
        if named or log_values or (weights.scales and not has_classes):
            (dataset,) = value_tasks_for(
                weights, sequences, named, log_values, reader, choices
            ).values()
        else:
            excluded = read_excluded(exclude, reader)
            dataset = read_dataset(sequences, negatives, reader, None, excluded, choices)
        dataset = dataset.trainable(weights.architecture.width)
        backend = choose_backend(weights.architecture, "auto", device, threads)
        dataset, assessment = _split_and_assess(weights, dataset, backend, seed)
        results = search.tested(
            for_search(dataset, reader, window), assessment, seed, thread_count(threads)
        )
        results = _with_mutations(results, known, thread_count(threads))
    deliver(results, output, command, {})
    return [finding.motif for finding in results.findings]


def _with_mutations(results: Results, known: Database | None, threads: int) -> Results:
    """In a paired assay, the found motifs and the known ones are tested together."""
    if not results.evaluation or not (pairs := results.evaluation.dataset.pairs):
        return results
    found = [finding.motif for finding in results.findings]
    motifs = [*found, *(known.targets if known else ())]
    mutations = mutation_effects(pairs, motifs, results.model.has_unstranded_motifs, threads)
    return replace(results, mutations=mutations)


def _database(model: Weights | TrainingOptions, options: MotifOptions) -> Database | None:
    naming = options.database, options.factor_table, options.expressed
    return database_for(model.architecture.alphabet, *naming)


def _split_and_assess(
    model: Weights, dataset: Dataset, backend: Backend, seed: int
) -> tuple[Dataset, Assessment]:
    """On sequences that the model never saw; or else its test from before it saw them."""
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
