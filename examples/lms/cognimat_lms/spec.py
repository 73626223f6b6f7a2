"""The keys of the spec, and all that the model and the RTL derive from them."""

from pydantic import Field as Key

from cognimat.spec.formats import FLAG, Format, Narrowing
from cognimat.spec.ports import Field, Port
from cognimat.spec.schema import FormatKey, Reals, Spec
from cognimat.spec.section import Section
from cognimat.spec.state import Array, Layout, StateTable, setting


class Task(Section):
    response: Reals  # of the hidden filter
    steps: int = Key(default=2000, ge=1)


class Numbers(Section):
    signal: FormatKey = Format(2, 14)
    weight: FormatKey = Format(2, 14)


class LmsSpec(Spec):
    task: Task
    shift: int = Key(default=4, ge=0, le=16)  # μ = 2^−shift
    numbers: Numbers = Numbers()


class Design:
    def __init__(self, spec: LmsSpec) -> None:
        signal, weight = spec.numbers.signal, spec.numbers.weight
        taps, square = len(spec.task.response), signal.times(signal)
        self.signal, self.product = signal, weight.times(signal)
        error = self.product.summed(taps).plus(signal)
        step = Format(square.integer - spec.shift, square.fraction + spec.shift)
        self.to_error = Narrowing(error, signal, key="numbers.signal").check("signal", "weight")
        self.to_step = Narrowing(step, weight, key="numbers.weight", role="increment")
        self.to_step.check("signal", "weight")
        self.layout = Layout(
            sample=Port(Field("input", signal, (taps,)), Field("desired", signal)),
            result=Port(Field("error", signal)),
            state=StateTable(
                Array("weight", weight, (taps,)), setting("learn", FLAG, 1, exact=True)
            ),
            wiring=f"shift {spec.shift}",
        )
