"""How the models are compiled: numba, with no reference counts and a cache that cannot go stale."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import extending
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from cognimat import files

F = TypeVar("F", bound=Callable[..., Any])

#: An int64 in the fixed model and a float64 in the float model, and an array of such.
Number = Any
Numbers = NDArray[Any]

# Compiled code allocates nothing, so it can do without numba's runtime. Counting references to
# every array that a block touches would cost more than the learning step itself.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INLINE = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


@cache
def _cache_for_this_source() -> str:
    # numba notices edits to a compiled function's own file only, not to what it calls or reads.
    digest = hashlib.sha256()
    root = Path(files.__file__).parent
    for folder in (Path(__file__).parent, root / "tasks", root / "spec"):
        for file in sorted(folder.rglob("*.py")):
            digest.update(file.read_bytes())
    return str(files.cache_folder() / "numba" / digest.hexdigest()[:16])


@contextmanager
def _configured(option: str, value: object) -> Iterator[None]:
    """Change one of numba's global options, but not for the user's own compiled code."""
    with global_compiler_lock:
        theirs = getattr(numba.config, option)
        setattr(numba.config, option, value)
        try:
            yield
        finally:
            setattr(numba.config, option, theirs)


def entry(function: F) -> F:
    """Compile a function that Python calls, and keep it on disk."""
    with _configured("CACHE_DIR", _cache_for_this_source()):
        return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inline(function: F) -> F:
    """Make a function part of whichever compiled function calls it."""
    return cast(F, extending.register_jitable(**_INLINE)(function))


def reordering(function: F) -> F:
    """`inline`, and free to regroup float operations, so that its loops can be vectorised."""
    return cast(
        F, extending.register_jitable(**_INLINE, fastmath={"reassoc", "contract"})(function)
    )


def generic(choose: F) -> F:
    """Declare an inline function by a rule that picks its body from the arguments' types."""

    def declared(*_: Any) -> None:
        raise TypeError(f"{choose.__name__} can be called from compiled code only")

    declared.__name__ = declared.__qualname__ = choose.__name__
    extending.overload(declared, jit_options=_INLINE, strict=False)(choose)
    return cast(F, declared)


def is_float(numba_type: Any) -> bool:
    return isinstance(numba_type, numba.types.Float)


def bound(
    function: Callable[..., Any], *arguments: Any, vectorised: bool = False
) -> Callable[..., Any]:
    """The machine code of an `entry` for these arguments. Calling it skips numba's dispatch."""
    types = tuple(map(numba.typeof, arguments))
    # On loops of 4 or 8 turns, the set-up of vector code halves the speed.
    with _configured("LOOP_VECTORIZE", int(vectorised)):
        return cast(Callable[..., Any], cast(Any, function).compile(types))


@cache
def c_function(function: Callable[[Any, Any, Any], int]) -> Any:
    """Compile ``int64 f(double *, double *, double *)``, whose `address` suits `call`."""
    pointer = numba.types.CPointer(numba.float64)
    with _configured("CACHE_DIR", _cache_for_this_source()):
        signature = numba.int64(pointer, pointer, pointer)
        return numba.cfunc(signature, cache=True, **_OPTIONS)(function)


def _call(context: Any, address: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        target = ir.FunctionType(word, [word] * 3).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], target), arguments[1:])

    return numba.int64(numba.int64, numba.int64, numba.int64, numba.int64), generate


#: ``call(address, a, b, c)`` calls a C function of three pointers. numba cannot cache code that
#: names a ctypes function, but it can cache a call through an address that arrives as data.
call = extending.intrinsic(_call)


def _ashr(context: Any, x: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ashr(*arguments)

    return x(x, x), generate


#: ``ashr(x, bits)`` is ``x >> bits`` in the width of `x`, where numba would widen it to 64 bits.
ashr = extending.intrinsic(_ashr)


def _rarely(context: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bit = ir.IntType(1)
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [bit], ir.FunctionType(bit, [bit] * 2)
        )
        return builder.call(expect, [arguments[0], bit(0)])

    return numba.boolean(numba.boolean), generate


#: ``rarely(condition)`` is `condition`, and moves the code that it guards off the hot path.
rarely = extending.intrinsic(_rarely)
