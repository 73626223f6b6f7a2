"""What the guard promises, as assertions about its pins. Every input of the guard is left free.

The rules keep their own time and their own counts. The lemmas tie those to the guard's registers,
which is what lets one step of induction cover a period of any length.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from cognimat.hdl.io.guard import Drive, Guard
from cognimat.hdl.properties import Properties

RULES = {
    "reset": "no pulse from a reset until it is armed",
    "stop": "no pulse from an open stop pin until it is armed again",
    "fault": "the same from a sensor's fault, a signal outside its limits, or an overrun",
    "host": "the same from a host's disarming",
    "missed": "the same from a sample that was not answered in time",
    "link": "the same from the silence of a host that is in charge",
    "duty": "no frame is high for longer than max_duty",
    "pulse": "a pulse is no longer than the duty, and goes in its direction",
    "slew": "the duty changes by at most the slew in a period, or drops to 0",
    "delay": "it changes only in one cycle of the period, or drops to 0",
    "travel": "no pulse toward an end that has been reached",
    "dead_time": "no pulse within the dead time before or after a reversal, across a reset too",
}


class Rules(Properties):
    def __init__(self, guard: Guard) -> None:
        super().__init__()
        self._guard = guard
        driven = [(d.demand, d.position, d.ends) for d in guard.drives]
        own = [v for _, member, v in guard.signature.flatten(guard) if member.flow == wiring.In]
        self.inputs = [*own, *(signal for each in driven for signal in each)]

    def elaborate(self, platform: Any) -> Module:
        m, guard, timing = self._m, self._guard, self._guard.design.timing
        m.submodules.guard = guard
        cycle, place = Signal(range(timing.period)), Signal(range(timing.frame))
        m.d.sync += cycle.eq(Mux(cycle == timing.period - 1, 0, cycle + 1))
        m.d.sync += place.eq(Mux(place == timing.frame - 1, 0, place + 1))
        self._lemma((place == guard.time.count) & (place < timing.frame))
        self._lemma((cycle == guard.time.frame * timing.frame + place) & (cycle < timing.period))
        self._arming(cycle, place)
        for drive in guard.drives:
            self._limits(drive, cycle, place)
            self._dead_time(drive)
        return m

    def _arming(self, cycle: Value, place: Value) -> None:
        m, guard, design = self._m, self._guard, self._guard.design
        pressed = self._past(guard.button, init=1)
        asked = guard.arm | (guard.button & ~pressed)
        stop = self._past(earlier := self._past(guard.stop, init=1), init=1)
        self._lemma((pressed == guard.pressed) & (Cat(earlier, stop) == guard.stopping))
        overruns = []
        for drive in guard.drives:
            beyond = (drive.position < drive.limits.lowest) | (
                drive.position > drive.limits.highest
            )
            overruns.append(self._past(beyond))
            self._lemma(overruns[-1] == drive.overrun)

        asks, ends = design.timing.period - 1 - design.delay, cycle == design.timing.period - 1
        owed = Signal()
        m.d.sync += owed.eq(guard.armed & ((cycle == asks) | (owed & ~guard.answer)))
        self._lemma(~(owed & guard.armed) | (guard.sampled & ~guard.answered))
        hosted, frames = Signal(), Signal(range(design.patience + 1))
        m.d.sync += hosted.eq(guard.arm | (hosted & guard.armed))
        with m.If(guard.heard | guard.arm):
            m.d.sync += frames.eq(0)
        with m.Elif((place == design.timing.frame - 1) & (frames < design.patience)):
            m.d.sync += frames.eq(frames + 1)
        self._lemma((hosted == guard.hosted) & (frames == guard.silence))
        self._lemma((frames <= design.patience) & (guard.armed | ~guard.sampled))

        causes = {
            "reset": 0,
            "stop": stop,
            "fault": guard.sensor_fault | guard.outside | Cat(overruns).any(),
            "host": guard.disarm,
            "missed": guard.armed & owed & ends,
            "link": guard.armed & hosted & (frames == design.patience),
        }
        for name, cause in causes.items():
            barred = Signal(init=name == "reset")
            m.d.sync += barred.eq(cause | (barred & ~asked))
            self._rule(name, ~barred | ~Cat(drive.pwm for drive in guard.drives).any())
            self._lemma(~barred | ~guard.armed)

    def _limits(self, drive: Drive, cycle: Value, place: Value) -> None:
        m, limits, duty, pwm = self._m, drive.limits, drive.duty, drive.pwm
        before, shown = self._past(duty), self._past(place)  # the pin is a cycle behind
        high = Signal(range(self._guard.design.timing.frame + 2))  # so far in this frame
        m.d.sync += high.eq(Mux(place == 0, 0, high + pwm))
        self._rule("duty", high + pwm <= limits.most)
        self._lemma((high <= shown) & ((place == 0) | (shown + 1 == place)))
        self._lemma((duty >= limits.least) & (duty <= limits.most))
        self._rule("pulse", ~pwm | ((shown < abs(before)) & (drive.direction == (before < 0))))
        self._rule("slew", (duty == 0) | (abs(duty - before) <= limits.step))
        self._rule("delay", (duty == 0) | (duty == before) | (cycle == 0))
        at_low = self._past((drive.position <= limits.low) | drive.ends[0], init=1)
        at_high = self._past((drive.position >= limits.high) | drive.ends[1], init=1)
        self._lemma((at_low == drive.at_low) & (at_high == drive.at_high))
        self._rule("travel", ~(pwm & Mux(drive.direction, self._past(at_low), self._past(at_high))))

    def _dead_time(self, drive: Drive) -> None:
        m, dead = self._m, drive.limits.dead
        turned = drive.direction != self._past(drive.direction, reset_less=True)
        # Whole cycles before this one, up to the dead time.
        low, steady = (Signal(range(dead + 1), init=dead, reset_less=True) for _ in range(2))
        m.d.sync += low.eq(Mux(drive.pwm, 0, low + (low < dead)))
        m.d.sync += steady.eq(Mux(turned, min(1, dead), steady + (steady < dead)))
        self._rule("dead_time", ~turned | ((low == dead) & ~drive.pwm))
        self._rule("dead_time", ~drive.pwm | (steady == dead))
        self._lemma((low <= dead) & (steady <= dead) & (drive.quiet <= dead))
        self._lemma(Mux(drive.pwm, drive.quiet == 0, drive.quiet <= low + 1))
        self._lemma(~turned | (drive.reversed & (drive.quiet == 0)))
        self._lemma(turned | Mux(drive.reversed, drive.quiet <= steady, steady == dead))
        if not drive.limits.least:
            self._lemma(~drive.direction & ~turned)
