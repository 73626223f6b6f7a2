"""The state bus, and how a block hangs its registers and memories on it."""

import itertools
from collections.abc import Callable, Sequence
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

    `active` is high for `CYCLES` cycles or more, with a steady `address`. In the last, `read_data`
    must be valid, and `write` may be high. With `clear`, `write_data` is 0 and every memory writes
    it to that address's row. Before that, a block that keeps `unsettled` high gets `settle`, and
    must finish any work that it has put off.
    """

    CYCLES = 3
    #: What an access takes longer for each deep `Decoder` on its way.
    DEEP_CYCLES = 3

    def __init__(self, address_bits: int) -> None:
        super().__init__(
            {
                "settle": Out(1),
                "unsettled": In(1),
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
    half = len(values) // 2
    return any_of(values[:half]) | any_of(values[half:]) if half else [*values, Const(0)][0]


def repeated(m: Module, value: Value, *, apart: bool = False, reset: bool = False) -> Signal:
    """`value` a cycle later. Synthesis merges such registers of one value, unless `apart`."""
    attrs = {"lone": 1} if apart else {}
    later = Signal(value.shape(), name="repeated", reset_less=not reset, attrs=attrs)
    m.d.sync += later.eq(value)
    return later


class Decoder:
    """Builds a block's side of `Access`. Use it as a context, around the block's own logic.

    A `deep` one is for a fast clock: it has registers on the way in, after decoding and on the way
    out. The block must then use this `access`, and not its port. If it lies far from its siblings
    on the chip, let it be `apart`.
    """

    _GROUP = 4  #: Of the values that one LUT joins.

    def __init__(self, m: Module, access: Any, *, deep: bool = False, apart: bool = False) -> None:
        self._m, self._port, self.access, self._deep = m, access, access, deep
        self._decoding = m.d.sync if deep else m.d.comb
        if deep:
            self.access = Access(len(access.address)).create()
            m.d.comb += self.access.settle.eq(access.settle)
            for name in ("active", "write", "clear", "address", "write_data"):
                given = getattr(access, name)
                later = repeated(m, given, apart=apart, reset=len(given) == 1)
                m.d.comb += getattr(self.access, name).eq(later)
        self._reads: list[Value] = []
        self._unsettled: list[Value] = []

    def __enter__(self) -> "Decoder":
        return self

    def __exit__(self, *_: object) -> None:
        m, reads, size = self._m, self._reads, self._GROUP
        if self._deep and len(reads) > size:
            reads = [repeated(m, any_of(reads[n : n + size])) for n in range(0, len(reads), size)]
        joined = any_of(reads)
        m.d.comb += self._port.read_data.eq(repeated(m, joined) if self._deep else joined)
        m.d.comb += self._port.unsettled.eq(any_of(self._unsettled))

    def unsettled(self, condition: Value) -> None:
        self._unsettled.append(condition)

    def add(
        self, name: str, block: Any, selected: Value | None = None, *, cleared: bool = True
    ) -> Any:
        """Make `block` a submodule, and connect it to the bus.

        One that sees only the low bits of an address must be told when it is `selected`.
        """
        self._m.submodules[name] = block
        ours, theirs = self.access, block.access
        for signal in ("settle", "active", "write", "clear", "address", "write_data"):
            self._m.d.comb += getattr(theirs, signal).eq(getattr(ours, signal))
        if selected is None:
            self._reads.append(theirs.read_data)
        else:
            self._m.d.comb += theirs.write.eq(self.expose(selected, theirs.read_data))
        if not cleared:
            self._m.d.comb += theirs.clear.eq(0)
        self.unsettled(block.access.unsettled)
        return block

    def hit(self, array: Array) -> Value:
        return self.access.address[array.address_bits :] == array.base >> array.address_bits

    def indices(self, array: Array) -> list[Value]:
        """The addressed element's index along each axis."""
        ends = np.cumsum([0, *reversed(array.axis_bits)]).tolist()
        return [self.access.address[low:high] for low, high in itertools.pairwise(ends)][::-1]

    def expose(self, selected: Value, value: Value) -> Value:
        """Answer reads with `value` while `selected`. Returns the strobe of a write to it."""
        chosen = Signal(reset_less=True)
        self._decoding += chosen.eq(selected)
        self._reads.append(Mux(chosen, value.as_unsigned(), 0))
        return chosen & self.access.write

    def registers(self, array: Array) -> Any:
        """Flip-flops for `array`: one signal, or nested lists of them."""
        return self.register_file(array, 1, lambda *_: 0)[0]

    def vector(self, array: Array) -> list[Signal]:
        """`registers` as a list, even for a scalar."""
        signals = self.registers(array)
        return signals if array.shape else [signals]

    def register_file(
        self, array: Array, lanes: int, wanted: Callable[..., Any]
    ) -> tuple[Any, list[Value]]:
        """`registers`, and a multiplexer for each lane, which the bus borrows for its reads.

        Element k of the last axis is on lane ``k % lanes`` while ``wanted(*index)`` is high.
        """
        shape, initial = Shape(array.format.width, array.format.signed), array.codes(array.initial)
        signals = np.empty(array.shape, object)
        choices: list[list[Value]] = [[] for _ in range(lanes)]
        offsets = (array.addresses() - array.base).tolist()
        for index, offset in zip(np.ndindex(array.shape), offsets, strict=True):
            name = "_".join([array.name.replace(".", "_"), *map(str, index)])
            signal = Signal(shape, init=int(initial[index]), name=name, reset_less=array.kept)
            signals[index] = signal
            addressed, chosen = Signal(reset_less=True), Signal()
            here = self.access.address[: array.address_bits] == offset
            self._decoding += addressed.eq(self.access.active & self.hit(array) & here)
            self._m.d.comb += chosen.eq(addressed | wanted(*index))
            with self._m.If(addressed & self.access.write):
                self._m.d.sync += signal.eq(self.access.write_data)
            choices[index[-1] % lanes if index else 0].append(Mux(chosen, signal, 0))
        outputs = [Signal(shape) for _ in choices]
        self._m.d.comb += [out.eq(any_of(mine)) for out, mine in zip(outputs, choices, strict=True)]
        self._reads += [output.as_unsigned() for output in outputs]
        return signals.tolist(), outputs
