"""Training one configuration on some data."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cknseq.backends.protocol import Loss
from cknseq.datasets.dataset import Dataset
from cknseq.inference.scoring import raw_scores, responses
from cknseq.model.scale import Scale
from cknseq.model.weights import Weights
from cknseq.sequences import Sequences
from cknseq.training.assembly import averaged, mirrored, on_one_strand
from cknseq.training.head import fit_heads, minimise, with_importance
from cknseq.training.initialisation import with_first_layer
from cknseq.training.loop import check_finite, run_steps
from cknseq.training.losses import HUBER, LOGISTIC
from cknseq.training.plan import Configuration, ModelPlan, Plan
from cknseq.training.positions import with_positions
from cknseq.training.sampling import Sampler, TaskSampler

Advance = Callable[[int], None]  # Takes each number of further steps that are done.

KMEANS_ITERATIONS, START_ITERATIONS = 10, 2  # Against shuffles, a start gains nothing from more.
ORIENTING_SAMPLE = 200  # Positives of each task, on which the widths agree on a strand.
POSITION_PAIRS = 8192  # Bounds the time of fitting weights by position.
SPREAD_TAIL = 0.05  # Values beyond this quantile do not widen the spread.
OUTPUTS = {  # The fraction of the values that lies beyond either end of an output's range.
    "linear": None,
    "saturating": 0.002,  # For a few strong binders above a floor.
    "strongly saturating": 0.05,  # For assays that level off at both ends.
}


def scale_for(task: Dataset, output: str) -> Scale:
    """The scale of a task's values, for one of `OUTPUTS`."""
    tail = OUTPUTS[output]
    low, high = np.quantile(task.targets, [tail or SPREAD_TAIL, 1 - (tail or SPREAD_TAIL)])
    if low == high:  # Nearly all values are the same, such as 0.
        low, high = task.targets.min(), task.targets.max()
    if tail:
        return Scale(float(low), float(high - low) or 1.0, True, task.is_log)
    bounded = task.targets.clip(low, high)
    return Scale(float(bounded.mean()), float(bounded.std()) or 1.0, False, task.is_log)


