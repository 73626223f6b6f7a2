"""From a step's credit to the increments of its weights."""

from typing import Any, NamedTuple

from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import Rounder, narrow
from cognimat.spec.actor_critic.sparse import SparseDesign
from cognimat.spec.state import State


class Updater(NamedTuple):
    critic_alpha: Numbers
    actor_alpha: Numbers
    sum_gain: int
    value_gain: int
    to_error: Rounder
    to_advantage: Rounder
    to_credit: Rounder
    to_critic: Rounder
    to_actor: Rounder

    @classmethod
    def of(cls, design: SparseDesign, state: State) -> "Updater":
        return cls(
            state["critic.alpha"].reshape(1),
            state["actor.alpha"].reshape(1),
            design.error.source.gain_from(design.trace_sum),
            design.error.source.gain_from(design.numbers.value),
            Rounder.of(design.error, state["saturations.delta"]),
            Rounder.of(design.advantage, state["saturations.delta"]),
            Rounder.of(design.credit, state["saturations.delta"]),
            Rounder.of(design.critic_step, state["saturations.critic_weight"]),
            Rounder.of(design.actor_step, state["saturations.actor_weight"]),
        )


@inline
def critic_increment(u: Updater, owed: Number, drift: Number, noise: Any) -> Number:
    """αw·(λ-return − v now), where the return is v then + Σ (γλ)^k·δk, and drift is then − now.

    Reading v again keeps the rule stable while earlier updates to the same weights are in flight.
    """
    error = narrow(owed * u.sum_gain + drift * u.value_gain, u.to_error, noise, 0)
    return narrow(u.critic_alpha[0] * error, u.to_critic, noise, 0)


@inline
def actor_increments(
    u: Updater, owed: Number, eligibility: Numbers, noise: Any, increments: Numbers
) -> None:
    """αθ·(Aj − pj)·Σ (γλ)^k·δk for each unit j."""
    advantage = narrow(owed, u.to_advantage, noise, 0)
    for j in range(len(eligibility)):
        credit = narrow(advantage * eligibility[j], u.to_credit, noise, j)
        increments[j] = narrow(u.actor_alpha[0] * credit, u.to_actor, noise, j)
