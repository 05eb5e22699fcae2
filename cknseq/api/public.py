"""Public functions whose keywords are declared as a class of options."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Keywords = ParamSpec("Keywords")
Arguments = TypeVar("Arguments")
Result = TypeVar("Result")


def public(
    arguments: Callable[Keywords, Arguments], order: str = ""
) -> Callable[[Callable[[Arguments], Result]], Callable[Keywords, Result]]:
    """Turn a function of one `arguments` object into a function of that class's fields.

    `help()`, `inspect.signature` and type checkers all see the fields as its parameters.

    Args:
        order: The order of the keywords in `help()`. One that is not named follows the field
            before it.
    """

    def decorate(work: Callable[[Arguments], Result]) -> Callable[Keywords, Result]:
        signature = inspect.signature(work).replace(parameters=_ordered(arguments, order.split()))

        @wraps(work)
        def function(*args: Keywords.args, **kwargs: Keywords.kwargs) -> Result:
            try:
                signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{work.__name__}() {error}") from None
            return work(arguments(*args, **kwargs))

        vars(function)["__signature__"] = signature
        function.__annotations__ = {
            name: parameter.annotation for name, parameter in signature.parameters.items()
        } | {"return": signature.return_annotation}
        return function

    return decorate


def _ordered(arguments: Callable[..., Any], order: list[str]) -> list[inspect.Parameter]:
    parameters = inspect.signature(arguments).parameters
    ranks, rank = {}, -1
    for name in parameters:
        ranks[name] = rank = order.index(name) if name in order else rank
    return sorted(parameters.values(), key=lambda parameter: ranks[parameter.name])
