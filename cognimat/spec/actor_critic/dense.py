"""The design of an actor–critic with the dense trace store, which holds the whole family.

Each learnt function is a *column*: a weight and a trace for every feature. The critic has one, or
one for each action. The value system has one for each need. The actor has one for each unit, and
under a meta level that many for each goal.
"""

from dataclasses import dataclass, field

import numpy as np

from cognimat.errors import InputError
from cognimat.spec.actor_critic.design import Design
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.decoding import DRAW_BITS
from cognimat.spec.formats import FLAG, MAX_BITS, Format, Narrowing
from cognimat.spec.ports import Field
from cognimat.spec.state import Array, StateTable, setting

EPSILON = Format(1, DRAW_BITS, signed=False)
COSINE = Format(2, 8)
ROOT_BITS = 4  #: The fraction bits of each norm in a cosine.


@dataclass(frozen=True)
class Bank:
    """The columns of one section of the spec. Each δ drives `per` adjacent ones."""

    name: str
    columns: int
    per: int
    lag_bits: int  #: Of the lagged copy, if there is one.
    eligibility: Format
    trace: Narrowing  #: γλ·z + eligibility·x
    step: Narrowing  #: α·δ
    increment: Narrowing  #: step·z
    sum: Format  #: w·x, exactly
    overlap: Narrowing | None  #: z·x', which tells what the step adds to θ·x'
    #: If traces decay by shifts, γλ = 1 − 2^−k with one such k for each δ.
    shifts: tuple[int, ...] = field(repr=False)

    @property
    def steps(self) -> int:
        return self.columns // self.per


