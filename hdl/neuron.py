"""The dynamic neuron with state memory. `spec/neuron.py` has its equations."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from cognimat.hdl.activation import Activation
from cognimat.hdl.block import Block, Timeline, delayed, feed, shape_of
from cognimat.hdl.multiplier import multiply
from cognimat.hdl.rounding import aligned, narrow, noise_for, round_off
from cognimat.spec.formats import Narrowing
from cognimat.spec.neuron import ACTIVITIES, NeuronFormats
from cognimat.spec.state import StateTable

#: The cycle in which the pipeline needs each field of its input. The others are needed at once.
NEEDED = {
    "k1": 1,
    "threshold": 2,
    "k6": 8,
    "p_max": 5,
    "activation": 6,
    "dead_band": 7,
    "k5": 8,
    "s_min": 11,
    "s_max": 11,
    "activity_range": 11,
}


class Neuron(Block):
    """One tick of one neuron in every cycle. P and S come in and go out, so it can serve many.

    `input` is Σ w·y. `neighbours` is Σ S of the neurons that feed it, and `share` is 1 over their
    number, or 0 if there are none. `noise` is empty unless some rounding is stochastic.

    If `staggered`, each field must come in the cycle that `NEEDED` gives. That saves the registers
    that would carry it, where it is read from a memory anyway.
    """

    latency = 13

    def __init__(self, formats: NeuronFormats, *, staggered: bool = False) -> None:
        self._formats, self._staggered = formats, staggered
        fields = ("input", "neighbours", "share", "potential", "state", "p_max")
        i = {name: getattr(formats, name) for name in fields} | formats.coefficients
        o = {"potential": formats.potential, "state": formats.state, "output": formats.signal}
        events = {"drive_saturated": 2, "potential_saturated": 1, "state_saturated": 1}
        super().__init__(
            StateTable(),
            {name: shape_of(form) for name, form in i.items()} | {"noise": formats.noise_bits},
            {name: shape_of(form) for name, form in o.items()}
            | {"activity": range(len(ACTIVITIES)), **events},
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        n, payload = self._formats, self.i.payload
        i = {
            name: delayed(m, payload[name], 0 if self._staggered else NEEDED.get(name, 0))
            for name, _ in payload.shape()
        }

        def noise(how: Narrowing, cycle: int) -> Value:
            return delayed(m, noise_for(how, i["noise"]), cycle)

        def narrowed(exact: Value, how: Narrowing, cycle: int) -> tuple[Value, Value]:
            value, over = narrow(m, exact, how, noise(how, cycle))
            return delayed(m, value, 1), delayed(m, over, self.latency - cycle)

        def limited(
            x: Value, low: Value, high: Value, shape: Any, cycle: int
        ) -> tuple[Value, Value]:
            wide, held = Signal(x.shape()), Signal(shape)
            m.d.comb += wide.eq(x)
            m.d.comb += held.eq(Mux((wide < low) | (high < low), low, Mux(wide > high, high, wide)))
            return delayed(m, held, 1), delayed(m, held != wide, self.latency - cycle)

        # The membrane. Products take two cycles; P is known in cycle 6.
        how, echo_format = n.to_potential, n.gain.times(n.state)
        drive, drive_over = narrowed(i["input"], n.to_drive, 0)
        echo = multiply(m, "k3", i["k3"], i["state"])
        leak = multiply(m, "k2", i["k2"], i["potential"])
        rest = aligned(leak, n.gain.times(n.potential), how) + aligned(echo, echo_format, how)
        rest = delayed(m, rest - aligned(i["threshold"], n.drive, how), 1)
        pushed = aligned(multiply(m, "k1", i["k1"], drive), n.gain.times(n.drive), how)
        rounded = delayed(m, round_off(m, delayed(m, pushed + rest, 1), how, noise(how, 4)), 1)
        p, p_over = limited(rounded, -i["p_max"], i["p_max"], shape_of(n.potential), 5)
        m.submodules.activation = activation = Activation(n.curve)
        feed(m, activation.i, 1, potential=p, function=i["activation"])

        # The state. Both of its terms are known in cycle 10.
        how = n.to_error
        exact = aligned(p, n.potential, how) - aligned(delayed(m, echo, 4), echo_format, how)
        error, error_over = narrowed(exact, how, 6)
        band, dead = i["dead_band"], Signal.like(error, reset_less=True)
        m.d.sync += dead.eq(Mux(error > band, error - band, Mux(error < -band, error + band, 0)))

        s = delayed(m, i["state"], 2)
        mean = multiply(m, "mean", i["neighbours"], i["share"])
        apart = Mux(delayed(m, i["share"].any(), 2), mean - aligned(s, n.state, n.to_gap), 0)
        gap, _ = narrowed(apart, n.to_gap, 2)

        how = n.to_state
        own = aligned(multiply(m, "k5", i["k5"], dead), n.rate.times(n.drive), how)
        shared = multiply(m, "k6", i["k6"], delayed(m, gap, 5))
        change = own + aligned(shared, n.rate.times(n.to_gap.target), how)
        moved = delayed(m, s, 9) + delayed(m, round_off(m, change, how, noise(how, 10)), 1)
        s, s_over = limited(moved, i["s_min"], i["s_max"], shape_of(n.state), 11)

        low, high, reach = (delayed(m, i[name], 1) for name in ("s_min", "s_max", "activity_range"))
        classes = {
            "neutral": s == 0,
            "strained negative": s <= low,
            "strained positive": s >= high,
            "active negative": (s < 0) & (s - low <= reach),
            "active positive": (s > 0) & (high - s <= reach),
        }
        activity = ACTIVITIES.index("intermediate")
        for name, holds in reversed(classes.items()):
            activity = Mux(holds, ACTIVITIES.index(name), activity)

        feed(
            m,
            self.o,
            Timeline(m, self.i.valid).at(self.latency),
            potential=delayed(m, p, self.latency - 6),
            state=delayed(m, s, 1),
            output=delayed(m, activation.o.payload.output, self.latency - 6 - Activation.latency),
            activity=delayed(m, activity, 1),
            drive_saturated=Cat(drive_over, error_over),
            potential_saturated=p_over,
            state_saturated=s_over,
        )
        return m
