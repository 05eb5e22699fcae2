"""Calling a kernel: its machine code is chosen by the types of the arguments."""

import ctypes
import logging
import os
import pickle
from collections.abc import Callable
from functools import cache as once
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np

from cknseq.errors import CknseqError
from cknseq.jit import cache, machine
from cknseq.jit.ahead import turn_to_compile
from cknseq.jit.definitions import Definition, Entry, as_plain, kinds_of, leaves

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_C_TYPES: dict[Any, Any] = {bool: ctypes.c_bool, int: ctypes.c_int64, float: ctypes.c_double}
_FALLBACK = (
    "cknseq cannot keep compiled routines with this version of numba ({}), so every run compiles "
    "them anew. For a quick start, upgrade cknseq or install numba 0.68"
)
_loading = Lock()
compiler_failures: list[Exception] = []  # Those for which plain numba has stepped in.


def compiled(function: Function) -> Function:
    """Compile at the first call, release the GIL, and keep the machine code on disk."""
    return cast(Function, Kernel(function))


def compiled_to_share(function: Function) -> Function:
    """The same, for a kernel whose arrays other threads change meanwhile."""
    return cast(Function, Kernel(function, shares_arrays=True))


class Kernel(Definition):
    """A function that runs as machine code, which is loaded or compiled at the first call."""

    def __init__(self, function: Callable[..., Any], shares_arrays: bool = False) -> None:
        super().__init__(function, shares_arrays)
        self._entries: dict[tuple[Any, ...], Entry] = {}

    def __call__(self, *arguments: Any) -> Any:
        flat: list[Any] = []
        kinds = kinds_of(arguments, flat)
        return (self._entries.get(kinds) or self._load(kinds, arguments))(arguments, flat)

    def symbol(self, arguments: tuple[Any, ...]) -> str:
        code = self.function.__code__
        source = code.co_code, code.co_consts, code.co_names  # For kernels outside the package.
        return cache.symbol(repr(self), (source, kinds_of(arguments, [])))

    def machine_code(self, arguments: tuple[Any, ...]) -> bytes:
        name = self.symbol(arguments)
        if code := cache.read(name):
            return code
        machine.check_processor()
        cache.announce()
        with turn_to_compile(name):
            if not (code := cache.read(name)):
                from cknseq.jit.compiler import compile_entry

                cache.write(name, code := compile_entry(self, arguments, name))
        return code

    def _load(self, kinds: tuple[Any, ...], arguments: tuple[Any, ...]) -> Entry:
        with _loading:
            if kinds not in self._entries:
                self._entries[kinds] = self._entry(arguments)
        return self._entries[kinds]

    def _entry(self, arguments: tuple[Any, ...]) -> Entry:
        if os.environ.get("CKNSEQ_PLAIN_NUMBA") == "1":
            return self._plain_entry(arguments)
        try:
            return self._native_entry(arguments)
        except Exception as error:
            if not _may_be_numbas(error):
                raise
            entry = self._plain_entry(arguments)  # It fails too, if the kernel is at fault.
            if not compiler_failures:
                log.warning(_FALLBACK.format(f"{type(error).__name__}: {error}".splitlines()[0]))
            compiler_failures.append(error)
            return entry

    def _plain_entry(self, arguments: tuple[Any, ...]) -> Entry:
        machine.check_processor()
        from cknseq.jit.plain import plain_entry

        return plain_entry(self, arguments)

    def _native_entry(self, arguments: tuple[Any, ...]) -> Entry:
        outcome_type = _outcome_type(self.result)
        has_result = self.result is not None
        parameters = ctypes.POINTER(outcome_type), *map(_c_type, leaves(arguments))
        address = machine.load(self.symbol(arguments), self.machine_code(arguments))
        function = ctypes.CFUNCTYPE(ctypes.c_bool, *parameters)(address)

        def entry(_: tuple[Any, ...], flat: list[Any]) -> Any:
            if function(outcome := outcome_type(), *flat):
                raise self._error(ctypes.string_at(outcome.error, outcome.error_size))
            return outcome.result if has_result else None

        return entry

    def _error(self, pickled: bytes) -> BaseException:
        kind, arguments, place = pickle.loads(pickled)
        error = kind(*arguments)
        error.add_note('in {}, file "{}", line {}'.format(*place) if place else f"in {self}")
        return error


@once
def _outcome_type(result: Any) -> Any:
    """What machine code fills in: a pickled exception if it returns true, and else its result."""
    fields = {"error": ctypes.c_void_p, "error_size": ctypes.c_int64}
    fields["result"] = _C_TYPES[result or int]
    return type("Outcome", (ctypes.Structure,), {"_fields_": list(fields.items())})


def _may_be_numbas(error: BaseException | None) -> bool:
    """Whether numba may be at fault. Inside an import, an interrupt arrives wrapped."""
    if isinstance(error, CknseqError | MemoryError | KeyboardInterrupt | SystemExit):
        return False
    return error is None or _may_be_numbas(error.__cause__ or error.__context__)


def _c_type(value: Any) -> Any:
    return ctypes.py_object if isinstance(value, np.ndarray) else _C_TYPES[as_plain(value)]
