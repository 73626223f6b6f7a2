"""`narrow` against the definition of each rounding, in inequalities on unbounded integers."""

from amaranth import Cat, Const, Mux, signed

from cognimat.hdl import rounding, stages
from cognimat.hdl.block import delayed
from cognimat.spec.formats import MAX_BITS, ROUNDINGS, Format, Narrowing
from proofs.bench import Bench, clamped

#: Sources and targets: usual, at the widest, with one bit or every bit dropped, and with none.
FORMATS = [
    (Format(11, 21), Format(6, 10)),
    (Format(23, MAX_BITS - 23), Format(9, 27)),
    (Format(3, 1), Format(2, 0)),
    (Format(-2, 9), Format(2, 0)),
    (Format(4, 4), Format(4, 1)),
    (Format(5, 2), Format(3, 6)),
    (Format(2, 2), Format(8, 2)),
]


class Rounding(Bench):
    depth = 1

    def __init__(self, module=rounding, formats=FORMATS):
        super().__init__()
        for source, target in formats:
            for mode in ROUNDINGS:
                self._narrowing(module, Narrowing(source, target, mode))

    def _narrowing(self, module, how):
        m = self._m
        exact, noise = self._any(signed(how.source.width)), self._any(how.dropped)
        y = module.round_off(m, exact, how, noise)
        x, step = exact.shift_left(how.added), 1 << how.dropped
        error = x - y.shift_left(how.dropped)
        twice = abs(error).shift_left(1)
        definitions = {
            "floor": (error >= 0) & (error < step),
            "toward-zero": (abs(error) < step) & Mux(x < 0, error <= 0, error >= 0),
            "nearest-even": (twice < step) | ((twice == step) & ~y[0]),
            "stochastic": (error + noise >= 0) & (error + noise < step),
        }
        self._rule(how.rounding.replace("-", "_"), definitions[how.rounding])
        held, counted = module.narrow(m, exact, how, noise)
        self._rule("saturation", held == clamped(y, how.target))
        self._rule("counted", counted == (held != y))


class Stages(Bench):
    """The form for a fast clock gives the same, some cycles later."""

    def __init__(self, module=stages, formats=FORMATS):
        super().__init__()
        m, late = self._m, stages.NARROW_CYCLES
        filled = self._history(Const(1), late)[-1]
        for how in (Narrowing(*pair, mode) for pair in formats for mode in ROUNDINGS):
            given = self._any(signed(how.source.width)), how, self._any(how.dropped)
            staged, plain = (
                module.narrow_in_stages(m, *given, deep=True),
                rounding.narrow(m, *given),
            )
            self._rule("staged", ~filled | (Cat(staged) == delayed(m, Cat(plain), late)))
