"""The blocks that ``[io]`` puts on the pins."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.io.adc import Adc
from cognimat.hdl.io.guard import Guard
from cognimat.hdl.io.sensors import Debouncer, Quadrature
from cognimat.spec.io.design import IoDesign
from cognimat.spec.io.schema import Io
from cognimat.spec.io.signals import speed_of

ARM_DEBOUNCE_SECONDS = 0.005


def pin_layouts(io: Io) -> list[data.StructLayout]:
    """The inputs and then the outputs: a bit for each, under its key in ``[io]``."""
    return [
        data.StructLayout({key: 1 for key, _, is_input in io.pins() if is_input == wanted})
        for wanted in (True, False)
    ]


class Pins(wiring.Component):
    """Joins `guard` to its pins and its sensors. `converted` ends what `read` starts."""

    def __init__(self, design: IoDesign, guard: Guard) -> None:
        self._design, self._guard, io = design, guard, design.io
        cycles, fields = design.timing.cycles, design.readings.fields
        self._switches = {name: Debouncer(cycles(s.debounce)) for name, s in io.switch.items()}
        self._encoders = {
            name: Quadrature(
                fields[name].format,
                fields[speed_of(name)].format,
                filter=cycles(encoder.filter),
                wrap=encoder.counts * encoder.wrap,
            )
            for name, encoder in io.encoder.items()
        }
        channels = [analog.channel for analog in io.analog.values()]
        self._adc = io.adc and Adc(channels, bits=io.adc.bits, half=design.adc_half)
        sensed, driven = pin_layouts(io)
        super().__init__(
            {"sensed": In(sensed), "driven": Out(driven), "borrowed": In(1), "converted": Out(1)}
        )

    def _active(self, switch: str) -> Value:
        return self._switches[switch].level == (self._design.io.switch[switch].active == "high")

    def read(self, m: Module, start: Value, set_points: dict[str, Signal]) -> dict[str, Value]:
        """The design's readings as they are at `start`, steady until the next."""
        io, live = self._design.io, dict(set_points)
        for name, encoder in self._encoders.items():
            m.d.comb += encoder.tick.eq(self._guard.tick)
            live |= {name: encoder.position, speed_of(name): encoder.moved}
        live |= {name: self._active(name) for name in io.switch}
        live |= {name: drive.duty for name, drive in zip(io.pwm, self._guard.drives, strict=True)}
        held = {name: Signal(value.shape(), name=f"read_{name}") for name, value in live.items()}
        with m.If(start):
            m.d.sync += [held[name].eq(value) for name, value in live.items()]
        if self._adc:
            m.d.comb += self._adc.start.eq(start)
            held |= dict(zip(io.analog, self._adc.codes, strict=True))
        return {name: held[name] for name in self._design.readings.fields}

    def elaborate(self, platform: Any) -> Module:
        m, io, guard, sensed = Module(), self._design.io, self._guard, self.sensed
        faults = [encoder.fault for encoder in self._encoders.values()]
        for name, encoder in self._encoders.items():
            m.submodules[f"encoder_{name}"] = encoder
            m.d.comb += [
                getattr(encoder, line).eq(sensed[f"encoder.{name}.{line}"]) for line in "ab"
            ]
        for name, switch in self._switches.items():
            m.submodules[f"switch_{name}"] = switch
            m.d.comb += switch.pin.eq(sensed[f"switch.{name}.pin"])
        m.d.comb += self.converted.eq(self._adc.done if self._adc else 1)
        if adc := self._adc:
            m.submodules.adc = adc
            m.d.comb += [self.driven[f"adc.{n}"].eq(getattr(adc, n)) for n in ("cs", "clk", "din")]
            m.d.comb += adc.dout.eq(sensed["adc.dout"])
            faults.append(adc.fault)

        m.d.comb += [guard.stop.eq(sensed["guard.stop"]), guard.sensor_fault.eq(Cat(faults).any())]
        if io.guard.arm:
            m.submodules.button = button = Debouncer(
                self._design.timing.cycles(ARM_DEBOUNCE_SECONDS)
            )
            m.d.comb += button.pin.eq(sensed["guard.arm"])
            pressed, ignored = ~(button.settled & button.level), Signal()
            m.d.sync += ignored.eq(self.borrowed | (ignored & pressed))
            m.d.comb += guard.button.eq(pressed & ~ignored)
        for (name, pwm), drive in zip(io.pwm.items(), guard.drives, strict=True):
            m.d.comb += self.driven[f"pwm.{name}.pin"].eq(drive.pwm)
            if pwm.direction:
                m.d.comb += self.driven[f"pwm.{name}.direction"].eq(drive.direction)
            if pwm.travel.encoder:
                m.d.comb += drive.position.eq(self._encoders[pwm.travel.encoder].position)
            m.d.comb += drive.ends.eq(Cat(map(self._active, pwm.travel.switches or ())))
        return m
