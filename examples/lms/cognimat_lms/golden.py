"""The rule, written once for float and for fixed point."""

from typing import NamedTuple

from cognimat.golden.cog import Model
from cognimat.golden.jit import Numbers
from cognimat.golden.rounding import Rounder, narrow, saturate
from cognimat_lms.spec import Design


class Kernel(NamedTuple):
    weight: Numbers
    learn: Numbers
    gain: int  # from a code of the signal to a code of a product
    to_error: Rounder
    to_step: Rounder

    def step(self, sample: Numbers, result: Numbers) -> bool:
        w = self.weight
        exact = sample[len(w)] * self.gain
        for k in range(len(w)):
            exact -= w[k] * sample[k]
        error = result[0] = narrow(exact, self.to_error, 0, 0)  # e = d − w·x
        if self.learn[0]:
            for k in range(len(w)):  # w ← w + μ·e·x
                step = narrow(error * sample[k], self.to_step, 0, k)
                w[k] = saturate(w[k] + step, self.to_step)
        return True


class LmsModel(Model):
    def __init__(self, design: Design, *, fixed: bool) -> None:
        self._state = state = design.layout.state.initial(fixed=fixed)
        kernel = Kernel(
            state["weight"],
            state["learn"].reshape(1),
            design.product.gain_from(design.signal),
            Rounder.of(design.to_error),
            Rounder.of(design.to_step),
        )
        super().__init__(design.layout, kernel, fixed=fixed)
