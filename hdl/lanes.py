"""Lanes that work side by side, and the arrays of the state that are dealt out to them.

A few lanes share their signals. A chip full of them cannot, at a fast clock, so there they form a
*relay*: each group works one cycle after the one before, and hands on both what it was given and
the sum so far. No wire then reaches further than the next group.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data

from cognimat.hdl.block import (
    Timeline,
    adder_tree,
    beats_for,
    delayed,
    row_and_lane,
    shape_of,
    total,
)
from cognimat.hdl.bus import Decoder, any_of
from cognimat.hdl.ram import Ram
from cognimat.spec.state import Array


@dataclass(frozen=True)
class Lanes:
    """With `group`, a power of two, they form a relay. A lane's cycles are then counted from
    when `spread` reaches it, so that the same numbers hold for every lane."""

    count: int
    group: int = 0
    #: Of `Shelves`. A second is a block RAM's own output register, and a third is for its wires.
    read_cycles: int = 1

    @property
    def relayed(self) -> bool:
        return bool(self.group)

    @property
    def sum_cycles(self) -> int:
        """From the lanes' terms to the result of `sum`."""
        return self._groups + self.group.bit_length() if self.relayed else 1

    @property
    def gather_cycles(self) -> int:
        """The same for `gather`."""
        return self._groups + 2

    @property
    def tally_bits(self) -> int:
        return self.count.bit_length() if self.relayed else self.count

    @property
    def _groups(self) -> int:
        return beats_for(self.count, self.group)

    def spread(self, m: Module, value: Value) -> list[Value]:
        """`value` for each lane."""
        if not self.relayed:
            return [value] * self.count
        relay = [value := delayed(m, value, 1) for _ in range(self._groups)]
        return [relay[lane // self.group] for lane in range(self.count)]

    def spread_apart(self, m: Module, value: Value, late: int) -> list[Value]:
        """The same, `late` cycles later, from registers that serve one group only.

        Synthesis would merge them with those further down the relay, but for their initial value.
        """
        branches = []
        for _ in range(self._groups):
            branch = Signal(len(value), init=(1 << len(value)) - 1, reset_less=True)
            m.d.sync += branch.eq(value)
            branches.append(delayed(m, branch, late))
            value = delayed(m, value, 1)
        return [branches[lane // self.group] for lane in range(self.count)]

    def sum(self, m: Module, terms: Sequence[Value]) -> Value:
        """Exact, of a term from each lane."""
        if not self.relayed:
            return delayed(m, adder_tree(m, terms), 1)
        bits = max(map(len, terms)) + (self.count - 1).bit_length()
        for _ in range(self.group.bit_length() - 1):
            terms = [delayed(m, total(terms[k : k + 2]), 1) for k in range(0, len(terms), 2)]
        return _hand_on(m, terms, total, bits)

    def gather(
        self, m: Module, terms: Sequence[Value], join: Callable[[Sequence[Value]], Value], bits: int
    ) -> Value:
        """In a relay, a `join` so small that a whole group's takes one cycle."""
        groups = (terms[k : k + self.group] for k in range(0, self.count, self.group))
        return _hand_on(m, [delayed(m, join(group), 1) for group in groups], join, bits)

    def tally(self, m: Module, flags: Sequence[Value], valid: Timeline, cycle: int) -> Value:
        """The events of that cycle, for `Counters`: as they are, or from a relay their number."""
        if not self.relayed:
            return Mux(valid.at(cycle), Cat(flags), 0)
        count = self.gather(m, flags, total, self.tally_bits)
        return Mux(valid.at(cycle + self.gather_cycles), count, 0)


def _hand_on(
    m: Module, parts: Sequence[Value], join: Callable[[Sequence[Value]], Value], bits: int
) -> Value:
    so_far: list[Value] = []
    for part in parts:
        joined = join([*so_far, part])
        shorter = joined[:bits].as_signed() if joined.shape().signed else joined[:bits]
        so_far = [delayed(m, shorter, 1)]
    return so_far[0]


def place_layout(lanes: Lanes, size: int) -> data.StructLayout:
    """The `row` of a sweep, or between sweeps the bus's. `lane` is always the bus's."""
    return data.StructLayout(
        {"row": range(beats_for(size, lanes.count)), "lane": range(lanes.count)}
    )


def locate(m: Module, state: Decoder, lanes: Lanes, size: int, sweep: tuple[Value, Value]) -> Any:
    """The place in arrays whose last axis has `size` elements. `sweep` is a strobe and its row."""
    access, place, (sweeping, row) = state.access, Signal(place_layout(lanes, size)), sweep
    index = access.address[: (size - 1).bit_length()]
    found, lane = (_divided if _divides(lanes) else row_and_lane)(m, index, lanes.count)
    bus_row = Mux(access.clear, access.address, found)
    m.d.comb += place.row.eq(Mux(sweeping if lanes.relayed else ~access.active, row, bus_row))
    m.d.comb += place.lane.eq(lane)
    return place


def reach_cycles(lanes: Lanes, size: int, write: int) -> int:
    """How much longer an access takes if it is to `Shelves` on a relay."""
    digits = (size - 1).bit_length() - (lanes.count - 1).bit_length() + 1
    return digits * _divides(lanes) + max(write, lanes.read_cycles) + lanes.gather_cycles


def _divides(lanes: Lanes) -> bool:
    return lanes.relayed and lanes.count.bit_count() > 1


def _divided(m: Module, index: Value, lanes: int) -> tuple[Value, Value]:
    """`row_and_lane`, with one more cycle for each binary digit of the row."""
    bits, rest, digits = (lanes - 1).bit_length(), delayed(m, index, 1), Const(0, 0)
    for low in reversed(range(len(index) - bits + 1)):
        difference = rest[low:] - lanes
        fits = ~difference[-1]
        rest = delayed(m, Cat(rest[:low], Mux(fits, difference, rest[low:])[:bits]), 1)
        digits = delayed(m, Cat(fits, digits), 1)
    return digits, rest


class Shelves:
    """Arrays with element i of their last axis in row ``i // lanes`` of lane ``i % lanes``.

    A row is written `write` cycles after `place` names it.
    """

    def __init__(self, m: Module, state: Decoder, lanes: Lanes, place: Any, write: int) -> None:
        self._m, self._state, self._lanes, self._place, self._write = m, state, lanes, place, write
        access, late = state.access, (write - 1) * lanes.relayed
        if lanes.relayed:
            self._write_rows = lanes.spread_apart(m, place.row, write)
        else:
            row = Mux(access.active, place.row, delayed(m, place.row, write))
            self._write_rows = lanes.spread(m, row)
        self._active = self._from_bus(access.active)
        self._chosen = [
            delayed(m, lane == number, lanes.relayed)
            for number, lane in enumerate(lanes.spread(m, delayed(m, place.lane, late)))
        ]

    def _from_bus(self, value: Value) -> list[Value]:
        late = self._write * self._lanes.relayed
        return self._lanes.spread(self._m, delayed(self._m, value, late))

    def add(
        self,
        array: Array,
        column: int = 0,
        written: tuple[Value, Sequence[Value]] | None = None,
        late: int = 0,
    ) -> list[Value]:
        """Each lane's element of one `column`, `read_cycles` + `late` after `place` names its row.

        `written` is a strobe and each lane's new element, both in the cycle `write`.
        """
        m, state, lanes, access = self._m, self._state, self._lanes, self._state.access
        codes, width = array.codes(array.initial).reshape(-1, array.shape[-1]), array.format.width
        depth, rams = beats_for(array.shape[-1], lanes.count), []
        for lane in range(lanes.count):
            initial = codes[column, lane :: lanes.count].tolist()
            rams.append(Ram(shape_of(array.format), depth, init=initial, latency=lanes.read_cycles))
            m.submodules[f"{array.name.replace('.', '_')}_{column}_{lane}"] = rams[-1]

        here = state.hit(array) & (Cat(state.indices(array)[:-1]) == column)
        offers = [(chosen, ram.read_data) for chosen, ram in zip(self._chosen, rams, strict=True)]
        if lanes.relayed:
            answers = [Mux(*offer, 0).as_unsigned() for offer in offers]
            loading = self._from_bus(state.expose(here, lanes.gather(m, answers, any_of, width)))
            loads = [load & chosen for load, chosen in zip(loading, self._chosen, strict=True)]
            rows = lanes.spread_apart(m, self._place.row, late)
        else:
            loads = [state.expose(here & chosen, element) for chosen, element in offers]
            rows = lanes.spread(m, self._place.row)

        words = self._from_bus(access.write_data[:width])
        clears = self._from_bus(Const(0) if array.kept else access.clear)
        strobes, values = (lanes.spread(m, written[0]), written[1]) if written else ([], [])
        for lane, ram in enumerate(rams):
            word, strobe = words[lane], loads[lane] | clears[lane]
            if written:
                word, strobe = Mux(self._active[lane], word, values[lane]), strobe | strobes[lane]
            m.d.comb += [
                ram.read_row.eq(rows[lane]),
                ram.write_row.eq(self._write_rows[lane]),
                ram.write.eq(strobe),
                ram.write_data.eq(word),
            ]
        return [delayed(m, ram.read_data, 0 if lanes.relayed else late) for ram in rams]
