"""What follows from the options and the size of the data, resolved once for a training run."""

import logging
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
from cknseq.options import (
    DISCOVERY_HOLDOUT,
    GENOMIC_WIDTHS,
    HOLDOUT,
    PAIRED_FILTERS,
    TrainingOptions,
)
from cknseq.training import settings
from cknseq.training.hyperparameters import Hyperparameters

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """What validation data may choose.

    Attributes:
        widths: In ascending order. Each gets a part of the filters.
        ridge: A factor on the one that follows from the size of the data.
        output: For values, a key of `settings.OUTPUTS`.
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
    """`datasets` have their folds, and held-out data chooses among the `candidates`.

    Attributes:
        refits: Whether the model goes on to learn the held-out fold, once that has tested it.
        is_tuned: Whether validation data is to improve on the one candidate.
        is_quick: Whether the model is a smaller one, which suffices to seed motifs.
    """

    options: TrainingOptions
    reader: Reader
    datasets: dict[str, Dataset]
    start: Weights | None
    candidates: tuple[Recipe, ...]
    backend: Backend
    holdout: float
    refits: bool
    is_tuned: bool
    is_quick: bool

    @property
    def config(self) -> Recipe:
        return self.candidates[0]

    @property
    def has_values(self) -> bool:
        return next(iter(self.datasets.values())).has_values

    @property
    def chooses_width(self) -> bool:
        return not self.start and self.options.width is None and self.options.sigma is None

    def architecture(self, recipe: Recipe) -> Architecture:
        """Narrower filters get a larger sigma, so that a mismatch costs all of them the same."""
        base = replace(base_architecture(self.options, self.start), strands=recipe.strands)
        if self.start or base.is_deep:
            return base
        layer = replace(base.layers[0], width=recipe.widths[-1])
        if layer.width < base.width:
            layer = replace(layer, sigma=layer.sigma * (base.width / layer.width) ** 0.25)
        if self._may_pair(recipe) and self.options.filters is None:
            layer = replace(layer, filters=self._paired_filters)
        return replace(base, layers=(layer,))

    def is_paired(self, recipe: Recipe) -> bool:
        filters = self.architecture(recipe).filters
        are_enough = filters >= self._paired_filters and not filters % 2
        fits = self.start.is_paired if self.start else are_enough
        return self._may_pair(recipe) and fits

    def may_mix(self, recipe: Recipe) -> bool:
        """Under the plain max, two widths might learn one motif on opposite strands."""
        return (
            self.chooses_width
            and _is_plain(architecture := self.architecture(recipe), self.options)
            and architecture.filters >= settings.MIN_MIXED_FILTERS
            and (recipe.strands != "max" or self.is_paired(recipe))
        )

    def members(self, recipe: Recipe, tasks: Sequence[Dataset]) -> list[ModelPlan]:
        """One for each width. Where filters come in pairs, it has one of each pair."""
        whole, is_paired = self.architecture(recipe), self.is_paired(recipe)
        if whole.is_deep:
            return [self._plan_model(whole, tasks, recipe.ridge, False)]
        filters, members = whole.filters // (1 + is_paired), []
        for number, width in enumerate(recipe.widths):
            sigma = whole.layers[0].sigma * (whole.width / width) ** 0.25
            share = (filters + number) // len(recipe.widths)
            layer = replace(whole.layers[0], width=width, sigma=sigma, filters=share)
            own = replace(whole, layers=(layer,), strands="mean" if is_paired else whole.strands)
            narrowing = width / base_architecture(self.options, self.start).width
            ridge = recipe.ridge * min(narrowing, 1) ** settings.RIDGE_BY_WIDTH
            members.append(self._plan_model(own, tasks, ridge, is_paired))
        return members

    @property
    def _paired_filters(self) -> int:
        return settings.QUICK_FILTERS if self.is_quick else PAIRED_FILTERS

    def _may_pair(self, recipe: Recipe) -> bool:
        """Against a genome, pairs lose on long motifs such as CTCF's."""
        is_new_on_genome = not self.start and any(one.background for one in self.datasets.values())
        is_deep = base_architecture(self.options, self.start).is_deep
        return recipe.strands == "max" and not (
            self.options.unsupervised or is_new_on_genome or is_deep
        )

    def _plan_model(
        self, architecture: Architecture, tasks: Sequence[Dataset], ridge: float, is_paired: bool
    ) -> ModelPlan:
        unsupervised, pretraining = self.options.unsupervised, None
        own = [_hyperparameters(one, len(tasks), architecture, unsupervised) for one in tasks]
        own = [replace(one, ridge=ridge * one.ridge) for one in own]
        if is_paired and not any(_is_given(one) or one.background for one in tasks):
            own = [one.for_pairs_and_shuffles() for one in own]
        own = [one.for_seeds() for one in own] if self.is_quick else own
        shared = Hyperparameters.for_all(own)
        if is_paired:
            shared = shared.for_pairs()
        if self.start:
            shared = shared.for_trained_filters()
        elif architecture.is_deep:
            first = replace(architecture, layers=(replace(architecture.layers[0], subsampling=1),))
            pretraining = self._plan_model(first, tasks, ridge, False)
        mines = any(task.background for task in tasks)
        refocus = (settings.MINING_START if mines else settings.REWEIGHTING_START) * shared.steps
        length = np.mean([task.positives.sequences.lengths.mean() for task in tasks])
        steps = settings.BASES_PER_DRAW * min(len(tasks), 10) / (2 * shared.batch_pairs * length)
        return ModelPlan(
            architecture, shared, tuple(own), int(refocus), max(1, int(steps)), pretraining
        )


