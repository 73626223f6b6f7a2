"""How a model says what is to be compiled. numba is imported only if the cache lacks the code.

Python enters compiled code through an `entry`. To call these functions from code that you compile
with numba yourself, import numba before cognimat, or import `cognimat.golden.compiler`.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any, NamedTuple, cast

from numpy.typing import NDArray

from cognimat.golden import machine_code
from cognimat.golden.declarations import F, declare, intrinsic, name_only
from cognimat.golden.marshalling import marshal

#: An int64 in the fixed model and a float64 in the float model, and an array of such.
Number = Any
Numbers = NDArray[Any]

if "numba" in sys.modules:
    import_module("cognimat.golden.compiler")


def inline(function: F) -> F:
    """Make a function part of whichever compiled function calls it."""
    declare(function, lambda *_, **__: function)
    return function


def reordering(function: F) -> F:
    """`inline`, and free to regroup float operations, so that its loops can be vectorised."""
    declare(function, lambda *_, **__: function, fastmath={"reassoc", "contract"})
    return function


def generic(choose: F) -> F:
    """Declare an inline function by a rule that picks its body from the arguments' types."""
    declare(declared := name_only(choose), choose)
    return declared


def is_float(numba_type: Any) -> bool:
    return isinstance(numba_type, sys.modules["numba"].types.Float)


def is_none(numba_type: Any) -> bool:
    return isinstance(numba_type, sys.modules["numba"].types.NoneType)


def entry(function: F) -> F:
    """Compile a function that Python calls, and keep it on disk.

    It takes arrays, numbers, None and tuples of those, and returns numbers or nothing.
    """

    @wraps(function)
    def enter(*arguments: Any) -> Any:
        return ready(enter, *arguments, vectorised=True)()

    return cast(F, enter)


def bound(
    function: Callable[..., Any], *arguments: Any, vectorised: bool = False
) -> Callable[..., Any]:
    """An `entry`, compiled now. Whichever of these `arguments` it gets again cost nothing to pass.

    On loops of 4 or 8 turns, the set-up of `vectorised` code halves the speed.
    """
    body, known = cast(Any, function).__wrapped__, [marshal(each) for each in arguments]
    usual = [each.type for each in known]
    code = machine_code.of_entry(body, arguments, usual, vectorised)

    def enter(*given: Any) -> Any:
        now = [
            passed if new is old else marshal(new)
            for new, old, passed in zip(given, arguments, known, strict=True)
        ]
        types = [each.type for each in now]
        right = code if types == usual else machine_code.of_entry(body, given, types, vectorised)
        return right.caller(now)()

    return enter


def ready(
    function: Callable[..., Any], *arguments: Any, vectorised: bool = False
) -> Callable[[], Any]:
    """A call of an `entry` with just these arguments, to make many times."""
    body, passed = cast(Any, function).__wrapped__, [marshal(each) for each in arguments]
    types = [each.type for each in passed]
    return machine_code.of_entry(body, arguments, types, vectorised).caller(passed)


class CFunction(NamedTuple):
    address: int  #: For `call`.
    ctypes: Any


@cache
def c_function(function: Callable[[Any, Any, Any], int]) -> CFunction:
    """Compile ``int64 f(double *, double *, double *)``."""
    address, pointer = machine_code.of_c_function(function), ctypes.POINTER(ctypes.c_double)
    return CFunction(address, ctypes.CFUNCTYPE(ctypes.c_int64, *[pointer] * 3)(address))


@intrinsic
def call(address: Any, a: Any, b: Any, c: Any) -> Any:
    """Call a C function of three pointers. Its address is data, so the caller can be cached."""


@intrinsic
def ashr(x: Number, bits: Number) -> Number:
    """``x >> bits`` in the width of `x`, where numba would widen it to 64 bits."""


@intrinsic
def trailing_zeros(word: Any) -> Any:
    """Of a word that is not 0."""


@intrinsic
def rarely(condition: Any) -> Any:
    """`condition`, and the code that it guards moves off the hot path."""
