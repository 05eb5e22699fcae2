"""A spin barrier. The system's own would take longer to wake a thread than many a step takes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from cknseq.jit import compiled
from cknseq.sequences import Indices

FINISHED = 2**62  # The round of a thread that nobody should wait for.

_PADDING = 16  # Each thread's count has its own cache lines.
_MAX_SPINS = 300_000


def new_rounds(threads: int) -> Indices:
    """The first column counts the rounds that each thread has reached."""
    return np.zeros((threads, _PADDING), np.int64)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


def _acquire(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return types.int64(array, types.int64), generate


def _release(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store_atomic(arguments[2], address, "release", 8)
        return context.get_dummy_value()

    return types.void(array, types.int64, types.int64), generate


acquire: Callable[[Any, Any], int] = intrinsic(_acquire)
release: Callable[[Any, Any, Any], None] = intrinsic(_release)


@compiled
def arrive(rounds: Indices, thread: int, number: int) -> bool:
    """Arrive at a round, and spin briefly for all others. If it fails, sleep and call again."""
    release(rounds, thread * _PADDING, number)
    arrived = spins = 0
    while arrived < len(rounds) and spins < _MAX_SPINS:
        arrived += acquire(rounds, arrived * _PADDING) >= number
        spins += 1
    return arrived == len(rounds)
