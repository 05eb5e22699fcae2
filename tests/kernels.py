"""Kernels for the tests of the compiler. In a test file, pytest would rewrite their assertions."""

from cknseq.jit import byte_lanes, compiled
from cknseq.jit.byte_lanes import below
from cknseq.jit.lanes import broadcast, load, store, total
from cknseq.jit.scratch import few_zeros

byte_load = byte_lanes.load


@compiled
def _checked(number) -> int:
    if number < 0:
        raise ValueError("it is negative")
    assert number != 0, "it is zero"
    return len(few_zeros(number)) + 1


@compiled
def fails_inside(number) -> int:
    return 2 * _checked(number)


@compiled
def pick(values, index) -> float:
    return values[index]


@compiled
def fill(values, start) -> None:
    rest = values[start:]
    for index in range(len(rest)):
        rest[index] = 1


@compiled
def load_lanes(values, index) -> float:
    return total(load(values, index))


@compiled
def store_lanes(values, index) -> None:
    store(values, index, broadcast(1))


@compiled
def load_bytes(values, index) -> int:
    return below(byte_load(values, index), 1)
