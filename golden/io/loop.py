"""One period: from the readings to a cog's sample, and from its result to the duties."""

from typing import NamedTuple

import numpy as np

from cognimat.golden.io.formulas import Calculator, calculate
from cognimat.golden.io.guard import follow
from cognimat.golden.jit import Numbers, entry, inline
from cognimat.spec.io.design import IoDesign
from cognimat.spec.io.wiring import FIRST, TERMINATED, TRUNCATED


class Loop(NamedTuple):
    """But for `limits`, `flags` and `age`, its arrays hold places in ``sums.values``."""

    sums: Calculator
    readings: int  #: How many there are.
    sensing: int  #: The rows before the cog's step.
    reward: int
    time_limit: int
    columns: Numbers
    failures: Numbers
    trips: Numbers
    drawn: Numbers
    demands: Numbers
    duties: Numbers
    limits: Numbers
    flags: Numbers  #: The episode's, by their negative places.
    age: Numbers  #: The samples that the episode has had.

    @classmethod
    def of(cls, design: IoDesign) -> "Loop":
        io, wiring = design.io, design.wiring
        drawn = [design.place(name) for name, point in io.set_point.items() if point.value is None]
        duties = [*map(design.place, io.pwm)]
        tables = wiring.columns, wiring.failures, wiring.trips, drawn, design.demands, duties
        sizes = len(design.readings.columns), len(design.sensing), wiring.reward, design.time_limit
        arrays = (*tables, design.guard.limits, [0] * 4, [0])
        return cls(Calculator.of(design.formulas), *sizes, *(np.array(a, np.int64) for a in arrays))


@inline
def any_set(loop: Loop, places: Numbers) -> bool:
    count = 0
    for i in range(len(places)):
        count += loop.sums.values[places[i]]
    return count > 0


@inline
def sense(loop: Loop, sample: Numbers) -> None:
    """The sample for the readings, which lead ``sums.values``."""
    calculate(loop.sums, 0, loop.sensing)
    age, flags = loop.age[0], loop.flags
    flags[FIRST], flags[TRUNCATED] = age == 0, 0 < loop.time_limit == age
    flags[TERMINATED] = age > 0 and any_set(loop, loop.failures)
    for i in range(len(sample)):
        place = loop.columns[i]
        sample[i] = loop.sums.values[place] if place >= 0 else flags[place]


@inline
def next_draw(point: int) -> int:
    """A 16-bit xorshift."""
    x = point & 0xFFFF
    x ^= x << 7 & 0xFFFF
    x ^= x >> 9
    x ^= x << 8 & 0xFFFF
    return x - (x >> 15 << 16)


@inline
def close(loop: Loop) -> bool:
    """Count a step. If it ended the episode, draw the next one's set points and say so."""
    ended = bool(loop.flags[TERMINATED] or loop.flags[TRUNCATED])
    loop.age[0] = 0 if ended else loop.age[0] + 1
    for i in range(len(loop.drawn) * ended):
        loop.sums.values[loop.drawn[i]] = next_draw(loop.sums.values[loop.drawn[i]])
    return ended


@inline
def act(loop: Loop, result: Numbers) -> None:
    """Move each actuator's duty toward what `result` asks for."""
    values = loop.sums.values
    for i in range(len(result)):
        values[loop.readings + i] = np.rint(result[i])
    calculate(loop.sums, loop.sensing, len(loop.sums.rows))
    for i in range(len(loop.duties)):
        duty = loop.duties[i]
        values[duty] = follow(loop.limits[i], values[duty], values[loop.demands[i]])


@entry
def sense_rows(
    loop: Loop, readings: Numbers, restarted: Numbers, samples: Numbers, told: Numbers
) -> None:
    """For recorded steps. A row of `told` gets the reward and the two flags of an episode's end.

    `readings` are left with the set points that each step hands on.
    """
    for row in range(len(readings)):
        for i in range(loop.readings):
            loop.sums.values[i] = readings[row, i]
        loop.age[0] *= not restarted[row]
        sense(loop, samples[row])
        told[row, 0] = loop.sums.values[loop.reward]
        told[row, 1], told[row, 2] = loop.flags[TERMINATED], loop.flags[TRUNCATED]
        close(loop)
        for i in range(loop.readings):
            readings[row, i] = loop.sums.values[i]


@entry
def act_rows(loop: Loop, results: Numbers, duties: Numbers) -> None:
    """Turns the `duties` before each of these steps into those after it."""
    for row in range(len(results)):
        for i in range(len(loop.duties)):
            loop.sums.values[loop.duties[i]] = duties[row, i]
        act(loop, results[row])
        for i in range(len(loop.duties)):
            duties[row, i] = loop.sums.values[loop.duties[i]]
