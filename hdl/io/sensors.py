"""Contacts and quadrature encoders."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import shape_of
from cognimat.spec.formats import Format

SYNCHRONISER = 2


class Debouncer(wiring.Component):
    """`level` follows `pin` once that has differed from it for `cycles` on end.

    After a reset it takes the pin's level at once. `settled` is high from then on.
    """

    def __init__(self, cycles: int) -> None:
        self._cycles = max(1, cycles)
        super().__init__({"pin": In(1), "level": Out(1), "settled": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m, seen, waited = Module(), Signal(), Signal(range(self._cycles))
        m.submodules.synchroniser = cdc.FFSynchronizer(self.pin, seen, stages=SYNCHRONISER)
        starting = Signal(SYNCHRONISER + 1, init=-1 % (2 << SYNCHRONISER))
        m.d.sync += [starting.eq(starting >> 1), waited.eq(0)]
        m.d.comb += self.settled.eq(~starting[0])
        with m.If(starting[0] | (waited == self._cycles - 1)):
            m.d.sync += self.level.eq(seen)
        with m.Elif(seen != self.level):
            m.d.sync += waited.eq(waited + 1)
        return m


class Quadrature(wiring.Component):
    """Counts all four edges, upward when `a` leads. `tick` restarts `moved`.

    A count that would leave its format, or an edge on both lines at once, raises `fault`: either
    way, the position is no longer known, so `fault` stays until a reset. With `wrap`, the position
    runs from ``−wrap / 2`` and comes round after so many counts.
    """

    def __init__(self, position: Format, speed: Format, *, filter: int, wrap: int = 0) -> None:
        self._position, self._filter, self._wrap = position, filter, wrap
        counts = {"position": Out(shape_of(position)), "moved": Out(shape_of(speed))}
        super().__init__({"a": In(1), "b": In(1), "tick": In(1), "fault": Out(1), **counts})

    def elaborate(self, platform: Any) -> Module:
        m, position, form = Module(), self.position, self._position
        m.submodules.a, m.submodules.b = a, b = Debouncer(self._filter), Debouncer(self._filter)
        last_a, last_b, counting = Signal(), Signal(), Signal()
        m.d.comb += [a.pin.eq(self.a), b.pin.eq(self.b)]
        m.d.sync += [last_a.eq(a.level), last_b.eq(b.level), counting.eq(a.settled)]
        edge_a, edge_b = counting & (a.level != last_a), counting & (b.level != last_b)
        up, edge, change = a.level != last_b, edge_a ^ edge_b, Signal(range(-1, 2))
        m.d.comb += change.eq(Mux(edge, Mux(up, 1, -1), 0))
        m.d.sync += self.moved.eq(Mux(self.tick, 0, self.moved) + change)

        low = -(self._wrap // 2) if self._wrap else form.min_code
        high = low + self._wrap - 1 if self._wrap else form.max_code
        with m.If(edge & (position == Mux(up, high, low))):
            m.d.sync += position.eq(Mux(up, low, high)) if self._wrap else self.fault.eq(1)
        with m.Else():
            m.d.sync += position.eq(position + change)
        with m.If(edge_a & edge_b):
            m.d.sync += self.fault.eq(1)
        return m
