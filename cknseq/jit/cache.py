"""Machine code on disk: a checksummed file for each kernel, signature and processor."""

import hashlib
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from cknseq.errors import OutputError
from cknseq.files.naming import user_cache
from cknseq.files.writing import write_file
from cknseq.jit.machine import processor

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[1]
# Of every module, since kernels inline the functions and constants of others. It is read at once,
# since an upgrade may come before the first call.
_SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(_PACKAGE.rglob("*.py"))))).digest()


def symbol(name: str, kinds: tuple[Any, ...]) -> str:
    key = hashlib.sha256(repr((kinds, processor(), _PACKAGE)).encode()).hexdigest()
    return f"{name}.{key[:16]}"


def read(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            content = (folder / f"{name}.o").read_bytes()
            if content[:32] == _checksum(content[32:]):
                return content[32:]
    return None


def write(name: str, code: bytes) -> None:
    if folder := writable_folder():
        with suppress(OutputError):
            write_file(folder / f"{name}.o", [_checksum(code), code])


@cache
def announce() -> None:
    later = "later runs reuse them"
    if not writable_folder():
        later = "to keep them for later runs, set NUMBA_CACHE_DIR to a writable folder"
    log.info(f"compiling routines for this processor, which takes some seconds; {later}")


def _folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "cknseq")]
    return [_PACKAGE / "jit" / "__pycache__", user_cache() / "kernels"]


def writable_folder() -> Path | None:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def _checksum(code: bytes) -> bytes:
    return hashlib.sha256(_SOURCES + code).digest()
