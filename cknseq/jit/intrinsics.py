"""What numba must know to translate kernels: vectors, primitives, and plain built-ins.

Plain numba needs this too, so it keeps to numba's interface for extensions.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, reduce
from itertools import repeat
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import box, intrinsic, lower_builtin, models, register_model, type_callable

from cknseq.jit import lanes
from cknseq.jit.definitions import Definition, Primitive
from cknseq.jit.guards import GuardedBuilder

_ARRAY = types.float64[::1]
_RESULTS = {"void": types.none, "i64": types.int64, "float": types.float32, "array": _ARRAY}


def for_numba(kernel: Definition, call_of: Callable[[Definition], Any]) -> Callable[..., Any]:
    """A kernel's function, with globals that numba understands. `call_of` converts kernels."""
    function, known = kernel.function, {"__name__": kernel.function.__module__} | _BUILTINS
    for name in function.__globals__.keys() & function.__code__.co_names:
        value = function.__globals__[name]
        if isinstance(value, Primitive):
            value = _of_primitive(value)
        known[name] = call_of(value) if isinstance(value, Definition) else value
    return FunctionType(function.__code__, known)


@contextmanager
def jit_enabled() -> Iterator[None]:
    """Override `NUMBA_DISABLE_JIT`, since in Python the kernels' integers would overflow."""
    was_disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
    try:
        yield
    finally:
        config.DISABLE_JIT = was_disabled


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, vector: Any) -> None:
        super().__init__(name=f"cknseq_{vector.element}x{vector.count}")
        self.vector = vector


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.vector)


@box(_Vector)  # type: ignore[untyped-decorator]
def _as_tuple(kind: _Vector, vector: Any, boxing: Any) -> Any:
    """For `print`."""
    lane = types.float32 if kind.vector == lanes.VECTOR else types.uint8
    numbers = map(ir.IntType(32), range(kind.vector.count))
    values = [boxing.builder.extract_element(vector, number) for number in numbers]
    row = types.UniTuple(lane, len(values))
    return boxing.box(row, boxing.context.make_tuple(boxing.builder, row, values))


def variadic(resolve: Callable[..., tuple[Any, Callable[..., Any]]]) -> Any:
    """An intrinsic of any arguments, for whose types `resolve` gives a type and a generator."""

    def define(typing: Any, *kinds: Any) -> Any:
        result, generate = resolve(typing, *kinds)

        def lower(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            value = generate(context, builder, *cgutils.unpack_tuple(builder, packed[0]))
            return context.get_dummy_value() if result == types.none else value

        return result(types.StarArgTuple.from_types(kinds)), lower

    return intrinsic(define)


@cache
def _of_primitive(primitive: Primitive) -> Any:
    def resolve(_: Any, *kinds: Any) -> tuple[Any, Callable[..., Any]]:
        def generate(context: Any, builder: Any, *values: Any) -> Any:
            guarded = GuardedBuilder(context, builder)
            operands = [guarded.operand(*pair) for pair in zip(values, kinds, strict=True)]
            value = primitive.generate(guarded, *operands)
            return _as_array(context, builder, *value) if result == _ARRAY else value

        result = _RESULTS.get(str(primitive.result)) or _Vector(primitive.result)
        return result, generate

    return variadic(resolve)


def _as_array(context: Any, builder: Any, data: Any, length: Any) -> Any:
    array, size = cgutils.create_struct_proxy(_ARRAY)(context, builder), length.type(8)
    array.data, array.nitems, array.itemsize = data, length, size
    array.shape = cgutils.pack_array(builder, [length])
    array.strides = cgutils.pack_array(builder, [size])
    return array._getvalue()


def _extreme(comparison: str) -> Any:
    def resolve(typing: Any, *kinds: Any) -> tuple[Any, Callable[..., Any]]:
        result = typing.unify_types(*kinds)

        def generate(context: Any, builder: Any, *values: Any) -> Any:
            compare = builder.fcmp_ordered
            if isinstance(result, types.Integer):
                compare = builder.icmp_signed if result.signed else builder.icmp_unsigned
            cast = map(context.cast, repeat(builder), values, kinds, repeat(result))
            return reduce(lambda a, b: builder.select(compare(comparison, b, a), b, a), cast)

        return result, generate

    return variadic(resolve)


def _integer(_: Any, kind: Any) -> tuple[Any, Callable[..., Any]]:
    return types.int64, lambda context, builder, x: context.cast(builder, x, kind, types.int64)


def _define_operator(operation: Any, instruction: str) -> None:
    """Define an operator between lanes, or with a number on the right."""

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
_BUILTINS = {"min": _extreme("<"), "max": _extreme(">"), "int": variadic(_integer)}
