"""Compiling hot loops with numba, and keeping their machine code."""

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
from numba.core import event, serialize

from cknseq.errors import OutputError
from cknseq.files.writing import write_file

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Compiled code from these files becomes part of that from others.
_SHARED_SOURCES = "compiled.py", "fused/lanes.py", "fused/tables.py", "sequences/hashing.py"


def compiled(function: Function) -> Function:
    """Compile at the first call, release the GIL, and keep the machine code on disk."""
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return numba.njit(**_OPTIONS)(function)
    with suppress(AttributeError):  # With another layout, numba's own store goes on working.
        dispatcher._cache._cache_file = _Store(Path(dispatcher.stats.cache_path), function)
    return dispatcher


class _Store:
    """One whole file for each function and signature.

    numba's own store numbers its files in a shared index, so that jobs which start together may
    load each other's code. It also fails on a full disk and on a damaged file.
    """

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self._folder, self._name = folder, f"{function.__module__}.{function.__name__}"
        self._stamp = _stamp(function.__code__.co_filename)  # Now: an upgrade may come before use.

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        seal, body = content[:32], content[32:]
        return pickle.loads(body) if seal == self._seal(body) else None

    def save(self, key: Any, data: Any) -> None:
        body = serialize.dumps(data)
        with suppress(OutputError):
            write_file(self._path(key), [self._seal(body), body])

    def _path(self, key: Any) -> Path:
        kind = hashlib.sha256(repr((key[:2], sys.version_info[:2])).encode()).hexdigest()
        return self._folder / f"{self._name}-{kind[:16]}.nbc"

    def _seal(self, body: bytes) -> bytes:
        return hashlib.sha256(self._stamp + body).digest()


@cache
def _stamp(source: str) -> bytes:
    paths = [Path(source), *(Path(__file__).parent / name for name in _SHARED_SOURCES)]
    texts = [numba.__version__.encode(), *(path.read_bytes() for path in paths)]
    return hashlib.sha256(b"".join(texts)).digest()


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
