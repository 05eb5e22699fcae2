"""From a kernel to an object file that needs nothing of numba.

numba would optimise and assemble each function that a kernel calls, and then again with its
caller. Here it only translates, and LLVM runs once. That takes private parts of numba, so
`jit.plain` steps in if anything here fails.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import (
    callconv,
    cgutils,
    codegen,
    compiler,
    compiler_lock,
    cpu,
    lowering,
    registry,
    typed_passes,
)
from numba.core.compiler_machinery import register_pass
from numba.np.arrayobj import populate_array

from cknseq.jit import lanes, machine
from cknseq.jit.definitions import Definition, as_plain, leaves
from cknseq.jit.intrinsics import for_numba, jit_enabled, variadic

_TYPES: dict[Any, Any] = {bool: types.boolean, int: types.int64, float: types.float64}
_NEEDLESS_PASSES = (  # For features that no kernel uses. They take a tenth of the time.
    *("InlineClosureLikes", "InlineInlinables", "MakeFunctionToJitFunction", "WithLifting"),
    *("NopythonRewrites", "LiteralUnroll", "FindLiterallyCalls", "DeadBranchPrune"),
)
_RUNTIMES = "numba", "_numba", "_zn", "nrt", "py"
_WORD = ir.IntType(64)
# The start of numpy's PyArrayObject: Python's header, the data, the rank, the shape, the strides.
_ARRAY = ir.LiteralStructType(
    [
        ir.ArrayType(ir.IntType(8), object.__basicsize__),
        ir.IntType(8).as_pointer(),
        ir.IntType(32),
        *[_WORD.as_pointer()] * 2,
    ]
)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Convention(callconv.CPUCallConv):  # type: ignore[misc]
    """Gives every exception its line. numba does so only for `raise` and `assert`."""

    def build_excinfo_struct(self, kind: Any, arguments: Any, place: Any, _: Any) -> Any:
        lower = self.context.lower
        return super().build_excinfo_struct(
            kind, arguments, place or lower.loc, lower.fndesc.qualname
        )


class _Context(cpu.CPUContext):  # type: ignore[misc]
    call_conv = property(_Convention)


class _Lower(lowering.Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        self.context.__class__, self.context.lower = _Context, self  # It has a copy of its own.


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "cknseq_lowering", _Lower


class _Pipeline(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, title)
            for step, title in pipeline.passes
            if step.__name__ not in _NEEDLESS_PASSES
        ]
        pipeline.finalize()
        return [pipeline]


def compile_entry(kernel: Definition, arguments: tuple[Any, ...], name: str) -> bytes:
    """An object file whose symbol `name` takes an outcome and the `leaves`, arrays as objects."""
    with compiler_lock.global_compiler_lock, jit_enabled():
        translated = _translate(kernel, tuple(map(_numba_type, arguments)))
        module = llvm.parse_assembly(str(_entry(translated, kernel.result, arguments, name)))
        module.link_in(translated.library._get_module_for_linking(), preserve=True)
        for symbol in *module.functions, *module.global_variables:
            if not symbol.is_declaration and symbol.name != name:
                symbol.linkage = "internal"
        if kernel.shares_arrays:
            _keep_callees_apart(module, translated.fndesc.mangled_name)
        target = machine.target_machine(has_floats=str(lanes.VECTOR) in str(module))
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_vectorization = True
        passes = llvm.create_pass_builder(target, tuning)
        passes.getModulePassManager().run(module, passes)
        needed = [function.name for function in module.functions if function.is_declaration]
        if missing := [callee for callee in needed if callee.lower().startswith(_RUNTIMES)]:
            raise TypeError(f"{kernel} needs {missing}, which a later run would lack")
        return target.emit_object(module)


def _keep_callees_apart(module: Any, caller: str) -> None:
    """Forbid inlining in a kernel that calls large ones, or they are optimised twice."""
    for function in module.functions:
        if function.name.startswith("_ZN6cknseq") and function.name != caller:
            function.add_function_attribute("noinline")


@cache
def _translate(kernel: Definition, kinds: tuple[Any, ...]) -> Any:
    twin = for_numba(kernel, _call_of)
    flags, target = compiler.Flags(), registry.cpu_target
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.noalias, flags.error_model = False, not kernel.shares_arrays, "numpy"
    contexts = target.typing_context, target.target_context
    library = _Library(target.target_context.codegen(), twin.__name__)
    return compiler.compile_extra(*contexts, twin, kinds, None, flags, {}, library, _Pipeline)


@cache
def _call_of(kernel: Definition) -> Any:
    def resolve(_: Any, *kinds: Any) -> tuple[Any, Callable[..., Any]]:
        callee = _translate(kernel, kinds)

        def generate(context: Any, builder: Any, *values: Any) -> Any:
            context.add_linking_libs([callee.library])
            return context.call_internal(builder, callee.fndesc, callee.signature, values)

        return callee.signature.return_type, generate

    return variadic(resolve)


def _numba_type(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        layout = "C" if value.flags.c_contiguous else "A"
        return types.Array(from_dtype(value.dtype), value.ndim, layout, not value.flags.writeable)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(_numba_type, value)), type(value))
    if isinstance(value, Definition):
        call, typing = _call_of(value), registry.cpu_target.typing_context
        typing.refresh()
        return typing.resolve_value_type(call)
    return _TYPES[as_plain(value)]


def _entry(callee: Any, result: Any, arguments: tuple[Any, ...], name: str) -> Any:
    context, result = callee.target_context, _TYPES.get(result)
    fields = ir.IntType(8).as_pointer(), _WORD, context.get_data_type(result or types.int64)
    kinds = [ir.LiteralStructType(fields).as_pointer()] + [
        _ARRAY.as_pointer() if isinstance(leaf, types.Array) else context.get_data_type(leaf)
        for leaf in map(_numba_type, leaves(arguments))
    ]
    module, flag = context.create_module(name), ir.IntType(8)
    entry = ir.Function(module, ir.FunctionType(flag, kinds), name)
    builder, given = ir.IRBuilder(entry.append_basic_block()), iter(entry.args[1:])
    error_slot, size_slot, result_slot = (
        cgutils.gep_inbounds(builder, entry.args[0], 0, field) for field in range(3)
    )
    values = [_unpack(context, builder, kind, given) for kind in callee.signature.args]
    status, value = context.call_internal_no_propagate(
        builder, callee.fndesc, callee.signature, values
    )
    with builder.if_then(status.is_error, likely=False):
        error = builder.load(status.excinfoptr)
        builder.store(builder.extract_value(error, callconv.PICKLE_BUF_IDX), error_slot)
        size = builder.extract_value(error, callconv.PICKLE_BUFSZ_IDX)
        builder.store(builder.zext(size, _WORD), size_slot)
        builder.ret(flag(1))
    if result is not None:
        value = context.cast(builder, value, callee.signature.return_type, result)
        builder.store(context.get_value_as_data(builder, result, value), result_slot)
    builder.ret(flag(0))
    return module


def _unpack(context: Any, builder: Any, kind: Any, given: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        members = [_unpack(context, builder, member, given) for member in kind]
        return context.make_tuple(builder, kind, members)
    if isinstance(kind, types.Function):
        return context.get_dummy_value()
    if not isinstance(kind, types.Array):
        return context.get_data_as_value(builder, kind, next(given))
    fields, array = builder.load(next(given)), context.make_array(kind)(context, builder)
    data, shape, strides = (builder.extract_value(fields, number) for number in (1, 3, 4))
    shape, strides = (
        [builder.load(builder.gep(pointer, [_WORD(axis)])) for axis in range(kind.ndim)]
        for pointer in (shape, strides)
    )
    size = context.get_abi_sizeof(array.data.type.pointee)
    populate_array(array, builder.bitcast(data, array.data.type), shape, strides, size, None)
    return array._getvalue()