class DenseDesign(Design):
    def __init__(self, spec: ActorCriticSpec, path: str = "") -> None:
        super().__init__(spec, path)
        n, features = self.numbers, spec.features
        self.counters.append("saturations.trace")
        self.raw = features.encoder == "raw"
        if self.raw:
            self._check_feature()
            self.size = self._terms = spec.task.inputs.size + features.bias
            shape = (spec.task.inputs.size,)
            self.feature = n.feature
            inputs = Field("observation", n.feature, shape, features.spread, features.centre)
            arrays = [Array("episode.features", n.feature, (self.size,))]
        else:
            self.size, self._terms = features.tilings * features.bank_size, features.tilings
            self.feature, (inputs, arrays) = FLAG, self._binary_encoder()
            arrays.append(Array("episode.cell", self.tiling.cell, inputs.shape, exact=True))

        #: How many action values there are.
        self.actions = 0 if self.units or not self.decoding.outputs else self.decoding.levels
        self.needs = len(spec.needs)
        self.goals = self.needs if spec.meta else 1
        #: Which δ drives the actor's first goal: 0 is the critic's, and then come the needs'.
        self.driver = int(bool(spec.meta))
        if spec.actor.goal:
            self.driver = 1 + spec.needs.index(spec.actor.goal)
        self.values = self._critics("values", self.needs) if self.needs else None
        self.banks: dict[str, Bank] = {}
        arrays += self._bank("critic", self.actions or 1, self.actions or 1)
        self.value = self._narrowing(
            self.banks["critic"].sum.plus(n.value), "value", "critic_weight"
        )
        asked: list[Field] = [inputs]
        answered: list[Field] = []
        if self.values:
            arrays += [*self._bank("values", self.needs, 1), *self._critic_state(self.values)]
            arrays += self._value_system(asked, answered)
        if self.units:
            arrays += self._actor()
        if self.actions:
            arrays += self._action_values()
        self._check_size(self.size * sum(bank.columns for bank in self.banks.values()))

        self.meta = DenseDesign(spec.meta_learner(), f"{path}meta.") if spec.meta else None
        if spec.meta and self.meta:
            answered.append(Field("goal", Format.counting_to(self.goals - 1), exact=True))
            reward = self.meta.layout.sample.fields["reward"]
            arrays += [
                Array("goal.index", answered[-1].format, exact=True),
                Array("goal.age", Format.counting_to(max(1, spec.meta.every - 1)), exact=True),
                Array("goal.reward", reward.format, (), reward.unit),
                *self.meta.layout.state.under("meta."),
            ]
        wiring: list[object] = [
            self.raw or self.tiling,
            self.banks,
            self.values,
            self.driver,
            spec.traces.kind,
        ]
        wiring += [
            spec.actor.rule,
            spec.meta and spec.meta.every,
            self.meta and self.meta.layout.wiring,
        ]
        wiring += [bank.shifts for bank in self.banks.values() if bank.shifts]
        self._lay_out(asked, answered, arrays, wiring)
        self.bind(self.layout.state)

    def bind(self, table: StateTable) -> None:
        super().bind(table)
        if self.meta:
            self.meta.bind(table.within("meta."))

    def _check_feature(self) -> None:
        if not self.numbers.feature.signed or self.numbers.feature.integer < 2:
            raise InputError("must hold −1 and 1; use Q2 or wider", key="numbers.feature")

    def _bank(self, name: str, columns: int, per: int) -> list[Array]:
        n, narrowing, x = self.numbers, self._narrowing, self.feature
        part = "actor" if name == "actor" else "critic"
        weight, step = getattr(n, f"{part}_weight"), getattr(n, f"{part}_step")
        if not (n.trace.signed and step.signed) or n.trace.integer < 2:
            raise InputError(
                "traces and steps must be signed, and a trace must hold 1",
                key=f"numbers.trace, numbers.{part}_step",
            )
        critics = self.values if name == "values" else self.critic
        lagged = part == "critic" and critics and critics.director == "lagged"
        eligibility = self.eligibility if name == "actor" else FLAG
        trace = n.decay.times(n.trace).plus(product(eligibility, x))
        overlap = product(n.trace, x).summed(self._terms)
        coarse = Format(overlap.integer, n.trace.fraction)
        self.banks[name] = bank = Bank(
            name,
            columns,
            per,
            critics.lag_bits if critics and lagged else 0,
            eligibility,
            narrowing(trace, "trace", "decay", "feature", default="toward-zero"),
            narrowing(n.delta.times(n.alpha), f"{part}_step", "delta", "alpha"),
            narrowing(step.times(n.trace), f"{part}_weight", f"{part}_step", "trace"),
            product(weight, x).summed(self._terms),
            Narrowing(overlap, coarse, "floor").check("trace", "feature")
            if part == "actor"
            else None,
            self._shifts(name, columns // per),
        )
        single = name == "critic" and not self.actions
        shape = (self.size,) if single else (columns, self.size)
        unit = 1.0 if name == "actor" else self.scaling(name)[0][..., None]
        copy = Format(weight.integer, weight.fraction + bank.lag_bits)
        Narrowing(copy, copy).check(f"{part}_weight")
        return [
            *[self._decay(name)] * (not bank.shifts),
            Array(f"{name}.weight", weight, shape, unit),
            Array(f"{name}.trace", n.trace, shape),
            *[Array(f"{name}.lagged", copy, shape, unit)] * bool(bank.lag_bits),
        ]

    def _shifts(self, name: str, count: int) -> tuple[int, ...]:
        """Those nearest to γλ, within what its format holds."""
        if self.spec.traces.decay != "shift":
            return ()
        form = self.numbers.decay
        possible = 1 - 0.5 ** np.arange(form.fraction + 1)
        wanted = np.broadcast_to(self._decay(name).initial, count) * form.step
        return tuple(np.abs(wanted[:, None] - possible).argmin(axis=1).tolist())

    def _value_system(self, asked: list[Field], answered: list[Field]) -> list[Array]:
        n, shape, (unit, level, rest) = self.numbers, (self.needs,), self.scaling("values")
        asked.append(Field("rewards", n.reward, shape, unit, level))
        answered.append(Field("tension", n.value, shape, unit, rest))
        if not self.spec.channels.similarity:
            return []
        if (
            n.value.times(n.value).summed(self.needs).width + 2 * ROOT_BITS + COSINE.width
            > MAX_BITS
        ):
            raise InputError(
                "is too wide for values.similarity; use 21 bits at most", key="numbers.value"
            )
        answered.append(Field("similarity", COSINE))
        return [Array("values.reference", n.value, shape, unit, rest, setting=True)]

    def _actor(self) -> list[Array]:
        arrays = self._bank("actor", self.goals * self.units, self.units)
        bank = self.banks["actor"]
        assert bank.overlap
        self.correction = bank.step.target.times(bank.overlap.target)
        exact = bank.sum.plus(self.correction)
        self.preference = self._narrowing(
            exact, "preference", "actor_weight", "actor_step", "trace"
        )
        return [*arrays, Array("episode.eligibility", self.eligibility, (bank.columns,))]

    def _action_values(self) -> list[Array]:
        actor = self.spec.actor
        if 0 < actor.epsilon < EPSILON.step:
            raise InputError(f"would become 0; use {EPSILON.step:.2g} or more", key="actor.epsilon")
        return [
            setting("actor.epsilon", EPSILON, actor.epsilon),
            Array("episode.action", self.decoding.level, exact=True),
            *[Array("episode.greedy", FLAG, exact=True)] * (actor.rule == "q"),
        ]


def product(a: Format, b: Format) -> Format:
    """A flag only selects, so it adds no bit."""
    return b if a == FLAG else a if b == FLAG else a.times(b)
