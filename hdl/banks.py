"""The evaluator of a pipeline that takes a sample in every cycle: two reads and an update each."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import Block, Timeline, delayed, feed, shape_of, staged_total, tree_levels
from cognimat.hdl.bus import Decoder, any_of, repeated
from cognimat.hdl.encoder import tile_indices
from cognimat.hdl.ram import Ram
from cognimat.spec.encoding import Tiling
from cognimat.spec.state import StateTable

#: Of a block RAM with its output register.
_READ = 2


class Bank(wiring.Component):
    """Rows of signed weights. In every cycle it reads two rows, and adds to a third.

    An update has `update` and `row` in cycle 0, and `increments` in cycle `ADD` − 1. Sums saturate.
    A bit of `erase`, in cycle `ADD` − 2, adds to 0 in place of that weight, and writes the row even
    with no `update`.

    A read whose row comes after cycle `ADD` sees the update, as does every later update. The block
    RAMs give no such promise, so all that they might have missed is forwarded. `now` has the whole
    row and `earlier` the first weight, `LATENCY` cycles after their rows.
    """

    ADD = LATENCY = _READ + 1

    def __init__(self, widths: Sequence[int], rows: int, init: Sequence[int] = ()) -> None:
        self._rows, self._init = rows, init
        word = data.StructLayout({f"w{n}": signed(width) for n, width in enumerate(widths)})
        super().__init__(
            {
                "update": In(1),
                "row": In(range(rows)),
                "increments": In(word),
                "erase": In(len(widths)),
                "operands": Out(word),  # in cycle ADD: what the increments are added to
                "overflows": Out(len(widths)),
                "now_row": In(range(rows)),
                "now": Out(word),
                "earlier_row": In(range(rows)),
                "earlier": Out(signed(widths[0])),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        time, sums = Timeline(m, self.update), Signal.like(self.operands)
        fields, increments = list(sums.shape()), Signal.like(sums)
        m.d.comb += increments.eq(repeated(m, self.increments.as_value(), apart=True))
        for n, (name, field) in enumerate(fields):
            exact = self.operands[name] + increments[name]
            limit = Cat((~exact[-1]).replicate(field.width - 1), exact[-1])
            m.d.comb += self.overflows[n].eq(over := exact[-1] != exact[-2])
            m.d.comb += sums[name].eq(Mux(over, limit, exact))

        # By age in cycles: the rows of the updates in flight, and the results of those past ADD.
        rows, results = [self.row], [sums.as_value()]
        for _ in range(self.ADD + 1):
            rows.append(delayed(m, rows[-1], 1))
            results.append(delayed(m, results[-1], 1))
        write = repeated(m, time.at(self.ADD) | Timeline(m, self.erase.any()).at(2), reset=True)

        def copy(name: str, row: Value, width: int) -> Value:
            init = [word % (1 << width) for word in self._init]
            m.submodules[name] = ram = Ram(width, self._rows, init=init, latency=_READ)
            m.d.comb += [ram.write.eq(write), ram.write_row.eq(rows[-1])]
            m.d.comb += [ram.write_data.eq(results[1]), ram.read_row.eq(row)]
            return ram.read_data

        for name, row, out in (
            ("now", self.now_row, self.now.as_value()),
            ("earlier", self.earlier_row, self.earlier),
        ):
            collided = delayed(m, write & (row == rows[-1]), _READ)
            weights = Mux(collided, results[1 + _READ], copy(name, row, len(out)))
            m.d.comb += out.eq(delayed(m, weights, 1))

        # An update takes the result of the latest before it in its row, or else the RAM's word.
        ages = range(1, len(rows))
        same = delayed(m, Cat(time.at(age) & (rows[age] == self.row) for age in ages), 1)
        latest = [same[n] & ~same[:n].any() for n in range(len(same))]
        sources = [*results[: len(same)], copy("updated", self.row, len(results[0]))]
        for erase, (name, field) in zip(self.erase, fields, strict=True):
            chosen = delayed(m, Mux(erase, 0, Cat(*latest, ~same.any())), 1)
            weights = (word[field.offset :][: field.width] for word in sources)
            operand = any_of([Mux(*pair, 0) for pair in zip(chosen, weights, strict=True)])
            m.d.comb += self.operands[name].eq(delayed(m, operand, 1))
        return m


class Banks(Block):
    """Gives w·x and every θj·x for the features of `cell`, and w·x for those of `earlier`.

    After those reads, and before the next sample's, it adds `critic` and `actor` to the weights of
    `ripe`, if it is to `adjust`. `ripe` and `adjust` are read in the first cycle, and the rest in
    the cycle `CELLS`. The `*_saturated` bits are events of their own cycles.
    """

    CELLS = Bank.ADD

    def __init__(self, table: StateTable, tiling: Tiling) -> None:
        self._tiling, self.rows = tiling, tiling.bank_size
        self.latency = self.CELLS + 1 + Bank.LATENCY + tree_levels(tiling.tilings)
        critic, actor = table["critic.weight"], table["actor.weight"]
        units, cell = actor.shape[0], shape_of(tiling.cell, len(tiling.tiles))
        #: Each weight of a row: its array, and which unit's it is.
        self._columns = [(critic, 0), *((actor, unit) for unit in range(units))]
        i = dict.fromkeys(("cell", "earlier", "ripe"), cell) | {
            "adjust": 1,
            "critic": shape_of(critic.format),
            "actor": shape_of(actor.format, units),
        }
        o = dict.fromkeys(("critic", "earlier"), shape_of(critic.format.summed(tiling.tilings))) | {
            "actor": shape_of(actor.format.summed(tiling.tilings), units),
            "critic_saturated": tiling.tilings,
            "actor_saturated": tiling.tilings * units,
        }
        super().__init__(table, i, o)

    def elaborate(self, platform: Any) -> Module:
        m, i, tiling = Module(), self.i.payload, self._tiling
        time, updating = Timeline(m, self.i.valid), Timeline(m, self.i.valid & i.adjust)
        widths = [array.format.width for array, _ in self._columns]
        banks = [Bank(widths, self.rows, self._contents(t)) for t in range(tiling.tilings)]
        with Decoder(m, self.access, deep=True) as state:
            access, (columns, chosen) = state.access, self._serve_bus(m, state, banks)

        increments = []
        for step, selected in zip([i.critic, *i.actor], columns, strict=True):
            loaded = delayed(m, Mux(selected, access.write_data[: len(step)], 0), 1)
            increments.append(Mux(delayed(m, access.active, 1), loaded, step.as_unsigned()))

        indices = (tile_indices(tiling, i[name]) for name in ("cell", "earlier", "ripe"))
        for t, (bank, now, earlier, ripe) in enumerate(zip(banks, *indices, strict=True)):
            m.submodules[f"bank_{t}"] = bank
            m.d.comb += [
                bank.now_row.eq(delayed(m, now, 1)),
                bank.earlier_row.eq(delayed(m, earlier, 1)),
                bank.row.eq(delayed(m, Mux(access.active, access.address[: len(ripe)], ripe), 1)),
                bank.update.eq(updating.at(1)),
                bank.increments.eq(Cat(increments)),
                bank.erase.eq(chosen[t]),
            ]

        names = [name for name, _ in banks[0].now.shape()]
        critic, *actor = (staged_total(m, [bank.now[name] for bank in banks]) for name in names)
        overflows = Cat(bank.overflows[n] for n in range(len(names)) for bank in banks)
        saturated = Mux(updating.at(self.CELLS + 2), delayed(m, overflows, 1), 0)
        feed(
            m,
            self.o,
            time.at(self.latency),
            critic=critic,
            actor=actor,
            earlier=staged_total(m, [bank.earlier for bank in banks]),
            critic_saturated=saturated[: len(banks)],
            actor_saturated=saturated[len(banks) :],
        )
        return m

    def _serve_bus(self, m: Module, state: Decoder, banks: list[Bank]) -> tuple[Value, list[Value]]:
        """An access goes the way of an update, which adds the data to an erased weight.

        Returns which of a row's weights the bus means, and those that each bank is to erase.
        """
        unit, number, _ = state.indices(self.table["actor.weight"])
        meant = Cat(
            state.hit(a) & (unit == j if n else 1) for n, (a, j) in enumerate(self._columns)
        )
        meant, number = delayed(m, meant, 1), delayed(m, number, 1)
        clear = 0 if self.table["critic.weight"].kept else state.access.clear
        return meant, [
            Cat(
                clear | state.expose(column & (number == t), bank.operands[f"w{n}"])
                for n, column in enumerate(meant)
            )
            for t, bank in enumerate(banks)
        ]

    def _contents(self, tiling: int) -> list[int]:
        rows, offset = [0] * self.rows, 0
        for array, unit in self._columns:
            bits = array.initial_bits().reshape(-1, self._tiling.tilings, self.rows)[unit, tiling]
            rows = [row | code << offset for row, code in zip(rows, bits.tolist(), strict=True)]
            offset += array.format.width
        return rows
