"""For primitives, what numba does for indexing: refuse read-only arrays, and check bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.errors import TypingError

_WORD = ir.IntType(64)


class GuardedBuilder:
    """An LLVM builder that knows the arrays behind a primitive's pointers."""

    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder
        self._arrays: dict[Any, tuple[Any, Any]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._builder, name)

    def operand(self, value: Any, kind: Any) -> Any:
        """One of numba's values, as a primitive takes it."""
        if isinstance(kind, types.Number):
            wide = types.float32 if isinstance(kind, types.Float) else types.int64
            return self._context.cast(self._builder, value, kind, wide)
        if not isinstance(kind, types.Array):
            return value
        if kind.layout != "C":
            raise TypingError(f"a primitive needs a contiguous array, not {kind}")
        data = self._field(value, kind, "data")
        self._arrays[data] = value, kind
        return data

    def raise_if(self, condition: Any, error: type[Exception], message: str) -> None:
        with self._builder.if_then(condition, likely=False):
            self._context.call_conv.return_user_exc(self._builder, error, (message,))

    def load(self, pointer: Any, *options: Any, **named: Any) -> Any:
        return self._builder.load(self._checked(pointer), *options, **named)

    def load_atomic(self, pointer: Any, *options: Any) -> Any:
        return self._builder.load_atomic(self._checked(pointer), *options)

    def store(self, value: Any, pointer: Any, *options: Any, **named: Any) -> Any:
        return self._builder.store(value, self._checked(pointer, writes=True), *options, **named)

    def store_atomic(self, value: Any, pointer: Any, *options: Any) -> Any:
        return self._builder.store_atomic(value, self._checked(pointer, writes=True), *options)

    def _checked(self, pointer: Any, writes: bool = False) -> Any:
        data, builder = pointer, self._builder
        while isinstance(data, ir.GEPInstr | ir.CastInstr):
            data = data.operands[0]
        if isinstance(data, ir.AllocaInstr):
            return pointer
        array, kind = self._arrays[data]
        if writes and not kind.mutable:
            raise TypingError(f"Cannot modify readonly array of type: {kind}")
        if self._context.enable_boundscheck:
            size = builder.mul(*(self._field(array, kind, name) for name in ("nitems", "itemsize")))
            start = builder.sub(builder.ptrtoint(pointer, _WORD), builder.ptrtoint(data, _WORD))
            last = builder.sub(size, _WORD(self._context.get_abi_sizeof(pointer.type.pointee)))
            is_outside = builder.or_(
                builder.icmp_signed("<", start, _WORD(0)), builder.icmp_signed(">", start, last)
            )
            self.raise_if(is_outside, IndexError, "lanes are out of bounds")
        return pointer

    def _field(self, array: Any, kind: Any, name: str) -> Any:
        position = self._context.data_model_manager[kind].get_field_position(name)
        return self._builder.extract_value(array, position)
