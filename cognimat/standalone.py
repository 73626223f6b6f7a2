"""A learner with its plant on the chip: the loop's golden twin, and the loop itself.

Both are sessions whose saved form is the plant's arrays, so a run moves freely between them.
"""

from dataclasses import replace

import numpy as np

from cognimat.golden import cart_pole
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.sim.wired import Silent, Wired
from cognimat.spec.cart_pole import REWARD, STATE
from cognimat.spec.loop import BUDGET, PREFIX, STEPS, LoopDesign
from cognimat.spec.schema import Spec
from cognimat.spec.state import State, within
from cognimat.tasks import session as tasks
from cognimat.tasks.interleaved import GoldenPlants
from cognimat.tasks.twins import STATE_SIZE, Twin

#: A running loop takes a sample between any two reads, and at most every second is no step.
_POLLS_PER_STEP = 3


def _return_so_far(plant: State) -> float:
    """`age` counts the episode's samples, of which the first earns nothing."""
    return REWARD * max(int(plant[f"{PREFIX}age"]) - 1, 0)


class GoldenLoop(tasks.TwinSession):
    """Any back end's cog, with the plant's golden twin on the host."""

    def __init__(self, cog: Backend, design: LoopDesign) -> None:
        twin = Twin(cart_pole.reset, cart_pole.step, len(STATE), design.time_limit)
        super().__init__(cog, twin, seed=0)  # the seed is in the plant's initial state
        self._table = design.saved
        self.restore(design.saved.initial())

    def advance(self, steps: int, *, record: bool = False) -> tasks.Outcome:
        outcome = super().advance(steps, record=record)
        self._steps += steps
        self._episodes += outcome.episodes
        return outcome

    def save(self) -> State:
        twin = super().save()
        values = dict(zip(STATE, twin["state"], strict=False)) | {
            "generator": twin["generator"],
            "action": twin["action"][0],
            "age": twin["tally"][-1],
            "steps": self._steps,
            "episodes": self._episodes,
        }
        return {PREFIX + name: self._table[PREFIX + name].codes(v) for name, v in values.items()}

    def restore(self, saved: State) -> None:
        plant = within(saved, PREFIX)
        state, tally = np.zeros(STATE_SIZE), np.zeros_like(self._tally)
        state[: len(STATE)] = [plant[name] for name in STATE]
        tally[-2:] = _return_so_far(saved), plant["age"]
        same = {name: plant[name] for name in ("generator", "action")}
        super().restore(same | {"state": state, "tally": tally})
        self._steps, self._episodes = int(plant["steps"]), int(plant["episodes"])


class ChipLoop(tasks.Session):
    """The loop in hardware, which must stand still. The host only says how many steps to take."""

    cog: Wired

    def __init__(self, cog: Wired, design: LoopDesign) -> None:
        super().__init__(cog)
        self._plant = Wired(replace(design.layout, state=design.saved), cog.engine)
        self._design, self._table = design, design.layout.state

    def _totals(self) -> Numbers:
        """Since power-on: the episodes, the sum of their returns, and a learner's mean rewards."""
        paths, counters = self._design.paths, self._design.counters
        if self._design.interleaved:
            counts = [list(self.read(*(path + n for n in counters)).values()) for path in paths]
            return np.asarray(np.sum(counts, axis=0) / [1, 1, len(paths)])
        plant = self.read(f"{PREFIX}episodes", f"{PREFIX}age", STEPS)
        rewards = REWARD * int(plant[STEPS])
        return np.array([plant[f"{PREFIX}episodes"], rewards - _return_so_far(plant), rewards])

    def _advance(self, steps: int, recording: Numbers) -> int:
        """Nothing is recorded, since the samples never leave the chip."""
        address, before = self._table[BUDGET].addresses(), self._totals()
        self.cog.engine.access(address, np.array([steps], np.uint64), write=True)
        for _ in range(_POLLS_PER_STEP * (steps + 1)):
            if not self.read(BUDGET)[BUDGET]:
                self._tally[: len(before)] = self._totals() - before
                return 0
        raise Silent

    def read(self, *names: str) -> State:
        words = np.zeros(len(names), np.uint64)
        self.cog.engine.access(np.array([self._table[n].base for n in names]), words, write=False)
        return dict(zip(names, words, strict=True))

    def save(self) -> State:
        return self._plant.read()

    def restore(self, saved: State) -> None:
        self._plant.write(saved)


def twin_of(cog: Backend, design: LoopDesign) -> tasks.Session:
    return (GoldenPlants if design.interleaved else GoldenLoop)(cog, design)


def session(spec: Spec, cog: Backend) -> tasks.Session:
    """A board runs its own plant. Every other back end holds just the cog, and meets the twin."""
    from cognimat.sim.serial_engine import SerialEngine

    design = LoopDesign(spec, cog.layout)
    if not (isinstance(cog, Wired) and isinstance(cog.engine, SerialEngine)):
        return twin_of(cog, design)
    loop = ChipLoop(cog, design)
    loop.restore(design.saved.initial())
    return loop
