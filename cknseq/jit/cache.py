"""Compiled code on disk: a file for each kernel, signature, processor and compiler.

A checksum ties a file to its name and to the package's sources. It tells damage, not forgery, so
only code that no other user can have written is loaded.
"""

import hashlib
import logging
import os
import stat
import sys
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from cknseq.errors import OutputError
from cknseq.files.naming import user_cache
from cknseq.files.writing import write_file
from cknseq.jit.machine import processor

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[1]
# Of every module, since kernels inline the functions and constants of others. It is read at once,
# since an upgrade may come before the first call.
_SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(_PACKAGE.rglob("*.py"))))).digest()
_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH


def symbol(name: str, signature: tuple[Any, ...]) -> str:
    checks = os.environ.get("NUMBA_BOUNDSCHECK")
    key = repr((signature, processor(), _versions(), checks, _PACKAGE))
    return f"{name}.{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def read(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            if _is_trusted(folder.stat()):
                with (folder / f"{name}.o").open("rb") as file:
                    checksum, code = file.read(32), file.read()
                    if _is_trusted(os.fstat(file.fileno())) and checksum == _checksum(name, code):
                        return code
    return None


def write(name: str, code: bytes) -> None:
    if folder := writable_folder():
        with suppress(OutputError, OSError):
            write_file(path := folder / f"{name}.o", [_checksum(name, code), code])
            path.chmod(path.stat().st_mode & ~_OTHERS_WRITE)


@cache
def announce() -> None:
    later = "later runs reuse them"
    if not writable_folder():
        later = "to keep them for later runs, set NUMBA_CACHE_DIR to a writable folder"
        for folder in filter(os.path.isdir, _folders()):
            if os.access(folder, os.W_OK):
                log.warning(
                    f"other users can write to {folder}, so no compiled code is kept or loaded "
                    "there; if you trust them, set CKNSEQ_SHARED_CACHE=1"
                )
                later += " of your own"
                break
    log.info(f"compiling routines for this processor, which takes some seconds; {later}")


def writable_folder() -> Path | None:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(0o777 if _is_shared() else 0o755, parents=True, exist_ok=True)
            if os.access(folder, os.W_OK) and _is_trusted(folder.stat()):
                return folder
    return None


def _folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "cknseq")]
    return [_PACKAGE / "jit" / "__pycache__", user_cache() / "kernels"]


def _is_shared() -> bool:
    return os.environ.get("CKNSEQ_SHARED_CACHE") == "1"


def _is_trusted(status: os.stat_result) -> bool:
    """Whether only this user, root or the package's owner can write it. Windows has no modes."""
    if _is_shared() or not hasattr(os, "geteuid"):
        return True
    owners = os.geteuid(), 0, _PACKAGE.stat().st_uid
    return status.st_uid in owners and not status.st_mode & _OTHERS_WRITE


@cache
def _versions() -> tuple[Any, ...]:
    python = sys.implementation.cache_tag, object.__basicsize__
    return _numba_version(), llvmlite.__version__, llvm.llvm_version_info, np.__version__, python


def _numba_version() -> str:
    """The text of the file that states it, which is much quicker than the package's metadata."""
    if (spec := find_spec("numba")) and spec.origin:
        with suppress(OSError):
            return Path(spec.origin).with_name("_version.py").read_text("utf-8")
    from importlib.metadata import version

    return version("numba")


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(_SOURCES + name.encode() + b"\0" + code).digest()
