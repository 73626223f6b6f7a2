"""Watching what rounding and saturation do inside any model.

A model that is made within `probing` keeps a tally at each narrowing. In any other the tally is
None, and the notes compile to nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from cognimat.golden.jit import Number, Numbers, generic, is_none
from cognimat.spec.formats import Narrowing

#: The entries of a tally. Sizes and errors are sums, in codes of the narrowing's target.
ENTRIES = (
    *("rounded", "size", "lost", "lost_size", "error", "error_size"),
    *("held", "saturated", "peak"),
    *("decayed", "stuck"),
)
_ROUNDED, _SIZE, _LOST, _LOST_SIZE, _ERROR, _ERROR_SIZE = range(6)
_HELD, _SATURATED, _PEAK, _DECAYED, _STUCK = range(6, len(ENTRIES))

_MODE, _COUNT, _DIFFERING, _HEAD = range(4)
_FREE, _RECORDING, _FOLLOWING = range(3)


class Tape:
    """A model's decisions, such as its actions, for another model to make the same ones."""

    def __init__(self, length: int = 1 << 22) -> None:
        self.cells = np.zeros(_HEAD + length, np.int32)
        self.decisions = self.differing = (
            0  #: That were followed, and those it would not have made.
        )

    @contextmanager
    def running(self, *, follow: bool) -> Iterator[None]:
        self.cells[:_HEAD] = _FOLLOWING if follow else _RECORDING, 0, 0
        yield
        self.cells[_MODE] = _FREE
        self.decisions += int(self.cells[_COUNT]) * follow
        self.differing += int(self.cells[_DIFFERING])


_probes: ContextVar[tuple[dict[Narrowing, Numbers], Tape] | None] = ContextVar(
    "probes", default=None
)


@contextmanager
def probing(tape: Tape | None = None) -> Iterator[dict[Narrowing, Numbers]]:
    tallies: dict[Narrowing, Numbers] = {}
    token = _probes.set((tallies, tape or Tape(0)))
    try:
        yield tallies
    finally:
        _probes.reset(token)


def tally_for(narrowing: Narrowing) -> Numbers | None:
    probes = _probes.get()
    return probes[0].setdefault(narrowing, np.zeros(len(ENTRIES))) if probes else None


def tape_cells() -> Numbers | None:
    probes = _probes.get()
    return probes[1].cells if probes else None


def _decided(tape: Numbers, choice: int) -> int:
    place = _HEAD + tape[_COUNT]
    if tape[_MODE] == _FREE or place == len(tape):
        return choice
    tape[_COUNT] += 1
    if tape[_MODE] == _RECORDING:
        tape[place] = choice
    tape[_DIFFERING] += tape[place] != choice
    return tape[place]  # type: ignore[no-any-return]


@generic
def decided(tape: Numbers | None, choice: Any) -> Any:
    """`choice`, unless the model is following a tape."""
    return (lambda tape, choice: choice) if is_none(tape) else _decided


def _note(body: Callable[..., None]) -> Callable[..., None]:
    def choose(tally: Any, *_: Any) -> Any:
        return (lambda tally, *_: None) if is_none(tally) else body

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
