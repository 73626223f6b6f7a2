"""The neuron of an ensemble net. `golden/excitation.py` has its equations."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value

from cognimat.hdl.activation import Activation
from cognimat.hdl.block import Block, Timeline, delayed, feed, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.multiplier import multiply
from cognimat.hdl.rounding import aligned, narrow, round_off
from cognimat.spec.ensemble_net.formats import EnsembleFormats
from cognimat.spec.formats import Format, Narrowing
from cognimat.spec.neuron import ACTIVATIONS
from cognimat.spec.state import StateTable

#: No rounding here is stochastic.
NO_NOISE = Const(0, 1)
#: The cycle in which the pipeline needs `drive`. The other fields are needed at once.
DRIVE_CYCLE = 3
#: The arrays ``neuron.*`` whose elements come in and go out, with their keys in ``[numbers]``.
CARRIED = {"sum": "sum", "excitation": "signal", "critical": "sum", "slope": "slope"}

_CONSTANTS = ("scp0", "k0", "ycp", "yd", "pace", "lowest", "highest", "ks")
_EXCITED = 9 + Activation.latency  # the cycle in which Y is known


def rounded(m: Module, exact: Value, how: Narrowing) -> Value:
    """For a result that is known to fit the target."""
    value = Signal(shape_of(how.target), name="rounded")
    m.d.comb += value.eq(round_off(m, exact, how, NO_NOISE))
    return value


def within(m: Module, x: Value, low: Any, high: Any, form: Format) -> Value:
    """`x` held to these limits, a cycle later. Where they cross, `low` stands."""
    wide, held = Signal(x.shape()), Signal(shape_of(form), reset_less=True)
    m.d.comb += wide.eq(x)
    m.d.sync += held.eq(Mux((wide < low) | (high < low), low, Mux(wide > high, high, wide)))
    return held


class Excitable(Block):
    """One tick of one neuron in every cycle. It holds the constants of the curve.

    `retention` multiplies S, and `drive` is the exact sum of the currents. `critical` and `slope`
    count from Scp0 and K0.
    """

    latency = _EXCITED + 6

    def __init__(self, table: StateTable, n: EnsembleFormats) -> None:
        self._formats = n
        carried = {name: shape_of(getattr(n, key)) for name, key in CARRIED.items()}
        i = {"retention": shape_of(n.hold), "drive": shape_of(n.to_sum.source)}
        o = {"inhibited": 1, "sum_saturated": 1, "slope_saturated": 1}
        super().__init__(table, carried | i, carried | o)
        self.scp0 = Signal(shape_of(n.sum))  #: For whoever else compares with Scp.

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        n, i = self._formats, self.i.payload
        with Decoder(m, self.access) as state:
            c = {name: state.registers(self.table[f"constant.{name}"]) for name in _CONSTANTS}
        m.d.comb += self.scp0.eq(c["scp0"])

        # S is known in cycle 5.
        held = delayed(m, multiply(m, "retention", i.retention, i.sum), DRIVE_CYCLE - 2)
        exact = delayed(m, aligned(held, n.hold.times(n.sum), n.to_sum) + i.drive, 1)
        s, s_over = narrow(m, exact, n.to_sum, NO_NOISE)
        s, offset, steeper = delayed(m, s, 1), delayed(m, i.critical, 4), delayed(m, i.slope, 5)

        critical = delayed(m, c["scp0"] + offset, 1)
        product = multiply(m, "argument", c["k0"] + steeper, s - critical)
        argument = delayed(m, narrow(m, product, n.to_argument, NO_NOISE)[0], 1)
        m.submodules.curve = curve = Activation(n.curve)
        feed(m, curve.i, 1, potential=argument, function=ACTIVATIONS.index("tanh"))
        y = within(m, c["ycp"] + curve.o.payload.output, 0, 1 << n.signal.fraction, n.signal)

        rise = y - delayed(m, i.excitation, _EXCITED)
        slope, slope_over = self._steepen(m, c, rise, delayed(m, steeper, _EXCITED - 3))
        feed(
            m,
            self.o,
            Timeline(m, self.i.valid).at(self.latency),
            sum=delayed(m, s, self.latency - 5),
            excitation=delayed(m, y, self.latency - _EXCITED),
            critical=self._drift(m, c, y, delayed(m, offset, _EXCITED - 2)),
            slope=slope,
            inhibited=delayed(m, s + critical <= 0, self.latency - 5),
            sum_saturated=delayed(m, s_over, self.latency - 4),
            slope_saturated=slope_over,
        )
        return m

    def _drift(self, m: Module, c: dict[str, Value], y: Value, offset: Value) -> Value:
        """`offset` comes two cycles after Y, and the new one six."""
        n, excess = self._formats, y - c["yd"]
        pace = rounded(m, multiply(m, "pace", c["pace"], excess), n.to_pace)
        room = Mux(delayed(m, excess > 0, 2), offset - c["lowest"], c["highest"] - offset)
        change = round_off(m, multiply(m, "drift", pace, room), n.to_drift, NO_NOISE)
        moved = delayed(m, delayed(m, offset, 2) - change, 1)
        return within(m, moved, c["lowest"], c["highest"], n.sum)

    def _steepen(
        self, m: Module, c: dict[str, Value], rise: Value, steeper: Value
    ) -> tuple[Value, Value]:
        """The same for K − K0, and whether it saturated."""
        n, rose = self._formats, delayed(m, rise > 0, 2)
        rate = rounded(m, multiply(m, "rate", c["ks"], rise), n.to_rate)
        factors = Mux(rose, rate, -c["ks"]), Mux(rose, c["k0"], 0) + steeper
        change = round_off(m, multiply(m, "slope", *factors), n.to_slope, NO_NOISE)
        moved = delayed(m, delayed(m, steeper, 2) + change, 1)
        return within(m, moved, 0, n.slope.max_code, n.slope), delayed(
            m, moved > n.slope.max_code, 1
        )
