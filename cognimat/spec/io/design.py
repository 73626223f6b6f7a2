"""A cog in a closed loop with its pins."""

import hashlib
from dataclasses import replace
from typing import NamedTuple

from cognimat.errors import InputError, suggest
from cognimat.spec.formats import FLAG, Format
from cognimat.spec.io.formulas import Formulas
from cognimat.spec.io.schema import Io
from cognimat.spec.io.signals import SET_POINT, Linear, Signals, readings_of
from cognimat.spec.io.timing import (
    ADC_COMMAND_CLOCKS,
    ADC_HZ,
    CAUSES,
    GuardDesign,
    Timing,
    check_frames,
    check_limits,
    limits_of,
)
from cognimat.spec.io.wiring import Wiring
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Array, Layout, StateTable

PREFIX = "io."
ARMED, CAUSE, STREAMING, DROPPED = (PREFIX + n for n in ("armed", "cause", "streaming", "dropped"))
#: While a host feeds the cog itself, it sets this, and the button arms nothing.
BORROWED = f"{PREFIX}borrowed"
#: The index of a sample wraps. A host that reads the records keeps the whole count.
INDEX = Format(24, 0, signed=False)
#: A record has the whole result up to this width, and otherwise what the actuators take.
_WHOLE_RESULT_BITS = 64
#: Handing on between the converter, the formulas, the cog and the guard.
_HANDOVER_CYCLES = 4
#: From the last cycle of the old duty to the first edge of the new one on the pin.
_PIN_CYCLES = 2


class Pace(NamedTuple):
    """Of a cog, in cycles."""

    latency: int
    interval: int
    depth: int


