"""From a cog to a bitstream, with the checks that one must pass before it is offered."""

import inspect
import json
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from amaranth.build import ResourceError
from amaranth.hdl import UnusedElaboratable

from cognimat.boards import fanout, seats
from cognimat.boards.catalogue import Board
from cognimat.boards.clock import Clock, Clocked
from cognimat.boards.estimate import allot
from cognimat.boards.families import FAMILIES
from cognimat.boards.shell import Shell
from cognimat.boards.synthesis import (
    FATAL_WARNINGS,
    PLAIN_RAM,
    Netlist,
    Synthesis,
    refine,
    script_for,
)
from cognimat.errors import CheckFailed, InputError, ToolError
from cognimat.hdl.netlist import TOP, socket_for
from cognimat.tools import yowasp
from cognimat.tools.cache import cached

#: What to change when "logic", "ram" or "dsp" runs out, or when "timing" is missed.
Remedies = Mapping[str, str]
#: How much of each resource is "used", and how much is "available".
Resources = dict[str, dict[str, int]]
#: The share of the logic cells that placement can use.
USABLE_LOGIC = 0.95
#: Timing-driven placement makes routing far slower on iCE40, and this is met without it.
EASY_MHZ = 12
#: Where timing is missed by less than this share, another seed of nextpnr may well meet it.
NARROWLY, SEEDS = 0.05, (None, 2, 3)


@dataclass(frozen=True)
class Bitstream:
    file: Path  #: In the cache.
    logs: dict[str, Path]
    netlist: Netlist  #: Of the cog inside it.
    fmax_mhz: float
    resources: Resources


class Plan:
    """All that the tools need. Its methods only wait for them, so they may run on a thread."""

    def __init__(self, shell: Shell, clock: Clock) -> None:
        self._clock, self._board = clock, (board := clock.board)
        self._family = family = FAMILIES[board.family]
        self.tools = {t: yowasp.version(t) for t in ("yosys", family.nextpnr, family.packer)}
        self.synthesis = Synthesis(shell.core, board)
        shell.core = socket_for(shell.core)
        try:
            files = board.new_platform().prepare(Clocked(shell, clock), emit_src=False).files
        except ResourceError as error:
            warnings.simplefilter("ignore", UnusedElaboratable)  # of the half-made design
            raise InputError(
                f"{board.name} lacks pins that the design needs ({error}); use another board",
                key="hardware.board",
            ) from None
        self.sources = {name: text for name, text in files.items() if name.startswith("top.")}
        self.sources["top.il"], around = allot(files["top.il"], board)
        self.predicted = {n: self.synthesis.needs[n] + around[n] for n in ("ram", "dsp")}

        _, place, pack, *_ = json.loads(files["build_top.json"])["commands"]
        self._place, self._pack = _for_todays_nextpnr(place[1:]), pack[1:]
        self._json = place[place.index("--json") + 1]
        self.sources["top.ys"] = "\n".join(
            [
                f"read_json cog.json; blackbox {TOP}; read_rtlil top.il; {PLAIN_RAM}",
                *script_for(board, "top"),
                f"delete ={TOP}; read_json cog.json; flatten; hierarchy -top top; opt_clean",
                f"write_json {self._json}",
            ]
        )

    def check_estimate(self, remedies: Remedies) -> None:
        has = {"ram": self._board.ram_blocks, "dsp": self._board.dsp_blocks}
        needs = {name: {"used": self.predicted[name], "available": has[name]} for name in has}
        check_fit(needs, self._board, remedies)

    def resources(self) -> Resources:
        """After synthesis and packing, whether or not they fit."""
        return _resources((self._linked() / "top.tim").read_text(), self._board)

    def _linked(self) -> Path:
        """The folder with the whole design: the shell's cells and the cog's, left as they are."""
        netlist, packing = self.synthesis.run(), [*_less_the_output(self._place), "--pack-only"]

        def link(folder: Path) -> list[Path]:
            _write(folder, self.sources | {"cog.json": netlist.file.read_text()})
            yowasp.run("yosys", "-q", *FATAL_WARNINGS, "-l", "top.rpt", "top.ys", cwd=folder)
            refine(folder / self._json, "top", fanout.spread_loads)  # the reset's and the link's
            yowasp.run(self._family.nextpnr, *packing, cwd=folder)
            return [folder / name for name in (self._json, "top.rpt", "top.tim")]

        inputs = [*self.sources.values(), netlist.sha256, *packing, *self.tools.values()]
        return cached("linked", [*inputs, inspect.getsource(fanout)], link)

    def _seats(self, linked: Path, route: list[str]) -> dict[str, str]:
        """Routing the trial itself would be quicker, but its JSON loses the unused pins' ties."""
        arguments = [*_less_the_output(route), "--no-route", "--write", "placed.json"]

        def place(folder: Path) -> list[Path]:
            _write(folder, self.sources | {self._json: (linked / self._json).read_text()})
            yowasp.run(self._family.nextpnr, *arguments, cwd=folder)
            placed = json.loads((folder / "placed.json").read_text())["modules"]["top"]
            (folder / "seats.json").write_text(json.dumps(seats.better_seats(placed)))
            return [folder / "seats.json"]

        folder = cached("seats", [linked.name, *arguments, inspect.getsource(seats)], place)
        return dict(json.loads((folder / "seats.json").read_text()))

    def run(self, target_mhz: float, remedies: Remedies) -> Bitstream:
        board, family = self._board, self._family
        self.check_estimate(remedies)
        # On a part that is all but full, placement would search for many minutes and then fail.
        check_fit(resources := self.resources(), board, remedies)
        netlist, linked, name = self.synthesis.run(), self._linked(), f"top{family.suffix}"
        route = [*self._place, *family.routing, "--freq", f"{self._clock.mhz:g}"]
        route += ["--timing-allow-fail", "--report", "report.json"]
        route += ["--no-tmdriv"] * (board.family == "ice40" and self._clock.mhz <= EASY_MHZ)
        sites, dsp = {}, resources["dsp"]
        if board.family == "ecp5" and dsp["used"] > seats.CROWDED * dsp["available"]:
            sites = self._seats(linked, route)

        def place_and_route(arguments: list[str], folder: Path) -> list[Path]:
            _write(folder, self.sources | {self._json: (linked / self._json).read_text()})
            if sites:
                refine(folder / self._json, "top", partial(seats.seat, sites))
            yowasp.run(family.nextpnr, *arguments, cwd=folder)
            yowasp.run(family.packer, *self._pack, cwd=folder)
            return [folder / name, folder / "report.json", folder / "top.tim"]

        tries: dict[float, tuple[Path, dict[str, Any]]] = {}
        for seed in SEEDS:
            arguments = route + ["--seed", str(seed)] * (seed is not None)
            inputs = [linked.name, *arguments, *self._pack, *sites.values()]
            folder = cached("bitstreams", inputs, partial(place_and_route, arguments))
            report = json.loads((folder / "report.json").read_text())
            for clock in report.get("fmax", {}).values():
                clock["achieved"] = min(clock["achieved"], family.ceiling_mhz)
            tries[_share_reached(report, target_mhz)] = folder, report
            if not 1 - NARROWLY < max(tries) < 1:
                break
        folder, report = tries[max(tries)]
        fmax = check_timing(report, target_mhz, remedies)
        logs = {
            "yosys.log": netlist.file.with_name("yosys.log"),
            "yosys-shell.log": linked / "top.rpt",
            "nextpnr.log": folder / "top.tim",
        }
        return Bitstream(folder / name, logs, netlist, fmax, resources)


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text)


