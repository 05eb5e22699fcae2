"""The one way for a kernel to get memory of its own."""

from typing import Any

from llvmlite import ir

from cknseq.jit.definitions import primitive

_ROOM = ir.ArrayType(ir.DoubleType(), 64)


@primitive("array")
def few_zeros(builder: Any, count: Any) -> tuple[Any, Any]:
    """An array of up to 64 doubles on the stack, which lasts until the kernel returns."""
    is_too_many = builder.icmp_unsigned(">", count, count.type(_ROOM.count))
    builder.raise_if(is_too_many, ValueError, f"few_zeros gives 0 to {_ROOM.count} numbers")
    with builder.goto_entry_block():
        room = builder.alloca(_ROOM)
    builder.store(_ROOM(None), room)
    return builder.bitcast(room, _ROOM.element.as_pointer()), count
