"""`cognimat flash`: load the spec's bitstream, and test the board against golden vectors."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from cognimat import progress
from cognimat.backends import Blueprint
from cognimat.boards.catalogue import find_board
from cognimat.boards.host import PortError
from cognimat.boards.programmer import Programmer
from cognimat.errors import ToolError
from cognimat.flows import loops
from cognimat.flows.build import build
from cognimat.sim.lockstep import Outcome, compare_results, compare_states
from cognimat.sim.serial_engine import SIMULATED, Armed, SerialEngine, connect
from cognimat.sim.wired import Wired
from cognimat.spec.loop import ENDLESS
from cognimat.spec.schema import Spec
from cognimat.vectors import STEPS, golden_vectors

#: A programmer takes the adapter from the serial driver, which needs a moment to get it back.
PORT_SECONDS = 5


def flash(
    spec: Spec,
    out: Path,
    *,
    port: str | None = None,
    persistent: bool = False,
    loader_board: str | None = None,
    checkpoint: Path | None = None,
    frozen: bool = False,
) -> dict[str, Any]:
    board = find_board(spec.hardware.board)
    programmer = Programmer(board, loader_board, persistent=persistent)
    blueprint = Blueprint.of(spec, checkpoint, frozen=frozen)
    built = build(spec, out, checkpoint=checkpoint, frozen=frozen)
    result = {"board": board.name, "bitstream": built["bitstream"], "loaded_into": None}
    if "error" in built:
        return result | {"error": built["error"]}
    if spec.io and port != SIMULATED:
        _refuse_if_armed(blueprint, port or programmer.serial_port())
    with progress.bar(f"Loading {board.name}"):
        programmer.load(Path(built["bitstream"]))
    result["loaded_into"] = "flash" if persistent else "SRAM"

    try:
        with progress.bar("Testing"), closing(_reach(blueprint, programmer, port)) as engine:
            outcome = self_test(blueprint, engine)
    except ToolError as error:
        return result | {"error": f"the board could not be tested: {error}"}
    result |= {
        "tested_on": outcome.simulator,
        "steps": outcome.steps,
        "mismatches": int(outcome.mismatch is not None),
    }
    if outcome.mismatch:
        problem = f"{outcome.mismatch}; `cognimat verify --level netlist` tells if synthesis did it"
        result |= {"mismatch": asdict(outcome.mismatch), "error": problem}
    return result


def _refuse_if_armed(blueprint: Blueprint, device: str | None) -> None:
    """Only a board that holds this very design can be asked."""
    if not device:
        return
    try:
        with closing(connect(device, blueprint.spec, blueprint.cog())) as engine:
            engine.take_over()
    except Armed:
        raise
    except ToolError:
        pass


def _reach(blueprint: Blueprint, programmer: Programmer, port: str | None) -> SerialEngine:
    deadline = time.monotonic() + PORT_SECONDS
    while True:
        try:
            if device := port or programmer.serial_port():
                return connect(device, blueprint.spec, blueprint.cog())
            raise PortError("no one serial port is clearly its own; name it with --port")
        except PortError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def self_test(blueprint: Blueprint, engine: SerialEngine) -> Outcome:
    """Of a board that was just loaded. After a pass, it is as if there had been no test."""
    if blueprint.spec.hardware.has_plant:  # what it has learnt by now is the test
        try:
            outcome = loops.check_loop(blueprint, engine, STEPS)
        except ToolError:
            engine.set_budget(ENDLESS)
            raise
        if not outcome.mismatch:
            engine.set_budget(ENDLESS)
        return outcome

    engine.take_over()
    layout, vectors = blueprint.layout, golden_vectors(blueprint)
    board, outcome = Wired(layout, engine), Outcome(engine.description)
    for settings, samples, results in vectors.stretches:
        board.write(settings)
        outcome.mismatch = compare_results(
            layout.result, results, board.run(samples), outcome.steps
        )
        if outcome.mismatch:
            outcome.steps = outcome.mismatch.step
            return outcome
        outcome.steps += len(samples)
    outcome.mismatch = compare_states(layout.state, vectors.state, board.read(), outcome.steps)
    initial = layout.state.initial()
    board.write({n: codes for n, codes in initial.items() if np.any(codes != vectors.state[n])})
    return outcome


def lines(r: dict[str, Any]) -> Iterator[str]:
    if not r["loaded_into"]:
        yield f"nothing was loaded into {r['board']}"
        return
    yield f"{r['bitstream']} went to the {r['loaded_into']} of {r['board']}"
    if "tested_on" in r:
        outcome = "differs from" if r["mismatches"] else "equals"
        yield f"{r['tested_on']} {outcome} the fixed model after {r['steps']:,} steps"
