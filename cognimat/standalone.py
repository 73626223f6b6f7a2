"""A learner with its plant on the chip: the loop's golden twin, the loop itself, and their check.

Both are sessions whose saved form is the plant's arrays, so a run moves freely between them.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cognimat.golden import cart_pole
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.sim.lockstep import Mismatch, Outcome, compare_states
from cognimat.sim.wired import Engine, Silent, Wired
from cognimat.spec.cart_pole import REWARD, STATE
from cognimat.spec.loop import BUDGET, PREFIX, LoopDesign
from cognimat.spec.schema import Spec
from cognimat.spec.state import State, within
from cognimat.tasks import session as tasks
from cognimat.tasks.twins import STATE_SIZE, Twin

if TYPE_CHECKING:
    from cognimat.backends import Blueprint
    from cognimat.hdl.loop import Loop

_MEASURED_STEPS = 4
#: A running loop takes a sample between any two reads, and at most every second is no step.
_POLLS_PER_STEP = 3
#: A board that has just been loaded cannot have taken more steps than this.
_MOST_AHEAD = 10**9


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
        self._table = design.layout.state

    def advance(self, steps: int, *, record: bool = False) -> tasks.Outcome:
        names = f"{PREFIX}episodes", f"{PREFIX}age"
        before = self._read(*names)
        samples = np.empty((0, len(self.cog.layout.sample.columns)), np.int64)
        self._advance(steps, samples)
        after, rewards = self._read(*names), REWARD * steps
        returns = _return_so_far(before) + rewards - _return_so_far(after)
        return tasks.Outcome(int(after[names[0]] - before[names[0]]), returns, rewards, samples)

    def _advance(self, steps: int, recording: Numbers) -> int:
        """Nothing is recorded, since the samples never leave the chip."""
        address = self._table[BUDGET].addresses()
        self.cog.engine.access(address, np.array([steps], np.uint64), write=True)
        for _ in range(_POLLS_PER_STEP * (steps + 1)):
            if not self._read(BUDGET)[BUDGET]:
                return 0
        raise Silent

    def _read(self, *names: str) -> State:
        words = np.zeros(len(names), np.uint64)
        self.cog.engine.access(np.array([self._table[n].base for n in names]), words, write=False)
        return dict(zip(names, words, strict=True))

    def save(self) -> State:
        return self._plant.read()

    def restore(self, saved: State) -> None:
        self._plant.write(saved)


def session(spec: Spec, cog: Backend) -> tasks.Session:
    """A board runs its own plant. Every other back end holds just the cog, and meets the twin."""
    from cognimat.sim.serial_engine import SerialEngine

    design = LoopDesign(spec, cog.layout)
    if not (isinstance(cog, Wired) and isinstance(cog.engine, SerialEngine)):
        return GoldenLoop(cog, design)
    loop = ChipLoop(cog, design)
    loop.restore(design.saved.initial())
    return loop


def loop_of(blueprint: "Blueprint") -> "Loop":
    """The RTL. It has a cog's ports, so any simulator of cogs can run it."""
    from cognimat.hdl.loop import Loop

    return Loop(blueprint.cog(), LoopDesign(blueprint.spec, blueprint.layout))


def cycles_per_step(blueprint: "Blueprint") -> float:
    """Of the loop left to itself, measured in simulation within its first episode."""
    from cognimat.sim.pysim import Stepper

    loop = loop_of(blueprint)
    stepper = Stepper(loop)

    async def take(steps: int) -> int:
        cycles = 0
        while steps:
            *_, stepped = await stepper.context.tick().sample(loop.stepped)
            cycles, steps = cycles + 1, steps - stepped
        return cycles

    async def measure() -> float:
        await take(1)
        return await take(_MEASURED_STEPS) / _MEASURED_STEPS

    return float(stepper.wait(measure()))


def check_loop(blueprint: "Blueprint", engine: Engine, steps: int, holds: int = 1) -> Outcome:
    """Hold the loop in `engine` to its twin, in all that it did since power-on and `steps` more.

    The whole state is compared after each of `holds` stretches. The loop is left standing still.
    """
    design = LoopDesign(blueprint.spec, blueprint.layout)
    twin = GoldenLoop(blueprint.model(), design)
    chip, outcome = ChipLoop(Wired(blueprint.layout, engine), design), Outcome(engine.description)

    def compare() -> Mismatch | None:
        expected, actual = twin.save(), chip.save()
        outcome.steps = int(expected[f"{PREFIX}steps"])
        return compare_states(design.saved, expected, actual, outcome.steps) or compare_states(
            blueprint.layout.state, twin.cog.read(), chip.cog.read(), outcome.steps
        )

    def attempt(count: int) -> Mismatch | None:
        """After a difference it rewinds, and bisects for the first step that has one."""
        cog, plant = twin.cog.read(), twin.save()
        for loop in (twin, chip):
            loop.advance(count)
        found = compare()
        if not found or count == 1 or blueprint.table.frozen:
            return found
        for loop in (twin, chip):
            loop.cog.write(cog)
            loop.restore(plant)
        return attempt(count // 2) or attempt(count - count // 2) or found

    chip.advance(1)  # wherever it was, it now stands just after a step
    ahead = int(chip.save()[f"{PREFIX}steps"])
    if ahead > _MOST_AHEAD:
        outcome.mismatch = Mismatch(0, f"{PREFIX}steps", 0, ahead)
        return outcome
    twin.advance(ahead)
    outcome.mismatch = compare()
    for hold in range(holds):
        if not outcome.mismatch:
            outcome.mismatch = attempt(max(1, (steps + hold) // holds))
            outcome.holds += 1
    if outcome.mismatch:
        outcome.steps = outcome.mismatch.step
    return outcome
