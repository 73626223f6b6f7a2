"""Watching what rounding and saturation do inside any model.

A model that is made within `probing` keeps a tally at each narrowing. In any other the tally is
None, and the notes compile to nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numba
import numpy as np

from cognimat.golden.jit import Number, Numbers, generic
from cognimat.spec.formats import Narrowing

#: The entries of a tally. Sizes and errors are sums, in codes of the narrowing's target.
ENTRIES = (
    *("rounded", "size", "lost", "lost_size", "error", "error_size"),
    *("held", "saturated", "peak"),
    *("decayed", "stuck"),
)
_ROUNDED, _SIZE, _LOST, _LOST_SIZE, _ERROR, _ERROR_SIZE = range(6)
_HELD, _SATURATED, _PEAK, _DECAYED, _STUCK = range(6, len(ENTRIES))

_tallies: ContextVar[dict[Narrowing, Numbers] | None] = ContextVar("tallies", default=None)


@contextmanager
def probing() -> Iterator[dict[Narrowing, Numbers]]:
    tallies: dict[Narrowing, Numbers] = {}
    token = _tallies.set(tallies)
    try:
        yield tallies
    finally:
        _tallies.reset(token)


def tally_for(narrowing: Narrowing) -> Numbers | None:
    tallies = _tallies.get()
    return None if tallies is None else tallies.setdefault(narrowing, np.zeros(len(ENTRIES)))


def _note(body: Callable[..., None]) -> Callable[..., None]:
    def choose(tally: Any, *_: Any) -> Any:
        return (lambda tally, *_: None) if tally == numba.types.none else body

    choose.__name__ = body.__name__
    return generic(choose)


@_note
def note_rounding(tally: Numbers, x: Number, ratio: float, rounded: Number) -> None:
    exact = x * ratio
    if exact:
        tally[_ROUNDED] += 1
        tally[_SIZE] += abs(exact)
        tally[_LOST] += rounded == 0
        tally[_LOST_SIZE] += abs(exact) * (rounded == 0)
        tally[_ERROR] += rounded - exact
        tally[_ERROR_SIZE] += abs(rounded - exact)


@_note
def note_range(tally: Numbers, x: Number, low: int, high: int) -> None:
    tally[_HELD] += x != 0
    tally[_SATURATED] += x < low or x > high
    tally[_PEAK] = max(tally[_PEAK], abs(x))


@_note
def note_decay(tally: Numbers, before: Number, decayed: float, added: Number, now: Number) -> None:
    """A number is stuck if it should have shrunk, and rounding gave it back as it was."""
    if added == 0 and 0 < abs(decayed) < abs(before):
        tally[_DECAYED] += 1
        tally[_STUCK] += now == before
