"""What the proofs share: free inputs, assumptions, and a view into the design for the lemmas."""

from amaranth import Assume, Const, Fragment, Mux, Signal, Value
from amaranth.hdl import MemoryInstance

from cognimat.hdl.properties import Properties


def clamped(x, form):
    return Mux(x < form.min_code, form.min_code, Mux(x > form.max_code, form.max_code, x))


class Bench(Properties):
    """A subclass states all in its constructor, so that `inputs` is complete before it is read."""

    def elaborate(self, platform):
        return self._m

    def _free(self, *signals):
        self.inputs += map(Value.cast, signals)

    def _any(self, shape):
        self._free(signal := Signal(shape))
        return signal

    def _assume(self, holds):
        self._m.d.comb += Assume(holds)

    def _history(self, value, cycles):
        """`value` now, a cycle ago, and so on."""
        values = [value]
        for _ in range(cycles):
            values.append(self._past(values[-1]))
        return values

    def _under_test(self, design):
        self._m.submodules.design = self._design = Fragment.get(design, None)

    def _inside(self, path):
        """The fragment of a submodule, by its names."""
        fragment = self._design
        for name in path:
            fragment = next(sub for sub, called, _ in fragment.subfragments if called == name)
        return fragment

    def _register(self, *path):
        statements = self._inside(path[:-1]).statements["sync"]
        [found] = (signal for signal in statements._lhs_signals() if signal.name == path[-1])
        return found

    def _rows(self, *path):
        memory, rows = self._inside(path), []
        assert isinstance(memory, MemoryInstance)
        for row in range(depth := memory._data.depth):
            rows.append(Signal(memory._data.shape))
            address, on = Const(row, range(depth)), Const(1)
            memory.read_port(domain="comb", addr=address, data=rows[-1], en=on, transparent_for=())
        return rows
