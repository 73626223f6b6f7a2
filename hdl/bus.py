"""The state bus, and how a block hangs its registers and memories on it."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cognimat.spec.state import Array

DATA_BITS = 64


class Bus(wiring.Signature):
    """One element of the state per address, zero-extended to 64 bits.

    Raise `request` with `address`, `write` and `write_data`, and keep all four steady until `ack`.
    `read_data` is valid with `ack`. A request first drains the pipeline. `hold` keeps samples out
    between requests too, so that several of them see one state.
    """

    def __init__(self, address_bits: int) -> None:
        super().__init__(
            {
                "hold": Out(1),
                "request": Out(1),
                "write": Out(1),
                "address": Out(address_bits),
                "write_data": Out(DATA_BITS),
                "read_data": In(DATA_BITS),
                "ack": In(1),
            }
        )


class Access(wiring.Signature):
    """The bus inside a cog, which is used only while the pipeline is empty.

    `active` is high for `CYCLES` cycles, with a steady `address`. In the last, `read_data` must be
    valid, and `write` may be high. With `clear`, `write_data` is 0 and every memory writes
    it to that address's row.
    """

    CYCLES = 3

    def __init__(self, address_bits: int) -> None:
        super().__init__(
            {
                "active": Out(1),
                "write": Out(1),
                "clear": Out(1),
                "address": Out(address_bits),
                "write_data": Out(DATA_BITS),
                "read_data": In(DATA_BITS),
            }
        )


def any_of(values: Sequence[Value]) -> Value:
    """The bitwise OR, which selects among values of which all but one are 0."""
    return functools.reduce(operator.or_, values) if values else Const(0)


class Decoder:
    """Builds a block's side of `Access`. Use it as a context, around the block's own logic."""

    def __init__(self, m: Module, access: Any) -> None:
        self._m, self.access = m, access
        self._reads: list[Value] = []

    def __enter__(self) -> "Decoder":
        return self

    def __exit__(self, *_: object) -> None:
        self._m.d.comb += self.access.read_data.eq(any_of(self._reads))

    def add(self, name: str, block: Any) -> Any:
        """Make `block` a submodule, and connect it to the bus."""
        self._m.submodules[name] = block
        for signal in ("active", "write", "clear", "address", "write_data"):
            self._m.d.comb += getattr(block.access, signal).eq(getattr(self.access, signal))
        self._reads.append(block.access.read_data)
        return block

    def hit(self, array: Array) -> Value:
        return self.access.address[array.address_bits :] == array.base >> array.address_bits

    def indices(self, array: Array) -> list[Value]:
        """The addressed element's index along each axis."""
        ends = np.cumsum([0, *reversed(array.axis_bits)]).tolist()
        return [self.access.address[low:high] for low, high in zip(ends, ends[1:], strict=False)][::-1]

    def expose(self, selected: Value, value: Value) -> Value:
        """Answer reads with `value` while `selected`. Returns the strobe of a write to it."""
        chosen = Signal()
        self._m.d.comb += chosen.eq(selected)
        self._reads.append(Mux(chosen, value.as_unsigned(), 0))
        return chosen & self.access.write

    def registers(self, array: Array) -> Any:
        """Flip-flops for `array`: one signal, or nested lists of them. Reset restores them."""
        shape = Shape(array.format.width, array.format.signed)
        signals = np.empty(array.size, object)
        pairs = zip(array.addresses().tolist(), array.codes(array.initial).ravel().tolist(), strict=True)
        for element, (address, initial) in enumerate(pairs):
            name = array.name.replace(".", "_") + (f"_{element}" if array.shape else "")
            signal = signals[element] = Signal(shape, init=initial, name=name)
            low_bits = self.access.address[: array.address_bits] == address - array.base
            with self._m.If(self.expose(self.hit(array) & low_bits, signal)):
                self._m.d.sync += signal.eq(self.access.write_data)
        return signals.reshape(array.shape).tolist()
