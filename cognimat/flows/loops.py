"""Timing a loop with its plant on the chip, and holding it to its golden twin."""

from typing import Any

from cognimat.backends import Blueprint
from cognimat.boards.clock import clock_of
from cognimat.boards.shell import core_of
from cognimat.errors import ToolError
from cognimat.sim.lockstep import Mismatch, Outcome, compare_states
from cognimat.sim.pysim import Stepper
from cognimat.sim.wired import Engine, Wired
from cognimat.spec.loop import STEPS, LoopDesign
from cognimat.standalone import ChipLoop, twin_of

#: The twin catches up with so many steps in seconds. A board that is further on starts again.
_MOST_AHEAD = 10**8


def loop_of(blueprint: Blueprint) -> Any:
    """The RTL of the cog with its source of samples. Any simulator of cogs can run it."""
    return core_of(blueprint.spec, blueprint.cog(), clock_of(blueprint.spec).hz)


def cycles_per_step(blueprint: Blueprint) -> float:
    """Of the loop left to itself, measured in simulation within its first episode."""
    loop = loop_of(blueprint)
    stepper = Stepper(loop)
    design = LoopDesign(blueprint.spec, blueprint.layout)
    measured = 4 + 2 * design.slots * design.interleaved  # so that every slot comes again

    async def take(steps: int) -> int:
        cycles = 0
        while steps:
            *_, stepped = await stepper.context.tick().sample(loop.stepped)
            cycles, steps = cycles + 1, steps - stepped
        return cycles

    async def measure() -> float:
        await take(1)
        return await take(measured) / measured

    return float(stepper.wait(measure()))


def check_loop(blueprint: Blueprint, engine: Engine, steps: int, holds: int = 1) -> Outcome:
    """Hold the loop in `engine` to its twin, in all that it did since power-on and `steps` more.

    The whole state is compared after each of `holds` stretches. The loop is left standing still.
    """
    design = LoopDesign(blueprint.spec, blueprint.layout)
    twin = twin_of(blueprint.model(), design)
    chip, outcome = ChipLoop(Wired(blueprint.layout, engine), design), Outcome(engine.description)

    def compare() -> Mismatch | None:
        expected, actual = twin.save(), chip.save()
        outcome.steps = int(expected[STEPS])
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
    if (ahead := int(chip.read(STEPS)[STEPS])) <= _MOST_AHEAD:
        twin.advance(ahead)
    elif blueprint.table.frozen and blueprint.spec.scored_exploring:
        raise ToolError(
            f"it has drawn over {_MOST_AHEAD:,} actions, and a frozen generator cannot start "
            "again; test the build that learns, or lower hardware.clock_mhz"
        )
    else:
        chip.cog.write({} if blueprint.table.frozen else twin.cog.read())
        chip.restore(twin.save())
    outcome.mismatch = compare()
    for hold in range(holds):
        if not outcome.mismatch:
            outcome.mismatch = attempt(max(1, (steps + hold) // holds))
            outcome.holds += 1
    if outcome.mismatch:
        outcome.steps = outcome.mismatch.step
    return outcome
