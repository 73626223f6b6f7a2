"""The motor example beside a tuned PID, before and after its load doubles.

    python benchmarks/motor.py          # on the golden twin of the pins, for many seeds
    python benchmarks/motor.py pins     # also the whole board design, under Verilator

Errors are in degrees. "Reach" is the mean size of the error over whole episodes, and "hold" is the
same over the last fifth of each.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

import cognimat
from cognimat.backends import Blueprint
from cognimat.golden.cog import Backend
from cognimat.kinds import find_kind
from cognimat.pins.check import simulation
from cognimat.pins.design import design_of
from cognimat.spec.formats import Format
from cognimat.spec.io.design import IoDesign, Pace
from cognimat.spec.ports import Field, Port
from cognimat.tasks.rig import RigSession

SPEC = cognimat.resolve(cognimat.load(Path(__file__).parent.parent / "examples" / "motor.toml"))
DESIGN = design_of(SPEC)
EPISODE = DESIGN.time_limit + 1
HOLD = EPISODE // 5
#: Episodes before the load doubles and after it, and those that each figure is a mean of.
PHASE, WINDOW = 120, 30
SEEDS = range(1, 21)


class Pid(NamedTuple):
    """In float. D acts on the measured speed, and I rests while the duty is at its limit."""

    gains: np.ndarray
    integral: np.ndarray

    def step(self, sample, result):
        demand = self.gains[0] * sample[0] + self.integral[0] - self.gains[2] * sample[1]
        if abs(demand) < 0.9:
            self.integral[0] += self.gains[1] * sample[0]
        result[0] = demand * 2**12
        return True


class PidCog(Backend):
    def __init__(self, design, gains):
        error, speed = design.cog.sample.fields["observation"].lsb
        per_code = np.multiply(gains, [error, error * design.timing.seconds, speed])
        super().__init__(design.cog, Pid(per_code, np.zeros(1)), fixed=False)

    def read(self):
        return {}

    def write(self, state):
        pass


def pid_design(spec):
    """The same sensors and guard, with inputs that never clip and a duty that is all but real."""
    inputs = Field("observation", Format(10, 10), (2,), [1.0, 8.0])
    sample = Port(inputs, DESIGN.cog.sample.fields["reward"])
    cog = replace(DESIGN.cog, sample=sample, result=Port(Field("action", Format(8, 12), (1,))))
    io = spec.io.model_copy(update={"inputs": ["error", "arm_speed"]})
    return IoDesign(io, cog, Pace(1, 1, 1), DESIGN.timing.clock_hz, spec.seed)


def on_twin(spec, cog, design_for, *, relearn=True):
    """A row of reach and hold for each episode. The reward is the size of the error."""
    saved, rows = None, []
    for load in (1, 2):
        session = RigSession(cog, design_for(spec.changed({"io.test_plant.load": load})))
        session.restore(saved or session.save())
        cog.switch(learn=relearn or load == 1)
        for _ in range(PHASE):
            early, late = (-session.advance(n).rewards for n in (EPISODE - HOLD, HOLD))
            rows.append(((early + late) / EPISODE, late / HOLD))
        saved = session.save()
    return np.array(rows)


def through_pins():
    """The button arms it. The host only listens, and replays all that it hears."""
    fields, seconds, errors = DESIGN.readings.fields, DESIGN.timing.seconds, np.zeros(0)
    with simulation(Blueprint.of(SPEC)) as sim:
        sim.board.set_level("guard.arm", False)
        for load in (1, 2):
            sim.board.set_load(load)
            while (left := load * PHASE * EPISODE - len(errors)) > 0:
                seen = sim.run(min(1, max(left, 2) * seconds))
                target, arm = (fields[name].meaning(seen[name]) for name in ("target", "arm"))
                errors = np.append(errors, (target - arm)[seen["sample.stepped"] == 1])
                assert sim.operator.armed, sim.operator.cause
    print(f"{sim.replay.steps:,} steps were replayed: {sim.mismatch or 'no mismatch'}")
    sizes = np.abs(errors[: 2 * PHASE * EPISODE]).reshape(-1, EPISODE)
    return np.column_stack([sizes.mean(axis=1), sizes[:, -HOLD:].mean(axis=1)])


def tuned_pid(load):
    """For the least error, on set points that no figure uses."""
    design = pid_design(SPEC.changed({"seed": 1000, "io.test_plant.load": load}))

    def cost(logs):
        return -RigSession(PidCog(design, 10.0**logs), design).advance(40 * EPISODE).rewards

    return 10 ** differential_evolution(cost, [(-3, 1), (-3, 3), (-6, -1)], rng=0, maxiter=30).x


def learning_seconds(rows):
    """Until the hold error of ten episodes in a row first averages under 1°."""
    good = np.convolve(rows[:, 1], np.full(10, 0.1), "valid") < 1
    return (good.argmax() + 10) * EPISODE * DESIGN.timing.seconds if good.any() else np.inf


def show(name, runs):
    """Medians over the runs."""
    starts = {"at first": 0, "before": PHASE - WINDOW, "just after": PHASE, "at the end": -WINDOW}
    cells = []
    for label, start in starts.items():
        reach, hold = np.median([rows[start:][:WINDOW].mean(axis=0) for rows in runs], axis=0)
        cells.append(f"{label} {reach:.2f} / {hold:.2f}")
    times, worst = [*map(learning_seconds, runs)], max(rows[-WINDOW:, 1].mean() for rows in runs)
    print(f"{name}: reach / hold {'; '.join(cells)}; the worst last hold is {worst:.2f}")
    print(f"    within 1° after {np.median(times):.1f} s, {min(times):.1f} to {max(times):.1f}")


def main():
    kind, pins = find_kind(SPEC.kind), sys.argv[1:] == ["pins"]
    specs = [SPEC.changed({"seed": seed}) for seed in ([SPEC.seed] if pins else SEEDS)]
    for name, relearn in (("learner", True), ("learner that stops at the change", False)):
        show(
            name, [on_twin(s, kind.model(s, fixed=True), design_of, relearn=relearn) for s in specs]
        )
    for load in (1, 2):
        gains = tuned_pid(load)
        runs = [on_twin(s, PidCog(pid_design(s), gains), pid_design) for s in specs]
        show(f"PID {gains.round(4).tolist()}, tuned at load {load}", runs)
    if pins:
        show("learner, through the pins", [through_pins()])


if __name__ == "__main__":
    main()
