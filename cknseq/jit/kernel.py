"""Calling a kernel: its machine code is chosen by the types of the arguments."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from threading import Lock
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from cknseq.jit import cache, machine

Function = TypeVar("Function", bound=Callable[..., Any])

_C_TYPES: dict[Any, Any] = {
    None: None,
    bool: ctypes.c_bool,
    int: ctypes.c_int64,
    float: ctypes.c_double,
}
_BOOLEANS, _INTEGERS = (bool, np.bool_), (int, np.integer)
_loading = Lock()


def compiled(function: Function) -> Function:
    """Compile at the first call, release the GIL, and keep the machine code on disk."""
    return cast(Function, Kernel(function))


class Primitive(NamedTuple):
    """An operation for kernels, which `generate` writes in LLVM's language.

    It gets a builder, and then arrays as pointers, integers in 64 bits and floats in 32.
    """

    result: Any
    generate: Callable[..., Any]


def primitive(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda generate: cast(Callable[..., Any], Primitive(result, generate))


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._entries: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        kinds = tuple(map(_kind, arguments))
        return (self._entries.get(kinds) or self._load(kinds, arguments))(*arguments)

    def _load(self, kinds: tuple[Any, ...], arguments: tuple[Any, ...]) -> Callable[..., Any]:
        result = _C_TYPES[self.function.__annotations__["return"]]
        with _loading:
            if kinds not in self._entries:
                name = cache.symbol(self.function, kinds)
                address = machine.load(name, self._code(name, arguments))
                entry = ctypes.CFUNCTYPE(result, *map(_c_type, leaves(arguments)))(address)
                is_flat = not any(isinstance(one, tuple) for one in arguments)
                self._entries[kinds] = entry if is_flat else lambda *nested: entry(*leaves(nested))
        return self._entries[kinds]

    def _code(self, name: str, arguments: tuple[Any, ...]) -> bytes:
        if (code := cache.read(name)) is None:
            cache.announce()
            from cknseq.jit.compiler import compile_entry

            code = compile_entry(self.function, arguments, name)
            cache.write(name, code)
        return code


def leaves(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, tuple):
            yield from leaves(value)
        else:
            yield value


def as_plain(number: Any) -> type:
    """The Python type as which a kernel gets a number."""
    if isinstance(number, _BOOLEANS):
        return bool
    return int if isinstance(number, _INTEGERS) else float


def _kind(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous
    return (type(value), *map(_kind, value)) if isinstance(value, tuple) else as_plain(value)


def _c_type(value: Any) -> Any:
    return ctypes.py_object if isinstance(value, np.ndarray) else _C_TYPES[as_plain(value)]
