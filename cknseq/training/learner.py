"""The objective's gradient, and one optimiser step on it.

Only the pooled responses go through autograd. The rest is small and in closed form: as a
graph, its bookkeeping would take longer than the fused kernels do.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cknseq.core import Exponential
from cknseq.fused.backend import Pooler
from cknseq.fused.letters import LetterLayer
from cknseq.model.network import Model
from cknseq.sequences.collection import Indices
from cknseq.training.adam import Adam
from cknseq.training.recipe import Recipe
from cknseq.training.sampling import alternating_labels


class Lesson(NamedTuple):
    """The batches of several steps. The arrays are (steps, sequences): see `Targets`."""

    pooler: Pooler
    tasks: Indices
    weights: NDArray[np.float32]
    priors: NDArray[np.float32]
    rates: Sequence[float]


class Targets(NamedTuple):
    """For each sequence: 1 or 0, its task, its weight in the loss, and the log odds of its task."""

    labels: Tensor
    tasks: Tensor
    weights: Tensor
    priors: Tensor


class Learner:
    """Minimises the mean over tasks of logistic loss + (ridge / 2) · vᵀ κ(ZᵀZ) v, for unit Z.

    Its `parameters` are the last layer's anchors, a weight, a bias and any lower layers' anchors.
    A task's head is v = weight / background and b = bias − Σ weight. A filter's background, its
    mean response on random letters, changes by orders of magnitude as the filter sharpens.
    Relative to it, a step on a filter changes its shape and nothing else.
    """

    @torch.no_grad()
    def __init__(
        self,
        model: Model,
        recipes: Sequence[Recipe],
        recipe: Recipe,
        sample: Tensor,
    ) -> None:
        """`recipes` are the tasks' own, and `sample` holds some pooled responses."""
        # What the strand with the lower score counts. A pair's mirror acts as such a share.
        self.loser_share = 0.5 if model.architecture.strands == "mean" else 0.0
        if recipe.mirror_share:
            self.loser_share = recipe.mirror_share
        *lower, self._layer = model.kernel_layers
        self._model, self._leaves = model, [layer.anchors for layer in (self._layer, *lower)]
        for layer in model.kernel_layers:
            layer.anchors.copy_(layer.unit_anchors())
        columns = model.head.weight.new_tensor([[one.ridge, one.own_rate] for one in recipes])
        self.ridges, spread = columns[:, :1] / len(recipes), sample.std(0)
        self._usual = (
            torch.maximum(sample.mean(0), 0.01 * spread + 1e-20)
            if lower
            else torch.ones_like(spread)
        )
        background, _ = self._background()
        weight = model.head.weight * background
        anchors, *others = self._anchors = [leaf.detach().flatten(1) for leaf in self._leaves]
        self.parameters = [anchors, weight, model.head.bias + weight.sum(1), *others]
        # With these rates, a step on any weight moves the logits equally far.
        rates = background / torch.maximum(spread, 0.01 * background)
        # All heads take one step together, and each a step of its own: a short one on few data.
        self.shared_rates = rates if len(recipes) > 1 else torch.zeros_like(rates)
        own_rates = rates * columns[:, 1:] if len(recipes) > 1 else rates
        self.rates: list[Tensor | float] = [recipe.filter_rates[-1], own_rates, 1.0]
        self.rates += recipe.filter_rates[:-1]
        self._together = Adam([torch.zeros_like(rates)], [self.shared_rates])
        self._adam = Adam(self.parameters, self.rates)

    def learn(self, lesson: Lesson) -> Tensor:
        """Take a step on each batch, and give their logits."""
        device, size = str(self.ridges.device), lesson.tasks.shape[1]
        labels, rows = (
            alternating_labels(size // 2, device),
            size * self._model.architecture.strand_count,
        )
        arrays = lesson.tasks, lesson.weights, lesson.priors
        columns = [torch.from_numpy(one).to(device) for one in arrays]
        logits = []
        for batch, rate in enumerate(lesson.rates):
            responses = self._model.pooled(lesson.pooler, batch * rows, (batch + 1) * rows)
            targets = Targets(labels, *(column[batch] for column in columns))
            logits.append(self._step(responses, targets, rate))
        return torch.stack(logits)

    @torch.no_grad()
    def _step(self, responses: Tensor, targets: Targets, rate: float) -> Tensor:
        logits, gradients = self.gradient(responses, targets)
        if len(self.ridges) > 1:
            self.parameters[1].sub_(*self._together.moves([gradients[1].sum(0)], rate))
        self._adam.step(gradients, rate)
        for anchors in self._anchors:
            anchors /= torch.linalg.vector_norm(anchors, dim=1, keepdim=True)
        return logits

    def gradient(self, responses: Tensor, targets: Targets) -> tuple[Tensor, list[Tensor]]:
        anchors, weight, bias = self.parameters[:3]
        background, log_background_slopes = self._background()
        heads, count = weight / background, len(targets.labels)
        # A product with this picks each sequence's task, and one with its transpose sums by task.
        members = weight.new_zeros(count, len(weight)).scatter_(1, targets.tasks[:, None], 1)

        own_heads, by_strand = (members @ heads)[:, None], responses.view(count, -1, len(anchors))
        combined, strand_shares = self._combine((by_strand * own_heads).sum(2))
        logits = torch.addmv(combined, members, bias - weight.sum(1))
        errors = ((logits + targets.priors).sigmoid() - targets.labels) * targets.weights / count
        by_score = (errors[:, None] * strand_shares)[..., None]

        gram, gram_slopes = self._layer.kernel.with_slope(anchors @ anchors.T)
        penalised = self.ridges * heads
        by_head = torch.addmm(members.T @ (by_score * by_strand).sum(1), penalised, gram)
        by_anchor = (penalised.T @ heads).mul_(gram_slopes) @ anchors
        by_anchor.addcmul_((by_head * heads).sum(0)[:, None], log_background_slopes, value=-1)
        by_anchor.addcmul_((by_anchor * anchors).sum(1, keepdim=True), anchors, value=-1)
        by_response = (by_score * own_heads).view_as(responses)
        through, *by_lower = (
            one.flatten(1) for one in torch.autograd.grad(responses, self._leaves, by_response)
        )
        by_bias = errors @ members
        by_weight = by_head / background - by_bias[:, None]
        return logits, [by_anchor.add_(through), by_weight, by_bias, *by_lower]

    @torch.no_grad()
    def store_head(self) -> None:
        weight, bias = self.parameters[1:3]
        self._model.head.weight[:] = weight / self._background()[0]
        self._model.head.bias[:] = bias - weight.sum(1)

    def _combine(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """The score of each sequence, and each strand's share in it."""
        shares = torch.full_like(scores, self.loser_share)
        shares.scatter_(1, scores.argmax(1, keepdim=True), 1 - self.loser_share)
        return (shares * scores).sum(1), shares

    def _background(self) -> tuple[Tensor, Tensor]:
        """Each unit filter's background, and the gradient of its logarithm.

        Other kernels than the exponential and later layers vary less, and get a constant.
        """
        layer, anchors = self._layer, self._layer.anchors.detach()
        if not (isinstance(layer, LetterLayer) and isinstance(layer.kernel, Exponential)):
            return self._usual, torch.zeros_like(anchors.flatten(1))
        products = anchors if layer.embedding is None else layer.embedding @ anchors
        (_, letters, width), alpha = products.shape, layer.kernel.alpha
        slope = alpha / math.sqrt(width)
        factors = (slope * products).exp_()
        totals = factors.sum(1, keepdim=True)
        constant = math.log(width) / 2 - alpha - width * math.log(letters)
        background = totals.log().sum((1, 2)).add_(constant).clamp_(min=-60).exp_()
        return background, layer.embed(factors.div_(totals).mul_(slope)).flatten(1)
