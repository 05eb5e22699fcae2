"""Compiling hot loops with numba, and spreading them over threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile at the first call, release the GIL, and keep the machine code on disk."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return numba.njit(**options)(function)


def in_threads(work: Callable[[int, int], None], count: int, threads: int) -> None:
    """Call `work(start, stop)` on even shares of `range(count)`, side by side.

    These threads sleep when idle. numba's own pool spins, against torch's and against
    other jobs on the same cores.
    """
    shares = max(1, min(threads, count))
    first, *others = pairwise(count * share // shares for share in range(shares + 1))
    pending = [_pool().submit(work, *share) for share in others]
    try:
        work(*first)
    finally:
        wait(pending)
    for future in pending:
        future.result()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="cknseq")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits no threads.
