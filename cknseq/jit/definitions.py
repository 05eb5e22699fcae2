"""What the compilers are given: kernels' functions, primitives, and the types of arguments."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

Entry = Callable[[tuple[Any, ...], list[Any]], Any]  # Takes the arguments, and their `leaves`.

_BOOLEANS, _INTEGERS = (bool, np.bool_), (int, np.integer)
_CONTIGUOUS_AND_WRITABLE = 0x401  # Among numpy's flags.


class Definition:
    """The Python function of a kernel. `jit.kernel.Kernel` makes it callable."""

    def __init__(self, function: Callable[..., Any], shares_arrays: bool = False) -> None:
        self.function = function
        self.shares_arrays = shares_arrays

    def __repr__(self) -> str:
        return f"{self.function.__module__}.{self.function.__name__}"

    @property
    def result(self) -> Any:
        return self.function.__annotations__["return"]


class Primitive(NamedTuple):
    """An operation for kernels, which `generate` writes in LLVM's language.

    It gets a builder, and then arrays as pointers, integers in 64 bits and floats in 32.
    `jit.guards` checks its loads and stores.
    """

    result: Any
    generate: Callable[..., Any]


def primitive(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda generate: cast(Callable[..., Any], Primitive(result, generate))


def leaves(arguments: tuple[Any, ...]) -> list[Any]:
    """The arrays and numbers among the arguments, with tuples unpacked."""
    kinds_of(arguments, flat := list[Any]())
    return flat


def as_plain(number: Any) -> type:
    """The Python type as which a kernel gets a number."""
    if isinstance(number, _BOOLEANS):
        return bool
    return int if isinstance(number, _INTEGERS) else float


def kinds_of(values: tuple[Any, ...], flat: list[Any]) -> tuple[Any, ...]:
    """The key of their machine code, quickly. Also adds their arrays and numbers to `flat`."""
    kinds: list[Any] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            kinds += value.dtype, value.ndim, value.flags.num & _CONTIGUOUS_AND_WRITABLE
        elif isinstance(value, tuple):
            kinds.append(kinds_of(value, flat))
            continue
        elif isinstance(value, Definition):
            kinds.append(value)
            continue
        else:
            kinds.append(int if type(value) is int else as_plain(value))
        flat.append(value)
    return tuple(kinds)
