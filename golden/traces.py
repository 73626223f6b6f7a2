"""The δs of the last K steps, and the credit that they owe to the step before them."""

from typing import NamedTuple

from cognimat.golden.jit import Number, Numbers, inline, rarely
from cognimat.golden.rounding import zero
from cognimat.spec.state import State


class Window(NamedTuple):
    critic_taps: Numbers  #: (γλw)^k
    actor_taps: Numbers  #: (γλθ)^k
    delta: Numbers  #: By slot, oldest first.
    linked: Numbers

    @classmethod
    def of(cls, state: State) -> "Window":
        names = ("critic.taps", "actor.taps", "trace.delta", "trace.linked")
        return cls(*(state[name] for name in names))


@inline
def slide(w: Window, slot: int, delta: Number, linked: bool) -> tuple[Number, Number, bool]:
    """Take in one δ. Returns Σk (γλ)^k·δk for the critic and the actor, up to the episode's end,
    and whether the step K samples ago is owed anything at all."""
    deltas, links = w.delta[slot], w.linked[slot]
    for k in range(len(deltas) - 1):
        deltas[k], links[k] = deltas[k + 1], links[k + 1]
    deltas[-1], links[-1] = delta, linked

    critic = actor = zero(deltas)
    for k in range(len(deltas)):
        if rarely(not links[k]):
            break
        critic += w.critic_taps[k] * deltas[k]
        actor += w.actor_taps[k] * deltas[k]
    return critic, actor, bool(links[0])
