"""A spin barrier. The system's own would take longer to wake a thread than many a step takes."""

from typing import Any

import numpy as np
from llvmlite import ir

from cknseq.jit.definitions import primitive
from cknseq.jit.kernel import compiled_to_share
from cknseq.jit.lanes import call
from cknseq.jit.machine import processor
from cknseq.sequences import Indices

FINISHED = 2**62  # The round of a thread that nobody should wait for.

_PADDING = 16  # Each thread's count has its own cache lines.
_MAX_SPINS = 2000  # Some tens of microseconds, which is what a sleep would cost.


def new_rounds(threads: int) -> Indices:
    """The first column counts the rounds that each thread has reached."""
    return np.zeros((threads, _PADDING), np.int64)


@primitive(ir.IntType(64))
def _acquire(builder: Any, array: Any, index: Any) -> Any:
    return builder.load_atomic(builder.gep(array, [index]), "acquire", 8)


@primitive(ir.VoidType())
def _release(builder: Any, array: Any, index: Any, value: Any) -> None:
    builder.store_atomic(value, builder.gep(array, [index]), "release", 8)


@primitive(ir.VoidType())
def _pause(builder: Any) -> None:
    """Leaves the core to its other hardware thread for a moment."""
    if processor().triple.startswith("x86"):
        call(builder, "llvm.x86.sse2.pause", ir.VoidType())
    elif processor().triple.startswith(("aarch64", "arm64")):
        call(builder, "llvm.aarch64.isb", ir.VoidType(), ir.IntType(32)(15))


@compiled_to_share
def arrive(rounds: Indices, thread: int, number: int) -> bool:
    """Arrive at a round, and spin briefly for all others. If it fails, sleep and call again."""
    _release(rounds, thread * _PADDING, number)
    arrived = spins = 0
    while arrived < len(rounds) and spins < _MAX_SPINS:
        if _acquire(rounds, arrived * _PADDING) >= number:
            arrived += 1
        else:
            spins += 1
            _pause()
    return arrived == len(rounds)
