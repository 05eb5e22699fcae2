"""From a kernel to an object file that needs nothing of numba.

numba would optimise and assemble each function that a kernel calls, and then again with its
caller. Here it only translates, and LLVM runs once. That takes private parts of numba, so
pyproject.toml bounds its version.
"""

from collections.abc import Callable, Iterator
from functools import cache
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import codegen, compiler, compiler_lock, registry
from numba.np.arrayobj import populate_array

from cknseq.jit import lanes, machine
from cknseq.jit.intrinsics import BUILTINS, of_primitive, variadic
from cknseq.jit.kernel import Kernel, Primitive, as_plain, leaves

_TYPES: dict[Any, Any] = {
    None: types.none,
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
}
_NEEDLESS_PASSES = (  # For features that no kernel uses. They take a tenth of the time.
    *("InlineClosureLikes", "InlineInlinables", "MakeFunctionToJitFunction", "WithLifting"),
    *("NopythonRewrites", "LiteralUnroll", "FindLiterallyCalls", "DeadBranchPrune"),
)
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


class _Pipeline(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            one for one in pipeline.passes if one[0].__name__ not in _NEEDLESS_PASSES
        ]
        pipeline.finalize()
        return [pipeline]


def compile_entry(kernel: Kernel, arguments: tuple[Any, ...], name: str) -> bytes:
    """The symbol `name` takes the `leaves` of such arguments, with arrays as Python's objects."""
    with compiler_lock.global_compiler_lock:
        translated = _translate(kernel, tuple(map(_numba_type, arguments)))
        module = llvm.parse_assembly(str(_entry(translated, kernel.function, arguments, name)))
        module.link_in(translated.library._get_module_for_linking(), preserve=True)
        for one in *module.functions, *module.global_variables:
            if not one.is_declaration and one.name != name:
                one.linkage = "internal"
        target = machine.target_machine(has_floats=str(lanes.VECTOR) in str(module))
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_vectorization = True
        passes = llvm.create_pass_builder(target, tuning)
        passes.getModulePassManager().run(module, passes)
        needed = [one.name for one in module.functions if one.is_declaration]
        assert not [one for one in needed if one.lower().startswith(("numba", "nrt", "py"))]
        return target.emit_object(module)


@cache
def _translate(kernel: Kernel, kinds: tuple[Any, ...]) -> Any:
    function = kernel.function
    names = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    known = {name: _callable(one) for name, one in names.items() if one is not None}
    twin = FunctionType(function.__code__, {"__name__": function.__module__} | BUILTINS | known)
    flags, target = compiler.Flags(), registry.cpu_target
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.noalias, flags.error_model = False, not kernel.shares_arrays, "numpy"
    contexts = target.typing_context, target.target_context
    library = _Library(target.target_context.codegen(), function.__name__)
    return compiler.compile_extra(*contexts, twin, kinds, None, flags, {}, library, _Pipeline)


def _callable(value: Any) -> Any:
    if isinstance(value, Primitive):
        return of_primitive(value)
    return _call_of(value) if isinstance(value, Kernel) else value


@cache
def _call_of(kernel: Kernel) -> Any:
    def resolve(*kinds: Any) -> tuple[Any, Callable[..., Any]]:
        callee = _translate(kernel, kinds)

        def generate(context: Any, builder: Any, *values: Any) -> Any:
            context.add_linking_libs([callee.library])
            return context.call_internal(builder, callee.fndesc, callee.signature, values)

        return callee.signature.return_type, generate

    return variadic(resolve)


def _numba_type(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        layout = "C" if value.flags.c_contiguous else "A"
        return types.Array(from_dtype(value.dtype), value.ndim, layout)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(_numba_type, value)), type(value))
    if isinstance(value, Kernel):
        call, typing = _call_of(value), registry.cpu_target.typing_context
        typing.refresh()
        return typing.resolve_value_type(call)
    return _TYPES[as_plain(value)]


def _entry(callee: Any, function: Callable[..., Any], arguments: tuple[Any, ...], name: str) -> Any:
    context, result = callee.target_context, _TYPES[function.__annotations__["return"]]
    kinds = [
        _ARRAY.as_pointer() if isinstance(one, types.Array) else context.get_data_type(one)
        for one in map(_numba_type, leaves(arguments))
    ]
    module = context.create_module(name)
    entry = ir.Function(module, ir.FunctionType(context.get_data_type(result), kinds), name)
    builder, given = ir.IRBuilder(entry.append_basic_block()), iter(entry.args)
    values = [_unpack(context, builder, kind, given) for kind in callee.signature.args]
    _, value = context.call_internal_no_propagate(builder, callee.fndesc, callee.signature, values)
    value = context.cast(builder, value, callee.signature.return_type, result)
    builder.ret(context.get_value_as_data(builder, result, value))
    return module


def _unpack(context: Any, builder: Any, kind: Any, given: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        members = [_unpack(context, builder, one, given) for one in kind]
        return context.make_tuple(builder, kind, members)
    if isinstance(kind, types.Function):
        return context.get_dummy_value()
    if not isinstance(kind, types.Array):
        return context.get_data_as_value(builder, kind, next(given))
    fields, array = builder.load(next(given)), context.make_array(kind)(context, builder)
    data, shape, strides = (builder.extract_value(fields, number) for number in (1, 3, 4))
    shape, strides = (
        [builder.load(builder.gep(one, [_WORD(axis)])) for axis in range(kind.ndim)]
        for one in (shape, strides)
    )
    size = context.get_abi_sizeof(array.data.type.pointee)
    populate_array(array, builder.bitcast(data, array.data.type), shape, strides, size, None)
    return array._getvalue()