def make_plan(
    datasets: dict[str, Dataset],
    options: TrainingOptions,
    reader: Reader,
    start: Weights | None,
    is_discovery: bool = False,
) -> Plan:
    tasks, base = list(datasets.values()), base_architecture(options, start)
    widths = _widths(tasks, base, options, start)
    tasks = [task.trainable(max(widths)) for task in tasks]
    backend = choose_backend(base, options.backend, options.device, options.threads, trains=True)
    default_holdout = DISCOVERY_HOLDOUT if is_discovery else HOLDOUT
    holdout = default_holdout if options.holdout is None else options.holdout
    tasks = _split(tasks, holdout, options.seed, start)
    held = sum(len(task.held_out.positives) for task in tasks if task.held_out)
    is_usual = len(tasks) == 1 and not _is_given(tasks[0]) and base.alphabet != "protein"
    is_quick = (
        is_discovery and is_usual and _is_plain(base, options) and not (start or options.filters)
    )
    if is_quick or held < settings.MIN_TO_CHOOSE * len(tasks):
        widths = [widths[len(widths) // 2]]
    are_given = all(map(_is_given, tasks)) and base.alphabet != "protein"
    size = np.mean([len(task.training.names) for task in tasks])
    plan = Plan(
        options,
        reader,
        dict(zip(datasets, tasks, strict=True)),
        start,
        tuple(Recipe((width,), base.strands) for width in widths),
        backend,
        holdout,
        refits=options.holdout is None and any(task.held_out for task in tasks),
        is_tuned=bool(are_given and _is_plain(base, options) and size >= settings.MIN_TO_TUNE),
        is_quick=is_quick,
    )
    mixed = Recipe(settings.GIVEN_WIDTHS if are_given else settings.SHUFFLE_WIDTHS, base.strands)
    is_long = min(task.sequences.lengths.mean() for task in tasks) >= 2 * base.width
    suits = is_long and mixed.widths[-1] == base.width and not any(one.background for one in tasks)
    suits &= are_given or size * len(tasks) ** 0.5 < settings.MAX_TO_MIX
    return replace(plan, candidates=(mixed,)) if suits and plan.may_mix(mixed) else plan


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
    """One trained layer with the exponential kernel, which is quick to try out."""
    is_simple = not architecture.is_deep and architecture.layers[0].is_exponential
    return is_simple and not options.unsupervised


def _is_given(task: Dataset) -> bool:
    return task.has_values or task.negatives is not None


def _widths(
    tasks: list[Dataset], base: Architecture, options: TrainingOptions, start: Weights | None
) -> list[int]:
    if start or base.is_deep or options.unsupervised or options.width is not None:
        return [base.width]
    if all(task.background for task in tasks):
        # Among the windows of a genome, a long motif needs wide filters and a short one does not.
        length = min(task.sequences.lengths.mean() for task in tasks)
        return [width for width in GENOMIC_WIDTHS if 2 * width <= length] or [base.width]
    if all(task.has_values for task in tasks):  # Tables of 8-mers are common.
        return [min(base.width, *(max(int(np.median(one.sequences.lengths)), 4) for one in tasks))]
    return [base.width]


def _split(tasks: list[Dataset], holdout: float, seed: int, start: Weights | None) -> list[Dataset]:
    split = split_tasks(tasks, holdout, random_streams(seed)[0], start.has_seen if start else None)
    if start and start.metadata.assessments and holdout and not any(one.held_out for one in split):
        log.warning("the model of --init has learnt all these sequences, which flatters the test")
        return split_tasks(tasks, holdout, random_streams(seed)[0])
    return split


def _hyperparameters(
    task: Dataset, tasks: int, architecture: Architecture, unsupervised: bool
) -> Hyperparameters:
    positives = task.sequences[::2] if task.has_values else task.positives.sequences
    chosen = Hyperparameters.for_data(positives, architecture.width, tasks)
    if task.background:
        chosen = chosen.for_genome(task.positives.sequences, architecture.width, tasks)
    if architecture.alphabet == "protein":
        chosen = chosen.for_proteins()
    elif _is_given(task):
        chosen = chosen.for_given(len(positives) * tasks**0.5, task.has_values)
    if architecture.is_deep:
        chosen = chosen.for_layers([a.filters * b.width for a, b in pairwise(architecture.layers)])
    if unsupervised:
        chosen = replace(chosen, steps=0, head_pairs=settings.UNSUPERVISED_PAIRS)
    by_memory = settings.MAX_HEAD_VALUES // (4 * architecture.filters)
    by_time = settings.MAX_HEAD_BASES / max(one.sequences.lengths.mean() for one in task.classes)
    return replace(chosen, head_pairs=min(chosen.head_pairs, by_memory, int(by_time)))
