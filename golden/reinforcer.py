"""The reinforcer: δ = r − r̄ + γ·G − v, where r̄ is 0 unless the director keeps an average reward."""

from typing import Any, NamedTuple

from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import Rounder, narrow, saturate, zero
from cognimat.spec.actor_critic.design import Critics, Design
from cognimat.spec.formats import Narrowing
from cognimat.spec.state import State


class Reinforcer(NamedTuple):
    gamma: Numbers  #: For each critic.
    average: Numbers  #: The same, or empty.
    reward_gain: int  #: The gains bring the terms to one binary point.
    target_gain: int
    value_gain: int
    average_gain: int
    to_delta: Rounder
    to_average: Rounder

    @classmethod
    def of(cls, design: Design, critics: Critics, state: State) -> "Reinforcer":
        n, exact = design.numbers, critics.delta.source
        gamma, average = (
            state[f"{critics.name}.gamma"].reshape(-1),
            f"{critics.name}.average_reward",
        )
        return cls(
            gamma,
            state.get(average, gamma[:0]).reshape(-1),
            exact.gain_from(n.reward),
            exact.gain_from(n.value.times(n.gamma)),
            exact.gain_from(n.value),
            exact.gain_from(critics.average) if average in state else 0,
            Rounder.of(critics.delta, state["saturations.delta"]),
            Rounder.of(Narrowing(critics.average, critics.average), state["saturations.delta"]),
        )


@inline
def reinforce(
    r: Reinforcer, k: int, reward: Number, target: Number, value: Number, linked: bool, noise: Any
) -> Number:
    """δ of critic k. It is 0 unless this sample is `linked` to the one before."""
    if not linked:
        return zero(r.gamma)
    exact = reward * r.reward_gain + r.gamma[k] * target * r.target_gain - value * r.value_gain
    if not len(r.average):
        return narrow(exact, r.to_delta, noise, k)
    delta = narrow(exact - r.average[k] * r.average_gain, r.to_delta, noise, k)
    # r̄ ← r̄ + δ / lag: the average has just that many more fraction bits.
    r.average[k] = saturate(r.average[k] + delta, r.to_average)
    return delta
