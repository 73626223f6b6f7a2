"""Bernoulli units: each fires with probability p = σ(θ·x)."""

from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import data
from amaranth.lib.memory import Memory

from cognimat.hdl.block import Block, Timeline, delayed, feed, shape_of
from cognimat.hdl.rounding import noise_for
from cognimat.hdl.stages import narrow_in_halves
from cognimat.spec.decoding import DRAW_BITS, logistic_table
from cognimat.spec.formats import Format, Narrowing
from cognimat.spec.state import StateTable


class Bernoulli(Block):
    """A unit fires when its `chance` is below p or, with `explore` off, when θ·x > 0.

    `eligibility` is A − p, or if `centred` A − ½. `preference` and `noise` are read in the first
    cycle only, and `chance` and `explore` in the second only.
    The output is steady until the next one.
    """

    def __init__(
        self,
        preference: Narrowing,
        probability: Format,
        *,
        units: int,
        centred: bool = False,
        deep: bool = False,
    ) -> None:
        self._deep = deep
        self.latency, self.interval = (4, 1) if deep else (2, 2)
        self._how, self._probability, self._centred = preference, probability, centred
        i = {
            "preference": shape_of(preference.source, units),
            "chance": data.ArrayLayout(DRAW_BITS, units),
            "explore": 1,
            "noise": preference.noise_bits,
        }
        o = {"word": units, "eligibility": shape_of(Format(2, probability.fraction), units)}
        super().__init__(StateTable(), i, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, time, bits = self.i.payload, Timeline(m, self.i.valid), self._probability.fraction
        table = logistic_table(self._how.target, self._probability).tolist()
        word, eligibility, deep, last = [], [], self._deep, self.latency - 1
        for j, (preference, chance) in enumerate(zip(i.preference, i.chance, strict=True)):
            rom = Memory(shape=bits + 1, depth=len(table), init=table)
            m.submodules[f"logistic_{j}"] = rom
            port = rom.read_port()
            noise = noise_for(self._how, i.noise, j)
            h, _ = narrow_in_halves(m, preference, self._how, noise, deep=deep)
            m.d.comb += port.addr.eq(Cat(h[:-1], ~h[-1]))  # counted from the most negative code
            p = delayed(m, port.data, deep)
            asked = i.explore, chance[-bits:], time.latch(preference > 0, 0)
            explore, chance, greedy = (delayed(m, value, last - 1) for value in asked)
            word.append(fires := time.latch(Mux(explore, chance < p, greedy), last))
            expected = 1 << bits - 1 if self._centred else time.latch(p, last)
            eligibility.append(fires.shift_left(bits) - expected)
        feed(m, self.o, time.at(self.latency), word=Cat(word), eligibility=eligibility)
        return m
