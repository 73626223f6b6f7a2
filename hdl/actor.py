"""The actor: Bernoulli units, their draws, and the decoder of their command word."""

from typing import Any

from amaranth import Module

from cognimat.hdl.bernoulli import Bernoulli
from cognimat.hdl.block import Block, Timeline, delayed, feed, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.decoder import ActionDecoder
from cognimat.hdl.generator import Generator
from cognimat.spec.actor_critic.design import Design
from cognimat.spec.decoding import DRAW_BITS
from cognimat.spec.formats import Narrowing


class Actor(Block):
    """`preference` and `noise` are read in the first cycle only, and `mask` in the second only.
    The output is steady until the next one."""

    def __init__(self, design: Design, preference: Narrowing, *, deep: bool = False) -> None:
        self._design, how, probability = design, design.decoding, design.numbers.probability
        self._units = Bernoulli(
            preference, probability, units=design.units, centred=design.centred, deep=deep
        )
        self.latency, self.interval, self._deep = self._units.latency, self._units.interval, deep
        i = {
            "preference": shape_of(preference.source, design.units),
            "mask": how.levels * how.masked,
            "noise": design.noise_bits,
        }
        o = {
            "action": shape_of(how.level, how.outputs),
            "eligibility": shape_of(design.eligibility, design.units),
        }
        super().__init__(design.layout.state, i, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, design, time = self.i.payload, self._design, Timeline(m, self.i.valid)
        with Decoder(m, self.access, deep=self._deep) as state:
            generator = state.add(
                "choice", Generator(self.table, "generator.choice", deep=self._deep)
            )
            explore = state.registers(self.table["explore"])
        m.submodules.units = units = self._units
        m.submodules.decoder = decoder = ActionDecoder(design.decoding)

        feed(m, generator.i, self.i.valid)
        places = range(64 - DRAW_BITS, -1, -DRAW_BITS)
        chances = [draw[p : p + DRAW_BITS] for draw in generator.o.payload.draws for p in places]
        chosen = {"chance": chances[: design.units], "explore": explore, "noise": i.noise}
        feed(m, units.i, self.i.valid, preference=i.preference, **chosen)
        mask = time.latch(delayed(m, i.mask, self.latency - 2), self.latency - 1)
        feed(m, decoder.i, units.o.valid, word=units.o.payload.word, mask=mask)
        action, eligibility = decoder.o.payload.action, units.o.payload.eligibility
        feed(m, self.o, decoder.o.valid, action=action, eligibility=eligibility)
        return m
