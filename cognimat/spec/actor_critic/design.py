"""What a resolved actor–critic spec implies, whichever its trace store.

The golden model and the RTL both read a `Design`, and share nothing else.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cognimat.errors import InputError
from cognimat.spec import encoding
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.decoding import DRAW_BITS, UNITS_PER_STREAM, Decoding
from cognimat.spec.formats import FLAG, Format, Narrowing, Role, Rounding, check_constant
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Array, Layout, StateTable, counter, generator, setting

MAX_TABLE_BITS = 12
MAX_WEIGHTS = 1 << 25
_ROLES: dict[str, Role] = {
    "critic_weight": "increment",
    "actor_weight": "increment",
    "trace": "decay",
    "preference": "address",
}


@dataclass(frozen=True)
class Critics:
    """The critic, or all the critics of the value system. `name` is their section of the spec."""

    name: str
    count: int
    director: str
    lag_bits: int  #: A lagged copy or an average reward has this many more fraction bits.
    delta: Narrowing
    average: Format


class Design:
    """`path` is the learner's place within a larger cog, which gives it generators of its own."""

    layout: Layout

    def __init__(self, spec: ActorCriticSpec, path: str = "") -> None:
        self.spec, self.path, self.numbers = spec, path, spec.numbers
        self.narrowings: list[Narrowing] = []
        self.eligibility = Format(2, self.numbers.probability.fraction)
        self.centred = spec.actor.eligibility == "centred"
        self.slot = Format.counting_to(spec.traces.slots - 1)
        self.decoding = _decoding(spec)
        self.units = self.decoding.total_units
        self.counters = ["samples", "clipped"]
        self.counters += [f"saturations.{name}" for name in ("value", "delta", "critic_weight")]
        self.counters += ["saturations.actor_weight"] * bool(self.units)
        self._check_numbers()
        self.critic = self._critics("critic", 1)

    def bind(self, table: StateTable) -> None:
        """Take addresses and initial values from `table`, which may be a view of a larger one."""
        self.layout = replace(self.layout, state=table)

    @cached_property
    def tiling(self) -> encoding.Tiling:
        features = self.spec.features
        return encoding.Tiling(
            features.tiles, features.tilings, features.groups, features.bank_size
        )

    @property
    def noise_bits(self) -> int:
        return max(made.noise_bits for made in self.narrowings)

    def _narrowing(
        self,
        source: Format,
        quantity: str,
        *keys: str,
        target: Format | None = None,
        default: Rounding | None = None,
    ) -> Narrowing:
        n = self.numbers
        rounding = getattr(n.roundings, quantity, None) or default or n.rounding
        key = f"{'meta.' * self.path.endswith('meta.')}numbers.{quantity}"
        form, role = target or getattr(n, quantity), _ROLES.get(quantity, "value")
        made = Narrowing(source, form, rounding, len(self.narrowings), key, role)
        self.narrowings.append(made.check(*keys, quantity))
        return made

    def _critics(self, name: str, count: int) -> Critics:
        n, section = self.numbers, getattr(self.spec, name)
        lag_bits = 0 if section.director == "td" else section.lag.bit_length() - 1
        average = Format(n.delta.integer, n.delta.fraction + lag_bits)
        terms = [
            n.value.times(n.gamma),
            n.value,
            *[average] * (section.director == "average-reward"),
        ]
        delta = self._narrowing(n.reward.plus(*terms), "delta", "reward", "value", "gamma")
        return Critics(name, count, section.director, lag_bits, delta, average)

    def _check_numbers(self) -> None:
        numbers = self.numbers
        for key in ("critic_weight", "actor_weight", "reward", "value", "delta", "preference"):
            if not getattr(numbers, key).signed:
                raise InputError("must be signed; drop the U", key=f"numbers.{key}")
        if numbers.preference.width > MAX_TABLE_BITS:
            raise InputError(
                f"addresses the logistic table; give it {MAX_TABLE_BITS} bits at most",
                key="numbers.preference",
            )
        chance = numbers.probability
        if chance.signed or chance.integer != 1 or chance.fraction > DRAW_BITS:
            raise InputError(
                f"must hold 0 and 1 exactly; use UQ1.1 to UQ1.{DRAW_BITS}",
                key="numbers.probability",
            )
        if numbers.decay.max_code * numbers.decay.step < 1:
            raise InputError("must hold 1; give it another integer bit", key="numbers.decay")

    def _check_size(self, weights: int) -> None:
        if weights > MAX_WEIGHTS:
            raise InputError(
                f"gives more than {MAX_WEIGHTS:,} weights; make it smaller",
                key="features.bank_size",
            )

    def _constant(
        self, name: str, quantity: str, value: Any, key: str = "", **scaling: Any
    ) -> Array:
        """A setting whose meaning must survive its format."""
        form, decay = getattr(self.numbers, quantity), quantity in ("gamma", "decay")
        for each in np.ravel(np.divide(value, scaling.get("unit", 1.0))):
            check_constant(each, form, key=key or name, remedy=f"numbers.{quantity}", decay=decay)
        return setting(name, form, value, **scaling)

    def _decay(self, name: str) -> Array:
        """γλ. The actor's γ is that of the critic that it follows."""
        spec, section = self.spec, getattr(self.spec, name)
        gamma: Any = spec.critic.gamma
        if name == "values" or (name == "actor" and spec.meta):
            gamma = spec.channels.gamma
        elif name == "actor" and spec.actor.goal:
            gamma = spec.channels.gamma[spec.needs.index(spec.actor.goal)]
        decay = np.multiply(gamma, section.lambda_)
        return self._constant(f"{name}.decay", "decay", decay, key=f"{name}.lambda")

    def scaling(self, name: str) -> tuple[Any, Any, Any]:
        """For these critics: the unit of rewards and values, and what 0 stands for in each."""
        section = getattr(self.spec, name)
        scaled = self.spec.task if name == "critic" else section
        level, gamma = np.array(scaled.reward_level), np.array(section.gamma)
        return np.array(scaled.reward_scale), level, level / np.where(gamma < 1, 1 - gamma, np.inf)

    def _critic_state(self, critics: Critics) -> list[Array]:
        name, section = critics.name, getattr(self.spec, critics.name)
        unit, level, _ = self.scaling(name)
        averaged = Array(f"{name}.average_reward", critics.average, np.shape(unit), unit, level)
        return [
            self._constant(f"{name}.alpha", "alpha", section.alpha),
            self._constant(f"{name}.gamma", "gamma", section.gamma),
            self._constant(f"{name}.offset", "value", section.offset, unit=unit),
            *[averaged] * (critics.director == "average-reward"),
        ]

    def _common_state(self) -> list[Array]:
        spec, acts = self.spec, bool(self.decoding.outputs)
        streams = max(int(acts), -(-self.units // UNITS_PER_STREAM))
        return [
            setting("learn", FLAG, 1, exact=True),
            *[setting("explore", FLAG, 1, exact=True)] * acts,
            *self._critic_state(self.critic),
            *([self._constant("actor.alpha", "alpha", spec.actor.alpha)] if self.units else []),
            Array("episode.live", FLAG, (spec.traces.slots,), exact=True),
            generator("generator.choice", spec.seed, streams, self.path),
            generator("generator.rounding", spec.seed, int(self.noise_bits > 0), self.path),
            *map(counter, self.counters),
        ]

    def _binary_encoder(self) -> tuple[Field, list[Array]]:
        features = self.spec.features
        if features.encoder == "one-hot":
            return encoding.integer_inputs(self.spec.task.inputs.bounds[0], features.tiles), []
        inputs = encoding.real_inputs(features.low, features.high, self.numbers.input_bits)
        if features.encoder == "boxes":
            return inputs, encoding.edge_settings(inputs, features.edges)
        return inputs, encoding.range_settings(inputs, features.low, features.high, self.tiling)

    def _lay_out(
        self, asked: list[Field], answered: list[Field], arrays: list[Array], wiring: Any
    ) -> None:
        """The fields that every sample ends with, and every result starts and ends with."""
        how, (unit, level, rest) = self.decoding, self.scaling("critic")
        sample = Port(
            *asked,
            *[Field("mask", FLAG, (how.levels,), exact=True)] * how.masked,
            Field("reward", self.numbers.reward, (), unit, level),
            *(Field(flag, FLAG, exact=True) for flag in ("first", "terminated", "truncated")),
            Field("slot", self.slot, exact=True),
        )
        if how.outputs:
            low, high = np.array(self.spec.task.actions.bounds)
            spacing = (high - low) / (how.levels - 1)
            answered = [
                Field("action", how.level, (len(low),), spacing, low, exact=True),
                *answered,
            ]
        result = Port(*answered, Field("value", self.numbers.value, (), unit, rest))
        table = StateTable(*arrays, *self._common_state())
        self.layout = Layout(
            sample, result, table, repr((wiring, self.centred, how, self.narrowings, self.critic))
        )


def _decoding(spec: ActorCriticSpec) -> Decoding:
    """A predictor has no outputs, and action values have no units."""
    actions, masked = spec.task.actions, bool(spec.task.mask)
    if actions is None:
        return Decoding(0, 0, False, 1)
    if spec.actor.rule != "bernoulli":
        return Decoding(1, 0, True, actions.levels[0], masked)
    code = spec.actor.decoder == "code"
    levels = actions.levels[0] if code else spec.actor.units + 1
    return Decoding(actions.size, spec.actor.units, code, levels, masked)
