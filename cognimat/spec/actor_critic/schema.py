"""The keys of ``kind = "actor-critic"``. `docs/spec.md` explains each."""

from typing import Annotated, Literal

from pydantic import Field

from cognimat.spec.schema import (
    MAX_INPUTS,
    AnyCase,
    Bounds,
    Counts,
    FormatKey,
    RoundingKey,
    Score,
    Section,
    Spec,
    Task,
    derived,
)

MAX_TILINGS = 64
MAX_UNITS = 32


class Features(Section):
    encoder: Annotated[Literal["one-hot", "boxes", "tiles"], AnyCase] = derived()
    tilings: int = derived(ge=1, le=MAX_TILINGS)
    tiles: Counts = derived()
    low: Bounds = derived()
    high: Bounds = derived()
    edges: list[Annotated[list[float], Field(max_length=255)]] = derived(max_length=MAX_INPUTS)
    groups: list[list[int]] = derived(min_length=1, max_length=MAX_TILINGS)
    bank_size: int = derived(ge=1, le=1 << 24)


class Critic(Section):
    alpha: float = derived(ge=0, le=1)
    gamma: float = Field(default=0.99, ge=0, le=1)
    lambda_: float = Field(default=0.88, alias="lambda", ge=0, le=1)
    offset: float = derived()


class Actor(Section):
    alpha: float = derived(ge=0, le=16)
    lambda_: float = Field(default=0.88, alias="lambda", ge=0, le=1)
    decoder: Annotated[Literal["code", "sum"], AnyCase] = derived()
    units: int = derived(ge=1, le=MAX_UNITS)


class Traces(Section):
    store: Annotated[Literal["sparse", "dense"], AnyCase] = "sparse"
    length: int = Field(default=8, ge=1, le=64)
    delay: int = derived(ge=0, le=32)
    slots: Literal[1, 2, 4, 8, 16, 32, 64] = 1


class Roundings(Section):
    critic_weight: RoundingKey | None = None
    actor_weight: RoundingKey | None = None
    value: RoundingKey | None = None
    delta: RoundingKey | None = None
    preference: RoundingKey | None = None


class Numbers(Section):
    weight: FormatKey | None = None
    critic_weight: FormatKey = derived()
    actor_weight: FormatKey = derived()
    reward: FormatKey = derived()
    value: FormatKey = derived()
    delta: FormatKey = derived()
    preference: FormatKey = derived()
    probability: FormatKey = derived()
    alpha: FormatKey = derived()
    gamma: FormatKey = derived()
    decay: FormatKey = derived()
    input_bits: int = Field(default=16, ge=8, le=32)
    rounding: RoundingKey = "nearest-even"
    roundings: Roundings = Field(default_factory=Roundings)


class ActorCriticSpec(Spec):
    task: Task
    features: Features = Field(default_factory=Features)
    critic: Critic = Field(default_factory=Critic)
    actor: Actor = Field(default_factory=Actor)
    traces: Traces = Field(default_factory=Traces)
    numbers: Numbers = Field(default_factory=Numbers)
    score: Score = Field(default_factory=Score)
