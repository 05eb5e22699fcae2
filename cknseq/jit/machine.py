"""This processor as LLVM sees it, and running machine code on it."""

import os
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm


class Processor(NamedTuple):
    triple: str
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")


@cache
def processor() -> Processor:
    """numba's two variables choose another one, such as the oldest of a cluster."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name else llvm.get_host_cpu_features().flatten()
    return Processor(llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features)


def target_machine(has_floats: bool = False) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = processor()
    if has_floats and name == "znver4":  # It does 512 bits in halves, and plain halves are faster.
        features += ",-avx512f"
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=2, jit=True)


def load(symbol: str, code: bytes) -> int:
    """The address of a function in an object file."""
    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _engine().get_function_address(symbol)


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
