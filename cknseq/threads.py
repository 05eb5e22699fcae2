"""Spreading compiled loops over threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from itertools import pairwise
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_handing_over = Lock()


def in_threads(work: Callable[[int, int], None], count: int, threads: int) -> None:
    """Call `work(start, stop)` on equal chunks of `range(count)`, side by side.

    These threads sleep when idle. numba's own pool spins, against torch's and against
    other jobs on the same cores.
    """
    chunks = max(1, min(threads, count))
    first, *others = pairwise(count * chunk // chunks for chunk in range(chunks + 1))
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
    inboxes = [_helper(number) for number in range(len(others))]
    with _handing_over:  # Chunks that wait for each other must be in one order at every helper.
        for inbox, chunk in zip(inboxes, others, strict=True):
            inbox.put((partial(work, *chunk), outcomes))
    try:
        work(*first)
    finally:
        errors = [outcomes.get() for _ in others]
    if error := next(filter(None, errors), None):
        raise error


def map_in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """For items of unequal cost: each thread takes the next one that is left."""
    waiting, results = iter(range(len(items))), dict[int, Result]()

    def take_turns(*_: int) -> None:
        for number in waiting:
            results[number] = work(items[number])

    in_threads(take_turns, len(items), threads)
    return [results[number] for number in range(len(items))]


def meanwhile(work: Callable[[], Result], threads: int) -> Callable[[], Result]:
    """Start `work` on one of several `threads`, and give a function that waits for its result.

    With a single thread, that function does the work.
    """
    if threads == 1:
        return work
    pool = ThreadPoolExecutor(1, "cknseq-aside")
    future = pool.submit(copy_context().run, work)
    pool.shutdown(wait=False)
    return future.result


@cache
def _helper(number: int) -> SimpleQueue[Any]:
    """A thread's inbox. A future's hand-over would cost as much as a kernel call saves."""
    inbox: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_serve, args=(inbox,), name=f"cknseq-{number}", daemon=True).start()
    return inbox


def _serve(inbox: SimpleQueue[Any]) -> None:
    while True:
        job, outcomes = inbox.get()
        try:
            job()
        except BaseException as error:
            outcomes.put(error)
        else:
            outcomes.put(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helper.cache_clear)  # A child inherits no threads.
