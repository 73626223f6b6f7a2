"""The guard between a cog and the pins. No bus reaches its limits. `rules.py` has its promises."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import shape_of
from cognimat.spec.io import timing
from cognimat.spec.io.timing import CAUSES, POSITION, GuardDesign, Limits


class Drive(wiring.Component):
    """One actuator. At `update`, `duty` moves toward `demand` as far as its limits allow.

    `ends` are the switches at the low and the high end. `cut` is high when `duty` is forced to 0.
    """

    def __init__(self, design: GuardDesign, limits: Limits) -> None:
        self.limits, duty = limits, shape_of(design.duty)
        #: Cycles since the last pulse or reversal, and whether that was a reversal.
        self.quiet, self.reversed = Signal(range(limits.dead + 1)), Signal(init=1)
        #: Whether it was at either end, a cycle ago.
        self.at_low, self.at_high = Signal(init=1), Signal(init=1)
        super().__init__(
            {
                "enable": In(1),
                "update": In(1),
                "count": In(range(design.timing.frame)),
                "demand": In(duty),
                "position": In(shape_of(POSITION)),
                "ends": In(2),
                "duty": Out(duty),
                "cut": Out(1),
                "overrun": Out(1),
                "pwm": Out(1),
                "direction": Out(1),
            }
        )
        # A reset that turned the bridge round would give it no dead time.
        self.direction = Signal(reset_less=True)

    def elaborate(self, platform: Any) -> Module:
        m, limits, duty, position = Module(), self.limits, self.duty, self.position
        m.d.sync += [
            self.at_low.eq((position <= limits.low) | self.ends[0]),
            self.at_high.eq((position >= limits.high) | self.ends[1]),
            self.overrun.eq((position < limits.lowest) | (position > limits.highest)),
        ]
        change, following = Signal(range(-limits.step, limits.step + 1)), Signal.like(duty)
        aim = _within(self.demand, limits.least, limits.most)
        m.d.comb += change.eq(_within(aim - duty, -limits.step, limits.step))
        m.d.comb += following.eq(Mux(self.update, duty + change, duty))

        def blocked(x: Value) -> Value:
            return Mux(x[-1], self.at_low, self.at_high & x.any())

        m.d.comb += self.cut.eq(~self.enable | blocked(following))
        m.d.sync += duty.eq(Mux(self.cut, 0, following))

        backward, rested = duty[-1], self.quiet == limits.dead
        turning = duty.any() & (self.direction != backward)
        on = self.enable & (self.count < abs(duty)) & ~blocked(duty)
        pulse = on & ~turning & (rested | ~self.reversed)
        m.d.sync += [self.pwm.eq(pulse), self.quiet.eq(self.quiet + ~rested)]
        with m.If(pulse):
            m.d.sync += [self.quiet.eq(0), self.reversed.eq(0)]
        with m.Elif(turning & rested):
            m.d.sync += [self.direction.eq(backward), self.quiet.eq(0), self.reversed.eq(1)]
        return m


def _within(x: Value, low: int, high: int) -> Value:
    return Mux(x < low, low, Mux(x > high, high, x))


class Guard(wiring.Component):
    """It keeps the time itself. It raises `tick`, and needs an `answer` within `design.delay`.

    `stop` is the pin as it is, and high stops. A rise of `button` arms, and so does `arm`, which
    puts the host in charge: it must then be `heard` from. A cause that lasts refuses the arming.
    """

    def __init__(self, design: GuardDesign) -> None:
        self.design, self.drives = design, [Drive(design, limits) for limits in design.limits]
        self.stopping = Signal(2, init=0b11)  #: The stop pin's synchroniser.
        self.pressed = Signal(init=1)  #: So a button that is stuck arms nothing.
        self.hosted, self.silence = Signal(), Signal(range(design.patience + 1))
        #: Whether it was armed at the last tick and ever since, and whether the cog has answered.
        self.sampled, self.answered = Signal(), Signal()
        inputs = ("stop", "button", "arm", "disarm", "heard", "answer", "sensor_fault", "outside")
        time = {"frame": range(design.timing.frames), "count": range(design.timing.frame)}
        super().__init__(
            dict.fromkeys(inputs, In(1))
            | dict.fromkeys(("tick", "update", "armed"), Out(1))
            | {"cause": Out(range(len(CAUSES))), "time": Out(data.StructLayout(time))}
        )

    def at(self, cycle: int) -> Value:
        """High in one cycle of each period, counted from the first of the new duty."""
        frame, count = divmod(cycle % self.design.timing.period, self.design.timing.frame)
        return (self.time.frame == frame) & (self.time.count == count)

    def elaborate(self, platform: Any) -> Module:
        m, design, time = Module(), self.design, self.time
        frame_ends = time.count == design.timing.frame - 1
        m.d.comb += [self.update.eq(self.at(-1)), self.tick.eq(self.at(-1 - design.delay))]
        m.d.sync += time.count.eq(Mux(frame_ends, 0, time.count + 1))
        m.d.sync += time.frame.eq(Mux(self.update, 0, time.frame + frame_ends))

        m.d.sync += [self.stopping.eq(Cat(self.stop, self.stopping)), self.pressed.eq(self.button)]
        lost = self.silence == design.patience
        m.d.sync += self.silence.eq(
            Mux(self.heard | self.arm, 0, self.silence + (frame_ends & ~lost))
        )
        m.d.sync += self.answered.eq(~self.tick & (self.answered | self.answer))
        causes = {  # the last has the highest priority
            timing.HOST: self.disarm,
            timing.LINK: self.armed & self.hosted & lost,
            timing.MISSED: self.update & self.sampled & ~self.answered,
            timing.LIMIT: self.outside,
            timing.OVERRUN: Cat(drive.overrun for drive in self.drives).any(),
            timing.SENSOR: self.sensor_fault,
            timing.STOP: self.stopping[-1],
        }
        asked, tripped = self.arm | (self.button & ~self.pressed), Cat(causes.values()).any()
        m.d.sync += self.armed.eq((self.armed | asked) & ~tripped)
        m.d.sync += self.sampled.eq(self.armed & ~tripped & (self.tick | self.sampled))
        with m.If(self.arm | ~self.armed):
            m.d.sync += self.hosted.eq(self.arm)
        for code, cause in causes.items():
            with m.If(cause & (self.armed | asked)):
                m.d.sync += self.cause.eq(code)

        for number, drive in enumerate(self.drives):
            m.submodules[f"drive_{number}"] = drive
            m.d.comb += [
                drive.enable.eq(self.sampled & ~tripped),
                drive.update.eq(self.update),
                drive.count.eq(time.count),
            ]
        return m
