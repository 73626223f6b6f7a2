"""The design of an actor–critic with the sparse trace store."""

import numpy as np

from cognimat.spec.actor_critic.design import Design
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.formats import FLAG
from cognimat.spec.state import Array, setting


def banks_per_ram(spec: ActorCriticSpec) -> int:
    """Where the lanes make a step take eight cycles anyway, two tilings can share their adders."""
    slow = spec.traces.length > 7 * spec.hardware.lanes
    return 2 if slow and spec.features.tilings % 2 == 0 else 1


class SparseDesign(Design):
    def __init__(self, spec: ActorCriticSpec, path: str = "") -> None:
        super().__init__(spec, path)
        n, tiling, narrowing = self.numbers, self.tiling, self._narrowing
        self._check_size(tiling.tilings * tiling.bank_size * (1 + self.units))
        self.trace_sum = n.delta.times(n.decay).summed(spec.traces.length)
        step, w, theta = n.delta.times(n.alpha), n.critic_weight, n.actor_weight
        self.value = narrowing(w.summed(tiling.tilings).plus(n.value), "value", "critic_weight")
        self.preference = narrowing(theta.summed(tiling.tilings), "preference", "actor_weight")
        self.error = narrowing(self.trace_sum.plus(n.value, n.value), "delta", "decay", "value")
        self.advantage = narrowing(self.trace_sum, "delta", "decay")
        self.credit = narrowing(n.delta.times(self.eligibility), "delta", "probability")
        self.critic_step = narrowing(step, "critic_weight", "delta", "alpha")
        self.actor_step = narrowing(step, "actor_weight", "delta", "alpha")
        inputs, settings = self._binary_encoder()
        self._lay_out([inputs], [], [*settings, *self._store()], tiling)

    def _store(self) -> list[Array]:
        traces, n, tiling = self.spec.traces, self.numbers, self.tiling
        steps, inputs = (traces.slots, traces.length), len(tiling.tiles)
        banks, (unit, _, rest) = (tiling.tilings, tiling.bank_size), self.scaling("critic")
        decays = {name: self._decay(name).initial for name in ("critic", "actor")}
        return [
            *(
                setting(
                    f"{name}.taps",
                    n.decay,
                    np.multiply(code, n.decay.step) ** np.arange(traces.length),
                )
                for name, code in decays.items()
            ),
            Array("critic.weight", n.critic_weight, banks, unit),
            Array("actor.weight", n.actor_weight, (self.units, *banks)),
            Array("episode.value", n.value, (traces.slots,), unit, rest),
            Array("trace.cell", tiling.cell, (*steps, inputs), exact=True),
            Array("trace.value", n.value, steps, unit, rest),
            Array("trace.eligibility", self.eligibility, (*steps, self.units)),
            Array("trace.delta", n.delta, steps, unit),
            Array("trace.linked", FLAG, steps, exact=True),
            Array("pending.cell", tiling.cell, (traces.delay, inputs), exact=True),
            Array("pending.critic", n.critic_weight, (traces.delay,), unit),
            Array("pending.actor", n.actor_weight, (traces.delay, self.units)),
        ]
