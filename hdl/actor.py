"""The actor: Bernoulli units, their draws, and the decoder of their command word."""

from typing import Any

from amaranth import Module

from cognimat.hdl.bernoulli import Bernoulli
from cognimat.hdl.block import Block, Timeline, feed, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.decoder import ActionDecoder
from cognimat.hdl.generator import Generator
from cognimat.spec.actor_critic.design import Design
from cognimat.spec.decoding import DRAW_BITS
from cognimat.spec.formats import Narrowing


class Actor(Block):
    """`preference` and `noise` are read in the first cycle only, and `mask` in the second only.
    The output is steady until the next one."""

    latency = interval = Bernoulli.latency

    def __init__(self, design: Design, preference: Narrowing) -> None:
        self._design, self._preference, how = design, preference, design.decoding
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
        with Decoder(m, self.access) as state:
            generator = state.add("choice", Generator(self.table, "generator.choice"))
            explore = state.registers(self.table["explore"])
        units = Bernoulli(
            self._preference, design.numbers.probability, units=design.units, centred=design.centred
        )
        m.submodules.units, m.submodules.decoder = (
            units,
            (decoder := ActionDecoder(design.decoding)),
        )

        feed(m, generator.i, self.i.valid)
        places = range(64 - DRAW_BITS, -1, -DRAW_BITS)
        chances = [draw[p : p + DRAW_BITS] for draw in generator.o.payload.draws for p in places]
        chosen = {"chance": chances[: design.units], "explore": explore, "noise": i.noise}
        feed(m, units.i, self.i.valid, preference=i.preference, **chosen)
        feed(m, decoder.i, units.o.valid, word=units.o.payload.word, mask=time.latch(i.mask, 1))
        action, eligibility = decoder.o.payload.action, units.o.payload.eligibility
        feed(m, self.o, decoder.o.valid, action=action, eligibility=eligibility)
        return m
