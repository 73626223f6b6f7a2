"""`cognimat verify`: the hardware in lockstep with the fixed model."""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.backends import Blueprint, has_verilator, simulator
from cognimat.boards.catalogue import find_board
from cognimat.boards.clock import POWER_ON_MICROSECONDS
from cognimat.boards.synthesis import Synthesis
from cognimat.errors import CheckFailed, InputError, suggest
from cognimat.flows import loops
from cognimat.flows.build import Build
from cognimat.golden.jit import Numbers
from cognimat.kinds import find_kind
from cognimat.sim.lockstep import MARGIN, Lockstep, Outcome, Stretch
from cognimat.sim.wired import Engine, Wired
from cognimat.spec.loop import loop_design
from cognimat.spec.schema import Spec
from cognimat.spec.state import State
from cognimat.tools import verilator

LONGEST_STRETCH = 50_000


@dataclass(frozen=True)
class Effort:
    """Reading the whole state at a hold takes five cycles an element, so slow levels take few."""

    steps: int
    task_holds: int
    corner_holds: int
    resets: int
    bisect: bool = True  #: Whether to seek the first step at which the states part.


LEVELS = {
    "rtl": Effort(100_000, task_holds=8, corner_holds=8, resets=2),
    "cocotb": Effort(2_000, task_holds=2, corner_holds=4, resets=1),
    "netlist": Effort(10_000, task_holds=2, corner_holds=4, resets=1),
    "bitstream": Effort(1_000, task_holds=1, corner_holds=1, resets=0, bisect=False),
}
#: A netlist with more elements of state than this spends most of its time in reading them.
LARGE_STATE, LARGE_NETLIST = 20_000, Effort(10_000, task_holds=1, corner_holds=2, resets=0)
#: A netlist runs at some thousands of cycles a second, so a slow cog takes fewer steps by default.
NETLIST_CYCLES, FEWEST_NETLIST_STEPS = 600_000, 2_000
#: The same for RTL in which one reading of the state takes so many cycles.
LONG_READING, LARGE_RTL = 1_000_000, Effort(4_000, task_holds=1, corner_holds=2, resets=1)
WITHOUT_VERILATOR = Effort(1_000, task_holds=1, corner_holds=1, resets=0)


def verify(
    spec: Spec,
    out: Path,
    level: str = "rtl",
    *,
    steps: int | None = None,
    waves: bool = False,
    checkpoint: Path | None = None,
    frozen: bool = False,
) -> dict[str, Any]:
    if level not in LEVELS:
        raise InputError(f"cannot verify at '{level}'; {suggest(level, LEVELS)}", key="--level")
    if level == "bitstream":
        if waves:
            raise InputError("a bitstream has no names to show; use --level netlist", key="--waves")
        return _verify_bitstream(Build(spec, out, checkpoint=checkpoint, frozen=frozen), steps)
    blueprint = Blueprint.of(spec, checkpoint, frozen=frozen)
    return _verify(blueprint, level, steps, out / "waves.vcd" if waves else None)


def verify_shipped(build: Build) -> dict[str, Any]:
    """`verify` on the netlist that goes into a build's bitstream, or why it is "not_checked"."""
    if not has_verilator():
        return {"level": "netlist", "not_checked": "it needs Verilator"}
    try:
        build.plan.check_estimate(build.remedies)
    except CheckFailed:
        return {"level": "netlist", "not_checked": "the design does not fit the part"}
    return _verify(build.blueprint, "netlist")


