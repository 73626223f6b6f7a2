"""A cog's netlist. It is made apart from the shell, so the one checked is the one shipped."""

import hashlib
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cognimat.boards import fanout, registers
from cognimat.boards.catalogue import PARTS, Board
from cognimat.boards.estimate import allot
from cognimat.boards.families import FAMILIES, MULTIPLIERS_APART
from cognimat.boards.shell import Core
from cognimat.hdl.netlist import TOP, rtlil_of
from cognimat.tools import yowasp
from cognimat.tools.cache import cached

#: A block RAM's output has no initial value, and nothing here reads it before it is loaded.
PLAIN_RAM = "setattr -unset init a:no_rw_check %m"
#: Amaranth marks the wire of a register that is to stay apart, but Yosys looks at its cell.
_LONE_REGISTERS = "setattr -set keep 1 a:lone %ci1 t:$dff %i"
#: Yosys goes on after this warning, with a wrong netlist.
FATAL_WARNINGS = ("-e", "Driver-driver")

# Removes what a frozen cog no longer uses. The sums that are kept apart must not hold on to it.
# opt_clean joins a register's aliases first, or `opt` finds their initial values in conflict.
_PRUNE = (
    f"hierarchy -top {TOP}; {PLAIN_RAM}; {MULTIPLIERS_APART}; proc; flatten; "
    "setattr -set apart 1 -unset keep a:keep; opt_clean; opt; opt_mem; opt; "
    f"setattr -set keep 1 a:apart; setattr -mod -unset keep_hierarchy; hierarchy -top {TOP}"
)


@dataclass(frozen=True)
class Netlist:
    board: Board
    file: Path  #: Yosys's JSON, in the cache beside ``yosys.log``.

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.file.read_bytes()).hexdigest()


def script_for(board: Board, top: str) -> list[str]:
    synth = f"synth_{board.family} -top {top} {PARTS[board.part].options}"
    return [line.format(synth=synth) for line in FAMILIES[board.family].script]


def refine(netlist: Path, top: str, *passes: Callable[[dict[str, Any]], None]) -> None:
    """Run our own passes on a file of Yosys's JSON. They leave all but the ECP5's cells alone."""
    design = json.loads(netlist.read_text())
    for change in passes:
        change(design["modules"][top])
    netlist.write_text(json.dumps(design))


class Synthesis:
    """`needs` is the estimate. `run` only waits for Yosys, so it may be called on a thread."""

    def __init__(self, cog: Core, board: Board) -> None:
        self._board, rtlil, script = board, rtlil_of(cog), script_for(board, TOP)
        if cog.layout.state.frozen:
            rtlil = yowasp.convert("write_rtlil -readable", rtlil, _PRUNE)
        else:
            script.insert(0, f"{PLAIN_RAM}; {_LONE_REGISTERS}")
        self._rtlil, self.needs = allot(rtlil, board)
        tidy = f"hierarchy -top {TOP}; opt_clean -purge; delete =* ={TOP} %d"
        self._script = "\n".join(["read_rtlil cog.il", *script, tidy, "write_json cog.json"])

    def run(self) -> Netlist:
        def synthesise(folder: Path) -> list[Path]:
            (folder / "cog.il").write_text(self._rtlil)
            (folder / "cog.ys").write_text(self._script)
            yowasp.run("yosys", "-q", *FATAL_WARNINGS, "-l", "yosys.log", "cog.ys", cwd=folder)
            refine(folder / "cog.json", TOP, registers.absorb_registers, fanout.spread_loads)
            return [folder / "cog.json", folder / "yosys.log"]

        inputs = [self._rtlil, self._script, *FATAL_WARNINGS, yowasp.version("yosys")]
        inputs += map(inspect.getsource, (registers, fanout))
        return Netlist(self._board, cached("netlists", inputs, synthesise) / "cog.json")