class IoDesign:
    """`cog` is the learner's own layout."""

    def __init__(self, io: Io, cog: Layout, pace: Pace, clock_hz: float, seed: int) -> None:
        self.io, self.cog, self.timing = io, cog, (timing := Timing.of(io, clock_hz))
        limits = {name: limits_of(io, name, timing) for name in io.pwm}
        patience = max(1, timing.cycles(io.guard.link_timeout) // timing.frame)
        guard = GuardDesign(timing, 0, patience, tuple(limits.values()))
        self.readings = readings_of(io, timing, limits, guard.duty)
        self.signals = Signals(io, self.readings)
        sources = (*self.readings.columns, *cog.result.columns)
        self.formulas = formulas = Formulas([field.format for field, _ in sources])
        self.wiring = Wiring(io, cog.sample, self.signals, formulas)
        self.sensing = range(len(formulas.rows))
        self._driving = [self._source(name, number) for number, name in enumerate(io.pwm)]
        #: The place of each actuator's demand.
        self.demands = [*map(self._demand, io.pwm, self._driving, [guard.duty] * len(io.pwm))]
        self.acting = range(len(self.sensing), len(formulas.rows))
        seconds = io.episode.seconds
        #: The steps of an episode, or 0 for no limit.
        self.time_limit = max(1, round(seconds / timing.seconds)) if seconds else 0

        #: Cycles for which the converter's clock is high, or low. Its answer takes five to arrive.
        self.adc_half = max(3, timing.cycles(0.5 / ADC_HZ))
        self.adc_clocks = ADC_COMMAND_CLOCKS + io.adc.bits if io.adc else 0
        converting = len(io.analog) * 2 * self.adc_half * (self.adc_clocks + 1)
        computing = formulas.cycles(self.sensing) + formulas.cycles(self.acting)
        step = max(pace.latency, pace.interval)
        self.guard = replace(guard, delay=converting + computing + step + _HANDOVER_CYCLES)
        #: No request reaches the cog so long before a tick: it may drain, and finish put-off work.
        self.quiet = max(pace.depth, step) + 2 * step + 8
        self._check_period()
        check_frames(io, timing)
        for name, each in limits.items():
            check_limits(each, name, timing)

        self.table = StateTable(
            Array(ARMED, FLAG, exact=True),
            Array(CAUSE, Format.counting_to(len(CAUSES) - 1), exact=True),
            Array(BORROWED, FLAG, exact=True),
            Array(STREAMING, FLAG, exact=True),
            Array(DROPPED, Format(32, 0, signed=False), exact=True),
            *(self._set_point(name, seed) for name in io.set_point),
        )
        #: The cog's switches. A record shows them, so that a host may turn them while it runs.
        self.switches = [a for a in cog.state if a.name.rpartition(".")[2] in ("learn", "explore")]
        whole = cog.result.width <= _WHOLE_RESULT_BITS
        #: The columns of the result that a record has.
        self.shown = [*range(len(cog.result.columns))] if whole else sorted(set(self._driving))
        self.record = self._record()
        built = io.model_dump(exclude={"test_plant": True, "set_point": {"__all__": {"value"}}})
        drawn = [point.value is None for point in io.set_point.values()]
        wiring = repr((cog.wiring, built, drawn, formulas.rows, self.guard))
        #: The loop as a whole.
        self.layout = replace(
            cog, state=cog.state.followed_by(self.table), wiring=wiring, record=self.record
        )

    @property
    def delay(self) -> int:
        """Cycles from the tick at which the sensors are read to the new duty's first edge."""
        return self.guard.delay + _PIN_CYCLES

    def place(self, reading: str) -> int:
        return int(self.readings.span(reading).start)

    def set_point(self, name: str) -> Array:
        return self.table[f"{PREFIX}set_point.{name}"]

    def _source(self, name: str, number: int) -> int:
        """The column of the result that drives an actuator. By default, they go in order."""
        result, source = self.cog.result, self.io.pwm[name].source
        labels = [result.label(column) for column in range(len(result.columns))]
        if source is None and number < result.columns[0][0].size:
            return number
        if source not in labels:
            raise InputError(
                f"must name one of the cog's outputs; {suggest(source or '', labels[:64])}",
                key=f"io.pwm.{name}.source",
            )
        return labels.index(source)

    def _demand(self, name: str, column: int, duty: Format) -> int:
        output = Linear.of(*self.cog.result.columns[column], len(self.readings.columns) + column)
        codes = output.coded_as(self.readings.fields[name])
        return self.formulas.add(codes, duty, f"io.pwm.{name}.full_scale")

    def _check_period(self) -> None:
        timing, needed = self.timing, self.guard.delay + self.quiet + 4
        if timing.period < needed:
            raise InputError(
                f"is shorter than a step, which takes {needed:,} cycles at "
                f"{timing.clock_hz / 1e6:g} MHz; use {1.01 * needed / timing.clock_hz:.3g} s or "
                "more, or raise hardware.clock_mhz",
                key="io.period",
            )

    def _set_point(self, name: str, seed: int) -> Array:
        field, value = self.readings.fields[name], self.io.set_point[name].value
        if value is None:  # it is the state of its own generator, which is never 0
            digest = hashlib.sha256(f"{seed}/set point/{name}".encode()).digest()
            code = float(int.from_bytes(digest[:2], signed=True) | 1)
        else:
            code = Linear(offset=value).coded_as(field).offset
        return Array(
            f"{PREFIX}set_point.{name}", SET_POINT, (), field.unit, field.origin, initial=code
        )

    def _record(self) -> Port:
        """What telemetry tells of one sample. Only the names of the readings have no dot."""
        result, flags = self.cog.result, ("stepped", "restarted", "terminated", "truncated")
        shown = []
        for column in self.shown:
            field, element = result.columns[column]
            meaning, label = Linear.of(field, element, 0), result.label(column)
            unit = meaning.weights[0] / field.format.step
            shown.append(Field(f"result.{label}", field.format, (), unit, meaning.offset))
        return Port(
            Field("sample.index", INDEX),
            *(Field(f"sample.{flag}", FLAG) for flag in flags),
            self.wiring.reward_field.under("sample."),
            *(f for f in self.readings if f.name not in self.io.pwm),
            *(Field(f"cog.{array.name}", FLAG) for array in self.switches),
            *shown,
            *(self.readings.fields[name].under("before.") for name in self.io.pwm),
            *(self.readings.fields[name].under("after.") for name in self.io.pwm),
            *(Field(f"cut.{name}", FLAG) for name in self.io.pwm),
            Field("guard.armed", FLAG),
            Field("guard.cause", self.table[CAUSE].format),
        )
