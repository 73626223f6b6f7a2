"""The formats and the rule of a concept, which is a neuron that may also be measured.

influence   u = Σ w·out + bias
cognitive   c ← a·c + u                          under a classical rule, c = f(u)
total       t = max(c, m) or k1·c + k2·m         t = c where nothing was measured
state       s ← b·s + t                          under a classical rule, s = t
output      out = f(λ·s), or t
residual    ε = c − m
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from cognimat.errors import InputError
from cognimat.spec.formats import Format, Narrowing, Role, Rounding
from cognimat.spec.neuron import ACTIVATIONS, Curve

#: Where f stands: before the measurement joins, after the state, or nowhere.
Form = Literal["classical", "published", "pulse"]
FORMS: tuple[Form, ...] = get_args(Form)
Transfer = Literal["logistic", "tanh", "ramp", "step", "sign"]


@dataclass(frozen=True)
class ConceptRule:
    """All that is fixed at build time, for concepts of up to `fan_in` synapses."""

    form: Form
    transfer: Transfer
    limit: float  #: c, t and s stay within ± this.
    centred: bool  #: Whether the synapses take ½ off each output.
    measured: bool  #: Whether any concept is.
    value: Format  #: c, m, t, s and out.
    weight: Format
    bias: Format
    gain: Format  #: a, b, λ, k1 and k2.
    potential: Format  #: The argument of f.
    fan_in: int
    rounding: Rounding

    def __post_init__(self) -> None:
        for key in ("value", "weight", "bias", "gain", "potential"):
            form = getattr(self, key)
            if not form.signed:
                raise InputError("must be signed; drop the U", key=f"numbers.{key}")
            if key in ("value", "gain") and form.integer < 2:
                raise InputError("must hold −1 and 1; use Q2 or wider", key=f"numbers.{key}")
        line = Format(self.potential.integer + 2, self.curve.exact_bits + 1)
        Narrowing(line, line).check("value", "potential")
        for name in ("to_potential", "to_cognitive", "to_total", "to_retained"):
            getattr(self, name)  # checks its width

    @property
    def classical(self) -> bool:
        return self.form == "classical"

    @property
    def function(self) -> int:
        """The index in `ACTIVATIONS`. The sign is the step, less 1 below 0."""
        return ACTIVATIONS.index("step" if self.transfer == "sign" else self.transfer)

    @cached_property
    def curve(self) -> Curve:
        return Curve(self.potential, self.value)

    @property
    def centre(self) -> int:
        """That ½, or 0, in codes."""
        return self.centred << self.value.fraction >> 1

    @property
    def signal(self) -> Format:
        return self.value

    @property
    def input(self) -> Format:
        """Σ w·out, exactly."""
        return self.weight.times(self.value).summed(self.fan_in)

    @property
    def scaled(self) -> Format:
        """A value times a gain, exactly."""
        return self.gain.times(self.value)

    @property
    def residual(self) -> Format:
        return self.value.plus(self.value)

    @property
    def tolerance(self) -> Format:
        return Format(self.value.integer, self.value.fraction, signed=False)

    @cached_property
    def to_potential(self) -> Narrowing:
        """u, or λ·s. Beyond the format's range f is flat, so to saturate is no fault."""
        exact = self.input.plus(self.bias) if self.classical else self.scaled
        return self._narrowing(exact, "potential", "weight", "bias", "value", role="address")

    @cached_property
    def to_cognitive(self) -> Narrowing:
        exact = self.value if self.classical else self.input.plus(self.bias, self.scaled)
        return self._narrowing(exact, "value", "weight", "bias", "gain")

    @cached_property
    def to_total(self) -> Narrowing:
        return self._narrowing(self.scaled.summed(2), "value", "gain")

    @cached_property
    def to_retained(self) -> Narrowing:
        """b·s"""
        return self._narrowing(self.scaled, "value", "gain")

    def _narrowing(
        self, source: Format, quantity: str, *keys: str, role: Role = "value"
    ) -> Narrowing:
        target, key = getattr(self, quantity), f"numbers.{quantity}"
        return Narrowing(source, target, self.rounding, key=key, role=role).check(*keys, quantity)
