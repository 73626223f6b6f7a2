"""`cognimat build`: a bitstream for the spec's board."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cognimat import progress
from cognimat.backends import cog_of
from cognimat.boards import build as tools
from cognimat.boards.catalogue import find_board
from cognimat.errors import CheckFailed, InputError
from cognimat.files import write_atomically
from cognimat.kinds import find_kind
from cognimat.sim.pysim import Pysim
from cognimat.spec.schema import Spec

_MEASURED_STEPS = 4


def build(spec: Spec, out: Path) -> dict[str, Any]:
    job = Build(spec, out)
    with progress.bar(f"Building for {spec.hardware.board}"):
        return job.deliver(job.run_tools())


class Build:
    """In three parts, so that the slow one can run on a thread beside other stages."""

    def __init__(self, spec: Spec, out: Path) -> None:
        self._spec, self._out, self._kind = spec, out, find_kind(spec.kind)
        self._board = board = find_board(spec.hardware.board)
        self._family = tools.FAMILIES[board.family]
        self._target = spec.hardware.target_mhz or board.clock_mhz
        if self._target < board.clock_mhz:
            raise InputError(
                f"is below the {board.clock_mhz:g} MHz that {board.name} runs at; raise it or "
                "leave it out",
                key="hardware.target_mhz",
            )
        cog = cog_of(spec)
        self._sources = tools.sources_for(cog, cog.layout, board)
        self._file = out / (board.name + Path(self._family.bitstream).suffix)
        out.mkdir(parents=True, exist_ok=True)
        self._file.unlink(missing_ok=True)  # a failed build must not leave an older one in view

    def run_tools(self) -> tools.Bitstream | CheckFailed:
        try:
            return tools.build(self._sources, self._board, self._target, self._kind.remedies)
        except CheckFailed as failure:
            return failure

    def deliver(self, built: tools.Bitstream | CheckFailed) -> dict[str, Any]:
        board = self._board
        result = {"board": board.name, "part": board.part, "clock_mhz": board.clock_mhz}
        if isinstance(built, CheckFailed):
            return result | {"bitstream": None, "error": str(built)}
        for name in ("yosys.log", "nextpnr.log"):
            write_atomically(self._out / name, built.file.with_name(name).read_bytes())
        write_atomically(self._file, built.file.read_bytes())
        cycles = self._cycles_per_step()
        return result | {
            "bitstream": str(self._file),
            "fmax_mhz": built.fmax_mhz,
            "fmax_includes_multipliers": self._family.multipliers_timed,
            "cycles_per_step": cycles,
            "steps_per_second": board.clock_mhz * 1e6 / cycles,
            "resources": built.resources,
            "tools": built.tools,
        }

    def _cycles_per_step(self) -> float:
        engine = Pysim(cog_of(self._spec))
        engine.run(np.zeros((_MEASURED_STEPS + 1, engine.sample_words), np.uint32))
        return engine.cycles / _MEASURED_STEPS


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield r["bitstream"] or f"no bitstream for {r['board']}"
    if r["bitstream"]:
        untimed = "" if r["fmax_includes_multipliers"] else " (multipliers not timed)"
        yield (
            f"{r['cycles_per_step']:g} cycles a step at {r['clock_mhz']:g} MHz; "
            f"Fmax {r['fmax_mhz']:.1f} MHz{untimed}"
        )
        yield ", ".join(f"{n} {u['used']}/{u['available']}" for n, u in r["resources"].items())
