"""The dynamic neuron with state memory. `spec/neuron.py` has its equations."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from cognimat.hdl.activation import Activation
from cognimat.hdl.block import Block, Timeline, delayed, feed, shape_of, staged_total, tree_levels
from cognimat.hdl.multiplier import LATENCY, multiply
from cognimat.hdl.rounding import aligned, noise_for, round_off
from cognimat.hdl.stages import narrow_in_halves
from cognimat.spec.formats import Narrowing
from cognimat.spec.neuron import ACTIVITIES, NeuronFormats
from cognimat.spec.state import StateTable

#: An unsigned piece of a factor that fits a signed 18-bit multiplier.
_PIECE_BITS = 17


class Neuron(Block):
    """One tick of one neuron in every cycle. P and S come in and go out, so it can serve many.

    `input` is Σ w·y. `neighbours` is Σ S of the neurons that feed it, and `share` is 1 over their
    number, or 0 if there are none. `noise` is empty unless some rounding is stochastic.

    If `staggered`, each field must come in the cycle that `needed` gives. That saves the registers
    that would carry it, where it is read from a memory anyway.
    """

    def __init__(
        self, formats: NeuronFormats, *, staggered: bool = False, deep: bool = False
    ) -> None:
        self._formats, self._staggered, self._deep = formats, staggered, deep
        # The cycles in which P is known, then dead(P − k3·S), and then S before its limits.
        self._known = p, dead, moved = (8, 12, 17) if deep else (6, 8, 11)
        self.latency = moved + 2 + deep
        #: The cycle in which the pipeline needs each of these fields. It needs the others at once.
        self.needed = {"k1": 1 + deep, "threshold": 2 + deep, "p_max": 5, "activation": p}
        self.needed |= {"dead_band": dead - 1, "k5": dead, "k6": dead}
        self.needed |= dict.fromkeys(("s_min", "s_max", "activity_range"), moved)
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
        n, payload, deep = self._formats, self.i.payload, self._deep
        at_p, at_dead, at_moved = self._known
        i = {
            name: delayed(m, payload[name], 0 if self._staggered else self.needed.get(name, 0))
            for name, _ in payload.shape()
        }

        def noise(how: Narrowing, cycle: int) -> Value:
            return delayed(m, noise_for(how, i["noise"]), cycle)

        def narrowed(exact: Value, how: Narrowing, cycle: int) -> tuple[Value, Value]:
            value, over = narrow_in_halves(m, exact, how, noise(how, cycle), deep=deep)
            return delayed(m, value, 1), delayed(m, over, self.latency - cycle - deep)

        def limited(
            x: Value, low: Value, high: Value, shape: Any, cycle: int
        ) -> tuple[Value, Value]:
            wide, held = Signal(x.shape()), Signal(shape)
            m.d.comb += wide.eq(x)
            compared = (wide < low) | (high < low), wide > high, wide, low, high
            below, above, wide, low, high = (delayed(m, value, deep) for value in compared)
            m.d.comb += held.eq(Mux(below, low, Mux(above, high, wide)))
            return delayed(m, held, 1), delayed(m, held != wide, self.latency - cycle - deep)

        # The membrane. Products take two cycles.
        how, echo_format = n.to_potential, n.gain.times(n.state)
        drive, drive_over = narrowed(i["input"], n.to_drive, 0)
        echo = multiply(m, "k3", i["k3"], i["state"])
        leak = multiply(m, "k2", i["k2"], i["potential"])
        rest = aligned(leak, n.gain.times(n.potential), how) + aligned(echo, echo_format, how)
        rest = delayed(m, delayed(m, rest, deep) - aligned(i["threshold"], n.drive, how), 1)
        pushed = aligned(multiply(m, "k1", i["k1"], drive), n.gain.times(n.drive), how)
        rounded = round_off(m, delayed(m, pushed + rest, 1), how, noise(how, 4 + deep))
        low, high = (delayed(m, limit, deep) for limit in (-i["p_max"], i["p_max"]))
        p, p_over = limited(delayed(m, rounded, 1), low, high, shape_of(n.potential), 5 + deep)
        m.submodules.activation = activation = Activation(n.curve, deep=deep)
        feed(m, activation.i, 1, potential=p, function=i["activation"])

        # The state.
        how = n.to_error
        exact = aligned(p, n.potential, how) - aligned(delayed(m, echo, at_p - 2), echo_format, how)
        error, error_over = narrowed(delayed(m, exact, deep), how, at_p + deep)
        less, more = error - i["dead_band"], error + i["dead_band"]
        dead = Signal.like(error, reset_less=True)
        m.d.sync += dead.eq(Mux(less[-1], Mux(more[-1], more, 0), less))

        factors = i["neighbours"], i["share"]
        mean, at_mean = (
            _in_pieces(m, "mean", *factors) if deep else (multiply(m, "mean", *factors), LATENCY)
        )
        s, fed = (delayed(m, value, at_mean) for value in (i["state"], i["share"].any()))
        apart = Mux(fed, mean - aligned(s, n.state, n.to_gap), 0)
        gap, _ = narrowed(delayed(m, apart, deep), n.to_gap, at_mean + deep)

        how = n.to_state
        own = aligned(multiply(m, "k5", i["k5"], dead), n.rate.times(n.drive), how)
        shared = multiply(m, "k6", i["k6"], delayed(m, gap, at_dead - at_mean - 1 - 2 * deep))
        change = delayed(m, own + aligned(shared, n.rate.times(n.to_gap.target), how), deep)
        change = delayed(m, round_off(m, change, how, noise(how, at_dead + 2 + deep)), 1)
        moved = delayed(m, delayed(m, s, at_moved - at_mean - deep) + change, deep)
        s, s_over = limited(moved, i["s_min"], i["s_max"], shape_of(n.state), at_moved)

        names = ("s_min", "s_max", "activity_range")
        low, high, reach = (delayed(m, i[name], 1 + deep) for name in names)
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
            potential=delayed(m, p, self.latency - at_p),
            state=delayed(m, s, 1),
            output=delayed(
                m, activation.o.payload.output, self.latency - at_p - activation.latency
            ),
            activity=delayed(m, activity, 1),
            drive_saturated=Cat(drive_over, error_over),
            potential_saturated=p_over,
            state_saturated=s_over,
        )
        return m


def _in_pieces(m: Module, name: str, a: Value, b: Value) -> tuple[Value, int]:
    """a·b and its cycles. Synthesis would cut wide factors up too, but add the parts at once."""

    def pieces(x: Value) -> list[tuple[int, Value]]:
        *lows, top = range(0, max(1, len(x) - 1), _PIECE_BITS)
        return [*((low, x[low : low + _PIECE_BITS]) for low in lows), (top, x.shift_right(top))]

    parts = [
        multiply(m, f"{name}_{j}_{k}", x, y).shift_left(j + k)
        for j, x in pieces(a)
        for k, y in pieces(b)
    ]
    return staged_total(m, parts), LATENCY + tree_levels(len(parts))
