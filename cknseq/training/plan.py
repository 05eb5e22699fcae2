"""Every decision of a training run, resolved once from the options and the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cknseq.backends.choice import choose_backend
from cknseq.backends.protocol import Backend, Loss, Objective
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.splitting import random_streams, split_tasks
from cknseq.errors import OptionError
from cknseq.formats.sequence_file import Reader
from cknseq.model.architecture import Architecture
from cknseq.model.weights import Weights
from cknseq.options import GENOMIC_WIDTHS, PAIRED_FILTERS, TrainingOptions
from cknseq.training import settings
from cknseq.training.hyperparameters import Hyperparameters
from cknseq.training.losses import LOGISTIC


@dataclass(frozen=True, eq=False)
class ModelPlan:
    """How one architecture is trained.

    Attributes:
        shared: The schedule of all tasks; `tasks` holds each one's own.
        refocus_step: From here on, strong positives and hard negatives are drawn more often.
        pretraining: For a new deep model, the one-layer model that gives its first filters.
    """

    architecture: Architecture
    shared: Hyperparameters
    tasks: tuple[Hyperparameters, ...]
    refocus_step: int
    steps_per_draw: int
    pretraining: "ModelPlan | None"

    def objective(self, loss: Loss) -> Objective:
        shared, plain = self.shared, 0.5 if self.architecture.strands == "mean" else 0.0
        return Objective(
            loss,
            ridges=[task.ridge for task in self.tasks],
            task_rates=[task.task_rate for task in self.tasks],
            filter_rates=shared.filter_rates,
            weaker_strand=shared.mirror_weight or plain,
            subsampling_threshold=shared.subsampling_threshold,
            batch_size=2 * shared.batch_pairs,
        )


@dataclass(frozen=True, eq=False)
class Plan:
    """`datasets` have their folds, and held-out data chooses among the `candidates`."""

    options: TrainingOptions
    reader: Reader
    datasets: dict[str, Dataset]
    start: Weights | None
    candidates: tuple[ModelPlan, ...]
    backend: Backend
    loss: Loss


def make_plan(
    datasets: dict[str, Dataset], options: TrainingOptions, reader: Reader, start: Weights | None
) -> Plan:
    tasks = list(datasets.values())
    # Against a genome, pairs lose on long motifs such as CTCF's.
    is_new_on_genome = start is None and any(task.background for task in tasks)
    may_pair = not (options.unsupervised or is_new_on_genome)
    architectures = _architectures(tasks, options, start, may_pair)
    tasks = [task.trainable(max(one.width for one in architectures)) for task in tasks]
    compute = options.backend, options.device, options.threads
    backend = choose_backend(architectures[0], *compute, trains=True)
    rng, has_seen = random_streams(options.seed)[0], start.has_seen if start else None
    tasks = split_tasks(tasks, options.holdout, rng, has_seen)
    held = sum(len(task.held_out.positives) for task in tasks if task.held_out)
    candidates = tuple(
        _plan_model(one, [task.training for task in tasks], options.unsupervised, start, may_pair)
        for one in architectures[: None if held >= settings.MIN_TO_CHOOSE * len(tasks) else 1]
    )
    datasets = dict(zip(datasets, tasks, strict=True))
    return Plan(options, reader, datasets, start, candidates, backend, LOGISTIC)


def base_architecture(options: TrainingOptions, start: Weights | None) -> Architecture:
    """What the options fix before any data is read."""
    if start is None:
        return options.architecture
    fixed = start.architecture
    architecture = replace(options, alphabet=None).architecture_from(fixed)
    is_same = replace(architecture, strands=fixed.strands) == fixed
    if not is_same or options.alphabet not in (None, fixed.alphabet):
        raise OptionError(
            "--init fixes the filters and the alphabet, which `cknseq info` shows; leave those "
            "options out"
        )
    return architecture


def _architectures(
    tasks: list[Dataset], options: TrainingOptions, start: Weights | None, may_pair: bool
) -> list[Architecture]:
    base = base_architecture(options, start)
    if start or base.is_deep or options.unsupervised:
        return [base]
    if may_pair and options.filters is None and base.strands == "max":
        return [replace(options, filters=PAIRED_FILTERS).architecture]
    if options.width is not None or not all(task.background for task in tasks):
        return [base]
    # Among the windows of a genome, a long motif needs wide filters and a short one does not.
    length = min(task.sequences.lengths.mean() for task in tasks)
    widths = [width for width in GENOMIC_WIDTHS if 2 * width <= length]
    return [replace(options, width=width).architecture for width in widths] or [base]


def _plan_model(
    architecture: Architecture,
    tasks: Sequence[Dataset],
    unsupervised: bool,
    start: Weights | None,
    may_pair: bool,
) -> ModelPlan:
    own = tuple(_hyperparameters(one, len(tasks), architecture, unsupervised) for one in tasks)
    shared, filters, pretraining = Hyperparameters.for_all(own), architecture.filters, None
    fits_pairs = start.is_paired if start else filters >= PAIRED_FILTERS and filters % 2 == 0
    if may_pair and fits_pairs and architecture.strands == "max" and not architecture.is_deep:
        shared = shared.for_pairs()
    if start:
        shared = shared.for_trained_filters()
    elif architecture.is_deep:
        first = replace(architecture, layers=(replace(architecture.layers[0], subsampling=1),))
        pretraining = _plan_model(first, tasks, unsupervised, None, may_pair=False)
    mines = any(task.background for task in tasks)
    refocus = (settings.MINING_START if mines else settings.REWEIGHTING_START) * shared.steps
    length = np.mean([task.positives.sequences.lengths.mean() for task in tasks])
    steps = settings.BASES_PER_DRAW * min(len(tasks), 10) / (2 * shared.batch_pairs * length)
    return ModelPlan(architecture, shared, own, int(refocus), max(1, int(steps)), pretraining)


def _hyperparameters(
    task: Dataset, tasks: int, architecture: Architecture, unsupervised: bool
) -> Hyperparameters:
    chosen = Hyperparameters.for_data(task.positives.sequences, architecture.width, tasks)
    if task.background:
        chosen = chosen.for_genome(task.positives.sequences, architecture.width, tasks)
    if architecture.alphabet == "protein":
        chosen = chosen.for_proteins()
    if architecture.is_deep:
        chosen = chosen.for_layers([a.filters * b.width for a, b in pairwise(architecture.layers)])
    if unsupervised:
        chosen = replace(chosen, steps=0, head_pairs=settings.UNSUPERVISED_PAIRS)
    by_memory = settings.MAX_HEAD_VALUES // (4 * architecture.filters)
    by_time = settings.MAX_HEAD_BASES / max(one.sequences.lengths.mean() for one in task.classes)
    return replace(chosen, head_pairs=min(chosen.head_pairs, by_memory, int(by_time)))
