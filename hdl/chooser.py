"""The ε-soft choice among action values."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Value

from cognimat.hdl import multiplier
from cognimat.hdl.block import Block, Timeline, feed, shape_of, total
from cognimat.hdl.bus import any_of
from cognimat.hdl.decoder import allowed_actions, first_set
from cognimat.spec.decoding import DRAW_BITS
from cognimat.spec.formats import Format
from cognimat.spec.state import StateTable


class Chooser(Block):
    """With probability `epsilon` any allowed action, and otherwise any best one, each as likely.

    With `explore` off it is `best`, the first of the best. `greedy` says that it is one of them.
    The output is steady until the next one.
    """

    def __init__(self, value: Format, actions: int, *, masked: bool) -> None:
        self._value, self._actions = value, actions
        self._rounds = -(-(actions - 1).bit_length() // 2)  # a tournament, two levels a cycle
        self.latency = self.interval = self._rounds + 2 + multiplier.LATENCY
        i = {
            "values": shape_of(value, actions),
            "mask": actions * masked,
            "chances": 2 * DRAW_BITS,
            "epsilon": DRAW_BITS + 1,
            "explore": 1,
        }
        o = {"action": range(actions), "best": range(actions), "greedy": 1}
        super().__init__(StateTable(), i, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, time, t = self.i.payload, Timeline(m, self.i.valid), self._rounds
        allowed = allowed_actions(i.mask, self._actions)
        lowest = Const(self._value.min_code)
        entrants = [
            Mux(may, value, lowest) for may, value in zip(allowed, list(i["values"]), strict=True)
        ]
        for cycle in range(t):
            entrants = [time.latch(winner, cycle) for winner in _play(_play(entrants))]
        ties = time.latch(Cat(value == entrants[0] for value in i["values"]) & allowed, t)

        pool = Mux(i.chances[DRAW_BITS:] < i.epsilon, allowed, ties)
        rank = multiplier.multiply(m, "rank", i.chances[:DRAW_BITS], total(list(pool)))[DRAW_BITS:]
        places = [total([Const(0), *pool[:a]]) for a in range(self._actions)]
        picked = any_of([Mux(pool[a] & (rank == place), a, 0) for a, place in enumerate(places)])
        best, t = first_set(ties), self.latency - 1
        action = Mux(i.explore, picked, best)
        fields = {"action": action, "best": best, "greedy": ties.bit_select(action, 1)}
        feed(m, self.o, time.at(self.latency), **{n: time.latch(v, t) for n, v in fields.items()})
        return m


def _play(entrants: list[Value]) -> list[Value]:
    winners = [Mux(a > b, a, b) for a, b in zip(entrants[::2], entrants[1::2], strict=False)]
    return winners + entrants[2 * len(winners) :]