class Trainer:
    """Trains the `members` of a model, one for each width, and joins them."""

    def __init__(
        self,
        plan: Plan,
        config: Configuration,
        tasks: Sequence[Dataset],
        members: Sequence[ModelPlan],
        rng: np.random.Generator,
        advance: Advance = lambda _: None,
    ) -> None:
        self.config, self._plan, self._tasks, self._rng = config, plan, tasks, rng
        self.scales = tuple(scale_for(task, config.output) for task in tasks if task.has_values)
        self.loss: Loss = HUBER if self.scales and not self.scales[0].saturates else LOGISTIC
        self.members = list(map(self._for_scales, members))
        self._samplers = list(map(self._sampler, self.members))
        pairs = zip(self.members, self._samplers, strict=True)
        self._models, curves = zip(*(self._train(*pair, advance) for pair in pairs), strict=True)
        if len(self.members) > 1 and self.members[-1].shared.mirror_weight:
            sample = Sequences.join([task.positives.sequences[:ORIENTING_SAMPLE] for task in tasks])
            self._models = on_one_strand(self._models, sample, plan.backend)
        self.loss_curve: list[float] = np.mean(curves, axis=0).round(4).tolist()

    @property
    def favouring_strong(self) -> list[str]:
        """The tasks whose earlier positives were drawn more often."""
        pairs = zip(self._plan.datasets, self._samplers[-1].tasks, strict=True)
        return [name for name, sampler in pairs if sampler.favours_strong]

    def refit(self, tasks: Sequence[Dataset], advance: Advance) -> None:
        """Go on for a while with more data."""
        self._tasks = tasks
        triples = zip(self.members, self._samplers, self._models, strict=True)
        self._models = tuple(self._refitted(*triple, advance) for triple in triples)

    def model(self, config: Configuration) -> Weights:
        """The members' mean, with the calibration and the position ridge of `config`."""
        model = averaged(self._models)
        if len(self.members) > 1 or config.calibration != 1:
            model = self._with_biases(replace(model, head=config.calibration * model.head))
        if (ridge := config.position_ridge) is not None:
            samples = [
                sampler.draw(min(-(-len(task.names) // 2), POSITION_PAIRS))
                for sampler, task in zip(self._samplers[-1].tasks, self._tasks, strict=True)
            ]
            weaker = self.members[-1].objective(self.loss).weaker_strand
            model = with_positions(model, samples, self.loss, ridge, weaker, self._plan.backend)
        return replace(self._with_mirrors(model), scales=self.scales)

    def final_model(self) -> Weights:
        model = with_importance(self.model(self.config), self._samplers[-1], self._plan.backend)
        check_finite(*model.state().values())
        return model

    def _with_mirrors(self, model: Weights) -> Weights:
        weight = self.members[-1].shared.mirror_weight
        return mirrored(model, weight) if weight else model

    def _with_biases(self, model: Weights) -> Weights:
        whole, bias = self._with_mirrors(model), model.bias.copy()
        for row, sampler in enumerate(self._samplers[-1].tasks):
            batch = sampler.draw(sampler.hyperparameters.head_pairs)
            scores = raw_scores(whole.only(model.tasks[row]), batch.sequences, self._plan.backend)
            # From their mean on, since a bias that is far off leaves Newton's steps no curvature.
            mean = float(np.nanmean(scores))
            offsets = np.nan_to_num(scores[:, 0] - mean).astype(np.float32)
            data = np.ones((len(scores), 1, 1), np.float32), batch.targets, batch.weights
            bias[row] += minimise(self.loss, *data, np.zeros((1, 1)), offsets).item() - mean
        return replace(model, bias=bias)

    def _for_scales(self, member: ModelPlan) -> ModelPlan:
        """With a weaker ridge for values between 0 and 1, which vary less than labels do."""
        if self.loss is HUBER or not self.scales:
            return member
        tasks = tuple(
            replace(usual, ridge=usual.ridge * 3 * float(scale.normalised(task.targets).var()))
            for usual, scale, task in zip(member.tasks, self.scales, self._tasks, strict=True)
        )
        return replace(member, tasks=tasks)

    def _sampler(self, member: ModelPlan) -> Sampler:
        width, scales = member.architecture.width, self.scales or [None] * len(self._tasks)
        threads = self._plan.backend.threads
        samplers = [
            TaskSampler(number, task, member.tasks[number], width, self._rng, scale, threads)
            for number, (task, scale) in enumerate(zip(self._tasks, scales, strict=True))
        ]
        return Sampler(samplers, self._rng)

    def _train(
        self, member: ModelPlan, sampler: Sampler, advance: Advance
    ) -> tuple[Weights, list[float]]:
        backend = self._plan.backend
        model, sample = fit_heads(self._initial(member), self.loss, sampler, member.shared, backend)
        if not member.shared.steps:
            return model, []
        return run_steps(model, self.loss, sampler, member, backend, sample, advance)

    def _initial(self, member: ModelPlan) -> Weights:
        model = Weights.untrained(member.architecture, tuple(self._plan.datasets))
        positives = [task.positives.sequences for task in self._tasks]
        if start := self._plan.start:  # Of pairs, the first half.
            pairs = zip(start.anchors, model.anchors, strict=True)
            return replace(model, anchors=tuple(given[: len(like)] for given, like in pairs))
        if not member.pretraining:
            is_start = member.shared.steps > 0 and not self._plan.is_tuned
            iterations = START_ITERATIONS if is_start else KMEANS_ITERATIONS
            return with_first_layer(model, positives, self._rng, iterations)
        from cknseq.training.later_layers import with_later_layers

        first, _ = self._train(
            member.pretraining, self._sampler(member.pretraining), lambda _: None
        )
        model = replace(model, anchors=(*first.anchors, *model.anchors[1:]))
        return with_later_layers(model, Sequences.join(positives), self._plan.backend, self._rng)

    def _refitted(
        self, member: ModelPlan, sampler: Sampler, model: Weights, advance: Advance
    ) -> Weights:
        for task_sampler, task in zip(sampler.tasks, self._tasks, strict=True):
            task_sampler.draw_from(task)
        backend = self._plan.backend
        if not member.shared.steps:
            return fit_heads(model, self.loss, sampler, member.shared, backend)[0]
        drawn = sampler.draw(member.shared.head_pairs // 2, augment=True).sequences
        sample = responses(model, drawn, backend).reshape(-1, model.architecture.filters)
        further = replace(member, shared=member.shared.for_refit(), refocus_step=0)
        return run_steps(model, self.loss, sampler, further, backend, sample, advance)[0]
