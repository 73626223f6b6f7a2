"""The keys of ``kind = "actor-critic"``. `docs/spec.md` explains each."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from cognimat.spec.actor_critic.population import LearnerHardware, Population
from cognimat.spec.dynamic_net.schema import EncoderNet
from cognimat.spec.formats import Format
from cognimat.spec.schema import (
    Bounds,
    Counts,
    FineFormatKey,
    FormatKey,
    Names,
    Reals,
    RoundingKey,
    Spec,
    derived,
)
from cognimat.spec.section import AnyCase, OneOrMore, Section
from cognimat.spec.task import Score, Task

MAX_TILINGS = 64
MAX_TILED_INPUTS = 64
MAX_UNITS = 32
MAX_NEEDS = 8


def _power_of_two(number: int) -> int:
    if number.bit_count() != 1:
        raise ValueError(f"must be a power of two, like {1 << number.bit_length()}")
    return number


Director = Annotated[Literal["td", "lagged", "average-reward"], AnyCase]
Lag = Annotated[int, Field(ge=2, le=1 << 16), AfterValidator(_power_of_two)]
Shares = Annotated[list[Annotated[float, Field(ge=0, le=1)]], OneOrMore]
Scales = Annotated[list[Annotated[float, Field(ge=1e-100, le=1e100)]], OneOrMore]


class Features(Section):
    encoder: Annotated[Literal["one-hot", "boxes", "tiles", "raw"], AnyCase] = derived()
    tilings: int = derived(ge=1, le=MAX_TILINGS)
    tiles: Counts = derived()
    low: Bounds = derived()
    high: Bounds = derived()
    edges: list[Annotated[list[float], Field(max_length=255)]] = derived(
        max_length=MAX_TILED_INPUTS
    )
    groups: list[list[int]] = derived(min_length=1, max_length=MAX_TILINGS)
    bank_size: int = derived(ge=1, le=1 << 24)
    centre: Reals = derived()
    spread: Scales = derived()
    bias: bool = derived()


class Critic(Section):
    alpha: float = derived(ge=0, le=1)
    gamma: float = derived(ge=0, le=1)
    lambda_: float = Field(default=0.88, alias="lambda", ge=0, le=1)
    offset: float = derived()
    director: Director = "td"
    lag: Lag = derived()


class Values(Section):
    """The value system. Each list has an entry for each reward, or one for all."""

    rewards: Annotated[Names, Field(max_length=MAX_NEEDS)]
    alpha: Shares = derived()
    gamma: Shares = derived()
    lambda_: Shares = derived(alias="lambda")
    offset: Reals = derived()
    reward_scale: Scales = derived()
    reward_level: Reals = derived()
    director: Director = "td"
    lag: Lag = derived()
    similarity: bool = False


class Actor(Section):
    rule: Annotated[Literal["bernoulli", "sarsa", "q"], AnyCase] = "bernoulli"
    alpha: float = derived(ge=0, le=16)
    lambda_: float = derived(alias="lambda", ge=0, le=1)
    decoder: Annotated[Literal["code", "sum"], AnyCase] = derived()
    units: int = derived(ge=1, le=MAX_UNITS)
    eligibility: Annotated[Literal["gradient", "centred"], AnyCase] = derived()
    epsilon: float = derived(ge=0, le=1)
    goal: str | None = None


class Traces(Section):
    store: Annotated[Literal["sparse", "dense"], AnyCase] = derived()
    kind: Annotated[Literal["accumulating", "replacing"], AnyCase] = "accumulating"
    decay: Annotated[Literal["product", "shift"], AnyCase] | None = None
    length: int = derived(ge=1, le=64)
    delay: int = derived(ge=0, le=64)
    slots: Literal[1, 2, 4, 8, 16, 32, 64] = 1


class Roundings(Section):
    critic_weight: RoundingKey | None = None
    actor_weight: RoundingKey | None = None
    value: RoundingKey | None = None
    delta: RoundingKey | None = None
    preference: RoundingKey | None = None
    trace: Annotated[Literal["floor", "toward-zero", "nearest-even"], AnyCase] | None = None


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
    feature: FormatKey = derived()
    trace: FormatKey = derived()
    critic_step: FineFormatKey = derived()
    actor_step: FineFormatKey = derived()
    input_bits: int = Field(default=16, ge=8, le=32)
    rounding: RoundingKey = "nearest-even"
    roundings: Roundings = Field(default_factory=Roundings)


class Meta(Section):
    every: int = Field(default=8, ge=1, le=1024)
    spread: Annotated[int, Field(ge=1), AfterValidator(_power_of_two)] = derived()
    critic: Critic = Field(default_factory=Critic)
    actor: Actor = Field(default_factory=Actor)
    numbers: Numbers = Field(default_factory=Numbers)


class ActorCriticSpec(Spec):
    task: Task
    net: EncoderNet | None = None
    features: Features = Field(default_factory=Features)
    critic: Critic = Field(default_factory=Critic)
    values: Values | None = None
    actor: Actor = Field(default_factory=Actor)
    meta: Meta | None = None
    traces: Traces = Field(default_factory=Traces)
    numbers: Numbers = Field(default_factory=Numbers)
    score: Score = Field(default_factory=Score)
    hardware: LearnerHardware = Field(default_factory=LearnerHardware)
    population: Population | None = None

    @property
    def learners(self) -> int:
        return self.population.size if self.population else 1

    @property
    def scored_exploring(self) -> bool:
        return self.score.policy == "sampled"

    @property
    def implied(self) -> frozenset[str]:
        delay = ["traces.delay"] * bool(self.hardware.pipelined)
        return frozenset(delay + ["traces.slots"] * (self.hardware.source == "plants"))

    @property
    def channels(self) -> Values:
        """`values`, where it is known to be there."""
        assert self.values
        return self.values

    @property
    def needs(self) -> list[str]:
        """The rewards of the value system, if there is one."""
        return self.values.rewards if self.values else []

    @property
    def units(self) -> int:
        """The Bernoulli units of all the actions."""
        return self.actor.units * self.task.actions.size if self.actor.units else 0

    def learner(self) -> Self:
        """Where there is a net, the learner that takes the net's outputs as its inputs."""
        if not self.net:
            return self
        keys, outputs = self.given(), self.net.outputs
        keys["task"]["inputs"] = {"low": [-1.0] * outputs, "high": [1.0] * outputs}
        del keys["net"]
        return self.parse(keys, self.file)

    def meta_learner(self) -> Self:
        """The meta level as a spec of its own, which takes the base's codes as they are.

        Its features are the tension over `spread`, and its reward is a sum of `every` rewards.
        """
        assert self.meta
        n, needs = self.numbers, len(self.channels.rewards)
        spread, summed = self.meta.spread.bit_length() - 1, (self.meta.every - 1).bit_length()
        own = self.meta.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)
        formats = {
            "feature": str(Format(n.value.integer - spread, n.value.fraction + spread)),
            "reward": str(Format(n.reward.integer, n.reward.fraction + summed)),
        }
        keys = {
            "kind": self.kind,
            "seed": self.seed,
            "task": {
                "inputs": {"low": [-1.0] * needs, "high": [1.0] * needs},
                "actions": {"discrete": [needs]},
                "reward_scale": self.task.reward_scale * 2**summed,
                "reward_level": 0.0,
            },
            "features": {"encoder": "raw", "centre": [0.0], "spread": [1.0], "bias": True},
            "critic": own.get("critic", {}),
            "actor": own.get("actor", {}),
            "traces": {"store": "dense"},
            "numbers": own.get("numbers", {}) | formats,
            "hardware": self.hardware.model_dump(include={"board", "clock_mhz"}) | {"lanes": 1},
        }
        return self.parse(keys, self.file)
