"""`cognimat build`: a bitstream for the spec's board."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cognimat import progress
from cognimat.backends import Blueprint
from cognimat.boards.build import Bitstream, Plan, Resources
from cognimat.boards.clock import clock_of
from cognimat.boards.families import FAMILIES
from cognimat.boards.shell import shell_of
from cognimat.errors import CheckFailed, InputError
from cognimat.files import write_atomically
from cognimat.flows import loops
from cognimat.flows.learning import warn_if_unevolved
from cognimat.kinds import find_kind
from cognimat.pins.design import timing_facts
from cognimat.sim.pysim import Pysim
from cognimat.spec.schema import Spec

_MEASURED_STEPS = 4


def build(
    spec: Spec, out: Path, *, checkpoint: Path | None = None, frozen: bool = False
) -> dict[str, Any]:
    job = Build(spec, out, checkpoint=checkpoint, frozen=frozen)
    with progress.bar(f"Building for {spec.hardware.board}"):
        return job.deliver(job.run_tools())


def resources_of(spec: Spec) -> Resources:
    """What a build would take, with no placement. It may be more than the part has."""
    return _plan(Blueprint.of(spec)).resources()


def _plan(blueprint: Blueprint) -> Plan:
    clock = clock_of(blueprint.spec)
    return Plan(shell_of(blueprint.spec, blueprint.cog(), clock.hz), clock)


class Build:
    """In three parts, so that the slow one can run on a thread beside other stages."""

    def __init__(
        self, spec: Spec, out: Path, *, checkpoint: Path | None = None, frozen: bool = False
    ) -> None:
        self.blueprint = Blueprint.of(spec, checkpoint, frozen=frozen)
        spec, self._out = self.blueprint.spec, out
        warn_if_unevolved(spec)
        self.remedies = find_kind(spec.kind).remedies
        self.clock = clock = clock_of(spec)
        self._target = spec.hardware.target_mhz or clock.mhz
        if self._target < min(clock.mhz, spec.hardware.clock_mhz or clock.mhz):
            raise InputError(
                f"is below the {clock.mhz:g} MHz that {clock.board.name} runs at; raise it or "
                "leave it out",
                key="hardware.target_mhz",
            )
        self.plan = _plan(self.blueprint)
        self._file = out / clock.board.bitstream_name
        out.mkdir(parents=True, exist_ok=True)

    def run_tools(self) -> Bitstream | CheckFailed:
        self._file.unlink(missing_ok=True)  # a failed build must not leave an older one in view
        try:
            return self.plan.run(self._target, self.remedies)
        except CheckFailed as failure:
            return failure

    def deliver(self, built: Bitstream | CheckFailed) -> dict[str, Any]:
        board, checkpoint = self.clock.board, self.blueprint.checkpoint
        result = {
            "board": board.name,
            "part": board.part,
            "clock_mhz": self.clock.mhz,
            "pll": self.clock.pll is not None,
            "checkpoint": checkpoint and str(checkpoint),
            "frozen": self.blueprint.table.frozen,
            "predicted": self.plan.predicted,
        }
        if isinstance(built, CheckFailed):
            return result | {"bitstream": None, "error": str(built)}
        for name, log in built.logs.items():
            write_atomically(self._out / name, log.read_bytes())
        write_atomically(self._file, built.file.read_bytes())
        cycles = self._cycles_per_step() / self.blueprint.spec.learners
        return result | {
            "bitstream": str(self._file),
            "bitstream_sha256": hashlib.sha256(built.file.read_bytes()).hexdigest(),
            "netlist_sha256": built.netlist.sha256,
            "fmax_mhz": built.fmax_mhz,
            "fmax_includes_multipliers": FAMILIES[board.family].multipliers_timed
            or not built.resources["dsp"]["used"],
            "cycles_per_step": cycles,
            "steps_per_second": self.clock.mhz * 1e6 / cycles,
            "resources": built.resources,
            "tools": self.plan.tools,
            **(timing_facts(self.blueprint.spec) if self.blueprint.spec.io else {}),
        }

    def _cycles_per_step(self) -> float:
        if self.blueprint.spec.hardware.has_plant:
            return loops.cycles_per_step(self.blueprint)
        engine = Pysim(self.blueprint.cog())
        engine.run(np.zeros((_MEASURED_STEPS + 1, engine.sample_words), np.uint32))
        return engine.cycles / _MEASURED_STEPS


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield r["bitstream"] or f"no bitstream for {r['board']}"
    if r["bitstream"]:
        if r["checkpoint"] or r["frozen"]:
            start = r["checkpoint"] or "the spec's initial state"
            yield f"{'frozen in' if r['frozen'] else 'starts from'} {start}"
        untimed = "" if r["fmax_includes_multipliers"] else " (multipliers not timed)"
        yield (
            f"{r['cycles_per_step']:g} cycles a step at {r['clock_mhz']:g} MHz; "
            f"Fmax {r['fmax_mhz']:.1f} MHz{untimed}"
        )
        if "delay_cycles" in r:
            yield (
                f"a sample every {1e3 * r['period_seconds']:.6g} ms, PWM at {r['pwm_hz']:,.0f} Hz; "
                "the duty is on the pins "
                f"{r['delay_cycles']:,} cycles ({1e6 * r['delay_seconds']:.4g} µs) later, always"
            )
        yield ", ".join(f"{n} {u['used']}/{u['available']}" for n, u in r["resources"].items())
        yield f"netlist {r['netlist_sha256'][:16]}"
