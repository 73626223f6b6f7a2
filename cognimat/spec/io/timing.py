"""The sample period in clock cycles, and the limits of the guard in its own integers."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from cognimat.errors import InputError, suggest
from cognimat.spec.formats import Format
from cognimat.spec.io.schema import Io, Pwm

#: Why the outputs are off, by the code in ``io.cause``.
CAUSES = (
    "not armed since the reset",
    "disarmed by the host",
    "the stop pin",
    "a missed sample",
    "a lost link",
    "travel past the overrun",
    "a fault of a sensor",
    "a signal outside io.guard.limits",
)
RESET, HOST, STOP, MISSED, LINK, OVERRUN, SENSOR, LIMIT = range(len(CAUSES))
LEAST_FRAME = 16
POSITION = Format(24, 0)
#: An MCP3208 takes this clock at its lowest supply.
ADC_HZ = 1e6
ADC_COMMAND_CLOCKS = 7  #: Start, single-ended, the channel, the sample and the null bit.


@dataclass(frozen=True)
class Timing:
    """A period is a whole number of PWM frames, so that each new duty starts one."""

    clock_hz: float
    frame: int  #: In cycles.
    frames: int

    @classmethod
    def of(cls, io: Io, clock_hz: float) -> "Timing":
        frames = max(1, round(io.period * io.pwm_frequency))
        frame = round(io.period * clock_hz / frames)
        if frame < LEAST_FRAME:
            key, remedy = ("pwm_frequency", "lower") if frames > 1 else ("period", "lengthen")
            raise InputError(
                f"leaves {frame} clock cycles for a pulse, and {LEAST_FRAME} are the least; "
                f"{remedy} it",
                key=f"io.{key}",
            )
        return cls(clock_hz, frame, frames)

    @property
    def period(self) -> int:
        return self.frame * self.frames

    @property
    def seconds(self) -> float:
        return self.period / self.clock_hz

    def cycles(self, seconds: float) -> int:
        """At least that long."""
        return math.ceil(round(seconds * self.clock_hz, 6))


class Limits(NamedTuple):
    """Of one actuator. A duty is the cycles of a frame that are high, and negative in reverse."""

    least: int
    most: int
    step: int  #: From one sample to the next.
    dead: int  #: In cycles.
    low: int  #: The count at or below which it may not drive in reverse,
    high: int  #: and at or above which not forward.
    lowest: int  #: Beyond these two counts the guard trips.
    highest: int


def limits_of(io: Io, name: str, timing: Timing) -> Limits:
    pwm, key = io.pwm[name], f"io.pwm.{name}"
    most = math.floor(round(pwm.max_duty * timing.frame, 6))
    step = min(2 * most, math.floor(round(pwm.slew * timing.seconds * timing.frame, 6)))
    dead = timing.cycles(pwm.dead_time or 0) if pwm.direction else 0
    return Limits(-most if pwm.direction else 0, most, step, dead, *_travel(io, pwm, key))


def check_frames(io: Io, timing: Timing) -> None:
    hertz = timing.clock_hz / timing.frame
    if not 0.75 <= hertz / io.pwm_frequency <= 1.25:
        raise InputError(
            f"a period holds whole frames, so the nearest is {hertz:.6g} Hz; use that, or change "
            "io.period",
            key="io.pwm_frequency",
        )
    if timing.cycles(io.guard.link_timeout) < 2 * timing.frame:
        raise InputError(
            f"is counted in PWM frames; use {2 / hertz:.3g} s or more", key="io.guard.link_timeout"
        )


def check_limits(limits: Limits, name: str, timing: Timing) -> None:
    for value, limit in ((limits.most, "max_duty"), (limits.step, "slew")):
        if not value:
            raise InputError(
                "allows less than one clock cycle of a pulse; raise it, or lower io.pwm_frequency",
                key=f"io.pwm.{name}.{limit}",
            )
    # The duty would go on rising behind a longer one, and then come out in a jump.
    if 2 * limits.dead > timing.period - timing.frame * (timing.frames > 1):
        raise InputError(
            "a reversal takes two of these, and must end within a period; shorten it, or lengthen "
            "io.period",
            key=f"io.pwm.{name}.dead_time",
        )


def _travel(io: Io, pwm: Pwm, key: str) -> tuple[int, int, int, int]:
    travel = pwm.travel
    for switch in travel.switches or ():
        _require(switch, io.switch, "switch", f"{key}.travel.switches")
    if not (travel.encoder and travel.range):
        return (POSITION.min_code - 1, POSITION.max_code + 1) * 2
    _require(travel.encoder, io.encoder, "encoder", f"{key}.travel.encoder")
    encoder, (bottom, top) = io.encoder[travel.encoder], travel.range
    if encoder.wrap:
        raise InputError(
            "wraps, so it cannot limit travel; drop its `wrap`", key=f"{key}.travel.encoder"
        )
    overrun, gain = travel.overrun or (top - bottom) / 4, encoder.counts / encoder.turn
    low, lowest = (math.ceil(round(x * gain, 6)) for x in (bottom, bottom - overrun))
    high, highest = (math.floor(round(x * gain, 6)) for x in (top, top + overrun))
    if not (low <= 0 <= high and low < high):
        raise InputError(
            "must hold 0, since an encoder counts from where it stands at power-on, and more than "
            "one count; widen it",
            key=f"{key}.travel.range",
        )
    if max(-lowest, highest) >= POSITION.max_code:
        raise InputError(
            f"with its overrun, is more than the {POSITION.max_code:,} counts that a position "
            "holds; narrow it",
            key=f"{key}.travel.range",
        )
    return low, high, lowest, highest


def _require(name: str, known: Collection[str], section: str, key: str) -> None:
    if name not in known:
        remedy = suggest(name, known) if known else f"add [io.{section}.{name}]"
        raise InputError(f"'{name}' is no {section}; {remedy}", key=key)


@dataclass(frozen=True)
class GuardDesign:
    timing: Timing
    delay: int  #: Cycles from a sample's tick to the last cycle of the old duty.
    patience: int  #: Frames with no word from a host that is in charge.
    limits: tuple[Limits, ...]

    @property
    def duty(self) -> Format:
        return Format(self.timing.frame.bit_length() + 1, 0)
