"""Carrying out one recipe on some data."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from cknseq.backends.protocol import Loss
from cknseq.datasets.dataset import Dataset
from cknseq.errors import DataError
from cknseq.inference.scoring import raw_scores
from cknseq.model.network import Model
from cknseq.model.scale import Scale
from cknseq.sequences import Sequences
from cknseq.training import settings
from cknseq.training.assembly import averaged, mirrored
from cknseq.training.head import fit_heads, measure_importance, minimise, pooled_responses
from cknseq.training.initialisation import fit_first_layer, fit_later_layers
from cknseq.training.loop import run_steps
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
        self.loss_curve: list[float] = np.mean(curves, axis=0).round(4).tolist()

    @property
    def favouring_strong(self) -> list[str]:
        """The tasks whose earlier positives were drawn more often."""
        pairs = zip(self._plan.datasets, self._samplers[-1].tasks, strict=True)
        return [name for name, sampler in pairs if sampler.favours_strong]

    def refit(self, tasks: Sequence[Dataset], advance: Advance) -> None:
        """Go on for a while with more data."""
        self._tasks, backend = tasks, self._plan.backend
        for own, sampler, model in zip(self.members, self._samplers, self._models, strict=True):
            for one, task in zip(sampler.tasks, tasks, strict=True):
                one.draw_from(task)
            if not own.shared.steps:
                fit_heads(model, self.loss, sampler, own.shared, backend)
                continue
            drawn = sampler.draw(own.shared.head_pairs // 2, augment=True).sequences
            sample = pooled_responses(model, drawn, backend).flatten(0, 1)
            further = replace(own, shared=own.shared.for_refit(), refocus_step=0)
            curve = run_steps(model, self.loss, sampler, further, backend, sample, advance)
            _check_finite(model, curve)

    @torch.no_grad()
    def model(self, recipe: Recipe) -> Model:
        """`recipe` may differ from its own in having fewer widths, and in its last two fields."""
        model = averaged([self._models[self.recipe.widths.index(one)] for one in recipe.widths])
        own, backend = self.members[-1], self._plan.backend
        if len(recipe.widths) > 1 or recipe.calibration != 1:
            model.head.weight *= recipe.calibration
            self._fit_biases(model)
        if recipe.position_ridge is not None:
            samples = [
                one.draw(min(-(-len(task.names) // 2), settings.POSITION_PAIRS))
                for one, task in zip(self._samplers[-1].tasks, self._tasks, strict=True)
            ]
            weaker = own.objective(self.loss).weaker_strand
            model = with_positions(
                model, samples, self.loss, recipe.position_ridge, weaker, backend
            )
        model = self._with_mirrors(model)
        model.scales = self.scales
        return model

    def final_model(self) -> Model:
        measure_importance(model := self.model(self.recipe), self._samplers[-1], self._plan.backend)
        _check_finite(model, [])
        return model

    def _with_mirrors(self, model: Model) -> Model:
        weight = self.members[-1].shared.mirror_weight
        return mirrored(model, weight) if weight else model

    def _fit_biases(self, model: Model) -> None:
        whole = self._with_mirrors(model).to_weights()
        for row, (name, one) in enumerate(zip(model.tasks, self._samplers[-1].tasks, strict=True)):
            batch = one.draw(one.hyperparameters.head_pairs)
            scores = raw_scores(whole.only(name), batch.sequences, self._plan.backend)[:, 0]
            # From their mean on, since a bias that is far off leaves Newton's steps no curvature.
            mean = float(np.nanmean(scores))
            offsets = torch.from_numpy(np.nan_to_num(scores - mean)).float()
            data = torch.from_numpy(batch.targets), torch.from_numpy(batch.weights)
            ones, free = torch.ones(len(scores), 1, 1), torch.zeros(1, 1).double()
            model.head.bias[row] += minimise(self.loss, ones, *data, free, offsets).item() - mean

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
    ) -> tuple[Model, list[float]]:
        backend, start = self._plan.backend, self._plan.start
        positives = [one.positives.sequences for one in self._tasks]
        model = Model(own.architecture, list(self._plan.datasets)).to(backend.device)
        if start:  # Of pairs, the first half.
            for layer, anchors in zip(model.kernel_layers, start.anchors, strict=True):
                layer.anchors.data[:] = torch.tensor(anchors[: len(layer.anchors)])
        elif own.pretraining:
            first = self._train(own.pretraining, self._sampler(own.pretraining), lambda _: None)[0]
            model.first_layer.load_state_dict(first.first_layer.state_dict())
            fit_later_layers(model, Sequences.join(positives), backend, self._rng)
        else:
            fit_first_layer(model, positives, self._rng)
        sample, curve = fit_heads(model, self.loss, sampler, own.shared, backend), []
        if own.shared.steps:
            curve = run_steps(model, self.loss, sampler, own, backend, sample, advance)
        _check_finite(model, curve)
        return model, curve


def _check_finite(model: Model, curve: list[float]) -> None:
    if not all(one.isfinite().all() for one in (torch.tensor(curve), *model.state_dict().values())):
        raise DataError("training diverged; try the default kernel, sigma and width")
