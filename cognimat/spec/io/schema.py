"""The keys of ``[io]``. `docs/pins.md` explains each."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from cognimat.errors import InputError
from cognimat.spec.section import AnyCase, Section

MAX_NAMES = 64
T = TypeVar("T")


def _name(text: str) -> str:
    """Names become columns of a recording and signals of the RTL."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", text):
        raise ValueError("a name has a letter and then up to 39 letters, digits or _; rename it")
    return text


def _rising(ends: list[float]) -> list[float]:
    if ends[0] > ends[1]:
        raise ValueError("give the lower end first")
    return ends


Name = Annotated[str, AfterValidator(_name)]
Named = Annotated[dict[Name, T], Field(max_length=MAX_NAMES)]
Pin = Annotated[str, AnyCase]
Real = Annotated[float, Field(gt=-1e15, lt=1e15)]
Positive = Annotated[float, Field(gt=1e-15, lt=1e15)]
Range = Annotated[list[Real], Field(min_length=2, max_length=2), AfterValidator(_rising)]
Feed = Annotated[list[str | Real], Field(max_length=MAX_NAMES)]


class Encoder(Section):
    a: Pin
    b: Pin
    counts: int = Field(ge=4, le=1 << 22)  #: In a turn, counting all four edges.
    turn: Positive = 1.0  #: What a turn is, in the user's unit.
    wrap: bool = False
    filter: float = Field(default=1e-6, ge=0, le=0.1)


class Switch(Section):
    pin: Pin
    active: Annotated[Literal["low", "high"], AnyCase] = "low"
    debounce: float = Field(default=0.005, ge=0, le=1)


class Adc(Section):
    chip: Annotated[Literal["mcp3008", "mcp3208"], AnyCase]
    cs: Pin
    clk: Pin
    din: Pin
    dout: Pin
    reference: Positive = 3.3

    @property
    def bits(self) -> int:
        return 10 if self.chip == "mcp3008" else 12


class Analog(Section):
    channel: int = Field(ge=0, le=7)
    per_volt: Real = 1.0
    offset: Real = 0.0


class SetPoint(Section):
    range: Range
    value: Real | None = None  #: Without one, each episode draws its own.


class Travel(Section):
    endless: bool = False
    encoder: str | None = None
    range: Range | None = None
    overrun: Positive | None = None
    switches: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if bool(self.encoder) != bool(self.range) or (self.overrun and not self.range):
            raise ValueError("give `encoder` and `range` together")
        if self.switches and self.switches[0] == self.switches[1]:
            raise ValueError("give two different `switches`, for the low end and the high end")
        if self.endless == bool(self.encoder or self.switches):
            raise ValueError('give `encoder` and `range`, or two `switches`, or travel = "endless"')
        return self


_LIMITS = {
    "max_duty": "max_duty = 0.8, the largest share of the time that it may be on",
    "slew": "slew = 20.0, the most that the duty may change in a second",
    "travel": 'travel = { encoder = "shaft", range = [-1.0, 1.0] }, or travel = "endless"',
    "dead_time": "dead_time = 1e-5, the seconds off on either side of a reversal",
}


class Pwm(Section):
    pin: Pin
    direction: Pin | None = None
    source: str | None = None  #: A column of the cog's result.
    zero: Real = 0.0
    full_scale: Real = 1.0
    max_duty: float = Field(gt=0, le=1)
    slew: Positive
    dead_time: Positive | None = None
    travel: Travel

    @model_validator(mode="before")
    @classmethod
    def _has_limits(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key, example in _LIMITS.items():
            if data.get(key) is None and (key != "dead_time" or data.get("direction")):
                raise InputError(f"an actuator needs its limits; add {example}", key=key)
        if isinstance(travel := data["travel"], str) and travel.strip().lower() == "endless":
            return data | {"travel": {"endless": True}}
        return data

    @model_validator(mode="after")
    def _scaled(self) -> Self:
        if abs(self.full_scale) < 1e-15:
            raise InputError("give the cog's output that means a duty of 1", key="full_scale")
        return self


class Guard(Section):
    stop: Pin
    arm: Pin | None = None
    link_timeout: float = Field(default=0.5, ge=0.001, le=60)
    limits: Named[Range] = Field(default_factory=dict)


class Band(Section):
    tolerance: float = Field(ge=0, lt=1e15)
    reward: Real = 1.0


class Reward(Section):
    constant: Real = 0.0
    linear: Named[Real] = Field(default_factory=dict)
    absolute: Named[Real] = Field(default_factory=dict)
    square: Named[Real] = Field(default_factory=dict)
    within: Named[Band] = Field(default_factory=dict)
    failure: Real = 0.0


class Episode(Section):
    seconds: Positive | None = None
    limits: Named[Range] = Field(default_factory=dict)


class Motor(Section):
    """The test plant. Its torques are given as the duty that balances them."""

    model: Annotated[Literal["dc-motor"], AnyCase] = "dc-motor"
    top_speed: float = Field(default=3.0, gt=0, le=1000)  #: Turns a second.
    time_constant: float = Field(default=0.05, ge=0.001, le=1000)
    winding: float = Field(default=0.001, ge=0, le=10)
    friction: float = Field(default=0.04, ge=0, le=1)
    weight: float = Field(default=0.15, ge=0, le=10)
    load: float = Field(default=1.0, ge=0.1, le=100)
    delay: float = Field(default=0.001, ge=0, le=0.1)
    bounce: float = Field(default=0.002, ge=0, le=0.1)
    score_steps: int = Field(default=50_000, ge=1, le=10**9)


class Io(Section):
    period: float = Field(ge=1e-6, le=60)
    pwm_frequency: float = Field(default=20_000.0, ge=1, le=1e6)
    inputs: Feed | dict[str, Feed]
    encoder: Named[Encoder] = Field(default_factory=dict)
    switch: Named[Switch] = Field(default_factory=dict)
    adc: Adc | None = None
    analog: Named[Analog] = Field(default_factory=dict)
    set_point: Named[SetPoint] = Field(default_factory=dict)
    signal: Named[Named[Real]] = Field(default_factory=dict)
    pwm: Annotated[dict[Name, Pwm], Field(min_length=1, max_length=16)]
    guard: Guard
    reward: Reward = Field(default_factory=Reward)
    episode: Episode = Field(default_factory=Episode)
    test_plant: Motor | None = None

    @model_validator(mode="after")
    def _converter(self) -> Self:
        if self.analog and not self.adc:
            raise InputError("analog inputs need a converter; add [io.adc]", key="adc")
        if self.adc and not self.analog:
            raise InputError("has no input; add an [io.analog.NAME], or leave it out", key="adc")
        return self

    def pins(self) -> Iterator[tuple[str, str, bool]]:
        """The key of each pin, its place on a connector, and whether it is an input."""
        sections: list[tuple[str, Any, tuple[str, ...]]] = [
            *((f"encoder.{name}", each, ("a", "b")) for name, each in self.encoder.items()),
            *((f"switch.{name}", each, ("pin",)) for name, each in self.switch.items()),
            *((f"pwm.{name}", each, ("pin", "direction")) for name, each in self.pwm.items()),
            ("adc", self.adc, ("cs", "clk", "din", "dout")),
            ("guard", self.guard, ("stop", "arm")),
        ]
        for path, section, keys in sections:
            for key in keys:
                if (place := getattr(section, key, None)) is not None:
                    driven = isinstance(section, Pwm) or key in ("cs", "clk", "din")
                    yield f"{path}.{key}", place, not driven
