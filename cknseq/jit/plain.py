"""Kernels through `numba.njit`: for debugging, and for a numba that `jit.compiler` cannot use.

Nothing is kept on disk, since numba's cache overlooks changes to the kernels that one calls.
"""

from functools import cache
from typing import Any

import numba
import numpy as np

from cknseq.jit.definitions import Definition, Entry, as_plain
from cknseq.jit.intrinsics import for_numba, jit_enabled


def plain_entry(kernel: Definition, arguments: tuple[Any, ...]) -> Entry:
    with jit_enabled():
        function = _dispatcher(kernel).compile(tuple(map(numba.typeof, _converted(arguments))))

    def entry(arguments: tuple[Any, ...], _: list[Any]) -> Any:
        value = function(*_converted(arguments))
        return None if kernel.result is None else kernel.result(value)

    return entry


@cache
def _dispatcher(kernel: Definition) -> Any:
    return numba.njit(for_numba(kernel, _dispatcher), nogil=True, error_model="numpy")


def _converted(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(_converted, value))
    if isinstance(value, Definition):
        return _dispatcher(value)
    return value if isinstance(value, np.ndarray) else as_plain(value)(value)
