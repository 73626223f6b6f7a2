"""Running a cognitive map with no measurements until it settles, cycles or is out of steps."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np

from cognimat.golden.cognitive_map import Kernel, Sensors, tick
from cognimat.golden.concept import CLASSICAL, Concepts, emit
from cognimat.golden.jit import Numbers, bound, entry, inline
from cognimat.golden.synapses import Synapses

STATUSES = ("settled", "cycling", "out of steps")
_SETTLED, _CYCLING, _OUT_OF_STEPS = range(3)
#: What a scenario does to a concept: nothing, set its state once, or hold it there.
UNTOUCHED, IMPULSE, CLAMP = range(3)
#: A state has come back if it is this much nearer to an earlier one than to the last. A damped
#: oscillation comes near too, but only in proportion to its swing.
_RETURNED = 1e-9


class Ends(NamedTuple):
    """A row for each run, in codes."""

    values: Numbers
    least: Numbers  #: Over a cycle. Otherwise both are the values.
    most: Numbers
    how: Numbers  #: The index in `STATUSES`, the ticks that it took to tell, and the period.


class _Map(NamedTuple):
    synapses: Synapses
    concepts: Concepts
    sensors: Sensors
    cells: Numbers  #: All that a tick depends on, as one array. The values come first.


@inline
def _tick(m: _Map) -> None:
    tick(m.synapses, m.concepts, m.sensors, m.cells, False)


@inline
def _copy(source: Numbers, target: Numbers) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inline
def _apart(these: Numbers, those: Numbers) -> float:
    most = 0.0
    for i in range(len(these)):
        most = max(most, abs(these[i] - those[i]))
    return most


@entry
def _settle(
    m: _Map,
    start: tuple[Numbers, Numbers],
    plan: tuple[Numbers, Numbers, Numbers],
    steps: int,
    tolerance: float,
    spare: tuple[Numbers, Numbers],
    ends: Ends,
) -> None:
    n, (which, ways, levels), (last, anchor) = m.concepts, plan, spare
    for row in range(len(levels)):
        _copy(start[0], m.cells)
        _copy(start[1], n.held)
        for k in range(len(which)):
            j, level = which[k], levels[row, k]
            if ways[row, k] != UNTOUCHED:
                emit(n, j, level, n.output[j] + level - n.state[j])
                n.held[j] |= ways[row, k] == CLAMP

        status, ticks, anchored = _OUT_OF_STEPS, 0, 0
        while status == _OUT_OF_STEPS and ticks < steps:
            if ticks >= 2 * anchored:  # Brent's search for a cycle
                _copy(m.cells, anchor)
                anchored = ticks
            _copy(m.cells, last)
            _tick(m)
            ticks += 1
            change = _apart(m.cells, last)
            if change <= tolerance:
                status = _SETTLED
            elif _apart(m.cells, anchor) <= _RETURNED * change:
                status = _CYCLING

        least, most, period = ends.least[row], ends.most[row], 0
        _copy(n.state, least)
        _copy(n.state, most)
        if status == _CYCLING:  # once round, and then to where it will be after all the steps
            period = ticks - anchored
            for _ in range(period + (steps - ticks) % period):
                _tick(m)
                for j in range(len(least)):
                    least[j], most[j] = min(least[j], n.state[j]), max(most[j], n.state[j])
        _copy(n.state, ends.values[row])
        ends.how[row, 0], ends.how[row, 1], ends.how[row, 2] = status, ticks, period


class Settler:
    """The map of a kernel. `cells` has a row for s, and for c and out where those are its own."""

    def __init__(self, kernel: Kernel) -> None:
        self._synapses, self._concepts = kernel.synapses, kernel.concepts
        self._sensors = Sensors(*(part[:0] for part in kernel.sensors))
        self._settle: Callable[..., None] | None = None

    @property
    def limited(self) -> int:
        """How often the limit has held a concept back, in all runs so far."""
        return int(self._concepts.to_total.saturations[0])

    def initial(self) -> Numbers:
        """The cells of the initial state, with no pulse under way."""
        state = self._concepts.initial
        cells = np.array(
            [state] if self._concepts.form == CLASSICAL else [state, 0 * state, 0 * state]
        )
        return self.run(
            cells, (np.arange(len(state)), np.full((1, len(state)), IMPULSE), state[None]), 0, 0
        )[1]

    def run(
        self, cells: Numbers, plan: tuple[Numbers, Numbers, Numbers], steps: int, tolerance: float
    ) -> tuple[Ends, Numbers]:
        """`plan` has some concepts, and for each run a row of what to do to them and of levels.

        Also returns the cells at the end of the last run.
        """
        now, (which, ways, levels) = cells.copy(), plan
        n = self._concepts._replace(
            state=now[0],
            cognitive=now[1] if len(now) > 1 else now[0].copy(),
            output=now[-1],
            held=self._concepts.held.copy(),
        )
        values = (np.empty((len(levels), now.shape[1]), now.dtype) for _ in range(3))
        ends = Ends._make((*values, np.empty((len(levels), 3), np.int64)))
        arguments = (
            _Map(self._synapses, n, self._sensors, now.reshape(-1)),
            (cells.flatten(), self._concepts.held),
            (
                np.array(which, np.int64),
                np.array(ways, np.int8, order="C"),
                np.array(levels, now.dtype, order="C"),
            ),
            int(steps),
            float(tolerance),
            (now.flatten(), now.flatten()),
            ends,
        )
        self._settle = self._settle or bound(_settle, *arguments)
        self._settle(*arguments)
        return ends, now

    def paired(self) -> "Settler":
        """The map of intervals: every concept's lower end, and then every concept's upper end.

        A negative synapse feeds each end from the other. All else in a tick is monotonic, so a
        state that starts between the ends stays between them, in fixed point too.
        """
        s, n, pair = self._synapses, self._concepts, copy(self)
        across = (len(n.state) * (s.weights < 0)).astype(np.uint32)
        pair._synapses = Synapses(
            np.concatenate([s.starts[:-1], s.starts + s.starts[-1]]),
            np.concatenate([s.sources + across, s.sources + len(n.state) - across]),
            *(np.tile(part, 2) for part in (s.weights, s.signals, s.states)),
        )
        pair._concepts = n._replace(bias=np.tile(n.bias, 2), held=np.tile(n.held, 2))
        return pair
