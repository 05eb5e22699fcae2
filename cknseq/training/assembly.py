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
        anchors.append(
            np.pad(member.unit_anchors(), ((0, 0), (0, 0), (spare // 2, spare - spare // 2)))
        )
        factor = math.sqrt(layer.width / widest.width) * math.exp(widest.alpha - layer.alpha)
        heads.append(factor / len(members) * member.head)
    model = _with_filters(members[-1], members[-1].architecture, anchors, heads)
    return replace(model, bias=np.mean([one.bias for one in members], axis=0))


def on_one_strand(
    members: Sequence[Weights], sample: Sequences, backend: Backend
) -> tuple[Weights, ...]:
    """Reverse-complements those halves of pairs that prefer the other strand than the last one."""
    gaps = [np.nan_to_num(np.diff(strand_scores(one, sample, backend), axis=1)) for one in members]
    return tuple(
        one
        if (gap * gaps[-1]).sum() >= 0
        else replace(one, anchors=(one.anchors[0][:, ::-1, ::-1].copy(),))
        for one, gap in zip(members, gaps, strict=True)
    )


def mirrored(half: Weights, mirror_weight: float) -> Weights:
    """The filters of `half` and their reverse complements, which get a part of each weight.

    Its score is then a weighted mean of those of `half` on the better strand and on the other.
    """
    (anchors,), own = half.anchors, 1 - mirror_weight
    pairs = [anchors, anchors[:, ::-1, ::-1]], [own * half.head, mirror_weight * half.head]
    model = _with_filters(half, replace(half.architecture, strands="max"), *pairs)
    if half.profile is None:
        return model
    profiles = own * half.profile, mirror_weight * half.profile[:, ::-1]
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
