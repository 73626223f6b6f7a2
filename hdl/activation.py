"""A neuron's activation functions: tanh, the logistic function, a clipped ramp and a step."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux
from amaranth.lib.memory import Memory

from cognimat.hdl.block import Block, Timeline, delayed, feed, shape_of, total
from cognimat.spec.neuron import ACTIVATIONS, TANH_RANGE_BITS, Curve
from cognimat.spec.state import StateTable


class Activation(Block):
    """y = f(P), where `function` is an index in `ACTIVATIONS`. It takes no DSP block."""

    latency = 5

    def __init__(self, curve: Curve) -> None:
        self._curve = curve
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
        start, rise, part = port.data[:start_bits], port.data[start_bits:], delayed(m, x[:parts], 1)
        climb = total([Const(0), *(Mux(b, rise.shift_left(n), 0) for n, b in enumerate(part))])
        line = delayed(m, start.shift_left(parts), 1) + delayed(m, climb, 1)

        # Cycle 3: each function's size at twice its resolution, so that one adder rounds them all.
        ramp = Mux(size[fraction:].any(), 1 << fraction, size[:fraction])
        ramp = delayed(m, Cat(ramp).shift_left(bits + 1 - fraction), 3)
        sizes = {"tanh": line[parts + 1 :], "logistic": line[parts + 2 :], "ramp": ramp}
        sizes["step"] = delayed(m, p > 0, 3).shift_left(bits + 1)
        twice = Array(sizes[name] for name in ACTIVATIONS)[delayed(m, function, 3)]
        rounded = delayed(m, (twice + 1)[1 : bits + 2], 1)

        middle = Mux(delayed(m, logistic, 4), 1 << bits >> 1, 0)
        output = delayed(m, Mux(delayed(m, p < 0, 4), middle - rounded, middle + rounded), 1)
        feed(m, self.o, Timeline(m, self.i.valid).at(self.latency), output=output)
        return m
