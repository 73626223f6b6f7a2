"""The actor–critic with the sparse trace store: one read of x', and one delayed write.

`docs/actor-critic.md` gives the equations, in the order in which `Sparse.step` takes them.
"""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.actor import Actor, act
from cognimat.golden.bernoulli import Bernoulli
from cognimat.golden.cog import Backend
from cognimat.golden.decoder import Decoder, allowed_actions
from cognimat.golden.director import direct
from cognimat.golden.encoder import Quantiser, Tiler, quantise, tile
from cognimat.golden.evaluator import adjust, evaluate
from cognimat.golden.generator import draw
from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.reinforcer import Reinforcer, reinforce
from cognimat.golden.rounding import Rounder, index, narrow
from cognimat.golden.traces import Window, slide
from cognimat.golden.updater import Updater, actor_increments, critic_increment
from cognimat.spec.actor_critic.sparse import SparseDesign
from cognimat.spec.state import State


class Critic(NamedTuple):
    w: Numbers
    offset: Numbers
    sum_gain: int
    offset_gain: int
    to_value: Rounder
    reinforcer: Reinforcer
    previous: Numbers  #: Each slot's last G, which serves as its next v.
    live: Numbers  #: Whether each slot's next sample may continue its last.

    @classmethod
    def of(cls, design: SparseDesign, state: State) -> "Critic":
        return cls(
            state["critic.weight"].reshape(-1),
            state["critic.offset"].reshape(1),
            design.value.source.gain_from(design.numbers.critic_weight),
            design.value.source.gain_from(design.numbers.value),
            Rounder.of(design.value, state["saturations.value"]),
            Reinforcer.of(design, design.critic, state),
            state["episode.value"],
            state["episode.live"],
        )


@inline
def _value_of(c: Critic, x: Numbers, noise: Any) -> Number:
    """v = v0 + w·x."""
    exact = evaluate(c.w, x) * c.sum_gain + c.offset[0] * c.offset_gain
    return narrow(exact, c.to_value, noise, 0)


@inline
def _criticise(
    c: Critic, sample: Numbers, value: Number, learn: bool, noise: Any
) -> tuple[Number, bool]:
    """Returns δ, and whether this sample continues the last one of its slot."""
    reward, first, terminated, truncated = sample[-5], sample[-4], sample[-3], sample[-2]
    slot, target = index(sample[-1]), direct(value, terminated != 0)
    linked = learn and c.live[slot] != 0 and first == 0
    delta = reinforce(c.reinforcer, 0, reward, target, c.previous[slot], linked, noise)
    c.previous[slot], c.live[slot] = target, learn and terminated == 0 and truncated == 0
    return delta, linked


class Steps(NamedTuple):
    """A pool with a row for each step in flight. The two queues pass on row numbers."""

    cell: Numbers
    x: Numbers
    value: Numbers
    eligibility: Numbers
    critic: Numbers  #: The increments, once they are known.
    actor: Numbers
    queues: Numbers  #: One ring per slot, and last the ring of pending updates.
    heads: Numbers
    spare: Numbers
    length: int
    delay: int


@inline
def _exchange(steps: Steps, queue: Any, length: int, row: Any) -> Any:
    """Put a row at the back of a queue, and take the one at the front."""
    if length == 0:
        return row
    head = steps.heads[queue]
    oldest, steps.queues[queue, head] = steps.queues[queue, head], row
    steps.heads[queue] = head + 1 if head + 1 < length else 0
    return oldest


