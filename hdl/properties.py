"""The base of a design's formal properties. `sim/proof.py` proves them."""

from amaranth import Assert, Elaboratable, Module, Signal, Value


class Properties(Elaboratable):
    """A *rule* is a promise. A *lemma* ties the rules' own registers to the design's, so that
    induction over `depth` cycles covers all time. Lemmas are proved too, and never assumed."""

    depth = 3

    def __init__(self) -> None:
        self._m = Module()
        #: What the solver chooses in every cycle.
        self.inputs: list[Value] = []

    def _rule(self, name: str, holds: Value) -> None:
        self._m.d.comb += Assert(holds, f"rule {name}")

    def _lemma(self, holds: Value) -> None:
        self._m.d.comb += Assert(holds, "rule lemma")

    def _past(self, value: Value, init: int = 0, *, reset_less: bool = False) -> Signal:
        before = Signal(value.shape(), init=init, reset_less=reset_less)
        self._m.d.sync += before.eq(value)
        return before
