"""A numba type for a fixed number of floats that live in vector registers.

Written as plain loops, the table kernels would keep their running sums in memory. LLVM splits
these vectors to fit whatever the processor has: two registers with AVX-512, four with AVX2.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 32

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FUSE = ("contract",)  # A product and a sum may become one instruction.


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name=f"cknseq_float32x{LANES}")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _is_float_buffer(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _load(_: Any, array: Any, index: Any) -> Any:
    """`load(array, index)`: the floats from a flat index on. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(array, index), generate) if _is_float_buffer(array) else None


def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`store(array, index, value)`: the reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return (types.void(array, index, _lanes), generate) if _is_float_buffer(array) else None


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)`: start to bring a flat index into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address, number, number, number])
        pointer = builder.bitcast(_address(context, builder, signature, arguments), address)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, number(0), number(3), number(1)])  # Read, keep, data.
        return context.get_dummy_value()

    return (types.void(array, index), generate) if _is_float_buffer(array) else None


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _lanes:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    single = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, _INTEGERS(None))


def _broadcast(_: Any, number: Any) -> Any:
    """`broadcast(number)`: the same number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], signature.args[0])

    return _lanes(number), generate


def _sqrt(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.sqrt.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return _lanes(_lanes), generate


def _exp(_: Any, value: Any) -> Any:
    """`exp(value)`, from −87, where it levels off, to 88. LLVM's own is not vectorised."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floor = _VECTOR(-87.0)
        value = builder.select(builder.fcmp_ordered("<", arguments[0], floor), floor, arguments[0])
        # exp(x) = 2ⁿ · exp(x − n ln 2), where n + 127 goes straight into a float's exponent.
        raised = builder.fadd(builder.fmul(value, _VECTOR(1 / math.log(2))), _VECTOR(127.5))
        exponent = builder.fptosi(raised, _INTEGERS)
        whole = builder.fsub(builder.sitofp(exponent, _VECTOR), _VECTOR(127.0))
        multiple = builder.fmul(whole, _VECTOR(math.log(2)), flags=_FUSE)
        rest = builder.fsub(value, multiple, flags=_FUSE)
        series = _VECTOR(0.0)
        for order in range(6, -1, -1):
            term = _VECTOR(1 / math.factorial(order))
            series = builder.fadd(builder.fmul(series, rest, flags=_FUSE), term, flags=_FUSE)
        return builder.fmul(series, builder.bitcast(builder.shl(exponent, _INTEGERS(23)), _VECTOR))

    return _lanes(_lanes), generate


def _total(_: Any, value: Any) -> Any:
    """`total(value)`: the sum of the lanes, by halves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, size = arguments[0], LANES
        while size := size // 2:
            masks = (list(range(start, start + size)) for start in (0, size))
            mask_type = ir.VectorType(ir.IntType(32), size)
            vector = builder.fadd(
                *(builder.shuffle_vector(vector, vector, mask_type(mask)) for mask in masks)
            )
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_lanes), generate


def _define_operator(operation: Any, instruction: str) -> None:
    """Between lanes, or with a number on the right."""

    def result_type(left: Any, right: Any) -> Any:
        return _lanes if left == _lanes and isinstance(right, _LanesType | types.Number) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _as_vector(context, builder, arguments[1], signature.args[1])
        return getattr(builder, instruction)(arguments[0], right, flags=_FUSE)

    type_callable(operation)(lambda _: result_type)
    for right in _LanesType, types.Number:
        lower_builtin(operation, _LanesType, right)(generate)


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Lanes that straddle cache lines would cost two loads."""
    size = math.prod(shape)
    buffer = np.zeros(size + 16, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][:size].reshape(shape)


load: Callable[[Any, Any], Any] = intrinsic(_load)
store: Callable[[Any, Any, Any], None] = intrinsic(_store)
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
broadcast: Callable[[Any], Any] = intrinsic(_broadcast)
total: Callable[[Any], Any] = intrinsic(_total)
sqrt: Callable[[Any], Any] = intrinsic(_sqrt)
exp: Callable[[Any], Any] = intrinsic(_exp)
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)
