"""What numba cannot say, in LLVM's terms. Each gives a signature and a generator of code."""

import ast
from typing import Any

from llvmlite import ir
from numba import extending, types

from cognimat.golden.specialise import Constants


def call(address: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        target = ir.FunctionType(word, [word] * 3).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], target), arguments[1:])

    return types.int64(*[types.int64] * 4), generate


def ashr(x: Any, bits: Any) -> Any:
    return x(x, x), lambda context, builder, signature, arguments: builder.ashr(*arguments)


def trailing_zeros(word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return word(word), generate


def rarely(condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bit = ir.IntType(1)
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [bit], ir.FunctionType(bit, [bit] * 2)
        )
        return builder.call(expect, [arguments[0], bit(0)])

    return types.boolean(types.boolean), generate


class _ConstantsType(types.Opaque):  # type: ignore[misc]
    """Its name spells the constants, so that each set of them is compiled apart."""


extending.register_model(_ConstantsType)(extending.models.OpaqueModel)
extending.typeof_impl.register(Constants)(lambda constants, _: _ConstantsType(constants.text))


def assume(nested: Any, constants: Any) -> Any:
    known = ast.literal_eval(constants.name) if isinstance(constants, _ConstantsType) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _insert(context, builder, nested, arguments[0], known)

    return nested(nested, constants), generate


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
