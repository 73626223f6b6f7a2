"""The arithmetic interface: all that differs between the float model and the fixed one."""

import math
from typing import Any, NamedTuple

import numpy as np

from cognimat.golden import probe
from cognimat.golden.generator import rotate_left
from cognimat.golden.jit import Number, Numbers, ashr, generic, inline, is_float, rarely, reordering
from cognimat.spec.formats import ELEMENT_TURN, ROUNDINGS, Narrowing

_FLOOR, _TOWARD_ZERO, _NEAREST_EVEN, _STOCHASTIC = range(len(ROUNDINGS))


class Rounder(NamedTuple):
    """A `Narrowing` as run-time numbers, so that a change of format compiles nothing."""

    mode: int
    dropped: int
    added: int
    low: int
    high: int
    turn: int
    ratio: float
    saturations: Numbers  #: One counter.
    tally: Numbers | None  #: See `probe.py`.

    @classmethod
    def of(cls, narrowing: Narrowing, saturations: Numbers | None = None) -> "Rounder":
        return cls(
            ROUNDINGS.index(narrowing.rounding if narrowing.dropped else "floor"),
            narrowing.dropped,
            narrowing.added,
            narrowing.target.min_code,
            narrowing.target.max_code,
            narrowing.turn(),
            narrowing.ratio,
            np.zeros(1, np.uint64) if saturations is None else saturations.reshape(1),
            probe.tally_for(narrowing),
        )


def _saturate_fixed(x: int, to: Rounder) -> int:
    if rarely((x < to.low) | (x > to.high)):
        to.saturations[0] += np.uint64(1)
        return to.low if x < to.low else to.high
    return x


@generic
def _saturate(x: Number, to: Rounder) -> Number:
    return (lambda x, to: x) if is_float(x) else _saturate_fixed


@inline
def saturate(x: Number, to: Rounder) -> Number:
    """Hold `x` within the target's range, and count it if that changes it."""
    probe.note_range(to.tally, x, to.low, to.high)
    return _saturate(x, to)


@inline
def limit(x: Number, low: Number, high: Number, to: Rounder) -> Number:
    """The same within limits that are part of the model, so the float model has them too."""
    held = max(min(x, high), low)
    probe.note_range(to.tally, held, to.low, to.high + 1)  # a limit may be the end of the range
    to.saturations[0] += np.uint64(held != x)
    return held


@generic
def held_as(x: Number, like: Any) -> Number:
    """`x`, which is known to fit, in the type of the array or the number `like`.

    numba widens every integer result to 64 bits. Saying this lets a loop stay in 32.
    """
    kind = getattr(like, "dtype", like)
    return lambda x, like: kind(x)


@generic
def shift_down(x: Number, bits: int) -> Number:
    """x / 2^bits, rounded down in fixed point."""
    if is_float(x):
        return lambda x, bits: x * (1 / (1 << bits))
    return lambda x, bits: ashr(x, held_as(bits, x))


@generic
def _clamp(x: Number, to: Rounder) -> Number:
    if is_float(x):
        return lambda x, to: x
    return lambda x, to: min(max(x, held_as(to.low, x)), held_as(to.high, x))


@inline
def clamp(x: Number, to: Rounder) -> Number:
    """`saturate`, for a loop that does its own counting."""
    probe.note_range(to.tally, x, to.low, to.high)
    return _clamp(x, to)


@generic
def clamped(x: Number, held: Number) -> Any:
    """Whether `clamp` changed `x`."""
    return (lambda x, held: False) if is_float(x) else (lambda x, held: x != held)


def _round_fixed(x: Number, to: Rounder, draw: Any, element: int) -> Number:
    below = (1 << to.dropped) - 1
    if to.mode == _NEAREST_EVEN:
        bias = held_as((below >> 1) + (shift_down(x, to.dropped) & 1), x)
    elif to.mode == _STOCHASTIC:
        noise: Any = np.int64(rotate_left(np.uint64(draw), -(to.turn + ELEMENT_TURN * element)))
        bias = held_as(noise & below, x)
    elif to.mode == _TOWARD_ZERO:
        bias = held_as(below if x < 0 else 0, x)
    else:
        x, bias = held_as(x << to.added, x), held_as(0, x)
    return shift_down(held_as(x + bias, x), to.dropped)


@reordering
def _rescale(x: float, to: Rounder) -> float:
    return x * to.ratio


@generic
def _round(x: Number, to: Rounder, draw: Any, element: int) -> Number:
    return (lambda x, to, draw, element: _rescale(x, to)) if is_float(x) else _round_fixed


@inline
def round_off(x: Number, to: Rounder, draw: Any, element: int) -> Number:
    """Round an exact result. `draw` and `element` pick the stochastic noise."""
    rounded = _round(x, to, draw, element)
    probe.note_rounding(to.tally, x, to.ratio, rounded)
    return rounded


@inline
def narrow(x: Number, to: Rounder, draw: Any, element: int) -> Number:
    """Round, and then saturate."""
    return saturate(round_off(x, to, draw, element), to)


def _root_fixed(x: int) -> int:
    root = int(math.sqrt(x))  # within 1 of the answer
    root -= root * root > x
    return root + ((root + 1) * (root + 1) <= x)


@generic
def square_root(x: Number) -> Number:
    """Rounded down in fixed point."""
    return (lambda x: math.sqrt(x)) if is_float(x) else _root_fixed


@generic
def quotient(x: Number, y: Number) -> Number:
    """Rounded down in fixed point."""
    return (lambda x, y: x / y) if is_float(x) else (lambda x, y: x // y)


@generic
def nearest_integer(x: Number, fraction: int) -> Any:
    """The index nearest to `x`, which has `fraction` fraction bits. Ties go up."""
    if is_float(x):
        return lambda x, fraction: math.floor(x / (1 << fraction) + 0.5)
    return lambda x, fraction: x + (1 << fraction >> 1) >> fraction


@generic
def zero(like: Numbers) -> Number:
    """The 0 of an array's arithmetic."""
    return (lambda like: 0.0) if is_float(like.dtype) else (lambda like: 0)


@inline
def index(i: Any) -> Any:
    """An index that is never negative, which spares numba the test for that."""
    return np.uint64(i)
