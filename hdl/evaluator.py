"""The evaluator: the weights of the critic and the actor, in one bank per tiling."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.utils import exact_log2

from cognimat.hdl.block import Block, Timeline, adder_tree, feed, shape_of
from cognimat.hdl.bus import Decoder, any_of
from cognimat.hdl.encoder import tile_indices
from cognimat.hdl.ram import Ram
from cognimat.spec.encoding import Tiling
from cognimat.spec.state import Array, StateTable


class Evaluator(Block):
    """Gives w·x and every θj·x for the features of `cell` or, with `adjust`, adds to the weights.

    `beats` banks, a power of two, share a RAM and its adders. A read takes that many cycles and an
    adjustment twice as many. So every read sees all earlier adjustments, with no forwarding.
    The `*_saturated` bits are events of their own cycles, whatever `o.valid` says.
    """

    def __init__(self, table: StateTable, tiling: Tiling, *, beats: int = 1) -> None:
        self._tiling, self.beats, self.rows = tiling, beats, tiling.rows(beats)
        self.latency, self.interval = 2 + beats, 2 * beats
        self._critic, self._actor = critic, actor = table["critic.weight"], table["actor.weight"]
        units = actor.shape[0]
        i = {
            "cell": shape_of(tiling.cell, len(tiling.tiles)),
            "adjust": 1,
            "critic": shape_of(critic.format),
            "actor": shape_of(actor.format, units),
        }
        o = {
            "critic": shape_of(critic.format.summed(tiling.tilings)),
            "actor": shape_of(actor.format.summed(tiling.tilings), units),
            "critic_saturated": tiling.tilings // beats,
            "actor_saturated": tiling.tilings // beats * units,
        }
        super().__init__(table, i, o)

    @property
    def depth(self) -> int:
        return self.interval + 1

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, access, beats = self.i.payload, self.access, self.beats
        reading, adjusting = (Timeline(m, self.i.valid & on) for on in (~i.adjust, i.adjust))
        writing = any_of([adjusting.at(2 + 2 * beat) for beat in range(beats)])
        rows = self._rows(m, reading, adjusting)

        with Decoder(m, access) as state:
            unit, bank, _ = state.indices(self._actor)
            sums, overflows = [], []
            columns = [("critic", self._critic, 0, 1, i.critic)]
            columns += [
                (f"actor_{j}", self._actor, j, unit == j, step) for j, step in enumerate(i.actor)
            ]
            for name, array, column, chosen, step in columns:
                increment = adjusting.latch(step, 0)
                # A sum can overflow only in the increment's direction, so the banks share one
                # word that replaces it: that limit, or what the bus writes.
                limit = Mux(increment < 0, array.format.min_code, array.format.max_code)
                replacement = Signal.like(step)
                m.d.comb += replacement.eq(Mux(access.active, access.write_data, limit))
                weights: list[Value] = []
                for lane, row in enumerate(rows):
                    ram = Ram(step.shape(), self.rows, init=self._contents(array, column, lane))
                    m.submodules[f"{name}_ram_{lane}"] = ram
                    adjusted = ram.read_data + increment
                    over = adjusted[-1] != adjusted[-2]
                    here = state.hit(array) & chosen & (bank[exact_log2(beats) :] == lane)
                    m.d.comb += [
                        ram.read_row.eq(row),
                        ram.write_row.eq(row),
                        ram.write.eq(writing | state.expose(here, ram.read_data) | access.clear),
                        ram.write_data.eq(Mux(over | access.active, replacement, adjusted)),
                    ]
                    weights.append(ram.read_data)
                    overflows.append(over & writing)
                sum_ = Signal(shape_of(array.format.summed(self._tiling.tilings)), reset_less=True)
                part = adder_tree(m, weights)
                m.d.sync += sum_.eq(Mux(reading.at(2), part, sum_ + part) if beats > 1 else part)
                sums.append(sum_)

        saturated = Cat(overflows)
        feed(
            m,
            self.o,
            reading.at(self.latency) | adjusting.at(self.latency),
            critic=sums[0],
            actor=sums[1:],
            critic_saturated=saturated[: len(rows)],
            actor_saturated=saturated[len(rows) :],
        )
        return m

    def _contents(self, array: Array, column: int, lane: int) -> list[int]:
        """The initial rows of one RAM. Each of its banks starts at a power of two."""
        size = self._tiling.bank_size
        rows = np.zeros((self.beats, 1 << self._tiling.index_bits), np.int64)
        banks = array.codes(array.initial).reshape(-1, self._tiling.tilings, size)[column]
        rows[:, :size] = banks[lane * self.beats :][: self.beats]
        return list(rows.ravel()[: self.rows].tolist())

    def _rows(self, m: Module, reading: Timeline, adjusting: Timeline) -> list[Signal]:
        """The address of each RAM. An adjustment stays on a row for two cycles."""
        bits, time = self._tiling.index_bits, Timeline(m, self.i.valid)
        indices = [
            time.latch(index, 0) for index in tile_indices(self._tiling, self.i.payload.cell)
        ]
        beat = Signal(range(self.beats))
        for b in range(1, self.beats):
            with m.If(reading.at(1 + b) | adjusting.at(1 + 2 * b) | adjusting.at(2 + 2 * b)):
                m.d.comb += beat.eq(b)
        rows = []
        for first in range(0, len(indices), self.beats):
            own = Cat(indices[first : first + self.beats])
            index = own.word_select(beat, bits) if bits else own  # a bank may have one weight
            rows.append(row := Signal(bits + len(beat), name="row"))
            m.d.comb += row.eq(Mux(self.access.active, self.access.address, Cat(index, beat)))
        return rows
