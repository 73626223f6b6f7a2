"""A synthesised netlist as Verilog that Verilator can run."""

import json
import re
from typing import Any

from amaranth.back import rtlil
from amaranth.hdl._ir import PortDirection

from cognimat.boards.synthesis import Netlist
from cognimat.hdl.netlist import TOP
from cognimat.sim.cells import MODELS, Cell
from cognimat.tools import yowasp

#: Yosys's own models of each family's other cells.
_LIBRARIES = {
    "ice40": ("ice40/cells_sim.v",),
    "ecp5": ("lattice/common_sim.vh", "lattice/ccu2c_sim.vh"),
    "gowin": ("gowin/cells_sim.v",),
}


def library(family: str) -> str:
    """Verilator has no high impedance, and no default values for ports."""
    text = "\n".join(map(yowasp.shared_file, _LIBRARIES[family]))
    text = re.sub(r" \|\| [A-Z_]+ === 1'bz", "", text)
    return f"`define NO_ICE40_DEFAULT_ASSIGNMENTS\n`define NO_INCLUDES\n{text}"


def netlist_verilog(netlist: Netlist) -> str:
    """Every cell is there as it is shipped, but that a black box has become a model of itself."""
    design, models = json.loads(netlist.file.read_text()), _Models()
    for cell in design["modules"][TOP]["cells"].values():
        if cell["type"] in MODELS:
            models.put_in_place_of(cell)
        elif re.fullmatch(r"(SB_)?LUT[1-4]", cell["type"]):
            _as_table(cell)
    script = "proc -norom; memory_collect; read_json cog.json; splitnets; opt_clean -purge"
    files = {"cog.json": json.dumps(design)}
    verilog = yowasp.convert("write_verilog -noattr", "".join(models.rtlil), script, files)
    return f"{library(netlist.board.family)}\n{verilog}"


def _as_table(cell: dict[str, Any]) -> None:
    """Yosys's models of a LUT are trees of multiplexers, which take far longer to compile."""
    pins, (table,) = cell["connections"], cell["parameters"].values()
    (output,) = pins.keys() & {"O", "Z", "F"}
    inputs = [pins[name][0] for name in sorted(pins) if name != output]
    cell["type"], cell["parameters"] = "$lut", {"WIDTH": len(inputs), "LUT": table}
    cell["connections"] = {"A": inputs, "Y": pins[output]}


class _Models:
    """One module for each kind of cell and set of parameters."""

    def __init__(self) -> None:
        self.rtlil: list[str] = []
        self._known: dict[str, tuple[str, list[str]]] = {}

    def put_in_place_of(self, cell: dict[str, Any]) -> None:
        key = json.dumps([cell["type"], cell["parameters"]])
        if key not in self._known:
            name, pins = (
                f"{cell['type']}_{len(self._known)}",
                Cell(cell["type"], cell["parameters"]),
            )
            model = MODELS[cell["type"]](pins)
            ports = {n: (signal, PortDirection.Input) for n, signal in pins.inputs.items()}
            ports |= {n: (signal, PortDirection.Output) for n, signal in pins.outputs.items()}
            self.rtlil.append(rtlil.convert(model, name=name, ports=ports, emit_src=False))
            self._known[key] = name, list(ports)
        cell["type"], used = self._known[key]
        cell["connections"] = {n: bits for n, bits in cell["connections"].items() if n in used}
        cell["parameters"] = {}
