"""A neuron's activation functions: tanh, the logistic function, a clipped ramp and a step."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux
from amaranth.lib.memory import Memory

from cognimat.hdl.block import Block, Timeline, delayed, feed, shape_of, total
from cognimat.hdl.multiplier import multiply
from cognimat.spec.neuron import ACTIVATIONS, TANH_RANGE_BITS, Curve
from cognimat.spec.state import StateTable


class Activation(Block):
    """y = f(P), where `function` is an index in `ACTIVATIONS`. Only a `deep` one takes a DSP."""

    latency = 5

    def __init__(self, curve: Curve, *, deep: bool = False) -> None:
        self._curve, self._deep, self.latency = curve, deep, self.latency + 2 * deep
        i = {"potential": shape_of(curve.potential), "function": range(len(ACTIVATIONS))}
        super().__init__(StateTable(), i, {"output": shape_of(curve.signal)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        curve, p, function = self._curve, self.i.payload.potential, self.i.payload.function
        fraction, bits, parts = curve.potential.fraction, curve.signal.fraction, curve.part_bits
        logistic = function == ACTIVATIONS.index("logistic")

        size, width = abs(p), TANH_RANGE_BITS + fraction + 1
        doubled = Mux(logistic, size, size << 1)
        x = delayed(m, Mux(doubled[width:].any(), (1 << width) - 1, doubled[:width]), 1)
        start_bits, rise_bits = (int(column.max()).bit_length() for column in curve.table.T)
        words = [start | rise << start_bits for start, rise in curve.table.tolist()]
        m.submodules.tanh = rom = Memory(shape=start_bits + rise_bits, depth=len(words), init=words)
        port = rom.read_port()
        m.d.comb += port.addr.eq(x[parts:])
        deep, now = self._deep, self.latency - 2
        word, part = delayed(m, port.data, deep), delayed(m, x[:parts], 1 + deep)
        start, rise = word[:start_bits], word[start_bits:]
        if deep and parts:
            climb = multiply(m, "climb", rise, part)
        else:
            steps = (Mux(b, rise.shift_left(n), 0) for n, b in enumerate(part))
            climb = delayed(m, total([Const(0), *steps]), 1)
        line = delayed(m, start.shift_left(parts), 1 + deep) + climb

        # Each function's size at twice its resolution, so that one adder rounds them all.
        ramp = Mux(size[fraction:].any(), 1 << fraction, size[:fraction])
        ramp = delayed(m, Cat(ramp).shift_left(bits + 1 - fraction), now)
        sizes = {"tanh": line[parts + 1 :], "logistic": line[parts + 2 :], "ramp": ramp}
        sizes["step"] = delayed(m, p > 0, now).shift_left(bits + 1)
        twice = Array(sizes[name] for name in ACTIVATIONS)[delayed(m, function, now)]
        rounded = delayed(m, (twice + 1)[1 : bits + 2], 1)

        middle = Mux(delayed(m, logistic, now + 1), 1 << bits >> 1, 0)
        output = delayed(m, Mux(delayed(m, p < 0, now + 1), middle - rounded, middle + rounded), 1)
        feed(m, self.o, Timeline(m, self.i.valid).at(self.latency), output=output)
        return m
