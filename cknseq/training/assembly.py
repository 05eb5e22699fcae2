"""One model from filters that were trained apart: several widths, and reverse-complement pairs.

Under the max over strands, plain filters see only the sites on one strand. A pair sees both, and
trains at the cost of one filter, on the mean of the strands.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch.nn.functional import pad

from cknseq.model.architecture import Architecture
from cknseq.model.network import Model


@torch.no_grad()
def averaged(members: Sequence[Model]) -> Model:
    """A new model with the mean of their scores, but for windows at a sequence's very ends.

    The last is the widest. The others' anchors are padded with zeros, which match any letter, so
    their sigma must be larger by the fourth root of the ratio of the widths.
    """
    if len(members) == 1:
        return Model.from_weights(members[0].to_weights()).to(members[0].head.weight.device)
    widest, anchors, heads = members[-1].architecture.layers[0], [], []
    for member in members:
        (layer,) = member.architecture.layers
        spare = widest.width - layer.width
        anchors.append(pad(member.first_layer.unit_anchors(), (spare // 2, spare - spare // 2)))
        factor = math.sqrt(layer.width / widest.width) * math.exp(widest.alpha - layer.alpha)
        heads.append(factor / len(members) * member.head.weight)
    model = _like(members[-1], members[-1].architecture, sum(map(len, anchors)))
    model.first_layer.anchors[:], model.head.weight[:] = torch.cat(anchors), torch.cat(heads, 1)
    model.head.bias[:] = torch.stack([one.head.bias for one in members]).mean(0)
    return model


@torch.no_grad()
def mirrored(half: Model, mirror_weight: float) -> Model:
    """The filters of `half` and their reverse complements, which get a part of each weight.

    Its score is then a weighted mean of those of `half` on the better strand and on the other.
    """
    anchors, weight, own = half.first_layer.anchors, half.head.weight, 1 - mirror_weight
    model = _like(half, replace(half.architecture, strands="max"), 2 * len(anchors))
    model.first_layer.anchors[:] = torch.cat([anchors, anchors.flip(1, 2)])
    model.head.weight[:] = torch.cat([own * weight, mirror_weight * weight], dim=1)
    model.head.bias[:] = half.head.bias
    if half.architecture.bins > 1:
        model.profile[:] = torch.cat([own * half.profile, mirror_weight * half.profile.flip(1)], 2)
    return model


def _like(model: Model, architecture: Architecture, filters: int) -> Model:
    layers = (replace(architecture.layers[0], filters=filters),)
    return Model(replace(architecture, layers=layers), model.tasks).to(model.head.weight.device)
