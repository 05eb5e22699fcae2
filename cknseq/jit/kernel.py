"""Calling a kernel: its machine code is chosen by the types of the arguments."""

import ctypes
from collections.abc import Callable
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


def compiled_to_share(function: Function) -> Function:
    """The same, for a kernel whose arrays other threads change meanwhile."""
    return cast(Function, Kernel(function, shares_arrays=True))


class Primitive(NamedTuple):
    """An operation for kernels, which `generate` writes in LLVM's language.

    It gets a builder, and then arrays as pointers, integers in 64 bits and floats in 32.
    """

    result: Any
    generate: Callable[..., Any]


def primitive(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda generate: cast(Callable[..., Any], Primitive(result, generate))


class Kernel:
    def __init__(self, function: Callable[..., Any], shares_arrays: bool = False) -> None:
        self.function, self.shares_arrays = function, shares_arrays
        self._entries: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __repr__(self) -> str:
        return f"{self.function.__module__}.{self.function.__name__}"

    def __call__(self, *arguments: Any) -> Any:
        flat: list[Any] = []
        kinds = _kinds(arguments, flat)
        return (self._entries.get(kinds) or self._load(kinds, arguments))(*flat)

    def _load(self, kinds: tuple[Any, ...], arguments: tuple[Any, ...]) -> Callable[..., Any]:
        result = _C_TYPES[self.function.__annotations__["return"]]
        with _loading:
            if kinds not in self._entries:
                name = cache.symbol(repr(self), (self.function.__code__.co_code, kinds))
                address = machine.load(name, self._code(name, arguments))
                signature = ctypes.CFUNCTYPE(result, *map(_c_type, leaves(arguments)))
                self._entries[kinds] = signature(address)
        return self._entries[kinds]

    def _code(self, name: str, arguments: tuple[Any, ...]) -> bytes:
        if (code := cache.read(name)) is None:
            cache.announce()
            from cknseq.jit.compiler import compile_entry

            code = compile_entry(self, arguments, name)
            cache.write(name, code)
        return code


def leaves(arguments: tuple[Any, ...]) -> list[Any]:
    _kinds(arguments, flat := list[Any]())
    return flat


def as_plain(number: Any) -> type:
    """The Python type as which a kernel gets a number."""
    if isinstance(number, _BOOLEANS):
        return bool
    return int if isinstance(number, _INTEGERS) else float


def _kinds(values: tuple[Any, ...], flat: list[Any]) -> tuple[Any, ...]:
    """Also adds their arrays and numbers to `flat`. It runs at every call, and must be quick."""
    kinds: list[Any] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            kinds += value.dtype, value.ndim, value.flags.c_contiguous
        elif isinstance(value, tuple):
            kinds.append(_kinds(value, flat))
            continue
        elif isinstance(value, Kernel):
            kinds.append(value)
            continue
        else:
            kinds.append(int if type(value) is int else as_plain(value))
        flat.append(value)
    return tuple(kinds)


def _c_type(value: Any) -> Any:
    return ctypes.py_object if isinstance(value, np.ndarray) else _C_TYPES[as_plain(value)]
