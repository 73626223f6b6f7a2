"""Running a cognitive map with no measurements until it settles, cycles or is out of steps."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.cognitive_map import Kernel
from cognimat.golden.concept import CLASSICAL, Concepts, conclude, emit, infer, signal
from cognimat.golden.jit import Numbers, bound, entry, inline, reordering
from cognimat.golden.rounding import index
from cognimat.golden.synapses import Synapses, weighted_sum

STATUSES = ("settled", "cycling", "out of steps")
_SETTLED, _CYCLING, _OUT_OF_STEPS = range(3)
#: What a scenario does to a concept: nothing, set its state once, or hold it there.
UNTOUCHED, IMPULSE, CLAMP = range(3)
#: A state has come back if it is this much nearer to an earlier one than to the last. A damped
#: oscillation comes near too, but only in proportion to its swing.
_RETURNED = 1e-9
#: Many runs go side by side, if a concept has so many causes and the lanes fit the cache.
_LANES, _DENSE, _MOST_CONCEPTS = 64, 8, 4096
#: A lane's row, its ticks, when it was anchored, and how many ticks it has left.
_ROW, _TICKS, _ANCHORED, _LEFT = range(4)
_IDLE = _UNKNOWN = -1


class Ends(NamedTuple):
    """A row for each run, in codes."""

    values: Numbers
    least: Numbers  #: Over a cycle. Otherwise both are the values.
    most: Numbers
    how: Numbers  #: The index in `STATUSES`, the ticks that it took to tell, and the period.


class _Lanes(NamedTuple):
    """Runs under way side by side, so that each weight is fetched once for all of them."""

    cells: Numbers  #: By lane, all that a tick depends on. The values come first.
    last: Numbers  #: The same a tick ago,
    anchor: Numbers  #: and where the search for a cycle compares them.
    held: Numbers
    cognitive: Numbers  #: For a rule that does not keep c.
    course: Numbers  #: By lane, the entries that `_ROW` and the next few name.
    signals: Numbers  #: By concept and lane, like
    totals: Numbers  #: their weighted sums.


class _Job(NamedTuple):
    start: Numbers
    which: Numbers
    ways: Numbers
    levels: Numbers
    steps: int
    tolerance: float
    ends: Ends
    final: Numbers  #: The cells at the end of the last row.


@inline
def _concepts_in(lanes: _Lanes, lane: int, n: Concepts) -> Any:
    cells, count = lanes.cells[lane], len(n.bias)
    cognitive = lanes.cognitive if n.form == CLASSICAL else cells[count : 2 * count]
    state, output = cells[:count], cells[len(cells) - count :]
    return Concepts(n.bias, lanes.held[lane], n.initial, cognitive, state, output, *n[6:])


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


@reordering
def _sum_up(s: Synapses, signals: Numbers, totals: Numbers) -> None:
    """`weighted_sum` of every concept in every lane."""
    for j in range(len(totals)):
        total = totals[j]
        for lane in range(len(total)):
            total[lane] = 0
        for k in range(s.starts[j], s.starts[j + 1]):
            weight, source = s.weights[index(k)], signals[s.sources[index(k)]]
            for lane in range(len(total)):
                total[lane] += weight * source[lane]


@inline
def _begin(job: _Job, row: int, n: Concepts) -> None:
    for k in range(len(job.which)):
        j, level = job.which[k], job.levels[row, k]
        if job.ways[row, k] != UNTOUCHED:
            emit(n, j, level, n.output[j] + level - n.state[j])
            n.held[j] |= job.ways[row, k] == CLAMP


@inline
def _judge(job: _Job, lanes: _Lanes, lane: int, values: Numbers) -> None:
    """Note how the run ends, if that shows by now, and how many ticks it still has to take."""
    course, cells, ends = lanes.course[lane], lanes.cells[lane], job.ends
    row, ticks, status, period = course[_ROW], course[_TICKS], _OUT_OF_STEPS, 0
    least, most = ends.least[row], ends.most[row]
    if course[_LEFT] != _UNKNOWN:
        course[_LEFT] -= 1
        for j in range(len(values)):
            least[j], most[j] = min(least[j], values[j]), max(most[j], values[j])
        return
    if ticks:
        change = _apart(cells, lanes.last[lane])
        if change <= job.tolerance:
            status = _SETTLED
        elif _apart(cells, lanes.anchor[lane]) <= _RETURNED * change:
            status, period = _CYCLING, ticks - course[_ANCHORED]
    if status == _OUT_OF_STEPS and ticks < job.steps:
        if ticks >= 2 * course[_ANCHORED]:  # Brent's search for a cycle
            _copy(cells, lanes.anchor[lane])
            course[_ANCHORED] = ticks
        _copy(cells, lanes.last[lane])
        return
    _copy(values, least)
    _copy(values, most)
    ends.how[row, 0], ends.how[row, 1], ends.how[row, 2] = status, ticks, period
    # A cycle goes once round, and then to where it will be after all the steps.
    course[_LEFT] = period + (job.steps - ticks) % period if period else 0


@entry
def _settle(s: Synapses, concepts: Concepts, lanes: _Lanes, job: _Job) -> None:
    """A lane whose run has ended takes the next row."""
    alone, begun, ended = len(lanes.cells) == 1, 0, 0
    while ended < len(job.levels):
        for lane in range(len(lanes.cells)):
            n, course = _concepts_in(lanes, lane, concepts), lanes.course[lane]
            if course[_ROW] != _IDLE:
                for j in range(len(n.state)):
                    total = weighted_sum(s, j) if alone else lanes.totals[j, lane]
                    conclude(n, j, infer(n, j, total, n.held[j] != 0), n.held[j] != 0)
                course[_TICKS] += 1
            elif begun < len(job.levels):
                _copy(job.start, lanes.cells[lane])
                _copy(concepts.held, n.held)
                _begin(job, begun, n)
                course[_ROW], course[_TICKS], course[_ANCHORED] = begun, 0, 0
                course[_LEFT], begun = _UNKNOWN, begun + 1
            else:
                continue
            _judge(job, lanes, lane, n.state)
            for j in range(len(n.state)):
                lanes.signals[j, lane] = signal(n, j)
            if course[_LEFT] == 0:
                _copy(n.state, job.ends.values[course[_ROW]])
                if course[_ROW] == len(job.levels) - 1:
                    _copy(lanes.cells[lane], job.final)
                course[_ROW], ended = _IDLE, ended + 1
        if not alone:
            _sum_up(s, lanes.signals, lanes.totals)


class Settler:
    """The map of a kernel. `cells` has a row for s, and for c and out where those are its own."""

    def __init__(self, kernel: Kernel) -> None:
        self._synapses, self._concepts = kernel.synapses, kernel.concepts
        self._calls: dict[int, Callable[[_Job], None]] = {}  # by the number of lanes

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
        (which, ways, levels), count, final = plan, cells.shape[1], cells.copy()
        values = (np.empty((len(levels), count), cells.dtype) for _ in range(3))
        job = _Job(
            cells.flatten(),
            np.array(which, np.int64),
            np.array(ways, np.int8, order="C"),
            np.array(levels, cells.dtype, order="C"),
            int(steps),
            float(tolerance),
            Ends._make((*values, np.empty((len(levels), 3), np.int64))),
            final.reshape(-1),
        )
        dense = len(self._synapses.sources) >= _DENSE * count and count <= _MOST_CONCEPTS
        width = _LANES if dense and len(levels) >= _LANES // 4 else 1
        if width not in self._calls:
            self._calls[width] = self._call(width, job)
        self._calls[width](job)
        return job.ends, final

    def _call(self, width: int, job: _Job) -> Callable[[_Job], None]:
        s, n, real = self._synapses, self._concepts, job.start.dtype
        count = len(n.bias)
        lanes = _Lanes._make(
            (
                *(np.zeros((width, len(job.start)), real) for _ in range(3)),
                np.zeros((width, count), n.held.dtype),
                np.zeros(count, real),
                np.full((width, _LEFT + 1), _IDLE),
                s.signals.reshape(count, 1) if width == 1 else np.zeros((count, width), real),
                np.zeros((count, width), real),
            )
        )
        return partial(bound(_settle, s, n, lanes, job, vectorised=width > 1), s, n, lanes)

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
        pair._calls = {}
        return pair
