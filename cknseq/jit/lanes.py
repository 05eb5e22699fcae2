"""A fixed number of floats that live in vector registers, with + − * and /.

Written as plain loops, the table kernels would keep their running sums in memory. LLVM splits
these vectors to fit whatever the processor has. Indices are flat.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from cknseq.jit.definitions import primitive

LANES = 16  # The tables of so many filters fit the first cache, up to a width of 21.

VECTOR = ir.VectorType(ir.FloatType(), LANES)
FUSE = ("contract",)  # A product and a sum may become one instruction.

_INDEX = ir.IntType(32)
_INTEGERS = ir.VectorType(_INDEX, LANES)


def aligned_zeros(*shape: int, dtype: Any = np.float32) -> NDArray[Any]:
    """Zeros that start at a cache line, since lanes that straddle two would cost two loads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + 64, np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """One of LLVM's intrinsic functions."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, values)


def splat(builder: Any, scalar: Any, count: int = LANES) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, _INDEX(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INDEX, count)(None))


def load_and_store(vector: Any, align: int) -> tuple[Any, Any]:
    """The primitives `load(array, index)` and `store(array, index, value)` for a kind of vector."""

    def address(builder: Any, array: Any, index: Any) -> Any:
        assert array.type.pointee == vector.element
        return builder.bitcast(builder.gep(array, [index]), vector.as_pointer())

    def load(builder: Any, array: Any, index: Any) -> Any:
        return builder.load(address(builder, array, index), align=align)

    def store(builder: Any, array: Any, index: Any, value: Any) -> None:
        builder.store(value, address(builder, array, index), align=align)

    return primitive(vector)(load), primitive(ir.VoidType())(store)


load, store = load_and_store(VECTOR, align=4)


@primitive(ir.VoidType())
def prefetch(builder: Any, array: Any, index: Any) -> None:
    read, keep, data = _INDEX(0), _INDEX(3), _INDEX(1)
    pointer = builder.bitcast(builder.gep(array, [index]), ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read, keep, data)


@primitive(VECTOR)
def broadcast(builder: Any, number: Any) -> Any:
    is_float = number.type == VECTOR.element
    return splat(builder, number if is_float else builder.sitofp(number, VECTOR.element))


@primitive(VECTOR)
def sqrt(builder: Any, value: Any) -> Any:
    return call(builder, f"llvm.sqrt.v{LANES}f32", VECTOR, value)


@primitive(VECTOR)
def exp(builder: Any, value: Any) -> Any:
    """eˣ from x = −87, where it levels off, to 88. LLVM's own is not vectorised."""
    floor = VECTOR(-87.0)
    value = builder.select(builder.fcmp_ordered("<", value, floor), floor, value)
    # exp(x) = 2ⁿ · exp(x − n ln 2), where n + 127 goes straight into a float's exponent.
    raised = builder.fadd(builder.fmul(value, VECTOR(1 / math.log(2))), VECTOR(127.5))
    exponent = builder.fptosi(raised, _INTEGERS)
    whole = builder.fsub(builder.sitofp(exponent, VECTOR), VECTOR(127.0))
    multiple = builder.fmul(whole, VECTOR(math.log(2)), flags=FUSE)
    rest, series = builder.fsub(value, multiple, flags=FUSE), VECTOR(0.0)
    for order in range(6, -1, -1):
        term = VECTOR(1 / math.factorial(order))
        series = builder.fadd(builder.fmul(series, rest, flags=FUSE), term, flags=FUSE)
    return builder.fmul(series, builder.bitcast(builder.shl(exponent, _INTEGERS(23)), VECTOR))


@primitive(ir.FloatType())
def total(builder: Any, vector: Any) -> Any:
    """The sum of the lanes, by halves."""
    size = LANES
    while size := size // 2:
        masks = (ir.VectorType(_INDEX, size)(list(range(at, at + size))) for at in (0, size))
        vector = builder.fadd(*(builder.shuffle_vector(vector, vector, mask) for mask in masks))
    return builder.extract_element(vector, _INDEX(0))
