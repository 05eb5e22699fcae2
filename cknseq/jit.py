"""Compiling hot loops with numba, and caching their machine code."""

import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching, event, serialize
from numba.core.runtime import rtsys

from cknseq.errors import OutputError
from cknseq.files.writing import write_file

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile at the first call, release the GIL, and keep the machine code on disk."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable.
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """One checksummed file for each function and signature.

    numba's own cache numbers its files in a shared index, so jobs that start together may load
    each other's code. It also fails on a full disk, and imports the whole compiler and SciPy on a
    hit. Replacing it takes private attributes, so pyproject.toml bounds numba's version.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._stem = f"{function.__module__}.{function.__name__}"
        # Read now, since an upgrade may come before the first call.
        self._source = _package_digest() + Path(function.__code__.co_filename).read_bytes()

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            content = self._path(signature, context.codegen()).read_bytes()
            if content[:32] == self._checksum(content[32:]):
                rtsys.initialize(context)
                return self._impl.rebuild(context, pickle.loads(content[32:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        body = serialize.dumps(self._impl.reduce(result))
        with suppress(OutputError):
            write_file(self._path(signature, result.codegen), [self._checksum(body), body])

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = repr((signature, codegen.magic_tuple(), sys.version_info[:2])).encode()
        return Path(self.cache_path, f"{self._stem}-{hashlib.sha256(key).hexdigest()[:16]}.nbc")

    def _checksum(self, body: bytes) -> bytes:
        return hashlib.sha256(self._source + body).digest()


@cache
def _package_digest() -> bytes:
    """Of every module, since compiled code inlines the functions and constants of others."""
    sources = map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join([numba.__version__.encode(), *sources])).digest()


class _Announcer(event.Listener):  # type: ignore[misc]
    has_spoken = False

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if not self.has_spoken and dispatcher.py_func.__module__.startswith("cknseq."):
            self.has_spoken = True
            later = "later runs reuse them"
            if not dispatcher.stats.cache_path:
                later = "to keep them for later runs, set NUMBA_CACHE_DIR to a writable folder"
            log.info(f"compiling routines for this processor, which takes some seconds; {later}")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
