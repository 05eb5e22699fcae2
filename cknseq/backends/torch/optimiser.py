"""The objective's gradient, and one optimiser step on it.

Only the pooled responses go through autograd. The rest is small and in closed form: as a
graph, its bookkeeping would take longer than the table kernels do.
"""

import math
from typing import Self

import torch
from torch import Tensor

from cknseq.backends.protocol import Backend, Batches, Objective
from cknseq.backends.torch.adam import Adam
from cknseq.backends.torch.threads import torch_threads
from cknseq.core import Exponential
from cknseq.model.layers import LetterLayer
from cknseq.model.network import Model
from cknseq.model.weights import Weights
from cknseq.sequences import Floats


class TorchOptimiser:
    """Minimises the mean over tasks of the loss + (ridge / 2) · vᵀ κ(ZᵀZ) v, for unit Z.

    Its `parameters` are the last layer's anchors, a weight, a bias and any lower layers' anchors.
    A task's head is v = weight / background and b = bias − Σ weight. A filter's background, its
    mean response on random letters, changes by orders of magnitude as the filter sharpens.
    Relative to it, a step on a filter changes its shape and nothing else.
    """

    @torch.no_grad()
    def __init__(
        self, model: Model, objective: Objective, sample: Tensor, backend: Backend
    ) -> None:
        self.objective, self._backend, tasks = objective, backend, len(model.tasks)
        *lower, self._layer = model.kernel_layers
        self._model, self._leaves = model, [layer.anchors for layer in (self._layer, *lower)]
        for layer in model.kernel_layers:
            layer.anchors.copy_(layer.unit_anchors())
        columns = model.head.weight.new_tensor([objective.ridges, objective.task_rates]).T
        self.ridges, spread = columns[:, :1] / tasks, sample.std(0)
        means = torch.maximum(sample.mean(0), 0.01 * spread + 1e-20)
        self._fixed_background = means if lower else torch.ones_like(spread)
        background, _ = self._background()
        weight = model.head.weight * background
        anchors, *others = self._anchors = [leaf.detach().flatten(1) for leaf in self._leaves]
        self.parameters = [anchors, weight, model.head.bias + weight.sum(1), *others]
        # With these rates, a step on any weight moves the outputs equally far.
        rates = background / torch.maximum(spread, 0.01 * background)
        # All heads take one step together, and each a step of its own: a short one on few data.
        self.shared_rates = rates if tasks > 1 else torch.zeros_like(rates)
        own_rates = rates * columns[:, 1:] if tasks > 1 else rates
        self.rates: list[Tensor | float] = [objective.filter_rates[-1], own_rates, 1.0]
        self.rates += objective.filter_rates[:-1]
        self._shared_adam = Adam([torch.zeros_like(rates)], [self.shared_rates])
        self._adam = Adam(self.parameters, self.rates)

    @classmethod
    def of(cls, model: Weights, objective: Objective, sample: Floats, backend: Backend) -> Self:
        module, responses = Model.from_weights(model), torch.from_numpy(sample)
        return cls(module.to(backend.device), objective, responses.to(backend.device), backend)

    def run(self, batches: Batches) -> Floats:
        with torch_threads(self._backend.torch_threads), torch.enable_grad():
            return self.steps(batches).cpu().numpy()

    def steps(self, batches: Batches) -> Tensor:
        size = batches.tasks.shape[1] * self._model.architecture.strand_count
        pooler = self._model.prepare(batches.sequences, self._backend)
        arrays = batches.tasks, batches.targets, batches.weights, batches.offsets
        columns, outputs = [torch.from_numpy(array).to(self.ridges.device) for array in arrays], []
        for step, rate in enumerate(batches.rates):
            responses = self._model.pooled(pooler, step * size, (step + 1) * size)
            output, gradients = self.gradient(responses, *(column[step] for column in columns))
            self._descend(gradients, rate)
            outputs.append(output)
        return torch.stack(outputs)

    @torch.no_grad()
    def _descend(self, gradients: list[Tensor], rate: float) -> None:
        if len(self.ridges) > 1:
            self.parameters[1].sub_(*self._shared_adam.moves([gradients[1].sum(0)], rate))
        self._adam.step(gradients, rate)
        for anchors in self._anchors:
            anchors /= torch.linalg.vector_norm(anchors, dim=1, keepdim=True)

    @torch.no_grad()
    def gradient(
        self, responses: Tensor, tasks: Tensor, targets: Tensor, weights: Tensor, offsets: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        anchors, weight, bias = self.parameters[:3]
        background, log_background_slopes = self._background()
        heads, count = weight / background, len(targets)
        # A product with this picks each sequence's task, and one with its transpose sums by task.
        members = weight.new_zeros(count, len(weight)).scatter_(1, tasks[:, None], 1)

        own_heads, by_strand = (members @ heads)[:, None], responses.view(count, -1, len(anchors))
        combined, strand_weights = self._combine((by_strand * own_heads).sum(2))
        outputs = torch.addmv(combined, members, bias - weight.sum(1))
        errors = self.objective.loss.slope(outputs + offsets, targets, weights) / count
        by_score = (errors[:, None] * strand_weights)[..., None]

        gram, gram_slopes = self._layer.kernel.with_slope(anchors @ anchors.T)
        penalised = self.ridges * heads
        by_head = torch.addmm(members.T @ (by_score * by_strand).sum(1), penalised, gram)
        by_anchor = (penalised.T @ heads).mul_(gram_slopes) @ anchors
        by_anchor.addcmul_((by_head * heads).sum(0)[:, None], log_background_slopes, value=-1)
        by_anchor.addcmul_((by_anchor * anchors).sum(1, keepdim=True), anchors, value=-1)
        by_response = (by_score * own_heads).view_as(responses)
        through, *by_lower = (
            by_leaf.flatten(1)
            for by_leaf in torch.autograd.grad(responses, self._leaves, by_response)
        )
        by_bias = errors @ members
        by_weight = by_head / background - by_bias[:, None]
        return outputs, [by_anchor.add_(through), by_weight, by_bias, *by_lower]

    @torch.no_grad()
    def model(self) -> Weights:
        weight, bias = self.parameters[1:3]
        self._model.head.weight[:] = weight / self._background()[0]
        self._model.head.bias[:] = bias - weight.sum(1)
        return self._model.to_weights()

    def _combine(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """The score of each sequence, and each strand's weight in it."""
        weights = torch.full_like(scores, self.objective.weaker_strand)
        weights.scatter_(1, scores.argmax(1, keepdim=True), 1 - self.objective.weaker_strand)
        return (weights * scores).sum(1), weights

    def _background(self) -> tuple[Tensor, Tensor]:
        """Each unit filter's background, and the gradient of its logarithm.

        Other kernels than the exponential and later layers vary less, and get a constant.
        """
        layer, anchors = self._layer, self._layer.anchors.detach()
        if not (isinstance(layer, LetterLayer) and isinstance(layer.kernel, Exponential)):
            return self._fixed_background, torch.zeros_like(anchors.flatten(1))
        products = anchors if layer.embedding is None else layer.embedding @ anchors
        (_, letters, width), alpha = products.shape, layer.kernel.alpha
        slope = alpha / math.sqrt(width)
        factors = (slope * products).exp_()
        totals = factors.sum(1, keepdim=True)
        constant = math.log(width) / 2 - alpha - width * math.log(letters)
        background = totals.log().sum((1, 2)).add_(constant).clamp_(min=-60).exp_()
        return background, layer.embed(factors.div_(totals).mul_(slope)).flatten(1)
