"""A cog with the golden twin of its pins and the test plant, a sample at a time."""

import logging
import math
from typing import NamedTuple

import numpy as np

from cognimat.golden.cog import FAILED, Backend, Wiring, step
from cognimat.golden.io import guard
from cognimat.golden.io.loop import Loop, act, any_set, close, sense
from cognimat.golden.jit import Numbers, bound, entry, inline, rarely
from cognimat.golden.specialise import assume
from cognimat.spec.io.design import IoDesign
from cognimat.spec.io.signals import Linear, speed_of
from cognimat.spec.io.wiring import FIRST
from cognimat.tasks.motor import Shaft, count_of, joined, turn
from cognimat.tasks.session import EPISODES, RETURN_SO_FAR, RETURNS, REWARDS, Session, record

log = logging.getLogger(__name__)

#: The motor takes this many steps in its time constant, or more.
_FINENESS = 100


class _Rig(NamedTuple):
    shaft: Shaft
    turns: int  #: Of the motor, in a period.
    frame: int
    counts: int
    wrap: bool
    limited: bool  #: Whether the encoder limits the motor's travel.
    position: int  #: The places of the encoder's readings,
    speed: int
    most: int  #: and the largest code of the first.
    reward_lsb: float
    reward_origin: float
    tally: Numbers


@inline
def _wait(rig: _Rig, loop: Loop) -> bool:
    """Let a period pass, and read the encoder. Tells whether the motor overran."""
    values, duty, before = loop.sums.values, loop.duties[0], count_of(rig.shaft, rig.counts)
    count, overran = before, False
    for _ in range(rig.turns):
        if rig.limited and rarely(guard.blocked(loop.limits[0], values[duty], count)):
            values[duty] = 0
        turn(rig.shaft, values[duty] / rig.frame)
        count = count_of(rig.shaft, rig.counts)
        overran |= rig.limited and guard.overrun(loop.limits[0], count)
    half = rig.counts // 2
    held = (count + half) % rig.counts - half if rig.wrap else min(max(count, -rig.most), rig.most)
    values[rig.position], values[rig.speed] = held, count - before
    return overran


@inline
def _rearm(rig: _Rig, loop: Loop) -> None:
    """After a trip the motor comes to rest, and someone arms it again."""
    for i in range(len(rig.shaft.state)):
        rig.shaft.state[i] = 0
    for i in range(len(loop.duties)):
        loop.sums.values[loop.duties[i]] = 0
    loop.age[0] = 0


@entry
def _close_loop(cog: Wiring, loop: Loop, rig: _Rig, steps: int, recording: Numbers) -> bool:
    cog, tally = assume(cog, cog.constants), rig.tally
    for row in range(steps):
        sense(loop, cog.sample.codes)
        if not step(cog.kernel, cog.sample.codes, cog.result.codes):
            return False
        record(cog.sample, recording, row)
        reward = rig.reward_origin + rig.reward_lsb * loop.sums.values[loop.reward]
        tally[REWARDS] += reward
        tally[RETURN_SO_FAR] = 0 if loop.flags[FIRST] else tally[RETURN_SO_FAR] + reward
        act(loop, cog.result.codes)
        if rarely(close(loop)):
            tally[EPISODES] += 1
            tally[RETURNS] += tally[RETURN_SO_FAR]
        if rarely(any_set(loop, loop.trips)):
            _rearm(rig, loop)
        if rarely(_wait(rig, loop)):
            _rearm(rig, loop)
            _wait(rig, loop)
    return True


def resting(design: IoDesign, analog: str) -> int:
    """The code of an analog input that no plant drives: within its limits, or at mid-scale."""
    io, field = design.io, design.readings.fields[analog]
    ends = io.guard.limits.get(analog) or io.episode.limits.get(analog)
    middle = (
        Linear(offset=sum(ends) / 2).coded_as(field).offset if ends else 2**field.format.width / 2
    )
    return int(field.format.quantise(middle))


class RigSession(Session):
    """Every sample is a step here, since a real plant does not stand still between episodes."""

    def __init__(self, cog: Backend, design: IoDesign) -> None:
        super().__init__(cog)
        io, timing, (actuator, name) = design.io, design.timing, joined(design.io)
        assert io.test_plant
        assert name
        motor, encoder, reward = io.test_plant, io.encoder[name], design.wiring.reward_field
        turns = math.ceil(timing.seconds * _FINENESS / (motor.time_constant * min(1, motor.load)))
        self._loop = loop = Loop.of(design)
        self._rig = _Rig(
            Shaft.of(motor, timing.seconds / turns),
            turns,
            timing.frame,
            encoder.counts,
            encoder.wrap,
            io.pwm[actuator].travel.encoder is not None,
            design.place(name),
            design.place(speed_of(name)),
            design.readings.fields[name].format.max_code,
            float(reward.lsb),
            float(reward.meaning(0)),
            self._tally,
        )
        start = {
            name: design.set_point(name).codes(design.set_point(name).initial)
            for name in io.set_point
        }
        for name, code in (start | {n: resting(design, n) for n in io.analog}).items():
            loop.sums.values[design.place(name)] = code
        self._held = [
            design.place(n) for n, point in io.set_point.items() if point.value is not None
        ]
        arguments = cog.wiring, loop, self._rig, 0, cog.wiring.sample.codes[None]
        self._run = bound(_close_loop, *arguments, vectorised=cog.vectorised)

    def _advance(self, steps: int, recording: Numbers) -> int:
        if not self._run(self.cog.wiring, self._loop, self._rig, steps, recording):
            raise self.cog.fail(FAILED)
        return steps

    def _arrays(self) -> dict[str, Numbers]:
        readings = self._loop.sums.values[: self._loop.readings]
        state = self._rig.shaft.state
        return {"motor": state, "readings": readings, "age": self._loop.age, "tally": self._tally}

    def save(self) -> dict[str, Numbers]:
        return {name: array.copy() for name, array in self._arrays().items()}

    def restore(self, saved: dict[str, Numbers]) -> None:
        arrays, values = self._arrays(), self._loop.sums.values
        if any(np.shape(saved.get(name, 0)) != array.shape for name, array in arrays.items()):
            log.warning("The checkpoint's test plant was another, so it starts from rest.")
            return
        held = values[self._held]
        for name, array in arrays.items():
            array[:] = saved[name]
        values[self._held] = held
        if self._loop.age[0] > self._loop.time_limit > 0:
            self._loop.age[0] = 0
