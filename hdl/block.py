"""The base of all blocks, and the means to schedule one."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.bus import Access, any_of
from cognimat.spec.formats import Format
from cognimat.spec.ports import Port
from cognimat.spec.state import StateTable


def shape_of(form: Format, count: int | None = None) -> Any:
    shape = Shape(form.width, form.signed)
    return shape if count is None else data.ArrayLayout(shape, count)


def layout_of(port: Port) -> dict[str, Any]:
    return {f.name: shape_of(f.format, f.size if f.shape else None) for f in port}


class Block(wiring.Component):
    latency: int
    interval = 1
    rows = 1  #: Of its deepest writable memory, which a reset must clear.
    access_cycles = Access.CYCLES  #: How long the bus must stay on an address.

    def __init__(self, table: StateTable, i: dict[str, Any], o: dict[str, Any]) -> None:
        self.table = table
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(i), always_ready=True)),
                "o": Out(stream.Signature(data.StructLayout(o), always_ready=True)),
                "access": In(Access(table.address_bits)),
            }
        )

    @property
    def depth(self) -> int:
        return self.latency


def feed(m: Module, port: Any, valid: Value, /, **fields: Any) -> None:
    """Drive a stream. A list drives the elements of an array."""
    m.d.comb += port.valid.eq(valid)
    for name, value in fields.items():
        target = port.payload[name]
        pairs = zip(target, value, strict=True) if isinstance(value, list) else [(target, value)]
        m.d.comb += [part.eq(source) for part, source in pairs]


def total(terms: Sequence[Value]) -> Value:
    """An exact sum, as a balanced tree."""
    half = len(terms) // 2
    return total(terms[:half]) + total(terms[half:]) if half else terms[0]


def adder_tree(m: Module, terms: Sequence[Value]) -> Value:
    """The same for wide terms."""
    half = len(terms) // 2
    return kept(m, adder_tree(m, terms[:half]) + adder_tree(m, terms[half:])) if half else terms[0]


def tree_levels(count: int) -> int:
    return (count - 1).bit_length()


def staged_total(m: Module, terms: Sequence[Value]) -> Value:
    """The same with a register after each adder, so `tree_levels` cycles later."""
    while len(terms) > 1:
        terms = [delayed(m, total(terms[n : n + 2]), 1) for n in range(0, len(terms), 2)]
    return terms[0]


def kept(m: Module, partial_sum: Value) -> Value:
    """Keeps an adder apart from the next. Yosys would merge them into logic of twice the size."""
    signal = Signal(partial_sum.shape(), name="partial_sum", attrs={"keep": 1})
    m.d.comb += signal.eq(partial_sum)
    return signal


def delayed(m: Module, value: Value, cycles: int) -> Value:
    """`value` as it was so many cycles ago. A reset does not clear it."""
    for _ in range(cycles):
        later = Signal(value.shape(), name="delayed", reset_less=True)
        m.d.sync += later.eq(value)
        value = later
    return value


def beats_for(count: int, lanes: int) -> int:
    return -(-count // lanes)


def row_and_lane(m: Module, index: Value, lanes: int) -> tuple[Value, Value]:
    """Where an element lies in an array that is dealt out to `lanes`, a cycle later."""
    bits = lanes.bit_length() - 1
    if lanes.bit_count() == 1:
        return delayed(m, index[bits:], 1), delayed(m, index[:bits], 1)
    return delayed(m, index // lanes, 1), delayed(m, index % lanes, 1)


class Timeline:
    """Cycle numbers, counted from a `start` strobe that comes at most every `interval` cycles."""

    def __init__(self, m: Module, start: Value, interval: int = 1) -> None:
        self._m, self._interval = m, interval
        self._strobes = [start]

    def at(self, cycle: int) -> Value:
        """High in that cycle. It may add registers, so do not call it under an ``m.If``."""
        while len(self._strobes) <= cycle:
            later = Signal(name=f"cycle_{len(self._strobes)}")
            self._m.d.sync += later.eq(self._strobes[-1])
            self._strobes.append(later)
        return self._strobes[cycle]

    def latch(self, value: Any, cycle: int) -> Any:
        """`value` as it is in `cycle`, steady for the `interval` cycles after it."""
        held = Signal(value.shape(), reset_less=True)
        with self._m.If(self.at(cycle)):
            self._m.d.sync += held.eq(value)
        return held

    def carry(self, value: Any, last: int, needed: int, span: int = 1) -> Any:
        """Keep a value that is good until cycle `last` for the `span` cycles from `needed` on.

        It takes one register for each `interval` cycles, not one for each cycle.
        """
        while last < needed + span - 1:
            cycle = min(last, needed - 1)
            value, last = self.latch(value, cycle), cycle + self._interval
        return value


class Fold:
    """`count` elements on fewer lanes: in each beat, every lane takes its next element."""

    def __init__(self, time: Timeline, count: int, lanes: int) -> None:
        self._time, self._count = time, count
        self.beats = beats_for(count, lanes)
        self.lanes = beats_for(count, self.beats)

    def pick(self, values: Sequence[Value], lane: int, cycle: int) -> Value:
        """The lane's element of `values`, with the first beat in `cycle`."""
        if self.beats == 1:
            return values[lane]
        mine = range(lane, self._count, self.lanes)
        return any_of([Mux(self.turn(element, cycle), values[element], 0) for element in mine])

    def turn(self, element: int, cycle: int) -> Value:
        """High in the element's beat."""
        return self._time.at(cycle + element // self.lanes)

    def busy(self, cycle: int) -> Value:
        """High during the beats that start in `cycle`."""
        return any_of([self._time.at(cycle + beat) for beat in range(self.beats)])

    def gather(self, outputs: Sequence[Value], cycle: int) -> list[Value]:
        """All elements, from what the lanes give from `cycle` on. Complete after the last beat."""
        places = (divmod(element, self.lanes) for element in range(self._count))
        return [self._time.latch(outputs[lane], cycle + beat) for beat, lane in places]
