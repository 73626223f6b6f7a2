"""A simulated board with a motor, encoders, contacts and a converter on its pins.

The motor sees nothing but the cycles for which the bridge's pins are high, and answers with edges.
Inputs change once in a turn, which is a byte's time on the serial link. The converter is clocked.
"""

from typing import Any, NamedTuple

import numpy as np
from amaranth import Array, Cat, Module, Mux, Signal

from cognimat.boards.shell import SIMULATED_LEDS, Shell
from cognimat.golden.cog import step
from cognimat.golden.generator import draw
from cognimat.golden.jit import Numbers, entry, inline
from cognimat.sim.board import HEARD_BITS, Adapter, SimulatedBoard
from cognimat.sim.wired import Silent, Wired, Wires
from cognimat.spec.formats import FLAG, Format
from cognimat.spec.io.design import IoDesign
from cognimat.spec.io.schema import Motor
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Layout, StateTable, generator
from cognimat.tasks.motor import Shaft, count_of, joined, turn
from cognimat.tasks.rig import resting

_CHANNELS = 8
_CYCLES = Format(24, 0, signed=False)
#: How often an encoder chatters at an edge, in 256ths.
_CHATTER = 48


def _layout(design: IoDesign) -> Layout:
    """The words of a turn start as those of any simulated board."""
    inputs = sum(is_input for *_, is_input in design.io.pins())
    sample = Port(
        Field("serial", Format(10, 0, signed=False)),
        Field("pins", FLAG, (inputs,)),
        Field("codes", Format(12, 0, signed=False), (_CHANNELS,)),
    )
    serial = Field("serial", Format(HEARD_BITS + SIMULATED_LEDS, 0, signed=False))
    counts = (Field(name, _CYCLES) for name in ("cycles", "forward", "backward"))
    return Layout(sample, Port(serial, *counts), StateTable())


class _Probes(Adapter):
    def __init__(self, shell: Shell, design: IoDesign) -> None:
        layout, self._io, self._core = _layout(design), design.io, shell.core
        asked = {field.name: field.size * field.format.width for field in layout.sample}
        told = {field.name: field.format.width for field in layout.result}
        del asked["serial"], told["serial"]
        super().__init__(shell, shell.clock_hz, asked, told)

    def elaborate(self, platform: Any) -> Module:
        m, i, o = super().elaborate(platform), self.i.payload, self.o.payload
        sensed, driven, (actuator, _) = self._core.sensed, self._core.driven, joined(self._io)
        m.d.comb += sensed.eq(i.pins)
        pulse = driven[f"pwm.{actuator}.pin"]
        backward = driven[f"pwm.{actuator}.direction"] if self._io.pwm[actuator].direction else 0
        events = {"cycles": 1, "forward": pulse & (backward == 0), "backward": pulse & backward}
        for name, event in events.items():
            m.d.sync += o[name].eq(Mux(self.o.valid, 0, o[name]) + event)
        if self._io.adc:
            self._converter(m, self._io.adc.bits)
        return m

    def _converter(self, m: Module, bits: int) -> None:
        """It takes `din` as the clock rises, from a start bit on, and moves `dout` as it falls."""
        cs, clk, din = (self._core.driven[f"adc.{name}"] for name in ("cs", "clk", "din"))
        was, command, rises, word = Signal(), Signal(4), Signal(6), Signal(bits + 1)
        codes = Array(self.i.payload.codes.word_select(n, 12)[:bits] for n in range(_CHANNELS))
        m.d.sync += was.eq(clk)
        with m.If(cs):
            m.d.sync += [rises.eq(0), word.eq(-1)]
        with m.Elif(clk & ~was & (din | rises.any())):
            m.d.sync += rises.eq(rises + 1)
            with m.If(rises < 5):
                m.d.sync += command.eq(Cat(din, command))
        with m.Elif(was & ~clk & (rises >= 6)):
            m.d.sync += word.eq(Mux(rises == 6, Mux(command[3], codes[command[:3]], 0), word << 1))
        # With its input in the turn high, the chip is there. Otherwise the line floats high.
        present = self.i.payload.pins[self._core.sensed.shape()["adc.dout"].offset]
        m.d.comb += self._core.sensed["adc.dout"].eq(word[-1] | ~present)


class _Bench(NamedTuple):
    wires: Wires
    sample: Numbers
    result: Numbers
    shaft: Shaft
    counts: int
    encoders: Numbers  #: Rows of the places of A and B, the counts shown and wanted, the last step.
    contacts: Numbers  #: Rows of a place, the level wanted, and the turns that it still bounces.
    chatter: int
    random: Numbers


