"""The named signals of ``[io]``, each as a weighted sum of the integers that the chip reads."""

from dataclasses import dataclass, field

import numpy as np

from cognimat.errors import InputError, suggest
from cognimat.spec.formats import FLAG, Format
from cognimat.spec.io.schema import Io
from cognimat.spec.io.timing import POSITION, Limits, Timing
from cognimat.spec.ports import Field, Port

SET_POINT = Format(16, 0)


@dataclass(frozen=True)
class Linear:
    """``offset + Σ weight · code``, with the weights by the place of each code among the values."""

    weights: dict[int, float] = field(default_factory=dict)
    offset: float = 0.0

    @classmethod
    def of(cls, source: Field, element: int, place: int) -> "Linear":
        """What one element of a field stands for."""
        origin = np.broadcast_to(source.origin, source.shape).flat[element]
        return cls({place: float(source.lsb.flat[element])}, float(origin))

    def __add__(self, other: "Linear | float") -> "Linear":
        other = other if isinstance(other, Linear) else Linear(offset=other)
        places = self.weights | other.weights
        weights = {p: self.weights.get(p, 0) + other.weights.get(p, 0) for p in places}
        return Linear(weights, self.offset + other.offset)

    def __mul__(self, gain: float) -> "Linear":
        return Linear({p: gain * weight for p, weight in self.weights.items()}, gain * self.offset)

    def coded_as(self, target: Field, element: int = 0) -> "Linear":
        """The same in the codes of `target`."""
        meaning = Linear.of(target, element, 0)
        return (self + -meaning.offset) * (1 / (meaning.weights[0] or 1))


def speed_of(encoder: str) -> str:
    return f"{encoder}_speed"


def readings_of(io: Io, timing: Timing, limits: dict[str, Limits], duty: Format) -> Port:
    """All that is read at a sample, in this order. An actuator reads as the duty that it has."""
    fields: list[tuple[str, Field]] = []
    for name, encoder in io.encoder.items():
        reach = [
            max(-limits[actuator].lowest, limits[actuator].highest) + 1
            for actuator, pwm in io.pwm.items()
            if pwm.travel.encoder == name
        ]
        # Twice the overrun leaves room to coast on after a trip, and so keeps the origin.
        most = encoder.counts // 2 if encoder.wrap else 2 * max(reach, default=POSITION.max_code)
        position = Format(min(most.bit_length() + 1, POSITION.width), 0)
        edges = 2 * (timing.period // max(1, timing.cycles(encoder.filter)) + 1)
        speed, unit = Format(edges.bit_length() + 1, 0), encoder.turn / encoder.counts
        fields.append(("encoder", Field(name, position, unit=unit)))
        fields.append(("encoder", Field(speed_of(name), speed, unit=unit / timing.seconds)))
    fields += [("switch", Field(name, FLAG)) for name in io.switch]
    for name, analog in io.analog.items():
        assert io.adc
        form, volts = Format(io.adc.bits, 0, signed=False), io.adc.reference / (1 << io.adc.bits)
        fields.append(("analog", Field(name, form, (), analog.per_volt * volts, analog.offset)))
    for name, point in io.set_point.items():
        low, high = point.range
        if low == high or not low <= (low if point.value is None else point.value) <= high:
            raise InputError(
                "must have two different ends, with any `value` between them",
                key=f"io.set_point.{name}.range",
            )
        unit = (high - low) / (1 << SET_POINT.width)
        fields.append(("set_point", Field(name, SET_POINT, (), unit, (low + high) / 2)))
    for name, pwm in io.pwm.items():
        fields.append(("pwm", Field(name, duty, (), pwm.full_scale / timing.frame, pwm.zero)))

    taken: dict[str, str] = {}
    for section, name in [*((s, f.name) for s, f in fields), *(("signal", n) for n in io.signal)]:
        if name.lower() in taken:
            raise InputError(
                f"'{name}' is taken by [io.{taken[name.lower()]}]; rename one", key=f"io.{section}"
            )
        taken[name.lower()] = section
    return Port(*(each for _, each in fields))


class Signals:
    def __init__(self, io: Io, readings: Port) -> None:
        self._formats = [field.format for field in readings]
        self.named = {f.name: Linear.of(f, 0, place) for place, f in enumerate(readings)}
        for name, terms in io.signal.items():  # each may use those before it
            parts = (self.find(term, f"io.signal.{name}") * gain for term, gain in terms.items())
            self.named[name] = sum(parts, Linear())

    def find(self, name: str | float, key: str) -> Linear:
        if not isinstance(name, str):
            return Linear(offset=name)
        if name not in self.named:
            raise InputError(f"'{name}' is no signal; {suggest(name, self.named)}", key=key)
        return self.named[name]

    def reach(self, signal: Linear) -> tuple[float, float]:
        """The least and the most that the readings' codes can make it."""
        forms = ((self._formats[place], weight) for place, weight in signal.weights.items())
        ends = [(weight * form.min_code, weight * form.max_code) for form, weight in forms]
        return signal.offset + sum(map(min, ends)), signal.offset + sum(map(max, ends))
