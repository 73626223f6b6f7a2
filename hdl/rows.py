"""A table that is searched by scanning it on several lanes, and what is gathered from a scan.

Row r lies in lane ``r % lanes``. A scan that starts in cycle t gives one *beat* of rows in each of
the cycles from t + 1 on.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data

from cognimat.hdl.block import Timeline, adder_tree, beats_for, delayed, shape_of
from cognimat.hdl.bus import Decoder, any_of
from cognimat.hdl.ram import Ram
from cognimat.spec.state import Array


def gathering_cycles(lanes: int) -> int:
    """From the last beat's terms to the result of `least` or `total`: two levels in a cycle."""
    return 1 + beats_for(lanes.bit_length(), 2)


class Offer(NamedTuple):
    """A row that takes part in `least`, if it is `valid`."""

    valid: Value
    rank: Value  #: Unsigned.
    payload: dict[str, Value]


def ascending(x: Value) -> Value:
    """An unsigned rank in the order of `x`."""
    return Cat(x[:-1], ~x[-1]) if x.shape().signed else x


class Rows:
    """Drive `start` for one cycle to scan the first `count` rows, and `slot` to write one."""

    def __init__(self, m: Module, state: Decoder, rows: int, lanes: int, count: Value) -> None:
        self._m, self._state, self.lanes, self.beats = m, state, lanes, beats_for(rows, lanes)
        self.start, self.slot = Signal(), Signal(range(rows))
        self._time, self._beat = Timeline(m, self.start), Signal(range(self.beats))
        running = self.start | self._beat.any()
        m.d.sync += self._beat.eq(Mux(running & (self._beat != self.beats - 1), self._beat + 1, 0))
        self._bits, beat = lanes.bit_length() - 1, delayed(m, self._beat, 1)
        self.valid, self.numbers = [], []  # of each lane's row
        for lane in range(lanes):
            low = Const(lane, self._bits)
            number = Cat(low, self._beat)
            self.valid.append(delayed(m, running & (number < count) & (number < rows), 1))
            self.numbers.append(Cat(low, beat)[: len(self.slot)])

    def column(self, array: Array, column: int, write: Value, value: Value) -> list[Value]:
        """Each lane's element of one column of `array`. With `write`, `slot` takes `value`."""
        m, state, access = self._m, self._state, self._state.access
        bus_row, *bus_column = state.indices(array)
        codes = array.codes(array.initial).reshape(array.shape[0], -1)[:, column]
        answer = Signal(array.format.width, reset_less=True)
        loading = state.expose(state.hit(array) & (Cat(bus_column) == column), answer)
        row = Mux(access.active, bus_row, self.slot)
        read_row = Mux(access.active, bus_row[self._bits :], self._beat)
        written, elements = Mux(access.active, access.write_data, value), []
        for lane in range(self.lanes):
            ram = Ram(shape_of(array.format), self.beats, init=codes[lane :: self.lanes].tolist())
            m.submodules[f"{array.name.replace('.', '_')}_{column}_{lane}"] = ram
            m.d.comb += [
                ram.read_row.eq(read_row),
                ram.write.eq((write | loading) & (row[: self._bits] == lane)),
                ram.write_row.eq(row[self._bits :]),
                ram.write_data.eq(written),
            ]
            elements.append(ram.read_data)
        lanes = (Mux(bus_row[: self._bits] == n, each, 0) for n, each in enumerate(elements))
        m.d.sync += answer.eq(any_of(list(lanes)))
        return elements

    def least(self, offers: Sequence[Offer], late: int = 0) -> Any:
        """The payload of the first row of the lowest rank, with `found`, from offers that come
        `late` cycles after their beats. It is steady until the next scan's first offer is in."""
        shapes = {name: value.shape() for name, value in offers[0].payload.items()}
        shape = data.StructLayout(shapes | {"rank": len(offers[0].rank), "found": 1})

        def better(first: Any, second: Any) -> Any:
            wins = Cat(second.rank, ~second.found) < Cat(first.rank, ~first.found)
            self._m.d.comb += (winner := Signal(shape)).eq(Mux(wins, second, first))
            return winner

        terms = [data.View(shape, Cat(*o.payload.values(), o.rank, o.valid)) for o in offers]
        return self._gather(terms, better, Signal(shape, reset_less=True), late)

    def total(self, terms: Sequence[Value], shape: Any, late: int = 0) -> Value:
        """The same for an exact sum. A row that is not valid must give 0."""
        result = Signal(shape, reset_less=True)
        return self._gather(terms, lambda a, b: adder_tree(self._m, [a, b]), result, late)

    def _gather(self, terms: Sequence[Any], join: Any, result: Any, late: int) -> Any:
        m = self._m
        for level in range(self._bits + 1):
            if level % 2 == 0:
                terms = [delayed(m, term, 1) for term in terms]
            if level < self._bits:
                terms = [join(a, b) for a, b in zip(terms[::2], terms[1::2], strict=True)]
        opening = self._time.at(late + gathering_cycles(self.lanes))
        m.d.sync += result.eq(Mux(opening, terms[0], join(result, terms[0])))
        return result
