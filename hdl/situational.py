"""Situational control: answer from the rules, and learn where the answer is wrong."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from cognimat.hdl.block import Timeline, feed
from cognimat.hdl.bracket import Bracket
from cognimat.hdl.bus import Decoder
from cognimat.hdl.datapath import Datapath
from cognimat.hdl.rows import Rows
from cognimat.hdl.rule_neurons import RuleNeurons
from cognimat.hdl.rules import Reply, Rules
from cognimat.spec.situational.design import (
    ADDED,
    CORRECT,
    CROWDED,
    KNOWN,
    NONE,
    OUTCOMES,
    REFUSED,
    REPLACED,
    REVISED,
    RulesDesign,
)


class Situational(Datapath):
    """Every sample takes the same time. A lesson is written whole, in the cycle of its result."""

    def __init__(self, design: RulesDesign) -> None:
        self._design, layout = design, design.layout
        self._form = (RuleNeurons if design.neural else Bracket)(design)
        self.latency = self._form.latency + 3  # the answer, its error, and the outcome
        self.interval = self.latency + 1
        super().__init__(layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, table, i, time = self._design, self.table, self.i.payload, Timeline(m, self.i.valid)
        # High in the cycle of the result: the groups that are written, and whether the rule is new.
        writing, entering = Signal(design.groups), Signal()
        with Decoder(m, self.access) as state:
            count = state.registers(table["rule.count"])
            rows = Rows(m, state, design.capacity, design.lanes, count)
            decisions = [
                rows.column(table["rule.decision"], j, entering | writing[j % design.groups], y)
                for j, y in enumerate(i.taught)
            ]
            serves = [[Const(1)] * design.lanes]
            if design.groups > 1:
                serves = [
                    rows.column(table["rule.serves"], group, entering | wanted, wanted)
                    for group, wanted in enumerate(writing)
                ]
            rules = Rules(m, state, time, rows, decisions, serves, entering)
            reply = self._form.build(rules, list(i.observation))
            answer = self._answer(rules, reply)
            outcome = self._learn(rules, reply, answer, count, writing)

            done = time.at(self.latency)
            events = {"samples": 1, "misses": answer["miss"].any(), "edges": answer["edge"]}
            events |= {f"lessons.{OUTCOMES[n]}": outcome == n for n in range(ADDED, len(OUTCOMES))}
            self.count(m, state, {name: done & bit for name, bit in events.items()})
        feed(m, self.o, done, lesson=outcome, slot=rows.slot, **answer)
        return m

    def _answer(self, rules: Rules, reply: Reply) -> dict[str, Any]:
        def held(value: Value) -> Any:
            return rules.time.latch(value, self._form.latency)

        fallbacks, groups = rules.state.vector(self.table["fallback"]), len(reply.misses)
        decisions = [Signal.like(fallback) for fallback in fallbacks]
        for j, (decision, fallback) in enumerate(zip(decisions, fallbacks, strict=True)):
            rules.m.d.comb += decision.eq(
                Mux(reply.misses[j % groups], fallback, reply.decisions[j])
            )
        named = Cat(Mux(reply.misses[n % groups], 0, rule) for n, rule in enumerate(reply.rules))
        flags = {"miss": Cat(reply.misses), "edge": reply.edge, "rule": named}
        return {"decision": list(map(held, decisions))} | {n: held(v) for n, v in flags.items()}

    def _learn(
        self, rules: Rules, reply: Reply, answer: dict[str, Any], count: Value, writing: Value
    ) -> Value:
        m, time, design, i = rules.m, rules.time, self._design, self.i.payload
        tolerances, learn = (rules.state.vector(self.table[n]) for n in ("tolerance", "learn"))
        errors = Cat(
            abs(given - taught) > tolerance
            for given, taught, tolerance in zip(
                answer["decision"], i.taught, tolerances, strict=True
            )
        )
        wrong = answer["miss"] | (errors if design.groups > 1 else errors.any())
        teach = list(i.teach) if self._design.layout.sample.fields["teach"].shape else [i.teach]
        taught = Cat(learn[0] & code.any() for code in teach)
        erred = taught & time.latch(wrong, self.latency - 2)
        wanted = erred | taught & Cat(code > CORRECT for code in teach)

        outcome, slot = Signal(range(len(OUTCOMES))), Signal.like(rules.rows.slot)
        last, new = design.capacity - 1, Signal()
        oldest = rules.state.registers(self.table["rule.oldest"]) if design.replaces else Const(0)
        with m.If(~wanted.any()):
            m.d.comb += outcome.eq(Mux(taught.any(), KNOWN, NONE))
        with m.Elif(reply.stands):
            m.d.comb += [outcome.eq(Mux(erred.any(), REVISED, KNOWN)), slot.eq(reply.twin)]
        with m.Elif((count > last) & (not design.replaces)):
            m.d.comb += outcome.eq(REFUSED)
        with m.Elif(reply.crowded):
            m.d.comb += outcome.eq(CROWDED)
        with m.Elif(count <= last):
            m.d.comb += [outcome.eq(ADDED), slot.eq(count), new.eq(1)]
        with m.Else():
            m.d.comb += [outcome.eq(REPLACED), slot.eq(Mux(oldest > last, last, oldest)), new.eq(1)]

        deciding = time.at(self.latency - 1)
        m.d.sync += writing.eq(Mux(deciding & (reply.stands | new), wanted, 0))
        m.d.sync += rules.entering.eq(deciding & new)
        outcome, slot = (time.latch(value, self.latency - 1) for value in (outcome, slot))
        m.d.comb += rules.rows.slot.eq(slot)
        with m.If(rules.entering & (outcome == ADDED)):
            m.d.sync += count.eq(count + 1)
        if design.replaces:
            with m.If(rules.entering & (outcome == REPLACED)):
                m.d.sync += oldest.eq(Mux(slot == last, 0, slot + 1))
        return outcome
