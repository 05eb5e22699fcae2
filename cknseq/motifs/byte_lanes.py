"""A numba type for a fixed number of bytes in vector registers. Bounds are not checked."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES, FULL = 64, 255

_VECTOR = ir.VectorType(ir.IntType(8), LANES)


class _BytesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name=f"cknseq_uint8x{LANES}")


_bytes = _BytesType()


@register_model(_BytesType)
class _BytesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


def _load(_: Any, array: Any, row: Any) -> Any:
    """`load(array, row)`, of a contiguous array of `LANES` bytes in each row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return _bytes(array, row), generate


def _store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.void(array, row, _bytes), generate


def _lane_wise(name: str) -> Callable[[Any, Any], Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, full_name = ir.FunctionType(_VECTOR, [_VECTOR] * 2), f"llvm.{name}.v{LANES}i8"
        function = cgutils.get_or_insert_function(builder.module, kind, full_name)
        return builder.call(function, arguments)

    return intrinsic(lambda _, left, right: (_bytes(_bytes, _bytes), generate))


def _not_full(_: Any, value: Any) -> Any:
    """A bit for each lane that is below `FULL`, the first lane lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.icmp_unsigned("!=", arguments[0], _VECTOR(FULL))
        return builder.bitcast(flags, ir.IntType(LANES))

    return types.int64(_bytes), generate


def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


load: Callable[[Any, Any], Any] = intrinsic(_load)
store: Callable[[Any, Any, Any], None] = intrinsic(_store)
not_full: Callable[[Any], int] = intrinsic(_not_full)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
saturating_add, minimum = _lane_wise("uadd.sat"), _lane_wise("umin")
