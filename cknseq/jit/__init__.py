"""Hot loops, which numba compiles once and later runs load without it.

Importing numba takes as long as a small job does, so a kernel is kept as plain machine code. It
takes arrays, numbers, kernels and tuples of them, allocates nothing, and gives Python at most a
number or an exception. An array that it writes must not overlap another of its arguments.
"""

from cknseq.jit.kernel import compiled

__all__ = ["compiled"]