def _for_todays_nextpnr(arguments: list[str]) -> list[str]:
    """Amaranth writes two options of the nextpnr-gowin that nextpnr-himbaechel has replaced."""
    return re.sub(r"--(family|cst) ", r"--vopt \1=", " ".join(arguments)).split()


def _less_the_output(arguments: list[str]) -> list[str]:
    return re.sub(r"--(asc|textcfg|write) \S+", "", " ".join(arguments)).split()


def _resources(log: str, board: Board) -> Resources:
    """From the table in nextpnr's log, which leaves out what the part does not have."""
    resources = {}
    for name, cell in FAMILIES[board.family].cells.items():
        found = re.search(rf"\s{cell}: +(\d+)/ *(\d+)", log)
        if not found and name == "logic":
            raise ToolError("nextpnr reported no use of logic, so the fit is unknown; see its log")
        used, available = map(int, found.groups()) if found else (0, 0)
        resources[name] = {"used": used, "available": available}
    return resources


def check_fit(resources: Resources, board: Board, remedies: Remedies) -> None:
    problems = []
    for name, use in resources.items():
        if use["used"] > use["available"] * (USABLE_LOGIC if name == "logic" else 1):
            cell = FAMILIES[board.family].cells[name]
            limit = f", and over {USABLE_LOGIC:.0%} cannot be placed" * (name == "logic")
            problems.append(
                f"it needs {use['used']} {cell} ({name}) of {use['available']}{limit}: "
                f"{remedies.get(name, remedies['logic'])}"
            )
    if problems:
        raise CheckFailed(
            f"the design does not fit {board.name}; {'; '.join(problems)}. Or use a larger board."
        )


def _share_reached(report: dict[str, Any], target_mhz: float) -> float:
    clocks = report.get("fmax", {}).values()
    return float(min((c["achieved"] / max(target_mhz, c["constraint"]) for c in clocks), default=1))


def check_timing(report: dict[str, Any], target_mhz: float, remedies: Remedies) -> float:
    """The routed Fmax of the slowest clock, which must reach the target. Each must meet its own."""
    clocks = sorted((c["achieved"], c["constraint"]) for c in report.get("fmax", {}).values())
    if not clocks:
        raise ToolError("nextpnr reported no clock frequency, so timing is unknown; see its log")
    for achieved, constraint in clocks:
        if achieved < (wanted := max(target_mhz, constraint)):
            raise CheckFailed(
                f"timing is missed: the design reaches {achieved:.1f} MHz, and {wanted:g} MHz "
                f"is wanted; {remedies['timing']}"
            )
    return float(clocks[0][0])
