"""The formulas of `spec/io/formulas.py` on one adder, so that the cog keeps every multiplier."""

from typing import Any

from amaranth import Array, Const, Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import shape_of
from cognimat.hdl.rounding import saturate
from cognimat.hdl.stored import constant
from cognimat.spec.formats import Format
from cognimat.spec.io.formulas import PLAIN, SQUARE, Formulas, Row


class Calculator(wiring.Component):
    """`start[n]` works out the rows of `parts[n]`. `done` is high once `values` has them all.

    That is ``formulas.cycles(parts[n])`` cycles later. The sources must hold still meanwhile.
    """

    def __init__(self, formulas: Formulas, *parts: range) -> None:
        self._formulas, self._parts = formulas, parts
        #: The sources, which the user drives, and then the rows.
        self.values = [
            Signal(shape_of(f), name=f"value_{n}") for n, f in enumerate(formulas.formats)
        ]
        super().__init__({"start": In(len(parts)), "done": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m, formulas = Module(), self._formulas
        terms = [term for row in formulas.rows for term in row.terms]
        sources = sorted({term.source for term in terms})
        squared = [formulas.formats[t.source].width for t in terms if t.function == SQUARE]
        instruction = data.StructLayout(
            {
                "double": 1,
                "operand": range(len(sources) + 2),  # 0, 1, or a source
                "subtract": 1,
                "function": range(max((term.function for term in terms), default=PLAIN) + 1),
                "bit": range(max(squared, default=1)),
                "store": range(len(formulas.rows) + 1),
                "last": 1,
            }
        )
        program: list[dict[str, int]] = [{}]  # it idles on the first
        entries = []
        for part in self._parts:
            entries.append(len(program))
            for row in part:
                for add in formulas.additions(formulas.rows[row]):
                    operand = abs(add.sign) if add.source is None else 2 + sources.index(add.source)
                    how = {"subtract": add.sign < 0, "function": add.function, "bit": add.bit}
                    program.append({"double": add.double, "operand": operand, **how})
                program.append({"store": row + 1, "last": row == part[-1]})

        # `now` comes from the ROM a cycle after its address.
        address, running = Signal(range(len(program) + 1)), Signal()
        now = constant(m, "program", instruction, program, address)
        last = running & now.last
        m.d.sync += [running.eq(address.any() & ~last), self.done.eq(last)]
        m.d.sync += address.eq(Mux(address.any() & ~last, address + 1, 0))
        for start, entry in zip(self.start, entries, strict=True):
            with m.If(start):
                m.d.sync += address.eq(entry)

        width = 1 + max((len(self.values[source]) for source in sources), default=1)
        operand, total = Signal(signed(width)), Signal(signed(formulas.sum_bits))
        m.d.comb += operand.eq(Array([0, 1, *(self.values[s] for s in sources)])[now.operand])
        skipped = (now.function == SQUARE) & ~operand.bit_select(now.bit, 1) if squared else 0
        subtract = now.subtract ^ (operand[-1] & (now.function != PLAIN) & (now.function != SQUARE))
        addend = (Mux(skipped, 0, operand).as_unsigned() ^ subtract.replicate(width)).as_signed()
        m.d.sync += total.eq(Mux(now.double, total << 1, total) + addend + subtract)
        with m.If(~running | now.store.any()):
            m.d.sync += total.eq(0)
        for number, finished in enumerate(formulas.rows):
            value = _stored(m, finished, total[formulas.fraction :].as_signed())
            with m.If(running & (now.store == number + 1)):
                m.d.sync += self.values[formulas.first + number].eq(value)
        return m


def _stored(m: Module, row: Row, whole: Value) -> Value:
    if row.flag:
        return whole[-1]
    form = row.target
    held, _ = saturate(m, whole, Format(form.width + (not form.signed), 0))
    return held if form.signed else Mux(held[-1], Const(0, unsigned(form.width)), held[:-1])