@inline
def _move(bench: _Bench) -> None:
    """An encoder gives one edge in a turn at most, and may step back at once."""
    noise, sample = draw(bench.random, 0), bench.sample
    for e in range(len(bench.encoders)):
        a, b, shown, wanted = (
            bench.encoders[e, 0],
            bench.encoders[e, 1],
            bench.encoders[e, 2],
            bench.encoders[e, 3],
        )
        edge = (wanted > shown) - (wanted < shown)
        bench.encoders[e, 2] = shown = shown + edge
        last = bench.encoders[e, 4]
        if not edge and last and noise >> np.uint64(56) < bench.chatter:
            bench.encoders[e, 2] = shown = shown - last
        bench.encoders[e, 4] = edge
        sample[a], sample[b] = (shown + 1) >> 1 & 1, shown >> 1 & 1
    for c in range(len(bench.contacts)):
        bouncing = bench.contacts[c, 2] > 0
        bench.contacts[c, 2] -= bouncing
        flipped = bouncing and (noise >> np.uint64(32 + c % 24) & np.uint64(1)) != 0
        sample[bench.contacts[c, 0]] = bench.contacts[c, 1] ^ flipped


@entry
def _take_turns(bench: _Bench, turns: Numbers, heard: Numbers) -> bool:
    for row in range(len(turns)):
        _move(bench)
        bench.sample[0] = turns[row]
        if not step(bench.wires, bench.sample, bench.result):
            return False
        heard[row] = bench.result[0]
        turn(bench.shaft, (bench.result[2] - bench.result[3]) / bench.result[1])
        if bench.counts:
            bench.encoders[0, 3] = count_of(bench.shaft, bench.counts)
    return True


class BenchBoard(SimulatedBoard):
    """The stop contact is closed, and every other contact is at rest. `netlist` is the core's."""

    def __init__(self, shell: Shell, design: IoDesign, netlist: str = "") -> None:
        super().__init__(shell, shell.clock_hz, adapter=_Probes(shell, design), netlist=netlist)
        io, layout, (_, driven) = design.io, _layout(design), joined(design.io)
        self._io, self._motor, self._wired = (
            io,
            io.test_plant or Motor(),
            Wired(layout, self._engine),
        )
        inputs = [key for key, _, is_input in io.pins() if is_input]
        place = {key: layout.sample.span("pins").start + n for n, key in enumerate(inputs)}
        at_rest = {f"switch.{name}.pin": s.active == "low" for name, s in io.switch.items()}
        at_rest |= {"guard.stop": False, "guard.arm": True, "adc.dout": True}
        self._contacts = [key for key in at_rest if key in place]
        self._encoders = sorted(io.encoder, key=lambda name: name != driven)
        encoders = [
            [place[f"encoder.{n}.{line}"] for line in "ab"] + [0] * 3 for n in self._encoders
        ]
        sample, result = (
            np.zeros(len(p.columns), np.int64) for p in (layout.sample, layout.result)
        )
        #: The converter's code for each channel.
        self.codes = sample[layout.sample.span("codes")]
        for name, analog in io.analog.items():
            self.codes[analog.channel] = resting(design, name)
        self._bench = _Bench(
            self._wired.wiring.kernel,
            sample,
            result,
            Shaft.of(self._motor, self._turn_seconds),
            io.encoder[driven].counts if driven else 0,
            np.array(encoders, np.int64).reshape(-1, 5),
            np.array([(place[key], at_rest[key], 0) for key in self._contacts], np.int64),
            _CHATTER * (self._motor.bounce > 0),
            np.array(generator("bench", 0).initial),
        )
        self.exchange(idle=2)  # which tells how long a turn is
        self._turn_seconds = int(result[1]) / shell.clock_hz
        self._bench = self._bench._replace(shaft=Shaft.of(self._motor, self._turn_seconds))

    def _take(self, turns: Numbers) -> Numbers:
        heard = np.zeros(len(turns), np.int64)
        if not _take_turns(self._bench, turns[:, 0].astype(np.int64), heard):
            raise Silent
        return heard

    @property
    def motor(self) -> Numbers:
        """Its state, which `tasks/motor.py` describes."""
        return self._bench.shaft.state

    @property
    def bounce(self) -> float:
        return self._motor.bounce

    def set_load(self, load: float) -> None:
        shaft = Shaft.of(self._motor.model_copy(update={"load": load}), self._turn_seconds)
        self._bench = self._bench._replace(shaft=shaft._replace(state=self.motor))

    def set_level(self, key: str, level: bool) -> None:
        """Of a contact, such as "guard.stop". It bounces first."""
        contact = self._bench.contacts[self._contacts.index(key)]
        if contact[1] != level:
            contact[1:] = level, round(self.bounce / self._turn_seconds)

    def count(self, encoder: str) -> int:
        return int(self._bench.encoders[self._encoders.index(encoder), 2])

    def set_count(self, encoder: str, count: int) -> None:
        """Turn an encoder that is not the motor's."""
        self._bench.encoders[self._encoders.index(encoder), 3] = count
