"""The clock of a bitstream, and the reset that holds it until the chip is ready."""

import math
from dataclasses import dataclass
from typing import Any

from amaranth import (
    Cat,
    ClockDomain,
    ClockSignal,
    Const,
    DomainRenamer,
    Elaboratable,
    Module,
    Mux,
    ResetSignal,
    Signal,
)
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from cognimat.boards.catalogue import Board, find_board
from cognimat.boards.pll import Setting, add_pll, settings_for
from cognimat.errors import InputError
from cognimat.spec.schema import Spec

#: The iCE40's block RAM reads as 0 for about 3 µs after configuration.
POWER_ON_MICROSECONDS = 20
#: How far a PLL's clock may be from the one asked for.
TOLERANCE = 0.02
#: Flip-flops that `fanout.py` makes a tree of, so that the reset crosses the chip in time.
_RESET_STAGES = 4


@dataclass(frozen=True)
class Clock:
    board: Board
    pll: Setting | None = None  #: Without one, it is the board's oscillator.

    @property
    def mhz(self) -> float:
        return self.pll.mhz if self.pll else self.board.clock_mhz

    @property
    def hz(self) -> float:
        return self.mhz * 1e6


def clock_for(board: Board, mhz: float | None) -> Clock:
    """The nearest clock that the board can make."""
    if mhz is None:
        return Clock(board)
    clocks = [Clock(board), *(Clock(board, setting) for setting in settings_for(board))]
    nearest = min(clocks, key=lambda clock: round(abs(clock.mhz - mhz), 6))
    if abs(nearest.mhz - mhz) > TOLERANCE * mhz:
        below = max((c.mhz for c in clocks if c.mhz < mhz), default=None)
        above = min((c.mhz for c in clocks if c.mhz > mhz), default=None)
        choices = " or ".join(f"{near:g}" for near in (below, above) if near)
        raise InputError(
            f"{board.name} cannot make {mhz:g} MHz; use {choices}", key="hardware.clock_mhz"
        )
    return nearest


def clock_of(spec: Spec) -> Clock:
    return clock_for(find_board(spec.hardware.board), spec.hardware.clock_mhz)


class PowerOn(wiring.Component):
    """`reset` is high from configuration until `stable` has been high for `cycles` on end."""

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__({"stable": In(1), "reset": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        stable, ready, waited = Signal(), Signal(), Signal(range(self._cycles + 1))
        m.submodules.synchroniser = cdc.FFSynchronizer(self.stable, stable)
        done = waited == self._cycles
        m.d.sync += [waited.eq(Mux(stable, waited + ~done, 0)), ready.eq(stable & done)]
        m.d.comb += self.reset.eq(~ready)
        return m


class Clocked(Elaboratable):
    """The top of a bitstream: `design`, with its `sync` domain on `clock`."""

    def __init__(self, design: Elaboratable, clock: Clock) -> None:
        self._design, self._clock = design, clock

    def elaborate(self, platform: Any) -> Module:
        """Here, `sync` is the platform's own domain, which has the oscillator and the button."""
        m = Module()
        board, setting = self._clock.board, self._clock.pll
        clock, stable = (
            add_pll(m, platform, board, setting) if setting else (ClockSignal(), Const(1))
        )
        if platform.default_rst:
            stable &= ~ResetSignal(allow_reset_less=True)

        m.domains.core = core = ClockDomain(local=True)
        m.domains.power = power = ClockDomain(local=True, reset_less=True)
        power_on = PowerOn(math.ceil(POWER_ON_MICROSECONDS * self._clock.mhz))
        m.submodules.power_on = DomainRenamer("power")(power_on)
        m.submodules.shell = DomainRenamer("core")(self._design)
        tree = Signal(_RESET_STAGES, init=-1)
        m.d.power += tree.eq(Cat(power_on.reset, tree))
        m.d.comb += [core.clk.eq(clock), power.clk.eq(clock)]
        m.d.comb += [power_on.stable.eq(stable), core.rst.eq(tree[-1])]
        return m