class Sparse(NamedTuple):
    quantiser: Quantiser
    tiler: Tiler
    critic: Critic
    actor: Actor
    theta: Numbers
    window: Window
    updater: Updater
    steps: Steps
    learn: Numbers
    rounding: Numbers
    samples: Numbers

    def step(self, sample: Numbers, result: Numbers) -> bool:
        c, u, steps, slot = self.critic, self.updater, self.steps, index(sample[-1])
        noise = draw(self.rounding, 0) if len(self.rounding) else np.uint64(0)

        now = steps.spare[0]
        quantise(self.quantiser, sample, steps.cell[now])
        tile(self.tiler, steps.cell[now], steps.x[now])
        allowed = allowed_actions(self.actor.decoder, sample[:-5])
        act(self.actor, self.theta, steps.x[now], allowed, noise, steps.eligibility[now], result)
        value = result[-1] = steps.value[now] = _value_of(c, steps.x[now], noise)
        delta, linked = _criticise(c, sample, value, self.learn[0] != 0, noise)
        self.samples[0] += np.uint64(1)

        # The step K samples ago has now seen all the δs that it gets credit for.
        then = _exchange(steps, slot, steps.length, now)
        critic_owed, actor_owed, due = slide(self.window, slot, delta, linked)
        drift = (steps.value[then] - _value_of(c, steps.x[then], noise)) * due
        steps.critic[then] = critic_increment(u, critic_owed, drift, noise)
        actor_increments(u, actor_owed, steps.eligibility[then], noise, steps.actor[then])

        ripe = steps.spare[0] = _exchange(steps, len(steps.heads) - 1, steps.delay, then)
        if self.learn[0]:
            adjust(c.w, steps.x[ripe], steps.critic[ripe], u.to_critic)
            for j in range(len(self.theta)):
                adjust(self.theta[j], steps.x[ripe], steps.actor[ripe, j], u.to_actor)
        return True


class SparseModel(Backend):
    def __init__(self, design: SparseDesign, *, fixed: bool) -> None:
        self._state = state = design.layout.state.initial(fixed=fixed)
        traces, real = design.spec.traces, state["critic.weight"].dtype
        rows = traces.slots * traces.length + traces.delay + 1
        queues = np.zeros((traces.slots + 1, max(traces.length, traces.delay)), np.uint32)
        queues[:-1, : traces.length] = np.arange(rows - 1 - traces.delay).reshape(traces.slots, -1)
        queues[-1, : traces.delay] = np.arange(rows - 1 - traces.delay, rows - 1)
        self._steps = Steps(
            np.zeros((rows, len(design.tiling.tiles)), np.int64),
            np.zeros((rows, design.tiling.tilings), np.uint32),
            np.zeros(rows, real),
            np.zeros((rows, design.units), real),
            np.zeros(rows, real),
            np.zeros((rows, design.units), real),
            queues,
            np.zeros(len(queues), np.uint32),
            np.array([rows - 1], np.uint32),
            traces.length,
            traces.delay,
        )
        rounding = state.get("generator.rounding", np.zeros((0, 2), np.uint64))
        self._tiler, unit = (
            Tiler.of(design.tiling),
            Bernoulli.of(design.preference, design.numbers.probability, centred=design.centred),
        )
        kernel = Sparse(
            Quantiser.of(design.tiling, design.layout.state, state),
            self._tiler,
            Critic.of(design, state),
            Actor(
                unit,
                Decoder.of(design.decoding),
                state["generator.choice"],
                state["explore"].reshape(1),
            ),
            state["actor.weight"].reshape(design.units, -1),
            Window.of(state),
            Updater.of(design, state),
            self._steps,
            state["learn"].reshape(1),
            rounding,
            state["samples"].reshape(1),
        )
        super().__init__(design.layout, kernel, fixed=fixed)
        self.write({})

    def _pooled(self) -> dict[str, tuple[Numbers, Numbers]]:
        """For each queued array: its column of the pool, and its rows, oldest first."""
        steps = self._steps
        order = (steps.heads[:-1, None] + np.arange(steps.length)) % steps.length
        traced = np.take_along_axis(steps.queues[:-1], order, axis=1)
        pending = np.roll(steps.queues[-1, : steps.delay], -int(steps.heads[-1]))
        pooled = {
            f"trace.{n}": (getattr(steps, n), traced) for n in ("cell", "value", "eligibility")
        }
        pooled |= {
            f"pending.{n}": (getattr(steps, n), pending) for n in ("cell", "critic", "actor")
        }
        return {name: place for name, place in pooled.items() if name in self._state}

    def read(self) -> State:
        state = {name: array.copy() for name, array in self._state.items()}
        return state | {name: column[rows] for name, (column, rows) in self._pooled().items()}

    def write(self, state: State) -> None:
        pooled = self._pooled()
        for name, array in state.items():
            target, where = pooled.get(name, (self._state[name], ...))
            target[where] = array
        self._steps.x[:] = self._tiler.features(self._steps.cell, self._steps.x.shape[1])
