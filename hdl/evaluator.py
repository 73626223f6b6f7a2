"""The evaluator: the weights of the critic and the actor, in one bank per tiling."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from cognimat.hdl.block import Block, Timeline, feed, adder_tree, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.encoder import tile_indices
from cognimat.hdl.ram import Ram
from cognimat.spec.encoding import Tiling
from cognimat.spec.state import StateTable


class Evaluator(Block):
    """Gives w·x and every θj·x for the features of `cell`; with `adjust`, then adds to those weights.

    An input that adjusts must be followed by a free cycle, and others need none. So every read
    sees all earlier adjustments, with no forwarding.
    `o.payload.*_saturated` has a bit per weight, a cycle before `o.valid`.
    """

    latency = 3
    interval = 2

    def __init__(self, table: StateTable, tiling: Tiling) -> None:
        self._tiling, self.rows = tiling, tiling.bank_size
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
            "critic_saturated": tiling.tilings,
            "actor_saturated": tiling.tilings * units,
        }
        super().__init__(table, i, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, access = self.i.payload, self.access
        time, adjusting = Timeline(m, self.i.valid), Timeline(m, self.i.valid & i.adjust)

        with Decoder(m, access) as state:
            *_, bank, row = state.indices(self._critic)
            unit = state.indices(self._actor)[0]
            addresses = [Signal(len(row), reset_less=True) for _ in range(self._tiling.tilings)]
            for address, index in zip(addresses, tile_indices(self._tiling, i.cell), strict=True):
                with m.If(self.i.valid | access.active):
                    m.d.sync += address.eq(Mux(access.active, row, index))

            sums, overflows = [], []
            columns = [("critic", self._critic, 1, i.critic)]
            columns += [(f"actor_{j}", self._actor, unit == j, step) for j, step in enumerate(i.actor)]
            for name, array, chosen, step in columns:
                increment = adjusting.latch(step, 0)
                # A sum can overflow only in the increment's direction, so the banks share one
                # word that replaces it: that limit, or what the bus writes.
                limit = Mux(increment < 0, array.format.min_code, array.format.max_code)
                replacement = Signal.like(step)
                m.d.comb += replacement.eq(Mux(access.active, access.write_data, limit))
                weights: list[Value] = []
                for t, address in enumerate(addresses):
                    m.submodules[f"{name}_bank_{t}"] = ram = Ram(step.shape(), array.shape[-1])
                    adjusted = ram.read_data + increment
                    over = adjusted[-1] != adjusted[-2]
                    loading = state.expose(state.hit(array) & chosen & (bank == t), ram.read_data)
                    m.d.comb += [
                        ram.read_row.eq(address),
                        ram.write_row.eq(address),
                        ram.write.eq(adjusting.at(2) | loading | access.clear),
                        ram.write_data.eq(Mux(over | access.active, replacement, adjusted)),
                    ]
                    weights.append(ram.read_data)
                    overflows.append(over & adjusting.at(2))
                sums.append(time.latch(adder_tree(m, weights), 2))

        saturated = Cat(overflows)
        feed(
            m,
            self.o,
            time.at(self.latency),
            critic=sums[0],
            actor=sums[1:],
            critic_saturated=saturated[: len(addresses)],
            actor_saturated=saturated[len(addresses) :],
        )
        return m
