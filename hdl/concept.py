"""A concept of a cognitive map. `spec/concept.py` has its equations."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from cognimat.hdl.activation import Activation
from cognimat.hdl.block import Block, Timeline, delayed, feed, shape_of
from cognimat.hdl.multiplier import multiply
from cognimat.hdl.rounding import aligned, narrow, round_off
from cognimat.spec.concept import ConceptRule
from cognimat.spec.formats import FLAG, Narrowing
from cognimat.spec.state import StateTable

#: Cycles from the exact argument of f to its result.
_TRANSFER = Activation.latency + 1
_FUSION = 5


class Concept(Block):
    """One tick of one concept in every cycle. c and s come in and go out, so it can serve many.

    `input` is Σ w·out. Each field must come in the cycle that `needed` gives, so that one that is
    read from a memory takes no registers on its way. Every output comes after `latency` cycles.
    """

    def __init__(self, rule: ConceptRule) -> None:
        self._rule, value, gain = rule, rule.value, rule.gain
        # The cycles in which c, t and s are known.
        self._c = c = 2 + _TRANSFER if rule.classical else 5
        self._t = t = c + _FUSION * rule.measured
        self._s = s = t + (not rule.classical)
        self.latency = s + (2 + _TRANSFER) * (rule.form == "published")

        fields = {"input": (rule.input, 0), "bias": (rule.bias, 0), "first": (FLAG, c - 1)}
        fields |= {"held": (FLAG, c - 1), "state": (value, c - 1 if rule.classical else t - 3)}
        if not rule.classical:
            fields |= {"cognitive": (value, 0), "a": (gain, 0), "b": (gain, t - 3)}
        if rule.form == "published":
            fields |= {"steepness": (gain, s)}
        if rule.measured:
            fields |= {"measurement": (value, c), "present": (FLAG, c), "takes_max": (FLAG, c)}
            fields |= {"k1": (gain, c), "k2": (gain, c), "tolerance": (rule.tolerance, c + 1)}
        self.needed = {name: cycle for name, (_, cycle) in fields.items()}
        o = {name: shape_of(value) for name in ("cognitive", "state", "output")}
        o |= {"residual": shape_of(rule.residual), "alarm": 1, "limited": 3}
        super().__init__(StateTable(), {n: shape_of(form) for n, (form, _) in fields.items()}, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        rule, i, limited = self._rule, self.i.payload, [Const(0)] * 3
        resting = i.first | i.held

        def within(which: int, x: Value, cycle: int) -> Value:
            bound = int(rule.value.quantise(rule.limit))
            wide, held = Signal(x.shape()), Signal(shape_of(rule.value))
            m.d.comb += wide.eq(x)
            m.d.comb += held.eq(Mux(wide > bound, bound, Mux(wide < -bound, -bound, wide)))
            limited[which] = delayed(m, (wide > bound) | (wide < -bound), self.latency - cycle)
            return delayed(m, held, 1)

        how = rule.to_potential if rule.classical else rule.to_cognitive
        u = delayed(m, aligned(i.input, rule.input, how) + aligned(i.bias, rule.bias, how), 1)
        if rule.classical:
            c = within(0, Mux(resting, i.state, self._transfer(m, u)), self._c - 1)
        else:
            exact = delayed(m, u, 1) + aligned(multiply(m, "a", i.a, i.cognitive), rule.scaled, how)
            c = within(0, Mux(resting, 0, _rounded(m, delayed(m, exact, 1), how)), self._c - 1)

        t, residual, alarm, unmoved = c, Const(0), Const(0), delayed(m, resting, 1)
        if rule.measured:
            t = within(1, self._fused(m, c), self._t - 1)
            compared = i.present & ~unmoved
            residual = delayed(m, Mux(compared, c - i.measurement, 0), 1)
            alarm = delayed(m, compared, 1) & (abs(residual) >= i.tolerance)
            residual, alarm = (delayed(m, x, self.latency - self._c - 1) for x in (residual, alarm))
            unmoved = delayed(m, Mux(i.present, delayed(m, i.first, 1), unmoved), _FUSION)

        s = out = t
        if not rule.classical:
            retained = _rounded(m, multiply(m, "b", i.b, i.state), rule.to_retained)
            s = within(2, Mux(unmoved, delayed(m, i.state, 3), retained) + t, self._t)
            pulse = rule.form == "pulse"
            out = delayed(m, t, 1) if pulse else self._transfer(m, multiply(m, "f", i.steepness, s))

        feed(
            m,
            self.o,
            Timeline(m, self.i.valid).at(self.latency),
            cognitive=delayed(m, c, self.latency - self._c),
            state=delayed(m, s, self.latency - self._s),
            output=out,
            residual=residual,
            alarm=alarm,
            limited=Cat(limited),
        )
        return m

    def _transfer(self, m: Module, exact: Value) -> Value:
        rule = self._rule
        p = delayed(m, narrow(m, exact, rule.to_potential, Const(0))[0], 1)
        m.submodules.activation = activation = Activation(rule.curve)
        feed(m, activation.i, 1, potential=p, function=rule.function)
        y = activation.o.payload.output
        if rule.transfer != "sign":
            return y
        return Mux(delayed(m, p < 0, Activation.latency), -1 << rule.value.fraction, y)

    def _fused(self, m: Module, c: Value) -> Value:
        """t before its limit. Where it is c or m itself, that is multiplied by 1."""
        rule, i = self._rule, self.i.payload
        weighted = i.present & ~i.takes_max
        chosen, k1 = Signal.like(c), Signal.like(i.k1)
        m.d.comb += [
            chosen.eq(Mux(i.present & i.takes_max & (i.measurement > c), i.measurement, c)),
            k1.eq(Mux(weighted, i.k1, 1 << rule.gain.fraction)),
        ]
        own = multiply(m, "k1", k1, chosen)
        measured = multiply(m, "k2", Mux(weighted, i.k2, 0), i.measurement)
        return _rounded(m, delayed(m, own + measured, 1), rule.to_total)


def _rounded(m: Module, exact: Value, how: Narrowing) -> Value:
    """A cycle later."""
    return delayed(m, round_off(m, exact, how, Const(0)), 1)
