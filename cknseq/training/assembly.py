"""One model from filters that were trained apart: several widths, and reverse-complement pairs.

Under the max over strands, plain filters see only the sites on one strand. A pair sees both, and
trains at the cost of one filter, on the mean of the strands.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cknseq.backends.protocol import Backend
from cknseq.inference.scoring import strand_scores
from cknseq.model.architecture import Architecture
from cknseq.model.weights import Weights
from cknseq.sequences import Floats, Sequences


def averaged(members: Sequence[Weights]) -> Weights:
    """A model with the mean of their scores, but for windows at a sequence's very ends.

    The last is the widest. The others' anchors are padded with zeros, which match any letter, so
    their sigma must be larger by the fourth root of the ratio of the widths.
    """
    if len(members) == 1:
        return members[0]
    widest, anchors, heads = members[-1].architecture.layers[0], [], []
    for member in members:
        (layer,) = member.architecture.layers
        spare = widest.width - layer.width
        padding = (0, 0), (0, 0), (spare // 2, spare - spare // 2)
        anchors.append(np.pad(member.unit_anchors(), padding))
        factor = math.sqrt(layer.width / widest.width) * math.exp(widest.alpha - layer.alpha)
        heads.append(factor / len(members) * member.head)
    model = _with_filters(members[-1], members[-1].architecture, anchors, heads)
    return replace(model, bias=np.mean([member.bias for member in members], axis=0))


def on_one_strand(
    members: Sequence[Weights], sample: Sequences, backend: Backend
) -> tuple[Weights, ...]:
    """The members, each reverse-complemented if it prefers the other strand than the last one."""
    scores = (strand_scores(member, sample, backend) for member in members)
    gaps = [np.nan_to_num(np.diff(by_strand, axis=1)) for by_strand in scores]
    return tuple(
        replace(member, anchors=(member.anchors[0][:, ::-1, ::-1].copy(),))
        if (gap * gaps[-1]).sum() < 0
        else member
        for member, gap in zip(members, gaps, strict=True)
    )


def mirrored(half: Weights, mirror_weight: float) -> Weights:
    """The filters of `half` and their reverse complements, which get a part of each weight.

    Its score is then a weighted mean of those of `half` on the better strand and on the other.
    """
    anchors = [half.anchors[0], half.anchors[0][:, ::-1, ::-1]]
    heads = [(1 - mirror_weight) * half.head, mirror_weight * half.head]
    model = _with_filters(half, replace(half.architecture, strands="max"), anchors, heads)
    if half.profile is None:
        return model
    profiles = (1 - mirror_weight) * half.profile, mirror_weight * half.profile[:, ::-1]
    return replace(model, profile=np.concatenate(profiles, axis=2))


def _with_filters(
    model: Weights, architecture: Architecture, anchors: list[Floats], heads: list[Floats]
) -> Weights:
    head = np.concatenate(heads, axis=1)
    layers = (replace(architecture.layers[0], filters=head.shape[1]),)
    return replace(
        model,
        architecture=replace(architecture, layers=layers),
        anchors=(np.concatenate(anchors),),
        head=head,
        importance=np.zeros_like(head),
    )
