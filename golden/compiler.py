"""From Python to an object file. numba writes each function's IR, and LLVM optimises it once.

Left to itself, numba would optimise and assemble every function again at each level of inlining.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import count
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.np.arrayobj import populate_array

from cognimat.errors import ToolError
from cognimat.golden import declarations, intrinsics
from cognimat.golden.machine_code import Compiled, target_machine

_WORD, _DOUBLE = ir.IntType(64), ir.DoubleType()


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's IR, as it was written. It has no machine code of its own."""

    def __init__(self, generator: Any, name: str) -> None:
        super().__init__(generator, name)
        self.written: list[ir.Module] = []

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)

    def add_ir_module(self, module: ir.Module) -> None:
        self.written.append(module)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @cached_property
    def parsed(self) -> Any:
        for module in self.written:
            self._final_module.link_in(llvm.parse_assembly(cgutils.normalize_ir_text(str(module))))
        self.written.clear()
        return self._final_module

    def _get_module_for_linking(self) -> Any:
        """With all that it calls."""
        module, libraries = self.parsed.clone(), [self]
        for library in libraries:  # the list grows; callers come first, as the linker needs
            if isinstance(library, _Library):
                libraries += [
                    callee
                    for callee in dict.fromkeys(library._linking_libraries)
                    if callee not in libraries
                ]
        for library in sorted(libraries[1:], key=lambda each: not isinstance(each, _Library)):
            own = isinstance(library, _Library)
            module.link_in(library.parsed if own else library._get_module_for_linking(), True)
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        return module


class _Pipeline(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


# Compiled code allocates nothing, so it can do without numba's runtime. Counting references to
# every array that a block touches would cost more than the learning step itself.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _Pipeline,
}


def _register(declared: declarations.Declaration) -> None:
    if declared.choose:
        options = _OPTIONS | declared.options
        extending.overload(declared.name, jit_options=options, strict=False)(declared.choose)
        return
    define = getattr(intrinsics, declared.name.__name__)

    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        key = declared.name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return define(*map(types.unliteral, arguments))[0]

    @extending.lower_builtin(declared.name, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return define(*signature.args)[1](context, builder, signature, arguments)

    templates.infer_global(declared.name, types.Function(Template))


@cache
def _dispatcher(function: Callable[..., Any]) -> Any:
    if numba.config.DISABLE_JIT:
        raise ToolError("the models cannot be compiled; unset NUMBA_DISABLE_JIT")
    return numba.njit(**_OPTIONS)(function)


def _lowered(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    _dispatcher(function).compile(kinds)
    return _dispatcher(function).overloads[kinds]


def entry(
    symbol: str, function: Callable[..., Any], arguments: Sequence[Any], vectorised: bool
) -> Compiled:
    """``int32 symbol(words in, words out)``, for arguments like these."""
    with global_compiler_lock:
        result = _lowered(function, tuple(map(numba.typeof, arguments)))
        context, returned = result.target_context, result.signature.return_type
        builder = _wrapper(result, symbol, ir.IntType(32), [_WORD.as_pointer()] * 2)
        source, target = builder.function.args
        words = (builder.load(builder.gep(source, [_WORD(place)])) for place in count())
        given = [_read(context, builder, kind, words) for kind in result.signature.args]
        status, value = _call(result, builder, given)

        whole = isinstance(returned, types.BaseTuple)
        kinds = list(returned) if whole else [returned] * (returned != types.none)
        formats = ""
        for place, kind in enumerate(kinds):
            form, wide = _widened(kind)
            part = builder.extract_value(value, place) if whole else value
            part = builder.bitcast(context.cast(builder, part, kind, wide), _WORD)
            builder.store(part, builder.gep(target, [_WORD(place)]))
            formats += form
        builder.ret(builder.zext(status.is_error, ir.IntType(32)))
        return _assemble(result, builder, vectorised)._replace(results=formats, returns_tuple=whole)


def c_function(symbol: str, function: Callable[..., Any]) -> Compiled:
    """``int64 symbol(double *, double *, double *)``"""
    with global_compiler_lock:
        result = _lowered(function, (types.CPointer(types.float64),) * 3)
        builder = _wrapper(result, symbol, _WORD, [_DOUBLE.as_pointer()] * 3)
        value, kind = _call(result, builder, builder.function.args)[1], result.signature.return_type
        builder.ret(result.target_context.cast(builder, value, kind, types.int64))
        return _assemble(result, builder, vectorised=True)


def _wrapper(result: Any, symbol: str, returns: Any, takes: list[Any]) -> Any:
    module = result.target_context.create_module(symbol)
    return ir.IRBuilder(
        ir.Function(module, ir.FunctionType(returns, takes), symbol).append_basic_block()
    )


def _call(result: Any, builder: Any, arguments: Sequence[Any]) -> Any:
    context, signature = result.target_context, result.signature
    callee = context.declare_function(builder.module, result.fndesc)
    return context.call_conv.call_function(
        builder, callee, signature.return_type, signature.args, arguments
    )


def _read(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """A value from the words that `marshalling.py` makes of it."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_read(context, builder, k, words) for k in kind])
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(next(words), array.data.type)
        shape, strides = ([next(words) for _ in range(kind.ndim)] for _ in range(2))
        size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
        populate_array(array, data, shape, strides, size, meminfo=None)
        return array._getvalue()
    if isinstance(kind, types.Opaque):  # None, or Constants
        return context.get_constant_null(kind)
    if isinstance(kind, types.Boolean):
        return builder.trunc(next(words), ir.IntType(1))
    wide = _widened(kind)[1]
    return context.cast(
        builder, builder.bitcast(next(words), context.get_value_type(wide)), wide, kind
    )


def _widened(kind: Any) -> tuple[str, Any]:
    """How a number fills a word, for `struct` and for numba."""
    if isinstance(kind, types.Float):
        return "d", types.float64
    if isinstance(kind, types.Boolean):
        return "?7x", types.int64
    if isinstance(kind, types.Integer):
        return ("q", types.int64) if kind.signed else ("Q", types.uint64)
    raise TypeError(f"an entry returns a number, a tuple of numbers or nothing, and not {kind}")


def _assemble(result: Any, wrapper: Any, vectorised: bool) -> Compiled:
    module, symbol = llvm.parse_assembly(str(wrapper.module)), wrapper.function.name
    module.link_in(result.library._get_module_for_linking())
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"
    module.verify()
    portable = not any(v.name.startswith("numba.dynamic.globals") for v in module.global_variables)

    machine, tuning = target_machine(), llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = vectorised, False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)

    values = [*module.functions, *module.global_variables]
    needs = [v.name for v in values if v.is_declaration and not v.name.startswith("llvm.")]
    return Compiled(symbol, "", False, needs, portable, machine.emit_object(module))


def provide_helpers() -> None:
    """Let machine code that was loaded from the cache find numba's own C functions."""
    with global_compiler_lock:
        cpu_target.target_context.refresh()


declarations.listen(_register)
