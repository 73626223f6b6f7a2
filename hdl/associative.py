"""An associative memory: a key with a field mask is compared with every row."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from cognimat.hdl.block import Block, Timeline, beats_for, delayed, feed, layout_of
from cognimat.hdl.bus import Decoder, any_of
from cognimat.hdl.rows import Offer, Rows, ascending, gathering_cycles
from cognimat.spec.associative import OPERATIONS, MemoryDesign


class AssociativeMemory(Block):
    """One scan finds the extreme that a search may need, and a second marks the matches.

    ``store`` adds the key as a row, which then is the one match. A full memory gives none.
    """

    def __init__(self, design: MemoryDesign) -> None:
        self._design, layout = design, design.layout
        self._scan = beats_for(design.rows, design.lanes) + gathering_cycles(design.lanes)
        self.latency = self.interval = 2 * self._scan
        super().__init__(layout.state, layout_of(layout.sample), layout_of(layout.result))

    def _is(self, *names: str) -> Value:
        return self.i.payload.operation.matches(*map(OPERATIONS.index, names))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, i, time = self._design, self.i.payload, Timeline(m, self.i.valid)
        names = [field.name for field in design.fields]
        key, upper = ([i[f"{part}_{name}"] for name in names] for part in ("key", "upper"))
        with Decoder(m, self.access) as state:
            count = state.registers(self.table["count"])
            rows = Rows(m, state, design.rows, design.lanes, count)
            storing = time.at(0) & self._is("store") & (count < design.rows)
            columns = [
                rows.column(self.table[f"row.{name}"], 0, storing, value)
                for name, value in zip(names, key, strict=True)
            ]
        m.d.comb += [rows.start.eq(time.at(0) | time.at(self._scan - 1)), rows.slot.eq(count)]
        with m.If(storing):
            m.d.sync += count.eq(count + 1)
        stored, slot = time.latch(storing, 0), time.latch(rows.slot, 0)

        def rank_of(row: Any) -> Value:
            """The first field counts most, and the row that wins has the lowest rank."""
            masked = [Mux(on, ascending(x), 0) for on, x in zip(i.mask, row, strict=True)]
            rank = Cat(reversed(masked))
            return Mux(self._is("maximum", "nearest below", "next smaller"), ~rank, rank)

        lanes, bound = list(zip(*columns, strict=True)), rank_of(key)
        ranks = [rank_of(row) for row in lanes]
        allowed = [
            self._is("minimum", "maximum")
            | self._is("nearest above", "nearest below") & (rank >= bound)
            | self._is("next greater", "next smaller") & (rank > bound)
            for rank in ranks
        ]
        best = rows.least(
            [Offer(v & a, rank, {}) for v, a, rank in zip(rows.valid, allowed, ranks, strict=True)]
        )
        # The second scan's first beat meets `best` itself, which that scan then disturbs.
        winning = Mux(time.at(self._scan), best.rank, time.latch(best.rank, self._scan))

        matches, offers = [], []
        for lane, row in enumerate(lanes):
            wins = allowed[lane] & (ranks[lane] == winning)
            is_new = stored & (rows.numbers[lane] == slot)
            matches.append(rows.valid[lane] & (self._passes(row, key, upper) | wins | is_new))
            fields = {f"row_{name}": x for name, x in zip(names, row, strict=True)}
            offers.append(Offer(matches[-1], Const(0, 0), {"first": rows.numbers[lane], **fields}))
        first, marks = rows.least(offers), Signal(rows.beats * rows.lanes, reset_less=True)
        with m.If(any_of([time.at(self._scan + beat) for beat in range(rows.beats)])):
            m.d.sync += marks.eq(Cat(marks, *matches)[rows.lanes :])
        given = {name: Mux(first.found, first[name], 0) for name in offers[0].payload}
        given["count"] = rows.total(matches, self.o.payload.count.shape())
        given = {name: delayed(m, value, 1) for name, value in given.items()}
        feed(m, self.o, time.at(self.latency), matches=list(marks[: design.rows]), **given)
        return m

    def _passes(self, row: Any, key: list[Value], upper: list[Value]) -> Value:
        """The six searches that test each masked field by itself."""
        ranged = self._is("between", "outside")
        faults = [
            on
            & (
                (x < low) & ~self._is("at most")
                | (x > Mux(ranged, high, low)) & ~self._is("at least")
            )
            for on, x, low, high in zip(self.i.payload.mask, row, key, upper, strict=True)
        ]
        inside = self._is("equal", "at most", "at least", "between")
        return Mux(any_of(faults), self._is("not equal", "outside"), inside)
