"""Other responses that derive the same kernel from the same lower one (4.1)."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from cknseq.core.derived.base import TOLERANCE, Kernel, Objects, independent, numbering
from cknseq.core.derived.layers import Derived, Sum
from cknseq.core.derived.responses import Average, Linear, Transformation
from cknseq.core.derived.templates import Templates

_RESIDUAL = 1e-7


def split(kernel: Derived, parts: Sequence[Sequence[int]] | None = None) -> Sum:
    """The kernel as a sum of kernels that have linear responses (4.1.1, 4.1.2).

    Args:
        parts: A partition of the templates' numbers into linearly independent sets. By default
            each template joins the first set that can take it.
    """
    templates = kernel.templates
    if parts is None:
        parts = _independent_parts(templates.inner(kernel.lower, templates))
    elif sorted(row for part in parts for row in part) != list(range(len(templates))):
        raise ValueError(f"parts must hold each number from 0 to {len(templates) - 1} once")

    def piece(part: Sequence[int]) -> Derived:
        return linear_stage(
            kernel.lower, templates.subset(part), lambda xs: kernel.responses(xs)[:, list(part)]
        )

    return Sum([piece(part) for part in parts])


def linear_stage(
    lower: Kernel, templates: Templates, values: Callable[[Objects], Tensor]
) -> Derived:
    """The kernel of the linear response that takes these values on independent templates."""
    gram = templates.inner(lower, templates)
    if not independent(gram):
        raise ValueError("the templates must be linearly independent under the lower kernel")
    response = Linear(templates, lambda xs: torch.linalg.solve(gram, values(xs), left=False))
    return Derived(lower, response, templates)


def with_response(
    kernel: Derived, response: Average | Linear, objects: Objects, lower_objects: Objects
) -> Derived:
    """The same kernel on `objects` from a linear response of your choice (4.1.4, 4.1.7).

    The new templates are of the second kind, and combine `lower_objects`.
    """
    if not isinstance(response, Average | Linear):
        raise ValueError("the new response must be an Average or a Linear")
    coefficients = _solve(
        response(objects, kernel.lower, Templates(lower_objects)),
        kernel.responses(objects),
        "no templates give this kernel: the new response has a linear dependency among the "
        "objects that the kernel lacks",
    )
    templates = Templates(lower_objects, coefficients.T, kernel.templates.measure)
    return Derived(kernel.lower, response, templates)


def as_average(kernel: Derived, objects: Objects, lower_objects: Objects) -> Derived:
    """The same responses on hashable `objects` from a weighted average (4.1.9).

    The templates stay. The transformations lead into `lower_objects`, and their weights may
    be negative. Raises ValueError exactly if no such average exists.
    """
    objects = list(dict.fromkeys(objects))
    matches = kernel.templates.at(kernel.lower, lower_objects).T
    wanted = kernel.responses(objects).T
    coefficients = _solve(
        matches, wanted, "the response is not linear on these templates: split it"
    )
    # An average hands out the same total weight for every object.
    total = coefficients.sum(0).mean()
    coefficients = _solve(
        torch.cat([matches, torch.ones_like(matches[:1])]),
        torch.cat([wanted, total.expand(1, len(objects))]),
        "no weighted average has these responses: the templates combine to a constant on the "
        "lower objects, and the responses do not",
    )
    numbers_of = numbering(objects)
    elsewhere = lower_objects[0]

    def send(number: int, target: Any) -> Transformation:
        return lambda x: target if numbers_of([x]) == [number] else elsewhere

    sending = [send(number, target) for target in lower_objects for number in range(len(objects))]
    # One constant map takes back all that the other objects' maps put on `elsewhere`.
    weights = torch.cat([coefficients.flatten(), (total - coefficients.sum())[None]])
    average = Average([*sending, lambda _: elsewhere], weights)
    return Derived(kernel.lower, average, kernel.templates)


def _independent_parts(gram: Tensor) -> list[list[int]]:
    parts: list[list[int]] = []
    # A zero template fits in no part, and draws no response (3.5.1).
    for row in gram.diag().nonzero().flatten().tolist():
        for part in parts:
            if independent(gram[[*part, row]][:, [*part, row]]):
                part.append(row)
                break
        else:
            parts.append([row])
    return parts


def _solve(matrix: Tensor, wanted: Tensor, complaint: str) -> Tensor:
    """The smallest X with matrix @ X = wanted."""
    solution = torch.linalg.pinv(matrix, rtol=TOLERANCE) @ wanted
    if (matrix @ solution - wanted).norm() > _RESIDUAL * wanted.norm():
        raise ValueError(complaint)
    return solution
