"""`verify` for the pins: the whole board design with its test plant, and the guard's proof."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np

from cognimat.backends import Blueprint
from cognimat.boards.catalogue import find_board
from cognimat.boards.clock import clock_of
from cognimat.boards.shell import shell_of
from cognimat.boards.synthesis import Synthesis
from cognimat.hdl.io.guard import Guard
from cognimat.hdl.io.loop import PinLoop
from cognimat.hdl.io.rules import RULES, Rules
from cognimat.hdl.netlist import TOP, socket_for
from cognimat.pins.design import design_of, telemetry_keeps_up
from cognimat.pins.operator import Operator, Records
from cognimat.pins.replay import Replay
from cognimat.sim.bench import BenchBoard
from cognimat.sim.board import DirectPort
from cognimat.sim.lockstep import Mismatch, compare_states
from cognimat.sim.netlist import netlist_verilog
from cognimat.sim.proof import broken_rules
from cognimat.sim.serial_engine import SerialEngine
from cognimat.spec.io.design import IoDesign
from cognimat.spec.io.signals import speed_of
from cognimat.spec.io.timing import STOP

#: How long each level is simulated, and at most, so that a long period still has a few samples.
_CYCLES = {"rtl": (15_000_000, 200_000_000), "netlist": (500_000, 5_000_000)}
_LEAST_SAMPLES = 6
#: Over the serial link, a larger state takes too long to read.
_LARGEST_STATE = 5_000


class Simulation:
    """A board with its test plant, and a host that follows it with the golden model."""

    def __init__(self, blueprint: Blueprint, level: str = "rtl") -> None:
        spec, netlist = blueprint.spec, ""
        shell = shell_of(spec, blueprint.cog(), clock_of(spec).hz)
        assert isinstance(shell.core, PinLoop)
        self.design: IoDesign = shell.core.design
        if level == "netlist":
            cells = netlist_verilog(Synthesis(shell.core, find_board(spec.hardware.board)).run())
            netlist = re.sub(rf"(?m)^module {TOP}\b", "module core", cells)
            shell.core = socket_for(shell.core, "core")
        self.board = BenchBoard(shell, self.design, netlist)
        self.replay = Replay(self.design, blueprint.model())
        self.mismatch: Mismatch | None = None
        self.engine = SerialEngine(DirectPort(self.board), self.design.layout, self.board)
        self.operator = Operator(self.engine, self.design)

    def run(self, seconds: float) -> Records:
        """Let the plant's time pass, and replay what the board tells of it."""
        end, parts = self.board.seconds + seconds, list[Records]()
        while not parts or self.board.seconds < end:
            pause = min(end - self.board.seconds, self.design.io.guard.link_timeout / 4)
            self.operator.greet()
            parts.append(self.operator.records(pause))
        records = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        self.mismatch = self.mismatch or self.replay.take(records)
        return records

    def close(self) -> None:
        self.engine.close()


@contextmanager
def simulation(blueprint: Blueprint, level: str = "rtl") -> Iterator[Simulation]:
    with closing(Simulation(blueprint, level)) as opened, opened.operator.streaming():
        yield opened


def check_pins(blueprint: Blueprint, level: str) -> dict[str, Any]:
    """Arm it, let it learn while the other sensors move, and then open the stop contact."""
    design, (usual, most) = design_of(blueprint.spec), _CYCLES[level]
    timing = design.timing
    samples = max(_LEAST_SAMPLES, usual // timing.period)
    if samples * timing.period > most:
        return {"not_checked": f"a period has too many cycles to simulate as {level}"}
    if not telemetry_keeps_up(design):
        return {"not_checked": "a period is too short for telemetry to tell of every sample"}
    with simulation(blueprint, level) as sim:
        random, pieces = np.random.default_rng(blueprint.spec.seed), min(8, samples // 3)
        for _ in range(pieces):
            sim.operator.try_arming()
            sim.run(samples / pieces * timing.seconds)
            _disturb(sim, random)
        sim.board.set_level("guard.stop", True)
        sim.run(sim.board.bounce)
        sim.operator.try_arming()  # whatever tripped it before, the stop must now be the cause
        _check_readings(sim, sim.run(2 * timing.seconds))
        table, replay = blueprint.layout.state, sim.replay
        if level == "rtl" and sum(array.size for array in table) <= _LARGEST_STATE:
            states = replay.model.read(), sim.operator.cog.read()
            sim.mismatch = sim.mismatch or compare_states(table, *states, replay.samples)
    result: dict[str, Any] = {
        "steps": replay.steps,
        "plant_seconds": replay.samples * timing.seconds,
    }
    if sim.mismatch:
        error = f"through the pins, {sim.mismatch}; seed {blueprint.spec.seed}"
        return result | {"mismatch": asdict(sim.mismatch), "error": error}
    return result if replay.steps else {"not_checked": "the guard never let the test plant run"}


def _disturb(sim: Simulation, random: np.random.Generator) -> None:
    io, board = sim.design.io, sim.board
    for name in io.switch:
        active = random.random() < 0.25
        board.set_level(f"switch.{name}.pin", active == (io.switch[name].active == "high"))
    for name in io.encoder:
        board.set_count(name, int(random.integers(-3, 4)))
    top = (1 << io.adc.bits) - 1 if io.adc else 0
    board.codes[:] = np.clip(board.codes + random.integers(-9, 10, len(board.codes)), 0, top)


def _check_readings(sim: Simulation, records: Records) -> None:
    """A replay takes the readings on trust, so hold the last ones to the plant's own."""
    design, index = sim.design, int(records["sample.index"][-1])
    truths = {name: (int(sim.board.codes[a.channel]), 0) for name, a in design.io.analog.items()}
    truths |= {"guard.armed": (0, 0), "guard.cause": (STOP, 0)}
    for name, encoder in design.io.encoder.items():
        if not encoder.wrap:  # it may have moved on for a period or two
            truths[name] = sim.board.count(name), 2 + 3 * int(np.abs(records[speed_of(name)]).max())
    for name, (truth, tolerance) in truths.items():
        if abs((code := int(records[name][-1])) - truth) > tolerance:
            sim.mismatch = sim.mismatch or Mismatch(index, name, truth, code)


def prove_guard(blueprint: Blueprint) -> dict[str, Any]:
    """Of the guard with this spec's own period and limits."""
    broken = broken_rules(Rules(Guard(design_of(blueprint.spec).guard)))
    result = {"proved": not broken, "rules": list(RULES)}
    return result | ({"error": f"the guard is not proved ({', '.join(broken)})"} if broken else {})
