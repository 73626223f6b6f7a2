"""Synthesis, place and route, and the checks that a bitstream must pass before it is offered."""

import json
import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cognimat.boards import protocol
from cognimat.boards.catalogue import Board
from cognimat.boards.shell import Shell
from cognimat.errors import CheckFailed, InputError, ToolError
from cognimat.hdl.cog import Cog
from cognimat.hdl.netlist import TOP, rtlil_of
from cognimat.spec.state import Layout
from cognimat.tools import yowasp
from cognimat.tools.cache import cached

#: What to change when "logic", "ram" or "dsp" runs out, or when "timing" is missed.
Remedies = Mapping[str, str]
#: The share of the logic cells that placement can use.
USABLE_LOGIC = 0.95


@dataclass(frozen=True)
class Family:
    before_synthesis: str
    synthesis_options: str
    after_synthesis: str
    pins: str  #: Arguments of nextpnr, beyond the board's own:
    route: str  #: and those that only a whole run takes.
    pack: str
    bitstream: str
    cells: dict[str, str]  #: What nextpnr calls each resource.
    multipliers_timed: bool


# A block RAM's output has no initial value, and nothing here reads it before it is loaded.
_PLAIN_RAM = "setattr -unset init a:no_rw_check %m"

# Yosys 0.71 has two faults on iCE40 that give a wrong netlist and no error.
_ICE40_STEPS = (
    _PLAIN_RAM,
    'setattr -set ram_style "block" a:no_rw_check',
    # It can fold an adder into an SB_MAC16 wrongly, so multipliers stay apart until mapped.
    "setattr -mod -set keep_hierarchy 1 *.mul*",
    "synth_ice40 -dsp -run :map_ram",
    # It permutes a ROM's bits with XORs, so the undefined ones of a narrow word erase the others.
    "memory_libmap -lib +/ice40/brams.txt",
    "setundef -zero -params t:$__ICE40_RAM4K_",
)

FAMILIES = {
    "ice40": Family(
        "; ".join(_ICE40_STEPS),
        "-dsp -run map_ram:",
        "setattr -mod -unset keep_hierarchy; flatten",
        "--pcf top.pcf",
        # Timing-driven placement makes routing far slower, and 12 MHz is met without it.
        "--asc top.asc --no-tmdriv",
        "icepack top.asc top.bin",
        "top.bin",
        {"logic": "ICESTORM_LC", "ram": "ICESTORM_RAM", "dsp": "ICESTORM_DSP"},
        multipliers_timed=False,
    ),
    "ecp5": Family(
        _PLAIN_RAM,
        "",
        "",
        "--lpf top.lpf",
        "--textcfg top.config --router router2",
        "ecppack --compress --input top.config --bit top.bit",
        "top.bit",
        {"logic": "TRELLIS_COMB", "flip_flops": "TRELLIS_FF", "ram": "DP16KD", "dsp": "MULT18X18D"},
        multipliers_timed=True,
    ),
}


@dataclass(frozen=True)
class Bitstream:
    file: Path  #: In the cache, beside the tools' logs.
    fmax_mhz: float
    resources: dict[str, dict[str, int]]
    tools: dict[str, str]


def sources_for(cog: Cog, layout: Layout, board: Board) -> dict[str, str]:
    """The cog in its shell, the pin file and the Yosys script, by file name."""
    family = FAMILIES[board.family]
    plan = pkgutil.resolve_name(board.platform)().prepare(
        Shell(cog, protocol.Frames.of(layout), board.clock_mhz * 1e6),
        emit_src=False,
        synth_opts=family.synthesis_options,
        script_after_read=family.before_synthesis,
        script_after_synth=family.after_synthesis,
    )
    return {name: plan.files[name] for name in plan.files if name.startswith("top.")}


