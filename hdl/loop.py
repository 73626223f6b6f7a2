"""A cog in a closed loop with a plant on the same chip."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.bus import Access, Bus, Decoder
from cognimat.hdl.cart_pole import CartPole
from cognimat.hdl.cog import Cog
from cognimat.spec.loop import PREFIX, LoopDesign


class Loop(wiring.Component):
    """Takes steps by itself while ``plant.budget`` lasts, which is from power-on.

    From outside it is a cog with more state. A bus request or a sample on `i` is served between
    two steps, and a running loop then takes a step before the next. So neither can starve the
    other, and `bus.hold` does nothing: write 0 to the budget to see one state.

    `stepped` is high in the last cycle of each step. `score` is the length of the last episode.
    """

    def __init__(self, cog: Cog, design: LoopDesign) -> None:
        self._cog, self._design, self.layout = cog, design, design.layout
        self.clear_cycles, self.best_score = cog.clear_cycles, design.time_limit
        #: At most, for a sample from outside: it may wait for the start of an episode.
        self.latency = self.interval = 2 * (max(cog.latency, cog.interval) + 2 * CartPole.SETTLING)
        super().__init__(
            {
                "i": In(stream.Signature(cog.i.payload.shape())),
                "o": Out(stream.Signature(cog.o.payload.shape())),
                "bus": In(Bus(design.layout.state.address_bits)),
                "stepped": Out(1),
                "score": Out(range(design.time_limit + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, design, bus = Module(), self._design, self.bus
        m.submodules.cog = cog = self._cog
        access = Access(design.table.address_bits).create()
        with Decoder(m, access) as state:
            plant = state.add("plant", CartPole(design))
            action, age, budget, steps, episodes = (
                state.registers(design.table[PREFIX + name])
                for name in ("action", "age", "budget", "steps", "episodes")
            )

        first, sample = age == 0, Signal.like(cog.i.payload)
        phase = Signal(Access.CYCLES)  # of an access to the plant's arrays; one-hot
        m.d.sync += phase.eq(phase << 1)
        m.d.comb += [
            plant.i.payload.first.eq(first),
            plant.i.payload.action.eq(action),
            sample.observation.eq(plant.o.payload.observation),
            sample.reward.eq(Mux(first, *design.rewards)),
            sample.first.eq(first),
            sample.terminated.eq(plant.o.payload.terminated),
            sample.truncated.eq(age == design.time_limit),
            cog.i.payload.eq(sample),
            self.o.payload.eq(cog.o.payload),
            access.active.eq(phase.any()),
            access.write.eq(phase[-1] & bus.write),
            cog.bus.write.eq(bus.write),
            bus.read_data.eq(Mux(bus.address[-1], access.read_data, cog.bus.read_data)),
        ]
        for port in (access, cog.bus):
            m.d.comb += [port.address.eq(bus.address), port.write_data.eq(bus.write_data)]

        # A cog may give its result before it has taken the sample, and the other way round.
        offering, awaiting, served = Signal(), Signal(), Signal()
        answered = awaiting & cog.o.valid & cog.o.ready
        done = (~offering | cog.i.ready) & (~awaiting | answered)
        m.d.comb += cog.i.valid.eq(offering)
        m.d.sync += [offering.eq(offering & ~cog.i.ready), awaiting.eq(awaiting & ~answered)]

        def offer(then: str) -> None:
            m.d.sync += [offering.eq(1), awaiting.eq(1)]
            m.next = then

        with m.FSM():
            with m.State("between"):
                with m.If(budget.any() & (served | ~(bus.request | self.i.valid))):
                    m.d.comb += plant.i.valid.eq(1)
                    with m.If(plant.i.ready):
                        m.d.sync += served.eq(0)
                        m.next = "plant"
                with m.Elif(bus.request):
                    m.d.sync += [served.eq(1), phase.eq(bus.address[-1])]
                    m.next = "access"
                with m.Elif(self.i.valid):
                    m.d.sync += served.eq(1)
                    offer("guest")
            with m.State("plant"):
                with m.If(plant.o.valid):
                    offer("cog")
            with m.State("cog"):
                m.d.comb += cog.o.ready.eq(1)
                with m.If(answered):
                    m.d.sync += action.eq(cog.o.payload.action)
                with m.If(done):
                    m.d.sync += age.eq(age + 1)
                    with m.If(~first):
                        m.d.comb += self.stepped.eq(1)
                        m.d.sync += [budget.eq(budget - 1), steps.eq(steps + 1)]
                    with m.If(sample.terminated | sample.truncated):
                        m.d.sync += [age.eq(0), episodes.eq(episodes + 1), self.score.eq(age)]
                    m.next = "between"
            with m.State("access"):
                m.d.comb += cog.bus.request.eq(~bus.address[-1])
                m.d.comb += bus.ack.eq(phase[-1] | cog.bus.ack)
                with m.If(bus.ack):
                    m.next = "between"
            with m.State("guest"):
                m.d.comb += [
                    cog.i.payload.eq(self.i.payload),
                    self.i.ready.eq(offering & cog.i.ready),
                    self.o.valid.eq(cog.o.valid),
                    cog.o.ready.eq(self.o.ready),
                ]
                with m.If(done):
                    m.next = "between"
        return m
