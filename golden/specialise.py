"""Compiling one cog's sizes and formats into its machine code, with no change to its source.

By default they are run-time arguments, so one compiled model serves every spec. For a long run it
pays to let LLVM know them: loops unroll, shifts fold and unused branches go.
"""

import ast
from typing import Any

import numpy as np
from numba import extending, types


class _ConstantsType(types.Opaque):  # type: ignore[misc]
    """Its name spells the constants, so numba compiles and caches once for each set of them."""


extending.register_model(_ConstantsType)(extending.models.OpaqueModel)
extending.unbox(_ConstantsType)(lambda _, pointer, __: extending.NativeValue(pointer))


class Constants:
    """The integers and the array shapes in nested tuples."""

    def __init__(self, nested: tuple[Any, ...]) -> None:
        self._numba_type_ = _ConstantsType(repr(_collect(nested)))


def _collect(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_collect(part) for part in value]
    if isinstance(value, np.ndarray):
        return value.shape
    return value if isinstance(value, int) else None


def _insert(context: Any, builder: Any, kind: Any, value: Any, known: Any) -> Any:
    if isinstance(known, list):
        for place, (part_kind, part_known) in enumerate(zip(kind, known, strict=True)):
            part = builder.extract_value(value, place)
            part = _insert(context, builder, part_kind, part, part_known)
            value = builder.insert_value(value, part, place)
        return value
    if isinstance(known, tuple):
        array = context.make_array(kind)(context, builder, value)
        shape_kind = types.UniTuple(types.intp, len(known))
        array.shape = context.get_constant_generic(builder, shape_kind, known)
        return array._getvalue()
    return value if known is None else context.get_constant(kind, known)


def _assume(_: Any, nested: Any, constants: Any) -> Any:
    known = ast.literal_eval(constants.name) if isinstance(constants, _ConstantsType) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _insert(context, builder, nested, arguments[0], known)

    return nested(nested, constants), generate


#: In compiled code, ``assume(nested, constants)`` is `nested` with its `Constants` in plain sight.
assume = extending.intrinsic(_assume)
