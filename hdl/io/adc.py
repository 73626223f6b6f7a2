"""The master of an MCP3008 or an MCP3208, in SPI mode 0."""

from collections.abc import Sequence
from typing import Any

from amaranth import Array, Cat, Const, Module, Signal
from amaranth.lib import cdc, data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.spec.io.timing import ADC_COMMAND_CLOCKS


class Adc(wiring.Component):
    """`start` converts each of `channels` in turn, single-ended. `done` is high in the last cycle.

    The clock is low and then high for `half` cycles, which must be 3 or more. The pins have the
    chip's names. `fault` tells of a null bit that was 1, as it is with no chip on a pulled-up line.
    """

    def __init__(self, channels: Sequence[int], *, bits: int, half: int) -> None:
        self._channels, self._clocks, self._half = channels, ADC_COMMAND_CLOCKS + bits, half
        pins = {"cs": Out(1, init=1), "clk": Out(1), "din": Out(1), "dout": In(1)}
        codes = Out(data.ArrayLayout(bits, len(channels)))
        super().__init__({"start": In(1), "done": Out(1), "fault": Out(1), "codes": codes, **pins})

    def elaborate(self, platform: Any) -> Module:
        m, busy, high, seen = Module(), Signal(), Signal(), Signal()
        timer, clock = Signal(range(self._half)), Signal(range(self._clocks + 1))
        turn = Signal(range(len(self._channels)))
        m.submodules.synchroniser = cdc.FFSynchronizer(self.dout, seen)
        # The start bit, single-ended, and the channel from its top bit.
        commands = [int(f"11{channel:03b}"[::-1], 2) for channel in self._channels]
        command = Array(Const(c, self._clocks + 1) for c in commands)[turn]
        selected = busy & (clock != self._clocks)  # one clock's time lies between two conversions
        m.d.sync += [
            self.cs.eq(~selected),
            self.clk.eq(selected & high),
            self.din.eq(selected & command.bit_select(clock, 1)),
            self.fault.eq(0),
        ]
        with m.If(self.start):
            m.d.sync += busy.eq(1)
        with m.Elif(busy & (timer != self._half - 1)):
            m.d.sync += timer.eq(timer + 1)
        with m.Elif(busy):
            m.d.sync += [timer.eq(0), high.eq(~high)]
            with m.If(high & selected):
                m.d.sync += [
                    clock.eq(clock + 1),
                    self.fault.eq(seen & (clock == ADC_COMMAND_CLOCKS - 1)),
                ]
                for number, code in enumerate(self.codes):
                    with m.If(turn == number):
                        m.d.sync += code.eq(Cat(seen, code))
            with m.Elif(high):
                m.d.sync += [clock.eq(0), turn.eq(turn + 1)]
                with m.If(turn == len(self._channels) - 1):
                    m.d.comb += self.done.eq(1)
                    m.d.sync += [busy.eq(0), turn.eq(0)]
        return m