def _verify(
    blueprint: Blueprint, level: str, steps: int | None = None, waves: Path | None = None
) -> dict[str, Any]:
    """A plant on the chip is checked in its loop with the cog. The netlist is that loop's."""
    effort = WITHOUT_VERILATOR if level == "rtl" and not has_verilator() else LEVELS[level]
    elements = sum(array.size for array in blueprint.layout.state)
    if level == "netlist" and elements > LARGE_STATE:
        effort = LARGE_NETLIST
    if effort is LEVELS["rtl"] and elements * blueprint.cog().datapath.access_cycles > LONG_READING:
        effort = LARGE_RTL
    if level == "netlist" and not steps:
        affordable = max(NETLIST_CYCLES // blueprint.cog().interval, FEWEST_NETLIST_STEPS)
        steps = min(effort.steps, affordable)
    spec, steps = blueprint.spec, steps or effort.steps
    looped, facts = spec.hardware.has_plant, {}
    job, core = partial(_lockstep, blueprint, steps, effort), partial(loops.loop_of, blueprint)

    def check_loop() -> Outcome:
        with progress.bar("Verifying the loop with its plant"):
            with closing(simulator(spec, core(), level)) as engine:
                return loops.check_loop(blueprint, engine, steps, effort.task_holds)

    if level == "cocotb":
        from cognimat.sim.cocotb_runner import run_under_cocotb

        with progress.bar("Verifying under cocotb"):
            outcome = run_under_cocotb(blueprint.cog(), job)
    elif looped and level == "netlist":
        outcome = check_loop()
        facts["loop_steps"] = outcome.steps
    else:
        with progress.bar(f"Compiling the {level}"):
            engine = simulator(spec, core() if level == "netlist" else blueprint.cog(), level)
        with progress.bar("Verifying", steps) as advance:
            outcome = job(engine, advance)
        if looped and not outcome.mismatch:
            loop = check_loop()
            outcome.mismatch, facts["loop_steps"] = loop.mismatch, loop.steps

    result = _result(blueprint, level, outcome) | facts
    if level == "netlist":
        netlist = Synthesis(core(), find_board(spec.hardware.board)).run()
        result |= {"board": netlist.board.name, "netlist_sha256": netlist.sha256}
    if spec.io and level != "cocotb" and not outcome.mismatch:
        result |= _pins(blueprint, level)
    if waves:
        with progress.bar("Recording the waveform"):
            result["waves"] = str(_record(blueprint, level, outcome.replay, waves))
    return result


def _pins(blueprint: Blueprint, level: str) -> dict[str, Any]:
    """A broken guard is wrong logic too, so it counts as a mismatch."""
    from cognimat.pins.check import check_pins, prove_guard

    parts = {"pins": {"not_checked": "it needs Verilator"}}
    if has_verilator():
        with progress.bar("Verifying through the pins"):
            parts["pins"] = check_pins(blueprint, level)
    if level == "rtl":
        with progress.bar("Proving the guard"):
            parts["guard"] = prove_guard(blueprint)
    failed = next((part for part in parts.values() if "error" in part), {})
    shown = {key: failed[key] for key in ("mismatch", "error") if key in failed}
    return parts | shown | {"mismatches": int(bool(failed))}


def _verify_bitstream(build: Build, steps: int | None) -> dict[str, Any]:
    """The file that `build` gives, read back and driven through its serial pins."""
    from cognimat.sim import bitstream
    from cognimat.sim.board import SimulatedBoard
    from cognimat.sim.serial_engine import SerialEngine

    blueprint, board, effort = build.blueprint, build.clock.board, LEVELS["bitstream"]
    steps, design = steps or effort.steps, loop_design(blueprint.spec, blueprint.layout)
    bitstream.require(board)
    verilator.require()
    with progress.bar(f"Building for {board.name}"):
        file = build.plan.run(build.clock.mhz, build.remedies).file.read_bytes()
    with progress.bar("Compiling the bitstream"):
        chip = SimulatedBoard(bitstream.bitstream_verilog(file, board), build.clock.hz)
    chip.exchange(idle=POWER_ON_MICROSECONDS)  # a byte takes longer than a microsecond
    engine = SerialEngine.simulating(chip, loops.loop_of(blueprint).layout)
    with progress.bar("Verifying", steps) as advance:
        if design:
            with closing(engine):
                outcome = loops.check_loop(blueprint, engine, steps)
        else:
            outcome = _lockstep(blueprint, steps, effort, engine, advance)
    outcome.cycles_per_step = None  # the link sets the pace
    facts = {"board": board.name, "bitstream_sha256": hashlib.sha256(file).hexdigest()}
    return _result(blueprint, "bitstream", outcome) | facts


def _result(blueprint: Blueprint, level: str, outcome: Outcome) -> dict[str, Any]:
    cycles = outcome.cycles_per_step
    result = {
        "level": level,
        "simulator": outcome.simulator,
        "steps": outcome.steps,
        "mismatches": int(outcome.mismatch is not None),
        "holds": 0 if blueprint.table.frozen else outcome.holds,
        "resets": outcome.resets,
        "cycles_per_step": cycles and cycles / blueprint.spec.learners,
    }
    if outcome.mismatch:
        result |= {
            "mismatch": asdict(outcome.mismatch),
            "error": f"{outcome.mismatch}; seed {blueprint.spec.seed}",
        }
    return result


def _lockstep(
    blueprint: Blueprint,
    steps: int,
    effort: Effort,
    engine: Engine,
    advance: Callable[[int], None] = lambda steps: None,
) -> Outcome:
    with Wired(blueprint.layout, engine) as hardware:
        lockstep = Lockstep(blueprint.model(), hardware, blueprint.spec.seed, bisect=effort.bisect)
        return lockstep.check(
            _stretches(blueprint, steps, effort), resets=effort.resets, advance=advance
        )


def _stretches(blueprint: Blueprint, steps: int, effort: Effort) -> Iterator[Stretch]:
    """Nine tenths are what the learner meets on its task. The rest visit the corners."""
    spec, kind = blueprint.spec, find_kind(blueprint.spec.kind)
    on_task = steps - steps // 10 if kind.has_task(spec) else 0

    def length(total: int, holds: int) -> int:
        return min(LONGEST_STRETCH, max(2, -(-total // holds)))

    if on_task:
        with kind.session(spec, blueprint.model()) as session:
            record = partial(session.advance, length(on_task, effort.task_holds), record=True)
            yield from _first(on_task, (Stretch(record().samples) for _ in itertools.count()))
    corners = steps - on_task
    # Each hold brings other settings, and a small state costs little to read.
    affordable = corners // max(1, sum(array.size for array in blueprint.table))
    holds = min(max(affordable, effort.corner_holds), 16 * effort.corner_holds)
    yield from _first(corners, kind.stimulus(spec, length(corners, holds)))


def _first(samples: int, stretches: Iterator[Stretch]) -> Iterator[Stretch]:
    while samples > 0:
        stretch = next(stretches)
        yield Stretch(stretch.samples[:samples], stretch.settings)
        samples -= len(stretch.samples)


def _record(
    blueprint: Blueprint, level: str, replay: tuple[State, Numbers] | None, path: Path
) -> Path:
    """The steps around the mismatch or, if there was none, the first few."""
    state, samples = replay or ({}, next(_stretches(blueprint, 80 * MARGIN, LEVELS["rtl"])).samples)
    path.parent.mkdir(parents=True, exist_ok=True)
    engine = simulator(blueprint.spec, blueprint.cog(), level, waves=True)
    with Wired(blueprint.layout, engine) as hardware:
        hardware.write({} if blueprint.table.frozen else state)
        engine.trace(path)
        hardware.run(samples[: 2 * MARGIN])
    return path


def _outcome(r: dict[str, Any]) -> str:
    verb = "differs from" if "mismatch" in r else "equals"
    return f"{verb} the fixed model after {r['steps']:,} steps"


def _through_the_pins(r: dict[str, Any]) -> str:
    if "not_checked" in r:
        return f"it is not checked through the pins: {r['not_checked']}"
    return f"through the pins it {_outcome(r)}, {r['plant_seconds']:.3g} s of the test plant"


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield f"the {'RTL' if 'netlist' in r else 'hardware'} {_outcome(r)}"
    yield f"level {r['level']}, on {r['simulator']}; state compared {r['holds']} times"
    if pins := r.get("pins"):
        yield _through_the_pins(pins)
    if r.get("guard", {}).get("proved"):
        yield f"the guard's {len(r['guard']['rules'])} rules are proved for any output of the cog"
    if "netlist_sha256" in r:
        yield f"netlist {r['netlist_sha256'][:16]}, for {r['board']}"
    if "bitstream_sha256" in r:
        yield f"bitstream {r['bitstream_sha256'][:16]}, for {r['board']}"
    if netlist := r.get("netlist"):
        if "not_checked" in netlist:
            yield f"the netlist is not checked: {netlist['not_checked']}"
        else:
            yield f"the netlist {_outcome(netlist)}"
            if "pins" in netlist:
                yield _through_the_pins(netlist["pins"])
    if "waves" in r:
        yield r["waves"]
