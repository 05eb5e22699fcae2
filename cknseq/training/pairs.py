"""Filters in reverse-complement pairs: the second half of them mirrors the first.

Under the max over strands, plain filters see only the sites on one strand. A pair sees both, and
trains at the cost of one filter.
"""

from dataclasses import replace

import torch

from cknseq.model.network import Model


@torch.no_grad()
def first_half(model: Model) -> Model:
    """A model of one filter from each pair, with both weights, on the mean of the strands."""
    (layer,) = model.architecture.layers
    layers = (replace(layer, filters=layer.filters // 2),)
    half = Model(replace(model.architecture, layers=layers, strands="mean"), model.tasks)
    half.to(model.head.weight.device)
    half.first_layer.anchors[:] = model.first_layer.anchors.chunk(2)[0]
    half.head.weight[:] = torch.add(*model.head.weight.chunk(2, dim=1))
    half.head.bias[:] = model.head.bias
    return half


@torch.no_grad()
def mirror(half: Model, model: Model, mirror_weight: float) -> None:
    """Fill `model` with the filters of `half` and their mirrors, which get a part of each weight.

    Its score is then a weighted mean of those of `half` on the better strand and on the other.
    """
    anchors, weight = half.first_layer.anchors, half.head.weight
    model.first_layer.anchors[:] = torch.cat([anchors, anchors.flip(1, 2)])
    model.head.weight[:] = torch.cat([(1 - mirror_weight) * weight, mirror_weight * weight], dim=1)
    model.head.bias[:] = half.head.bias
