"""The actor–critic as the textbook has it: a trace for every weight, and no delay. Float only.

It is the yardstick for what the sparse store's shortcut costs.
"""

from typing import NamedTuple

import numpy as np

from cognimat.golden.actor_critic import Core, act, criticise, tile_rows, value_of
from cognimat.golden.cog import Backend
from cognimat.golden.encoder import quantise, tile
from cognimat.golden.jit import Numbers, inline
from cognimat.spec.actor_critic.design import Design
from cognimat.spec.state import State

#: A weight is left alone once its traces are this small, so a step need not visit every weight.
NEGLIGIBLE = 2.0**-40


class Traces(NamedTuple):
    critic: Numbers
    actor: Numbers
    critic_decay: Numbers
    actor_decay: Numbers
    active: Numbers  #: The features with a trace, of which there are ``size[0]``.
    size: Numbers
    listed: Numbers


@inline
def _decay(z: Traces, critic_decay: float, actor_decay: float) -> None:
    kept = 0
    for n in range(z.size[0]):
        i = z.active[n]
        z.critic[i] *= critic_decay
        largest = z.critic[i]
        for j in range(len(z.actor)):
            z.actor[j, i] *= actor_decay
            largest = max(largest, abs(z.actor[j, i]))
        if largest >= NEGLIGIBLE:
            z.active[kept] = i
            kept += 1
        else:
            z.critic[i] = z.listed[i] = 0
            for j in range(len(z.actor)):
                z.actor[j, i] = 0
    z.size[0] = kept


class Textbook(NamedTuple):
    core: Core
    z: Traces
    cell: Numbers
    x: Numbers
    eligibility: Numbers
    critic_alpha: Numbers
    actor_alpha: Numbers
    critic_gain: float  #: From a product of codes to the weights' codes.
    actor_gain: float

    def step(self, sample: Numbers, result: Numbers) -> bool:
        c, z, x, noise = self.core, self.z, self.x, np.uint64(0)
        c.reinforcer.value[0] = value_of(c, x, noise)  # v and G both see w as it is now
        quantise(c.quantiser, sample, self.cell)
        tile(c.tiler, self.cell, x)
        result[-1] = value_of(c, x, noise)
        delta, linked = criticise(c, sample, result[-1], noise)

        if linked and c.learn[0]:
            critic_step = self.critic_alpha[0] * delta * self.critic_gain
            actor_step = self.actor_alpha[0] * delta * self.actor_gain
            for n in range(z.size[0]):
                i = z.active[n]
                c.w[i] += critic_step * z.critic[i]  # w ← w + αw·δ·z
                for j in range(len(c.theta)):
                    c.theta[j, i] += actor_step * z.actor[j, i]  # θj ← θj + αθ·δ·zj

        act(c, x, noise, self.eligibility, result)
        _decay(z, z.critic_decay[0] * linked, z.actor_decay[0] * linked)
        for t in range(len(x)):
            i = x[t]
            z.critic[i] += 1  # z ← γ·λw·z + x
            for j in range(len(c.theta)):
                z.actor[j, i] += self.eligibility[j]  # zj ← γ·λθ·zj + (Aj − pj)·x
            if not z.listed[i]:
                z.listed[i], z.active[z.size[0]] = 1, i
                z.size[0] += 1
        return True


class TextbookModel(Backend):
    def __init__(self, design: Design) -> None:
        self._state = state = design.layout.state.initial(fixed=False)
        size = state["critic.trace"].size
        traces = Traces(
            state["critic.trace"].reshape(-1),
            state["actor.trace"].reshape(design.units, -1),
            state["critic.decay"].reshape(1),
            state["actor.decay"].reshape(1),
            np.zeros(size, np.uint32),
            np.zeros(1, np.int64),
            np.zeros(size, np.uint8),
        )
        self._kernel = kernel = Textbook(
            Core.of(design, state),
            traces,
            state["episode.cell"],
            np.zeros(design.tiling.tilings, np.uint32),
            np.zeros(design.units),
            state["critic.alpha"].reshape(1),
            state["actor.alpha"].reshape(1),
            design.critic_step.ratio,
            design.actor_step.ratio * design.credit.ratio,
        )
        super().__init__(design.layout, kernel, fixed=False)
        self.write({})

    def read(self) -> State:
        return {name: array.copy() for name, array in self._state.items()}

    def write(self, state: State) -> None:
        for name, array in state.items():
            self._state[name][...] = array
        kernel, z = self._kernel, self._kernel.z
        tile_rows(kernel.core.tiler, kernel.cell[None], kernel.x[None])
        z.listed[:] = (z.critic != 0) | z.actor.any(axis=0)
        z.size[0] = z.listed.sum()
        z.active[: z.size[0]] = np.flatnonzero(z.listed)
