"""What follows from the options and the size of the data, resolved once for a training run."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cknseq.backends.choice import choose_backend
from cknseq.backends.protocol import Backend, Loss, Objective
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.kinds import Kind
from cknseq.datasets.splitting import random_streams, split_tasks
from cknseq.errors import OptionError
from cknseq.formats.sequence_file import Reader
from cknseq.model.architecture import Architecture
from cknseq.model.weights import Weights
from cknseq.options import DISCOVERY_HOLDOUT, HOLDOUT, PAIRED_FILTERS, TrainingOptions
from cknseq.training.hyperparameters import Hyperparameters

log = logging.getLogger(__name__)

QUICK_FILTERS = 128  # In pairs, for `discover` on one set of peaks.
MIRROR_WEIGHT = 0.45  # In a pair. Just under a half, so that a site still has a better strand.
MIN_MIXED_FILTERS = 64  # With fewer, each of several widths would get too few.
RIDGE_BY_WIDTH = -2.5  # An exponent. Narrow filters match more often, and need a stronger ridge.
MIN_TO_TUNE = 300  # Sequences of a task.
BASES_PER_DRAW = 500_000  # Batches are drawn together, since a call costs as much as a step.
UNSUPERVISED_PAIRS = 16_384  # No gradient step follows, so the head needs a larger sample.
MAX_HEAD_VALUES, MAX_HEAD_BASES = 2**24, 20_000_000  # Bound that sample's memory and time.


@dataclass(frozen=True)
class Configuration:
    """A model's form and regularisation. Tuning may change all of it but the widths.

    Attributes:
        widths: In ascending order. Each gets a part of the filters.
        ridge: A factor on the one that follows from the size of the data.
        output: For values, a key of `trainer.OUTPUTS`.
        calibration: A factor on the scores, which a strong ridge shrinks.
        position_ridge: `None` for a head that ignores position.
    """

    widths: tuple[int, ...]
    strands: str
    ridge: float = 1.0
    output: str = "linear"
    calibration: float = 1.0
    position_ridge: float | None = None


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
        unpaired = 0.5 if self.architecture.strands == "mean" else 0.0
        return Objective(
            loss,
            ridges=[task.ridge for task in self.tasks],
            task_rates=[task.task_rate for task in self.tasks],
            filter_rates=self.shared.filter_rates,
            weaker_strand=self.shared.mirror_weight or unpaired,
            subsampling_threshold=self.shared.subsampling_threshold,
            batch_size=2 * self.shared.batch_pairs,
        )


@dataclass(frozen=True, eq=False)
class Plan:
    """A training run: the tasks with their folds, and what to do with them.

    Attributes:
        start: The model of `--init`.
        refits: Whether the model goes on to learn the held-out fold, once that has tested it.
        is_tuned: Whether validation data is to improve on `config`.
        is_quick: Whether the model is a smaller one, which suffices to seed motifs.
    """

    options: TrainingOptions
    reader: Reader
    datasets: dict[str, Dataset]
    start: Weights | None
    config: Configuration
    backend: Backend
    holdout: float
    refits: bool
    is_tuned: bool
    is_quick: bool

    @property
    def has_values(self) -> bool:
        return next(iter(self.datasets.values())).has_values

    def architecture(self, config: Configuration) -> Architecture:
        """The whole model's. Narrower filters get a larger sigma, so a mismatch costs the same."""
        base = replace(base_architecture(self.options, self.start), strands=config.strands)
        if self.start or base.is_deep:
            return base
        layer = replace(base.layers[0], width=config.widths[-1])
        if layer.width < base.width and self.options.sigma is None:
            layer = replace(layer, sigma=layer.sigma * (base.width / layer.width) ** 0.25)
        if self._may_pair(config) and self.options.filters is None:
            layer = replace(layer, filters=self._paired_filters)
        return replace(base, layers=(layer,))

    def is_paired(self, config: Configuration) -> bool:
        filters = self.architecture(config).filters
        are_enough = filters >= self._paired_filters and not filters % 2
        return self._may_pair(config) and (self.start.is_paired if self.start else are_enough)

    def may_mix(self, config: Configuration) -> bool:
        """Whether widths can be mixed. Unpaired, two might learn one motif on opposite strands."""
        return (
            self.options.sigma is None
            and _is_plain(architecture := self.architecture(config), self.options)
            and architecture.filters >= MIN_MIXED_FILTERS
            and (config.strands != "max" or self.is_paired(config))
        )

    def members(self, config: Configuration, tasks: Sequence[Dataset]) -> list[ModelPlan]:
        """A plan for each width. Where filters come in pairs, it has one of each pair."""
        whole, is_paired = self.architecture(config), self.is_paired(config)
        if whole.is_deep:
            return [self._plan_model(whole, tasks, config.ridge, False)]
        strands, members = "mean" if is_paired else whole.strands, []
        for number, width in enumerate(config.widths):
            sigma = whole.layers[0].sigma * (whole.width / width) ** 0.25
            filters = (whole.filters // (1 + is_paired) + number) // len(config.widths)
            layer = replace(whole.layers[0], width=width, sigma=sigma, filters=filters)
            member = replace(whole, layers=(layer,), strands=strands)
            narrowing = width / base_architecture(self.options, self.start).width
            ridge = config.ridge * min(narrowing, 1) ** RIDGE_BY_WIDTH
            members.append(self._plan_model(member, tasks, ridge, is_paired))
        return members

    @property
    def _paired_filters(self) -> int:
        return QUICK_FILTERS if self.is_quick else PAIRED_FILTERS

    def _may_pair(self, config: Configuration) -> bool:
        suits = bool(self.start) or all(task.kind.suits_pairs for task in self.datasets.values())
        is_deep = base_architecture(self.options, self.start).is_deep
        return suits and config.strands == "max" and not (self.options.unsupervised or is_deep)

    def _plan_model(
        self, architecture: Architecture, tasks: Sequence[Dataset], ridge: float, is_paired: bool
    ) -> ModelPlan:
        are_shuffles = all(task.kind.name == Kind.name for task in tasks)
        by_task = []
        for task in tasks:
            chosen = _hyperparameters(task, len(tasks), architecture, self.options.unsupervised)
            chosen = replace(chosen, ridge=ridge * chosen.ridge)
            chosen = chosen.for_pairs_and_shuffles() if is_paired and are_shuffles else chosen
            by_task.append(chosen.for_seeds() if self.is_quick else chosen)
        shared, pretraining = Hyperparameters.for_all(by_task), None
        if is_paired:
            shared = replace(shared, mirror_weight=MIRROR_WEIGHT)
        if self.start:
            shared = shared.for_trained_filters()
        elif architecture.is_deep:
            first = replace(architecture, layers=(replace(architecture.layers[0], subsampling=1),))
            pretraining = self._plan_model(first, tasks, ridge, False)
        refocus = int(max(task.kind.refocus_start for task in tasks) * shared.steps)
        length = np.mean([task.positives.sequences.lengths.mean() for task in tasks])
        steps = max(
            1, int(BASES_PER_DRAW * min(len(tasks), 10) / (2 * shared.batch_pairs * length))
        )
        return ModelPlan(architecture, shared, tuple(by_task), refocus, steps, pretraining)


def make_plan(
    datasets: dict[str, Dataset],
    options: TrainingOptions,
    reader: Reader,
    start: Weights | None,
    is_discovery: bool = False,
) -> Plan:
    """Split the tasks, and choose the back end and the default configuration."""
    base = base_architecture(options, start)
    widths = _widths(list(datasets.values()), base, options, start)
    tasks = [task.trainable(widths[-1]) for task in datasets.values()]
    backend = choose_backend(base, options.backend, options.device, options.threads, trains=True)
    default_holdout = DISCOVERY_HOLDOUT if is_discovery else HOLDOUT
    holdout = default_holdout if options.holdout is None else options.holdout
    tasks = _split(tasks, holdout, options.seed, start)
    is_usual = _is_plain(base, options) and base.alphabet != "protein"
    are_given = all(task.kind.is_given for task in tasks)
    is_one_set = len(tasks) == 1 and not (are_given or start or options.filters)
    size = float(np.mean([len(task.training.names) for task in tasks]))
    plan = Plan(
        options,
        reader,
        dict(zip(datasets, tasks, strict=True)),
        start,
        Configuration(widths, base.strands),
        backend,
        holdout,
        refits=options.holdout is None and any(task.held_out for task in tasks),
        is_tuned=is_usual and are_given and size >= MIN_TO_TUNE,
        is_quick=is_usual and is_one_set and is_discovery,
    )
    are_few = all(size * len(tasks) ** 0.5 < task.kind.max_to_mix for task in tasks)
    if are_few and plan.may_mix(plan.config):
        return plan
    return replace(plan, config=Configuration(widths[-1:], base.strands))


def base_architecture(options: TrainingOptions, start: Weights | None) -> Architecture:
    """What the options fix before any data is read."""
    if start is None:
        return options.architecture
    fixed = replace(start.architecture, bins=1)
    architecture = replace(options, alphabet=None).architecture_from(fixed)
    is_same = replace(architecture, strands=fixed.strands) == fixed
    if not is_same or options.alphabet not in (None, fixed.alphabet):
        raise OptionError(
            "--init fixes the filters and the alphabet, which `cknseq info` shows; leave those "
            "options out"
        )
    return architecture


def _is_plain(architecture: Architecture, options: TrainingOptions) -> bool:
    """Whether it is one trained layer with the exponential kernel, which is quick to try out."""
    is_simple = not architecture.is_deep and architecture.layers[0].is_exponential
    return is_simple and not options.unsupervised


def _widths(
    tasks: list[Dataset], base: Architecture, options: TrainingOptions, start: Weights | None
) -> tuple[int, ...]:
    """The filters' widths, from the kind of task and the sequences' length alone."""
    if start or base.is_deep or options.unsupervised or options.width is not None:
        return (base.width,)
    length = min(int(np.median(task.sequences.lengths)) for task in tasks)
    if base.alphabet == "protein":
        return (min(base.width, max(length, 4)),)
    return min((task.kind.filter_widths(length) for task in tasks), key=len)


def _split(tasks: list[Dataset], holdout: float, seed: int, start: Weights | None) -> list[Dataset]:
    split = split_tasks(tasks, holdout, random_streams(seed)[0], start.has_seen if start else None)
    is_tested = any(task.held_out for task in split)
    if start and start.metadata.assessments and holdout and not is_tested:
        log.warning("the model of --init has learnt all these sequences, which flatters the test")
        return split_tasks(tasks, holdout, random_streams(seed)[0])
    return split


def _hyperparameters(
    task: Dataset, tasks: int, architecture: Architecture, unsupervised: bool
) -> Hyperparameters:
    positives = task.sequences[::2] if task.has_values else task.positives.sequences
    chosen = Hyperparameters.for_data(positives, architecture.width, tasks)
    if task.background:
        chosen = chosen.for_genome(positives, architecture.width, tasks)
    elif architecture.alphabet == "protein":
        chosen = chosen.for_proteins()
    elif task.kind.is_given:
        chosen = chosen.for_given(len(positives) * tasks**0.5, task.has_values)
    if architecture.is_deep:
        pairs = pairwise(architecture.layers)
        chosen = chosen.for_layers([below.filters * layer.width for below, layer in pairs])
    if unsupervised:
        chosen = replace(chosen, steps=0, head_pairs=UNSUPERVISED_PAIRS)
    by_memory = MAX_HEAD_VALUES // (4 * architecture.filters)
    by_time = MAX_HEAD_BASES / max(records.sequences.lengths.mean() for records in task.classes)
    return replace(chosen, head_pairs=min(chosen.head_pairs, by_memory, int(by_time)))
