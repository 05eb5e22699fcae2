"""The objective's gradient, and one optimiser step on it.

Only the pooled responses go through autograd. The rest is small and in closed form: as a
graph, its bookkeeping would take longer than the fused kernels do.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from cknseq.core import Exponential, KernelLayer
from cknseq.model.network import Model
from cknseq.training.adam import Adam


class Parameters(NamedTuple):
    """What is optimised; the head is v = weight / background and b = bias − Σ weight.

    A filter's mean response on random DNA, its background, changes by orders of magnitude as
    the filter sharpens. Relative to it, a step on a filter changes its shape and nothing else.
    """

    anchors: Tensor
    weight: Tensor
    bias: Tensor


class Learner:
    """Minimises the mean logistic loss + (ridge / 2) · vᵀ κ(ZᵀZ) v, with Z on the sphere."""

    @torch.no_grad()
    def __init__(self, model: Model, ridge: float, spread: Tensor) -> None:
        """`spread` is the standard deviation of each filter's pooled response."""
        self._model, self._layer, self._ridge = model, model.first_layer, ridge
        self._layer.anchors.copy_(self._layer.unit_anchors())
        background, _ = _background(self._layer)
        weight = model.head.weight[0] * background
        anchors = self._layer.anchors.detach().flatten(1)
        self.parameters = Parameters(anchors, weight, model.head.bias + weight.sum())
        # With these rates, a step on any weight moves the logits equally far.
        rates = 1.0, background / torch.maximum(spread, 0.01 * background), 1.0
        self._adam = Adam(self.parameters, rates)

    @torch.no_grad()
    def step(self, responses: Tensor, labels: Tensor, rate: float) -> Tensor:
        """Learn from the pooled responses of a batch, and give its logits."""
        logits, gradient = self.gradient(responses, labels)
        self._adam.step(gradient, rate)
        anchors = self.parameters.anchors
        anchors /= torch.linalg.vector_norm(anchors, dim=1, keepdim=True)
        return logits

    def gradient(self, responses: Tensor, labels: Tensor) -> tuple[Tensor, Parameters]:
        anchors, weight, bias = self.parameters
        background, log_background_slopes = _background(self._layer)
        head = weight / background

        scores = (responses @ head).view(len(labels), -1)
        combined, strand_shares = self._combine(scores)
        logits = combined + (bias - weight.sum())
        errors = (logits.sigmoid() - labels) / len(labels)
        by_score = (errors[:, None] * strand_shares).view(-1)

        gram, gram_slopes = self._layer.kernel.with_slope(anchors @ anchors.T)
        by_head = torch.addmv(by_score @ responses, gram, head, alpha=self._ridge)
        by_anchor = (gram_slopes @ (head[:, None] * anchors)) * self._ridge
        by_anchor.addcmul_(by_head[:, None], log_background_slopes, value=-1).mul_(head[:, None])
        by_anchor.addcmul_((by_anchor * anchors).sum(1, keepdim=True), anchors, value=-1)
        (through,) = torch.autograd.grad(responses, self._layer.anchors, by_score[:, None] * head)
        by_bias = errors.sum(0, keepdim=True)
        by_weight = by_head / background - by_bias
        return logits, Parameters(by_anchor.add_(through.flatten(1)), by_weight, by_bias)

    @torch.no_grad()
    def store_head(self) -> None:
        _, weight, bias = self.parameters
        self._model.head.weight[0] = weight / _background(self._layer)[0]
        self._model.head.bias[:] = bias - weight.sum()

    def _combine(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """The score of each sequence, and each strand's share in it."""
        if self._model.architecture.strands == "mean":
            return scores.mean(1), torch.full_like(scores, 1 / scores.shape[1])
        best, winners = scores.max(1)
        return best, torch.zeros_like(scores).scatter_(1, winners[:, None], 1)


def _background(layer: KernelLayer) -> tuple[Tensor, Tensor]:
    """Each unit filter's mean response on uniform DNA, and the gradient of its logarithm.

    Kernels other than the exponential vary too little to need it, and get a constant.
    """
    anchors = layer.anchors.detach()
    if not isinstance(layer.kernel, Exponential):
        return anchors.new_ones(len(anchors)), torch.zeros_like(anchors.flatten(1))
    _, letters, width = anchors.shape
    alpha = layer.kernel.alpha
    slope = alpha / math.sqrt(width)
    factors = (slope * anchors).exp_()
    totals = factors.sum(1, keepdim=True)
    constant = math.log(width) / 2 - alpha - width * math.log(letters)
    background = totals.log().sum((1, 2)).add_(constant).clamp_(min=-60).exp_()
    return background, factors.div_(totals).mul_(slope).flatten(1)
