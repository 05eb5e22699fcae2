"""Carrying out one recipe on some data."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cknseq.backends.protocol import Loss
from cknseq.datasets.dataset import Dataset
from cknseq.inference.scoring import raw_scores, responses
from cknseq.model.scale import Scale
from cknseq.model.weights import Weights
from cknseq.sequences import Sequences
from cknseq.training import settings
from cknseq.training.assembly import averaged, mirrored, on_one_strand
from cknseq.training.head import fit_heads, minimise, with_importance
from cknseq.training.initialisation import with_first_layer
from cknseq.training.loop import check_finite, run_steps
from cknseq.training.losses import HUBER, LOGISTIC
from cknseq.training.plan import ModelPlan, Plan, Recipe
from cknseq.training.positions import with_positions
from cknseq.training.sampling import Sampler, TaskSampler

Advance = Callable[[int], None]  # Takes each number of further steps that are done.


def scale_for(task: Dataset, output: str) -> Scale:
    tail = settings.OUTPUTS[output]
    low, high = np.quantile(
        task.targets, [tail or settings.SPREAD_TAIL, 1 - (tail or settings.SPREAD_TAIL)]
    )
    if low == high:  # Nearly all values are one, such as 0.
        low, high = task.targets.min(), task.targets.max()
    if tail:
        return Scale(float(low), float(high - low) or 1.0, True, task.is_log)
    bounded = task.targets.clip(low, high)
    return Scale(float(bounded.mean()), float(bounded.std()) or 1.0, False, task.is_log)


class Learner:
    """Trains filters of each of some widths. Models of any of them can then be had."""

    def __init__(
        self,
        plan: Plan,
        recipe: Recipe,
        tasks: Sequence[Dataset],
        members: Sequence[ModelPlan],
        rng: np.random.Generator,
        advance: Advance,
    ) -> None:
        self.recipe, self._plan, self._tasks, self._rng = recipe, plan, tasks, rng
        self.scales = tuple(scale_for(one, recipe.output) for one in tasks if one.has_values)
        self.loss: Loss = HUBER if self.scales and not self.scales[0].saturates else LOGISTIC
        self.members = [self._for_scales(one) for one in members]
        self._samplers = [self._sampler(one) for one in self.members]
        pairs = zip(self.members, self._samplers, strict=True)
        self._models, curves = zip(*(self._train(*pair, advance) for pair in pairs), strict=True)
        if len(self.members) > 1 and self.members[-1].shared.mirror_weight:
            some = [one.positives.sequences[: settings.ORIENTING_SAMPLE] for one in tasks]
            self._models = on_one_strand(self._models, Sequences.join(some), plan.backend)
        self.loss_curve: list[float] = np.mean(curves, axis=0).round(4).tolist()

    @property
    def favouring_strong(self) -> list[str]:
        """The tasks whose earlier positives were drawn more often."""
        pairs = zip(self._plan.datasets, self._samplers[-1].tasks, strict=True)
        return [name for name, sampler in pairs if sampler.favours_strong]

    def refit(self, tasks: Sequence[Dataset], advance: Advance) -> None:
        """Go on for a while with more data."""
        self._tasks, triples = tasks, zip(self.members, self._samplers, self._models, strict=True)
        self._models = tuple(self._refitted(*triple, advance) for triple in triples)

    def model(self, recipe: Recipe) -> Weights:
        """`recipe` may differ from its own in having fewer widths, and in its last two fields."""
        model = averaged([self._models[self.recipe.widths.index(one)] for one in recipe.widths])
        own, backend = self.members[-1], self._plan.backend
        if len(recipe.widths) > 1 or recipe.calibration != 1:
            model = self._with_biases(replace(model, head=recipe.calibration * model.head))
        if recipe.position_ridge is not None:
            samples = [
                one.draw(min(-(-len(task.names) // 2), settings.POSITION_PAIRS))
                for one, task in zip(self._samplers[-1].tasks, self._tasks, strict=True)
            ]
            weaker = own.objective(self.loss).weaker_strand
            model = with_positions(
                model, samples, self.loss, recipe.position_ridge, weaker, backend
            )
        return replace(self._with_mirrors(model), scales=self.scales)

    def final_model(self) -> Weights:
        model = with_importance(self.model(self.recipe), self._samplers[-1], self._plan.backend)
        check_finite(*model.state().values())
        return model

    def _with_mirrors(self, model: Weights) -> Weights:
        weight = self.members[-1].shared.mirror_weight
        return mirrored(model, weight) if weight else model

    def _with_biases(self, model: Weights) -> Weights:
        whole, bias = self._with_mirrors(model), model.bias.copy()
        for row, (name, one) in enumerate(zip(model.tasks, self._samplers[-1].tasks, strict=True)):
            batch = one.draw(one.hyperparameters.head_pairs)
            scores = raw_scores(whole.only(name), batch.sequences, self._plan.backend)[:, 0]
            # From their mean on, since a bias that is far off leaves Newton's steps no curvature.
            mean = float(np.nanmean(scores))
            offsets = np.nan_to_num(scores - mean).astype(np.float32)
            data = np.ones((len(scores), 1, 1), np.float32), batch.targets, batch.weights
            bias[row] += minimise(self.loss, *data, np.zeros((1, 1)), offsets).item() - mean
        return replace(model, bias=bias)

    def _for_scales(self, own: ModelPlan) -> ModelPlan:
        """Values between 0 and 1 vary less than labels do, and so their ridge is weaker."""
        if self.loss is HUBER or not self.scales:
            return own
        triples = zip(own.tasks, self.scales, self._tasks, strict=True)
        tasks = tuple(
            replace(one, ridge=one.ridge * 3 * float(scale.normalised(task.targets).var()))
            for one, scale, task in triples
        )
        return replace(own, tasks=tasks)

    def _sampler(self, own: ModelPlan) -> Sampler:
        shared = own.architecture.width, self._rng, self._plan.backend.threads
        samplers = [
            TaskSampler(n, task, own.tasks[n], *shared, self.scales[n] if self.scales else None)
            for n, task in enumerate(self._tasks)
        ]
        return Sampler(samplers, self._rng)

    def _train(
        self, own: ModelPlan, sampler: Sampler, advance: Advance
    ) -> tuple[Weights, list[float]]:
        backend = self._plan.backend
        model, sample = fit_heads(self._initial(own), self.loss, sampler, own.shared, backend)
        if not own.shared.steps:
            return model, []
        return run_steps(model, self.loss, sampler, own, backend, sample, advance)

    def _initial(self, own: ModelPlan) -> Weights:
        model = Weights.untrained(own.architecture, tuple(self._plan.datasets))
        positives = [one.positives.sequences for one in self._tasks]
        if start := self._plan.start:  # Of pairs, the first half.
            pairs = zip(start.anchors, model.anchors, strict=True)
            return replace(model, anchors=tuple(given[: len(like)] for given, like in pairs))
        if not own.pretraining:
            is_start = own.shared.steps > 0 and not self._plan.is_tuned
            iterations = (
                settings.ITERATIONS_BEFORE_STEPS if is_start else settings.KMEANS_ITERATIONS
            )
            return with_first_layer(model, positives, self._rng, iterations)
        from cknseq.training.later_layers import with_later_layers

        first = self._train(own.pretraining, self._sampler(own.pretraining), lambda _: None)[0]
        model = replace(model, anchors=(*first.anchors, *model.anchors[1:]))
        return with_later_layers(model, Sequences.join(positives), self._plan.backend, self._rng)

    def _refitted(
        self, own: ModelPlan, sampler: Sampler, model: Weights, advance: Advance
    ) -> Weights:
        for one, task in zip(sampler.tasks, self._tasks, strict=True):
            one.draw_from(task)
        backend = self._plan.backend
        if not own.shared.steps:
            return fit_heads(model, self.loss, sampler, own.shared, backend)[0]
        drawn = sampler.draw(own.shared.head_pairs // 2, augment=True).sequences
        sample = responses(model, drawn, backend).reshape(-1, model.architecture.filters)
        further = replace(own, shared=own.shared.for_refit(), refocus_step=0)
        return run_steps(model, self.loss, sampler, further, backend, sample, advance)[0]
