"""A fixed number of bytes in vector registers. Indices are flat."""

from typing import Any

from llvmlite import ir

from cknseq.jit.definitions import primitive
from cknseq.jit.lanes import call, load_and_store, splat
from cknseq.jit.machine import processor

LANES, FULL = 64, 255

_BYTE, _INDEX, _WORD = map(ir.IntType, (8, 32, 64))
_VECTOR = ir.VectorType(_BYTE, LANES)
_SHUFFLES = (  # A feature, its instruction, and how many bytes that takes.
    ("avx512bw", "llvm.x86.avx512.pshuf.b.512", 64),
    ("avx2", "llvm.x86.avx2.pshuf.b", 32),
    ("ssse3", "llvm.x86.ssse3.pshuf.b.128", 16),
)

load, store = load_and_store(_VECTOR, align=1)


@primitive(_VECTOR)
def broadcast(builder: Any, number: Any) -> Any:
    return splat(builder, builder.trunc(number, _BYTE), LANES)


@primitive(_VECTOR)
def saturating_add(builder: Any, left: Any, right: Any) -> Any:
    return call(builder, f"llvm.uadd.sat.v{LANES}i8", _VECTOR, left, right)


@primitive(_VECTOR)
def minimum(builder: Any, left: Any, right: Any) -> Any:
    return call(builder, f"llvm.umin.v{LANES}i8", _VECTOR, left, right)


@primitive(_WORD)
def below(builder: Any, value: Any, bound: Any) -> Any:
    """A bit for each lane that is below a number of up to `FULL`, the first lane lowest."""
    bounds = splat(builder, builder.trunc(bound, _BYTE), LANES)
    return builder.bitcast(builder.icmp_unsigned("<", value, bounds), _WORD)


@primitive(_VECTOR)
def look_up(builder: Any, table: Any, indices: Any) -> Any:
    """`table[indices % 16]` for indices under 128. The table has its 16 bytes over and over."""
    name, size = next((row[1:] for row in _SHUFFLES if processor().has(row[0])), ("", 16))
    if processor().triple.startswith(("aarch64", "arm64")):
        name = "llvm.aarch64.neon.tbl1.v16i8"
    if "x86" not in name:
        indices = builder.and_(indices, _VECTOR(15))
    if not name:
        result = _VECTOR(None)
        for lane in map(_INDEX, range(LANES)):
            entry = builder.extract_element(table, builder.extract_element(indices, lane))
            result = builder.insert_element(result, entry, lane)
        return result

    def lanes(first: Any, second: Any, start: int, count: int) -> Any:
        mask = ir.VectorType(_INDEX, count)(list(range(start, start + count)))
        return builder.shuffle_vector(first, second, mask)

    table = lanes(table, table, 0, size)
    parts = [
        call(builder, name, table.type, table, lanes(indices, indices, start, size))
        for start in range(0, LANES, size)
    ]
    while len(parts) > 1:
        size *= 2
        parts = [lanes(a, b, 0, size) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@primitive(_WORD)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The place of the lowest set bit; 64 where there is none."""
    return builder.cttz(bits, ir.IntType(1)(0))


@primitive(_WORD)
def bit_count(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)
