"""A board's whole design under Verilator, behind a pseudo-terminal that stands in for its port."""

import math
import os
import select
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from amaranth import Cat, ClockSignal, Instance, Module, ResetInserter, Signal

from cognimat.boards import protocol, uart
from cognimat.boards.shell import SIMULATED_LEDS, Shell
from cognimat.golden.jit import Numbers
from cognimat.hdl.block import Block, feed
from cognimat.hdl.cog import Cog
from cognimat.sim.native import Native, simulation_verilog
from cognimat.spec.state import StateTable

#: The name of a design that is given as Verilog. Its ports are ``clk``, ``rx`` and ``tx``.
MODULE = "board"

_BYTE, _RESET = 1 << 8, 1 << 9  # flags of a turn, above its byte
#: Of what a turn hears: two bytes, each under its flag.
HEARD_BITS = 18
_IDLE_TURNS = 4
#: A design that only answers is simulated for this long after a byte, which outlasts a host's
#: patience. Then it costs no processor time until the next.
_AWAKE_SECONDS = 0.25


class Adapter(Block):
    """The host's serial adapter, with the board at its pins. A sample is one byte's time.

    As a cog, it runs in the same harness as any other.
    """

    def __init__(
        self,
        design: Shell | None,
        clock_hz: float,
        asked: Mapping[str, int] = {},
        told: Mapping[str, int] = {},
    ) -> None:
        """`asked` and `told` are further fields of a turn, for whatever else is on the pins."""
        self._design, self._divisor = design, clock_hz / protocol.BAUD
        self.latency = self.interval = math.ceil(uart.BITS * self._divisor) + 1
        super().__init__(
            StateTable(),
            {"byte": 8, "present": 1, "reset": 1, **asked},
            {"heard": HEARD_BITS, "leds": SIMULATED_LEDS, **told},
        )

    def elaborate(self, platform: Any) -> Module:
        m, i, o = Module(), self.i.payload, self.o.payload
        m.submodules.uart = port = uart.Uart(self._divisor)
        if shell := self._design:
            m.submodules.board = ResetInserter(self.i.valid & i.reset)(shell)
            m.d.comb += [shell.link.rx.eq(port.tx), port.rx.eq(shell.link.tx)]
            m.d.comb += o.leds.eq(shell.leds)
        else:
            m.submodules.board = Instance(MODULE, i_clk=ClockSignal(), i_rx=port.tx, o_tx=port.rx)
        m.d.comb += [
            port.to_send.valid.eq(self.i.valid & i.present),
            port.to_send.payload.eq(i.byte),
        ]

        left = Signal(range(self.latency + 1))
        m.d.sync += left.eq(left - left.any())
        with m.If(self.i.valid):
            m.d.sync += left.eq(self.latency)
        feed(m, self.o, left == 1)
        # A turn is a little longer than a byte, so now and then it hears two.
        with m.If(self.o.valid):
            m.d.sync += o.heard.eq(0)
        with m.If(port.received.valid):
            place = ~self.o.valid & o.heard[8]
            m.d.sync += o.heard.word_select(place, 9).eq(Cat(port.received.payload, 1))
        return m


class SimulatedBoard:
    """`design` is a shell, or the Verilog of a `MODULE`. It powers up, and waits for `plug_in`.

    Until then, `exchange` drives it directly.
    """

    def __init__(
        self,
        design: Shell | str,
        clock_hz: float,
        *,
        optimise: bool = True,
        adapter: Adapter | None = None,
        netlist: str = "",
    ) -> None:
        """A `netlist` has the modules that a shell holds only as sockets."""
        shell, modules = (None, design) if isinstance(design, str) else (design, netlist)
        bench = Cog(adapter or Adapter(shell, clock_hz))
        verilog = modules + simulation_verilog(bench)
        self._engine = Native(bench, verilog=verilog, optimise=optimise and not netlist)
        self._turn_seconds = bench.interval / clock_hz
        self._restless = shell is not None and not shell.bare
        self.description = f"the board design under {self._engine.description}"
        self.seconds = 0.0  #: Of simulated time.
        self.leds = 0
        self._resetting, self._closing = False, False
        self._thread: threading.Thread | None = None

    def exchange(self, data: bytes = b"", idle: int = 0) -> bytes:
        """Send `data`, and then nothing for `idle` bytes' time. Returns what came back."""
        turns = np.zeros((len(data) + idle, 1), np.uint32)
        turns[: len(data), 0] = [byte | _BYTE for byte in data]
        if self._resetting:
            turns[0], self._resetting = turns[0] | _RESET, False
        heard = self._take(turns)
        self.seconds += len(turns) * self._turn_seconds
        self.leds = int(heard[-1]) >> HEARD_BITS
        heard = np.column_stack([heard, heard >> 9]).ravel()
        return bytes(heard[heard & _BYTE != 0].astype(np.uint8))

    def _take(self, turns: Numbers) -> Numbers:
        return self._engine.run(turns)[:, 0]

    def reset(self) -> None:
        """Pulse the shell's reset."""
        self._resetting = True

    def plug_in(self) -> str:
        """Run on a thread from now on. Returns the name of the serial device."""
        near, self._far = os.openpty()
        os.set_blocking(near, False)
        self._thread = threading.Thread(target=self._serve, args=(near,), daemon=True)
        self._thread.start()
        return os.ttyname(self._far)

    def _serve(self, near: int) -> None:
        last_byte = self.seconds
        try:
            while not self._closing:
                awake = self._restless or self.seconds < last_byte + _AWAKE_SECONDS
                waiting = select.select([near], [], [], 0 if awake else 0.05)[0]
                if not (waiting or awake):
                    continue
                heard = self.exchange(os.read(near, 4096) if waiting else b"", _IDLE_TURNS)
                if waiting:
                    last_byte = self.seconds
                if heard:
                    with suppress(BlockingIOError):  # as on a wire, what no one reads is lost
                        os.write(near, heard)
        finally:
            os.close(near)  # so that a host sees a fault here, and does not wait for ever

    def close(self) -> None:
        self._closing = True
        if self._thread:
            self._thread.join()
            os.close(self._far)
        self._engine.close()


class DirectPort:
    """A serial port on which a board moves only while the host waits, so that runs repeat."""

    name, in_waiting = "the simulated board", 0

    def __init__(self, board: SimulatedBoard) -> None:
        self._board, self._heard = board, b""

    def write(self, data: bytes) -> None:
        self._heard += self._board.exchange(data)

    def read(self, count: int) -> bytes:
        heard, self._heard = self._heard + self._board.exchange(idle=count), b""
        return heard

    def close(self) -> None:
        pass
