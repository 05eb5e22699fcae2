"""On a first run, spare cores compile the kernels of `discover` before it reaches them.

Other processes work through `jit.signatures`, and leave the machine code in the cache. Whoever
compiles a kernel holds its lock, in a folder of this run's own, so that no other job can stall it.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from cknseq.files.writing import exclusive
from cknseq.jit import cache

_MAX_PROCESSES = 3  # So many are done by the time that the run has trained.


class _Compilers(ExitStack):
    def __init__(self, count: int) -> None:
        super().__init__()
        self._count = count
        self._locks: str | None = None

    def lock(self, symbol: str) -> AbstractContextManager[object]:
        count, self._count = self._count, 0
        if count and cache.writable_folder():
            with suppress(OSError):  # The run compiles by itself what they do not.
                self._start(count)
        return exclusive(Path(self._locks, symbol)) if self._locks else nullcontext()

    def _start(self, count: int) -> None:
        self._locks = self.enter_context(TemporaryDirectory(prefix="cknseq-"))
        command = [sys.executable, "-P", "-m", "cknseq.jit.signatures", self._locks]
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        null = subprocess.DEVNULL
        for _ in range(count):
            process = subprocess.Popen(
                command, stdin=null, stdout=null, stderr=null, env=os.environ | settings
            )
            self.callback(self.enter_context(process).kill)


_at_work: list[_Compilers] = []


@contextmanager
def compiling_ahead(threads: int) -> Iterator[None]:
    """Let other processes compile, from the moment that a kernel is missing from the cache."""
    with _Compilers(min(threads - 1, _MAX_PROCESSES)) as compilers:
        _at_work.append(compilers)
        compilers.callback(_at_work.remove, compilers)
        yield


def turn_to_compile(symbol: str) -> AbstractContextManager[object]:
    """The lock of a kernel, which waits while another process compiles it."""
    return _at_work[-1].lock(symbol) if _at_work else nullcontext()
