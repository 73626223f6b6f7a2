"""The board shell: a cog, its source of samples, and a serial port that reaches its bus."""

import math
import warnings
from typing import Any

from amaranth import Cat, Elaboratable, Module, Signal
from amaranth.lib import io, wiring

from cognimat.boards import protocol
from cognimat.boards.catalogue import find_board
from cognimat.boards.connectors import join_pins
from cognimat.boards.link import Link
from cognimat.errors import InputError
from cognimat.hdl.cog import Cog
from cognimat.hdl.interleaver import InterleavedLoop
from cognimat.hdl.io.loop import PinLoop
from cognimat.hdl.loop import Loop
from cognimat.spec.io.design import IoDesign, Pace
from cognimat.spec.loop import loop_design
from cognimat.spec.schema import Spec

# A host makes a design only to learn its layout and its timing, and never elaborates it.
warnings.filterwarnings("ignore", r"<cognimat\..* created but never used")

#: With fewer clock cycles to a bit, a receiver cannot find its middle.
LEAST_DIVISOR = 4
#: How many LEDs a shell has where there is no platform to ask.
SIMULATED_LEDS = 8

#: A cog, or a cog with its source of samples. Each has a cog's ports.
Core = Cog | Loop | PinLoop


class Shell(Elaboratable):
    """The top of a bitstream, all in the domain ``sync``.

    With no platform, `link.rx`, `link.tx` and `leds` are left for a simulator.
    """

    def __init__(
        self, core: Core, frames: protocol.Frames, clock_hz: float, board: str = ""
    ) -> None:
        if clock_hz < LEAST_DIVISOR * protocol.BAUD:
            raise InputError(
                f"is too slow for the serial link; use {LEAST_DIVISOR * protocol.BAUD / 1e6:g} MHz "
                "or more",
                key="hardware.clock_mhz",
            )
        self.core, self.clock_hz, self._board = core, clock_hz, board
        self.bare = type(core) is Cog  #: Whether nothing happens unless the host asks.
        self.link, self.leds = Link(core, frames, clock_hz), Signal(SIMULATED_LEDS)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        core, link, leds = self.core, self.link, list(self.leds)
        m.submodules["cog" if self.bare else "loop"], m.submodules.link = core, link
        wiring.connect(m, link.samples, core.i)
        wiring.connect(m, core.o, link.results)
        wiring.connect(m, link.bus, core.bus)
        if platform is not None:
            pins = platform.request("uart", 0, dir="-")
            m.submodules.rx = rx = io.Buffer("i", pins.rx)
            m.submodules.tx = tx = io.Buffer("o", pins.tx)
            m.d.comb += [link.rx.eq(rx.i), tx.o.eq(link.tx)]
        if platform is not None and not self.bare:
            leds = _request_leds(m, platform)
        if isinstance(core, PinLoop):
            record = core.record
            m.d.comb += [link.record.valid.eq(record.valid), link.record.payload.eq(record.payload)]
            m.d.comb += [
                record.ready.eq(link.record.ready),
                Cat(leds).eq(Cat(core.tripped, core.armed)),
            ]
            if platform is not None:
                board = find_board(self._board)
                join_pins(m, platform, board, core.design.io, core.sensed, core.driven)
        if isinstance(core, Loop | InterleavedLoop):  # a bar, which is full at the best score
            for count, led in enumerate(leds, 1):
                m.d.sync += led.eq(core.score >= math.ceil(core.best_score * count / len(leds)))
        return m


def _request_leds(m: Module, platform: Any) -> list[Signal]:
    numbers = sorted(number for name, number in platform.resources if name == "led")
    buffers = [io.Buffer("o", platform.request("led", number, dir="-")) for number in numbers]
    m.submodules += buffers
    return [buffer.o for buffer in buffers]


def io_design(spec: Spec, cog: Cog, clock_hz: float) -> IoDesign:
    assert spec.io
    pace = Pace(cog.latency, cog.interval, cog.datapath.depth)
    return IoDesign(spec.io, cog.layout, pace, clock_hz, spec.seed)


def core_of(spec: Spec, cog: Cog, clock_hz: float) -> Core:
    """The cog with the source of samples that the spec names."""
    if spec.io:
        return PinLoop(cog, io_design(spec, cog, clock_hz))
    design = loop_design(spec, cog.layout)
    if not design:
        return cog
    return InterleavedLoop(cog, design) if design.interleaved else Loop(cog, design)


def shell_of(spec: Spec, cog: Cog, clock_hz: float) -> Shell:
    """The whole design of a board."""
    core = core_of(spec, cog, clock_hz)
    return Shell(core, protocol.Frames.of(core.layout), clock_hz, spec.hardware.board)