def build(
    sources: dict[str, str], board: Board, target_mhz: float, remedies: Remedies
) -> Bitstream:
    """It only waits for outside programs, so it may run on a thread."""
    family, nextpnr = FAMILIES[board.family], f"nextpnr-{board.family}"
    tools = {tool: yowasp.version(tool) for tool in ("yosys", nextpnr)}
    design = [*board.place.split(), *family.pins.split(), "--json", "top.json"]
    place = [*design, *family.route.split(), "--timing-allow-fail"]
    place += ["--report", "report.json", "--log", "nextpnr.log"]

    def run_tools(folder: Path) -> list[Path]:
        for name, text in sources.items():
            (folder / name).write_text(text)
        yowasp.run("yosys", "-q", "-e", "Driver-driver", "-l", "yosys.log", "top.ys", cwd=folder)
        # On a part that is all but full, placement would search for many minutes and then fail.
        check_fit(yowasp.run(nextpnr, *design, "--pack-only", cwd=folder), board, remedies)
        yowasp.run(nextpnr, *place, cwd=folder)
        yowasp.run(*family.pack.split(), cwd=folder)
        return [
            folder / name for name in (family.bitstream, "report.json", "yosys.log", "nextpnr.log")
        ]

    folder = cached(
        "bitstreams", [*sources.values(), *place, family.pack, *tools.values()], run_tools
    )
    report = json.loads((folder / "report.json").read_text())
    fmax = check_timing(report, target_mhz, remedies)
    resources = {name: report["utilization"][cell] for name, cell in family.cells.items()}
    return Bitstream(folder / family.bitstream, fmax, resources, tools)


def check_fit(log: str, board: Board, remedies: Remedies) -> None:
    """Fail if the table of resources in nextpnr's log shows the part to be too small."""
    problems = []
    for name, cell in FAMILIES[board.family].cells.items():
        found = re.search(rf"{cell}: +(\d+)/ *(\d+)", log)
        if found and int(found[1]) > int(found[2]) * (USABLE_LOGIC if name == "logic" else 1):
            remedy = remedies.get(name, remedies["logic"])
            limit = f", and over {USABLE_LOGIC:.0%} cannot be placed" * (name == "logic")
            problems.append(f"it needs {found[1]} {cell} ({name}) of {found[2]}{limit}: {remedy}")
    if problems:
        raise CheckFailed(
            f"the design does not fit {board.name}; {'; '.join(problems)}. Or use a larger board."
        )


def check_timing(report: dict[str, Any], target_mhz: float, remedies: Remedies) -> float:
    """The routed Fmax of the slowest clock, which must reach the target."""
    achieved = [float(clock["achieved"]) for clock in report.get("fmax", {}).values()]
    if not achieved:
        raise ToolError("nextpnr reported no clock frequency, so timing is unknown; see its log")
    if min(achieved) < target_mhz:
        raise CheckFailed(
            f"timing is missed: the design reaches {min(achieved):.1f} MHz, and {target_mhz:g} MHz "
            f"is wanted; {remedies['timing']}"
        )
    return min(achieved)


def netlist_verilog(cog: Cog, board: Board, family: Family | None = None) -> str:
    """The cog alone, synthesised as for a bitstream, with the models of its cells."""
    if board.family != "ice40":
        raise InputError(
            f"netlists can be simulated for the icebreaker only: Yosys has no models of the RAM "
            f"and multiplier cells of {board.name}",
            key="hardware.board",
        )
    family = family or FAMILIES[board.family]
    script = [
        family.before_synthesis,
        f"synth_{board.family} {family.synthesis_options} -top {TOP}",
        family.after_synthesis,
        f"hierarchy -top {TOP}; splitnets; opt_clean -purge",
    ]
    # Verilator has no high impedance, and no default values for ports.
    cells = re.sub(r" \|\| [A-Z_]+ === 1'bz", "", yowasp.cell_models(board.family))
    netlist = yowasp.verilog_from(rtlil_of(cog), "; ".join(filter(None, script)))
    return f"`define NO_ICE40_DEFAULT_ASSIGNMENTS\n{cells}\n{netlist}"
