"""The examples on a simulated board: with a host, with noise on the wire, and left alone."""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

import cognimat
from cognimat.backends import Blueprint, open_backend
from cognimat.boards.shell import shell_of
from cognimat.flows.build import clock_of
from cognimat.flows.flash import self_test
from cognimat.flows.train import train
from cognimat.kinds import find_kind
from cognimat.sim.board import SimulatedBoard
from cognimat.sim.serial_engine import SerialEngine
from cognimat.sim.wired import Wired

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "tests"))
import faults  # noqa: E402

STEPS = 5_000


def example(name):
    return cognimat.resolve(cognimat.load(ROOT / "examples" / f"{name}.toml"))


def with_a_host(out):
    spec = example("cartpole")
    print(f"fixed: {train(spec, out, steps=STEPS)['state_sha256']}")
    with open_backend(spec, "board", port="sim") as board:
        began = time.perf_counter()
        elements = sum(array.size for array in board.read().values())
        print(f"reading {elements:,} elements takes {time.perf_counter() - began:.1f} s")
    for kind in (SimulatedBoard, faults.Noisy):
        with pytest.MonkeyPatch.context() as patch:
            boards = faults.use(patch, kind)
            result = train(spec, out, "board", steps=STEPS, port="sim")
        print(
            f"{kind.__name__}: {result['state_sha256']}, {result['steps_per_second']:.0f} steps/s"
        )
        for fault, count in sorted(getattr(boards[0], "faults", {}).items()):
            print(f"  {count} bytes {fault}")


def left_alone():
    blueprint = Blueprint.of(example("standalone"))
    spec, clock_hz = blueprint.spec, clock_of(blueprint.spec).mhz * 1e6
    shell = shell_of(spec, blueprint.cog(), clock_hz)
    board = SimulatedBoard(shell, clock_hz)
    for turns in (10, 40, 50, 100, 300, 500, 4_000, 5_000):
        board.exchange(idle=turns)
        print(f"{board.seconds * 1e3:6.1f} ms after power-on, the LEDs are {board.leds:08b}")
    with closing(SerialEngine.simulating(board, shell.core.layout)) as engine:
        outcome = self_test(blueprint, engine)
        with engine.paused():
            state = Wired(blueprint.layout, engine).read()
    print(f"after {outcome.steps:,} steps, the difference from its twin is {outcome.mismatch}")
    print(f"its score is {find_kind(spec.kind).score(spec, state, fixed=True):g}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        with_a_host(Path(scratch))
    left_alone()
