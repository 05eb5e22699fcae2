"""This processor as LLVM sees it, and running machine code on it."""

import os
import subprocess
import sys
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from cknseq.errors import OptionError

_VARIABLES = "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES"
_PROBE = """
import sys, llvmlite.binding as llvm
llvm.initialize_native_target(), llvm.initialize_native_asmprinter()
machine = llvm.Target.from_triple(sys.argv[1]).create_target_machine(*sys.argv[2:])
machine.emit_object(llvm.parse_assembly("define void @probe() { ret void }"))
"""


class Processor(NamedTuple):
    triple: str
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def has_wide_floats(self) -> bool:
        """Whether 512-bit floats pay. Zen 4 does them in halves, and plain halves are faster."""
        return self.has("avx512f") and self.name != "znver4"


@cache
def processor() -> Processor:
    """This processor, or the one that numba's variables name, such as a cluster's oldest."""
    name, features = map(os.environ.get, _VARIABLES)
    if features is None:
        features = "" if name else llvm.get_host_cpu_features().flatten()
    chosen = Processor(llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features)
    if lacking := [feature for feature in _lacking_features() if chosen.has(feature)]:
        raise OptionError(f"this processor lacks {lacking[0]}; take it out of NUMBA_CPU_FEATURES")
    return chosen


@cache
def check_processor() -> None:
    """Try a named processor in another process, since LLVM exits on an unknown name."""
    if chosen := [f"{name}={os.environ[name]}" for name in _VARIABLES if os.environ.get(name)]:
        command = [sys.executable, "-P", "-c", _PROBE, *processor()]
        probe = subprocess.run(command, capture_output=True)
        if probe.returncode or b"not a recognized" in probe.stderr:
            raise OptionError(
                f"LLVM cannot compile for {' and '.join(chosen)}; unset it, or name a processor "
                f"such as generic or {llvm.get_host_cpu_name()}"
            )


def _lacking_features() -> list[str]:
    return [feature for feature, is_there in llvm.get_host_cpu_features().items() if not is_there]


def target_machine(has_floats: bool = False) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = processor()
    # A name alone may stand for instructions that would crash here.
    features = ",".join(filter(None, [features, *(f"-{absent}" for absent in _lacking_features())]))
    if has_floats and name == "znver4":  # See `has_wide_floats`.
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
