"""Between real values, the codes that a cog computes with, and the bits on its wires."""

import math
from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.jit import Number, Numbers, entry, generic, inline, is_float, rarely
from cognimat.spec.ports import Port

_ORIGIN, _LSB, _GAIN, _LOW, _HIGH, _EXACT = range(6)


class Converter(NamedTuple):
    """One row of a port, both as real values and as codes."""

    reals: Numbers
    codes: Numbers
    columns: Numbers

    @classmethod
    def of(cls, port: Port, *, fixed: bool) -> "Converter":
        columns = []
        for field, element in port.columns:
            lsb, form = field.lsb.flat[element], field.format
            origin = np.broadcast_to(field.origin, field.shape).flat[element]
            columns.append((origin, lsb, 1 / (lsb or 1), form.min_code, form.max_code, field.exact))
        codes = np.zeros(len(columns), np.int64 if fixed else np.float64)
        return cls(np.zeros(len(columns)), codes, np.array(columns, np.float64))

    @property
    def origins(self) -> Numbers:
        """What codes of 0 stand for."""
        return self.columns[:, _ORIGIN]


@inline
def _nearest_code(x: float, columns: Numbers, i: int) -> Number:
    return np.rint(min(max(x, columns[i, _LOW]), columns[i, _HIGH]))


@generic
def _code(x: float, columns: Numbers, i: int, like: Numbers) -> Number:
    if is_float(like.dtype):
        return lambda x, columns, i, like: _nearest_code(x, columns, i) if columns[i, _EXACT] else x
    return lambda x, columns, i, like: np.int64(_nearest_code(x, columns, i))


@inline
def encode(port: Converter) -> int:
    """Turn the reals into codes. Returns −1, or the column of a value that is not finite."""
    for i in range(len(port.reals)):
        if rarely(not math.isfinite(port.reals[i])):
            return i
        x = (port.reals[i] - port.columns[i, _ORIGIN]) * port.columns[i, _GAIN]
        port.codes[i] = _code(x, port.columns, i, port.codes)
    return -1


@inline
def decode(port: Converter) -> None:
    for i in range(len(port.reals)):
        port.reals[i] = port.columns[i, _ORIGIN] + port.codes[i] * port.columns[i, _LSB]


@entry
def encode_rows(port: Converter, reals: Numbers, codes: Numbers) -> None:
    for row in range(len(reals)):
        encode(Converter(reals[row], codes[row], port.columns))


@entry
def decode_rows(port: Converter, codes: Numbers, reals: Numbers) -> None:
    for row in range(len(reals)):
        decode(Converter(reals[row], codes[row], port.columns))


def bit_fields(port: Port) -> Numbers:
    """The width and the signedness of each column, for `pack` and `unpack`."""
    return np.array([(f.format.width, f.format.signed) for f, _ in port.columns], np.int64)


def word_count(port: Port) -> int:
    return -(-port.width // 32)


@inline
def pack(fields: Numbers, codes: Numbers, words: Numbers) -> None:
    """Lay codes end to end in 32-bit words, least significant first."""
    for i in range(len(words)):
        words[i] = 0
    position = 0
    for i in range(len(fields)):
        done = 0
        while done < fields[i, 0]:
            count = min(fields[i, 0] - done, 32 - position % 32)
            words[position // 32] |= (codes[i] >> done & (1 << count) - 1) << position % 32
            done, position = done + count, position + count


@inline
def unpack(fields: Numbers, words: Numbers, codes: Numbers) -> None:
    position = 0
    for i in range(len(fields)):
        code = done = 0
        while done < fields[i, 0]:
            count = min(fields[i, 0] - done, 32 - position % 32)
            word: Any = np.int64(words[position // 32])
            code |= (word >> position % 32 & (1 << count) - 1) << done
            done, position = done + count, position + count
        codes[i] = code - (code >> done - 1 << done) if fields[i, 1] else code


@entry
def _pack_rows(fields: Numbers, codes: Numbers, words: Numbers) -> None:
    for row in range(len(codes)):
        pack(fields, codes[row], words[row])


@entry
def _unpack_rows(fields: Numbers, words: Numbers, codes: Numbers) -> None:
    for row in range(len(codes)):
        unpack(fields, words[row], codes[row])


def to_words(port: Port, codes: Numbers) -> Numbers:
    words = np.empty((len(codes), word_count(port)), np.uint32)
    _pack_rows(bit_fields(port), np.ascontiguousarray(codes, np.int64), words)
    return words


def from_words(port: Port, words: Numbers) -> Numbers:
    codes = np.empty((len(words), len(port.columns)), np.int64)
    _unpack_rows(bit_fields(port), words, codes)
    return codes
