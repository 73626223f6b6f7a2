"""What a resolved actor–critic spec implies: every width, every narrowing and the state table.

The golden model and the RTL both read a `Design`, and share nothing else.
"""

import numpy as np

from cognimat.errors import InputError
from cognimat.spec import encoding
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.decoding import DRAW_BITS, UNITS_PER_STREAM, Decoding
from cognimat.spec.formats import FLAG, Format, Narrowing, check_constant
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Array, Layout, StateTable, counter, generator, setting

MAX_TABLE_BITS = 12
MAX_WEIGHTS = 1 << 25
COUNTERS = (
    "samples",
    "clipped",
    "saturations.value",
    "saturations.delta",
    "saturations.critic_weight",
    "saturations.actor_weight",
)


def banks_per_ram(spec: ActorCriticSpec) -> int:
    """Where the lanes make a step take eight cycles anyway, two tilings can share their adders."""
    slow = spec.traces.length > 7 * spec.hardware.lanes
    return 2 if slow and spec.features.tilings % 2 == 0 else 1


class Design:
    def __init__(self, spec: ActorCriticSpec) -> None:
        self.spec = spec
        self.numbers = spec.numbers
        features = spec.features
        self.tiling = encoding.Tiling(
            features.tiles, features.tilings, features.groups, features.bank_size
        )
        code = spec.actor.decoder == "code"
        levels = spec.task.actions.levels[0] if code else spec.actor.units + 1
        self.decoding = Decoding(spec.task.actions.size, spec.actor.units, code, levels)
        self.units = self.decoding.total_units
        self.eligibility = Format(2, self.numbers.probability.fraction)
        self.slot = Format.counting_to(spec.traces.slots - 1)
        self._check_numbers()
        self._derive_narrowings()
        self.layout = self._layout()

    def _check_numbers(self) -> None:
        numbers, critic, actor = self.numbers, self.spec.critic, self.spec.actor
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
        if self.tiling.tilings * self.tiling.bank_size * (1 + self.units) > MAX_WEIGHTS:
            raise InputError(
                f"gives more than {MAX_WEIGHTS:,} weights; make it smaller",
                key="features.bank_size",
            )

        check_constant(
            critic.gamma, numbers.gamma, key="critic.gamma", remedy="numbers.gamma", decay=True
        )
        offset = critic.offset / self.spec.task.reward_scale
        check_constant(offset, numbers.value, key="critic.offset", remedy="numbers.value")
        for name, part in (("critic", critic), ("actor", actor)):
            check_constant(part.alpha, numbers.alpha, key=f"{name}.alpha", remedy="numbers.alpha")
            decay = critic.gamma * part.lambda_
            check_constant(
                decay, numbers.decay, key=f"{name}.lambda", remedy="numbers.decay", decay=True
            )

    def _derive_narrowings(self) -> None:
        n, tilings = self.numbers, self.tiling.tilings
        self.narrowings: list[Narrowing] = []

        def narrowing(source: Format, quantity: str, *keys: str) -> Narrowing:
            rounding = getattr(n.roundings, quantity) or n.rounding
            made = Narrowing(source, getattr(n, quantity), rounding, site=len(self.narrowings))
            self.narrowings.append(made.check(*keys, quantity))
            return made

        self.trace_sum = n.delta.times(n.decay).summed(self.spec.traces.length)
        corrected = self.trace_sum.plus(n.value, n.value)
        td_error = n.reward.plus(n.value.times(n.gamma), n.value)
        step = n.delta.times(n.alpha)

        self.value = narrowing(
            n.critic_weight.summed(tilings).plus(n.value), "value", "critic_weight"
        )
        self.preference = narrowing(n.actor_weight.summed(tilings), "preference", "actor_weight")
        self.delta = narrowing(td_error, "delta", "reward", "value", "gamma")
        self.error = narrowing(corrected, "delta", "decay", "value")
        self.advantage = narrowing(self.trace_sum, "delta", "decay")
        self.credit = narrowing(n.delta.times(self.eligibility), "delta", "probability")
        self.critic_step = narrowing(step, "critic_weight", "delta", "alpha")
        self.actor_step = narrowing(step, "actor_weight", "delta", "alpha")
        self.noise_bits = max(made.noise_bits for made in self.narrowings)

    def _layout(self) -> Layout:
        spec, features = self.spec, self.spec.features
        if features.encoder == "one-hot":
            inputs = encoding.integer_inputs(spec.task.inputs.bounds[0], features.tiles)
            encoder: list[Array] = []
        else:
            inputs = encoding.real_inputs(features.low, features.high, self.numbers.input_bits)
            if features.encoder == "boxes":
                encoder = encoding.edge_settings(inputs, features.edges)
            else:
                encoder = encoding.range_settings(inputs, features.low, features.high, self.tiling)

        low, high = np.array(spec.task.actions.bounds)
        spacing = (high - low) / (self.decoding.levels - 1)
        sample = Port(
            inputs,
            Field("reward", self.numbers.reward, unit=spec.task.reward_scale),
            *(Field(flag, FLAG, exact=True) for flag in ("first", "terminated", "truncated")),
            Field("slot", self.slot, exact=True),
        )
        result = Port(
            Field("action", self.decoding.level, (len(low),), spacing, low, exact=True),
            Field("value", self.numbers.value, unit=spec.task.reward_scale),
        )
        store = self._sparse_store() if spec.traces.store == "sparse" else self._dense_store()
        table = StateTable(*encoder, *self._learner(), *store)
        return Layout(sample, result, table, repr((self.tiling, self.decoding, self.narrowings)))

    def _learner(self) -> list[Array]:
        spec, n, unit = self.spec, self.numbers, self.spec.task.reward_scale
        banks = (self.tiling.tilings, self.tiling.bank_size)
        return [
            setting("learn", FLAG, 1, exact=True),
            setting("explore", FLAG, 1, exact=True),
            setting("critic.alpha", n.alpha, spec.critic.alpha),
            setting("critic.gamma", n.gamma, spec.critic.gamma),
            setting("critic.offset", n.value, spec.critic.offset, unit=unit),
            setting("actor.alpha", n.alpha, spec.actor.alpha),
            Array("critic.weight", n.critic_weight, banks, unit),
            Array("actor.weight", n.actor_weight, (self.units, *banks)),
            Array("episode.value", n.value, (spec.traces.slots,), unit),
            Array("episode.live", FLAG, (spec.traces.slots,), exact=True),
            generator("generator.choice", spec.seed, -(-self.units // UNITS_PER_STREAM)),
            generator("generator.rounding", spec.seed, 1 if self.noise_bits else 0),
            *map(counter, COUNTERS),
        ]

    def _decays(self) -> dict[str, float]:
        critic, actor = self.spec.critic, self.spec.actor
        return {"critic": critic.gamma * critic.lambda_, "actor": critic.gamma * actor.lambda_}

    def _sparse_store(self) -> list[Array]:
        traces, n, unit = self.spec.traces, self.numbers, self.spec.task.reward_scale
        steps, inputs = (traces.slots, traces.length), len(self.tiling.tiles)
        return [
            *(
                setting(f"{name}.taps", n.decay, decay ** np.arange(traces.length))
                for name, decay in self._decays().items()
            ),
            Array("trace.cell", self.tiling.cell, (*steps, inputs), exact=True),
            Array("trace.value", n.value, steps, unit),
            Array("trace.eligibility", self.eligibility, (*steps, self.units)),
            Array("trace.delta", n.delta, steps, unit),
            Array("trace.linked", FLAG, steps, exact=True),
            Array("pending.cell", self.tiling.cell, (traces.delay, inputs), exact=True),
            Array("pending.critic", n.critic_weight, (traces.delay,), unit),
            Array("pending.actor", n.actor_weight, (traces.delay, self.units)),
        ]

    def _dense_store(self) -> list[Array]:
        real = Format(16, 0)  # nominal: only the float model has this store
        banks = (self.tiling.tilings, self.tiling.bank_size)
        return [
            *(setting(f"{name}.decay", real, decay) for name, decay in self._decays().items()),
            Array("episode.cell", self.tiling.cell, (len(self.tiling.tiles),), exact=True),
            Array("critic.trace", real, banks),
            Array("actor.trace", self.eligibility, (self.units, *banks)),
        ]
