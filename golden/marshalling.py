"""An argument of compiled code as 64-bit words, which `compiler.py` reads in the same order.

An array is its address, shape and strides. A number is one word, and a tuple is its parts.
"""

import struct
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.specialise import Constants


class Marshalled(NamedTuple):
    value: Any  #: It keeps alive the arrays that the words point into.
    type: Hashable  #: Equal for two values only if numba gives them one type.
    words: bytes


def marshal(value: Any) -> Marshalled:
    words: list[int] = []
    return Marshalled(value, _visit(value, words), struct.pack(f"{len(words)}q", *words))


def _visit(value: Any, words: list[int]) -> Hashable:
    if isinstance(value, np.ndarray):
        flags = value.flags
        words += (value.ctypes.data, *value.shape, *value.strides)
        order = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        element = value.dtype if value.dtype.names else value.dtype.str
        return f"{element} {value.ndim}{order}{flags.writeable:d}"
    if isinstance(value, tuple):
        return type(value), *[_visit(part, words) for part in value]
    if isinstance(value, bool | np.bool):
        words.append(int(value))
        return "bool"
    if isinstance(value, int | np.integer):
        word = int(value)
        words.append(word - (1 << 64) if 1 << 63 <= word < 1 << 64 else word)
        return "int64" if isinstance(value, int) else value.dtype.name
    if isinstance(value, float | np.float32):
        words += struct.unpack("q", struct.pack("d", value))
        return "float64" if isinstance(value, float) else "float32"
    if isinstance(value, Constants):
        return value.text
    if value is None:
        return None
    raise TypeError(f"compiled code takes arrays, numbers, None and tuples, and got {value!r:.60}")
