"""The reinforcer: δ = r + γ·G − v, where v is the G of the slot's previous sample."""

from typing import Any, NamedTuple

from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import Rounder, narrow, zero
from cognimat.spec.actor_critic.design import Design
from cognimat.spec.state import State


class Reinforcer(NamedTuple):
    gamma: Numbers
    value: Numbers
    live: Numbers
    reward_gain: int  #: The gains bring the three terms to one binary point.
    target_gain: int
    value_gain: int
    to_delta: Rounder

    @classmethod
    def of(cls, design: Design, state: State) -> "Reinforcer":
        n, exact = design.numbers, design.delta.source
        return cls(
            state["critic.gamma"].reshape(1),
            state["episode.value"],
            state["episode.live"],
            exact.gain_from(n.reward),
            exact.gain_from(n.value.times(n.gamma)),
            exact.gain_from(n.value),
            Rounder.of(design.delta, state["saturations.delta"]),
        )


@inline
def reinforce(
    r: Reinforcer, slot: int, reward: Number, target: Number, first: bool, live: bool, noise: Any
) -> tuple[Number, bool]:
    """Returns δ, and whether this sample continues the previous one. If not, δ is 0.

    `live` says that the next sample may continue this one.
    """
    linked = bool(r.live[slot]) and not first
    delta = zero(r.value)
    if linked:
        exact = (
            reward * r.reward_gain
            + r.gamma[0] * target * r.target_gain
            - r.value[slot] * r.value_gain
        )
        delta = narrow(exact, r.to_delta, noise, 0)
    r.value[slot], r.live[slot] = target, live
    return delta, linked
