"""The golden twin of the chip's interleaved plants: a CartPole for each slot of each learner."""

from typing import NamedTuple

import numpy as np

from cognimat.golden import cart_pole
from cognimat.golden.cog import DONE, Backend, Wiring, react
from cognimat.golden.generator import draw
from cognimat.golden.jit import Numbers, bound, entry, inline, rarely
from cognimat.golden.rounding import index
from cognimat.golden.specialise import assume
from cognimat.golden.team import Team
from cognimat.spec import cart_pole as plant
from cognimat.spec.loop import STEPS, LoopDesign
from cognimat.spec.state import State
from cognimat.tasks.samples import FIRST, REWARD, SLOT, TERMINATED, TRUNCATED
from cognimat.tasks.session import EPISODES, RETURNS, REWARDS, Session, record

_BITS, _QUANTITIES = plant.UNIFORM.width, len(plant.STATE)
_COLUMNS = _QUANTITIES - REWARD  #: Of one learner's sample.


class _Plants(NamedTuple):
    """Each array has a row for each learner."""

    state: Numbers
    action: Numbers
    age: Numbers
    generator: Numbers
    counters: Numbers
    uniform: Numbers
    time_limit: int


@inline
def _take_turn(p: _Plants, n: int, slot: int, sample: Numbers) -> None:
    """The plant starts an episode or takes a step, and fills in the learner's sample."""
    age, terminated = p.age[n, slot], False
    if rarely(age == 0):
        word = draw(p.generator, n)
        for i in range(_QUANTITIES):  # each takes a quarter of it, the first the highest
            p.uniform[n, i] = (word >> np.uint64(64 - _BITS)) * 2.0**-_BITS
            word <<= np.uint64(_BITS)
        cart_pole.reset(p.state[n, slot], p.uniform[n], sample)
        sample[REWARD] = 0
    else:
        terminated = cart_pole.step(p.state[n, slot], p.action[n, slot:], sample) != 0
        p.counters[n, REWARDS] += np.uint64(1)
    truncated = age == p.time_limit
    sample[FIRST], sample[TERMINATED], sample[TRUNCATED] = age == 0, terminated, truncated
    sample[SLOT], p.age[n, slot] = slot, age + 1
    if rarely(terminated or truncated):
        p.counters[n, EPISODES] += np.uint64(1)
        p.counters[n, RETURNS] += np.uint64(age)
        p.age[n, slot] = 0


@entry
def _interleave(cog: Wiring, p: _Plants, slot: int, turns: int, recording: Numbers) -> int:
    cog = assume(cog, cog.constants)
    learners, slots = p.age.shape
    asked, answered = len(cog.sample.reals) // learners, len(cog.result.reals) // learners
    for turn in range(turns):
        now = index(slot + turn & slots - 1)
        for n in range(learners):
            _take_turn(p, n, now, cog.sample.reals[n * asked :][:_COLUMNS])
        status = react(cog)
        if status != DONE:
            return status
        for n in range(learners):
            p.action[n, now] = cog.result.reals[n * answered]
        record(cog.sample, recording, turn)
    return DONE


class GoldenPlants(Session):
    """A step is a turn of every learner, so the start of an episode counts as one."""

    def __init__(self, cog: Backend, design: LoopDesign) -> None:
        super().__init__(cog)
        self._design, each = design, (len(design.paths), design.slots)
        self._plants = _Plants(
            np.zeros((*each, len(plant.STATE))),
            np.zeros(each),
            np.zeros(each, np.int64),
            np.zeros((each[0], 2), np.uint64),
            np.zeros((each[0], len(design.counters)), np.uint64),
            np.zeros((each[0], len(plant.STATE))),
            design.time_limit,
        )
        # Hardware takes all the learners' samples at once. A model's members take their own.
        parts = cog.members if isinstance(cog, Team) else [cog]
        self._parts, count = [], each[0] // len(parts)
        for n, part in enumerate(parts):
            rows = [array[n * count : (n + 1) * count] for array in self._plants[:-1]]
            plants, nothing = (
                _Plants._make([*rows, design.time_limit]),
                part.wiring.sample.codes[None],
            )
            loop = bound(_interleave, part.wiring, plants, 0, 0, nothing)
            self._parts.append((part, plants, loop))
        self.restore(design.saved.initial())

    def _advance(self, steps: int, recording: Numbers) -> int:
        before, slot = self._plants.counters.sum(axis=0), self._steps % self._design.slots
        columns = np.split(recording[:steps], len(self._parts), axis=1)
        for (part, plants, loop), recorded in zip(self._parts, columns, strict=True):
            codes = np.empty((len(recorded), len(part.wiring.sample.codes)), recording.dtype)
            part.wiring.sample.reals[:] = 0  # no learner is absent
            if (status := loop(part.wiring, plants, slot, steps, codes)) != DONE:
                raise part.fail(status)
            recorded[:] = np.pad(codes, [(0, 0), (0, recorded.shape[1] - codes.shape[1])])
        self._steps += steps
        gained = self._plants.counters.sum(axis=0) - before
        self._tally[: len(gained)] = gained / len(self._design.paths) ** np.array([0, 0, 1])
        return steps

    def _arrays(self) -> State:
        """Views, by the names that the chip gives them."""
        p = self._plants
        arrays: State = {}
        for n, path in enumerate(self._design.paths):
            own = {"action": p.action[n], "age": p.age[n], "generator": p.generator[n : n + 1]}
            own |= dict(zip(plant.STATE, p.state[n].T, strict=True))
            own |= {name: p.counters[n, k, ...] for k, name in enumerate(self._design.counters)}
            arrays |= {path + name: array for name, array in own.items()}
        return arrays

    def save(self) -> State:
        values = self._arrays() | {STEPS: np.array(self._steps)}
        return {name: self._design.saved[name].codes(value) for name, value in values.items()}

    def restore(self, saved: State) -> None:
        for name, array in self._arrays().items():
            array[...] = saved[name]
        self._steps = int(saved[STEPS])
