"""What numba must know to translate kernels: vectors, primitives, and plain built-ins."""

import operator
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

from numba import types
from numba.core import cgutils, registry
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from cknseq.jit import lanes
from cknseq.jit.kernel import Primitive

_ARRAY = types.float64[::1]
_RESULTS = {"void": types.none, "i64": types.int64, "float": types.float32, "array": _ARRAY}


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, vector: Any) -> None:
        super().__init__(name=f"cknseq_{vector.element}x{vector.count}")
        self.vector = vector


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.vector)


def variadic(resolve: Callable[..., tuple[Any, Callable[..., Any]]]) -> Any:
    """`resolve` takes the arguments' types, and gives the result's and a generator of code."""

    def define(_: Any, *kinds: Any) -> Any:
        result, generate = resolve(*kinds)

        def lower(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            value = generate(context, builder, *cgutils.unpack_tuple(builder, packed[0]))
            return context.get_dummy_value() if result == types.none else value

        return result(types.StarArgTuple.from_types(kinds)), lower

    return intrinsic(define)


@cache
def of_primitive(primitive: Primitive) -> Any:
    def resolve(*kinds: Any) -> tuple[Any, Callable[..., Any]]:
        def generate(context: Any, builder: Any, *values: Any) -> Any:
            operands = (_operand(context, builder, *one) for one in zip(values, kinds, strict=True))
            value = primitive.generate(builder, *operands)
            return _as_array(context, builder, *value) if result == _ARRAY else value

        result = _RESULTS.get(str(primitive.result)) or _Vector(primitive.result)
        return result, generate

    return variadic(resolve)


def _operand(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, types.Array):
        assert kind.layout == "C"
        return builder.extract_value(
            value, context.data_model_manager[kind].get_field_position("data")
        )
    if isinstance(kind, types.Number):
        is_float = isinstance(kind, types.Float)
        return context.cast(builder, value, kind, types.float32 if is_float else types.int64)
    return value


def _as_array(context: Any, builder: Any, data: Any, length: Any) -> Any:
    array, size = context.make_array(_ARRAY)(context, builder), length.type(8)
    return populate_array(array, data, [length], [size], size, None)._getvalue()


def _extreme(comparison: str) -> Any:
    def resolve(*kinds: Any) -> tuple[Any, Callable[..., Any]]:
        result = registry.cpu_target.typing_context.unify_types(*kinds)

        def generate(context: Any, builder: Any, *values: Any) -> Any:
            compare = builder.fcmp_ordered
            if isinstance(result, types.Integer):
                compare = builder.icmp_signed if result.signed else builder.icmp_unsigned
            cast = (context.cast(builder, *one, result) for one in zip(values, kinds, strict=True))
            return reduce(lambda a, b: builder.select(compare(comparison, b, a), b, a), cast)

        return result, generate

    return variadic(resolve)


def _integer(kind: Any) -> tuple[Any, Callable[..., Any]]:
    return types.int64, lambda context, builder, one: context.cast(builder, one, kind, types.int64)


def _define_operator(operation: Any, instruction: str) -> None:
    """Between lanes, or with a number on the right."""

    def result_type(left: Any, right: Any) -> Any:
        fits = left == _Vector(lanes.VECTOR) and (right == left or isinstance(right, types.Number))
        return left if fits else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = values
        if isinstance(kind := signature.args[1], types.Number):
            right = lanes.splat(builder, context.cast(builder, right, kind, types.float32))
        return getattr(builder, instruction)(left, right, flags=lanes.FUSE)

    type_callable(operation)(lambda _: result_type)
    for right in _Vector, types.Number:
        lower_builtin(operation, _Vector, right)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)

# numba's own are functions that it compiles anew for each type.
BUILTINS = {"min": _extreme("<"), "max": _extreme(">"), "int": variadic(_integer)}
