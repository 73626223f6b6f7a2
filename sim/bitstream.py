"""An iCE40 bitstream read back into Verilog by IceStorm, for a simulated board."""

import importlib
import re
import shutil
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

from cognimat.boards.catalogue import Board
from cognimat.errors import InputError, ToolError
from cognimat.sim.board import MODULE
from cognimat.sim.netlist import library
from cognimat.tools import process, yowasp

ADVICE = "Install IceStorm (fpga-icestorm in Debian and Ubuntu), so that icebox_vlog is on PATH."

_Segment = tuple[int, int, str]


def require(board: Board) -> Path:
    """The program that reads the board's bitstreams."""
    if board.family != "ice40":
        raise InputError(
            f"only iCE40 bitstreams can be read back, and {board.name} has a {board.part}; "
            "use --level netlist",
            key="--level",
        )
    if not (program := shutil.which("icebox_vlog")):
        raise ToolError(f"The bitstream cannot be read back. {ADVICE}")
    return Path(program).resolve()


def bitstream_verilog(bitstream: bytes, board: Board) -> str:
    """The pins are the platform's. A PLL passes its input on, so simulate at its output's rate."""
    program, platform = require(board), board.new_platform()
    uart = platform.request("uart", 0, dir="-")
    ports = {"clk": platform.request(platform.default_clk, dir="-"), "rx": uart.rx, "tx": uart.tx}
    pins = "".join(f"set_io {name} {port.io.metadata[0].name}\n" for name, port in ports.items())
    package = platform.package.lower() + ":4k" * board.part.endswith("4K")
    with tempfile.TemporaryDirectory(prefix="cognimat-") as scratch:
        folder = Path(scratch)
        (folder / "top.bin").write_bytes(bitstream)
        (folder / "top.pcf").write_text(pins)
        yowasp.run("icepack", "-u", "top.bin", "top.asc", cwd=folder)
        command = [str(program), "-d", package, "-n", MODULE, "-p", "top.pcf", "top.asc"]
        text = process.run("icebox_vlog", command, cwd=folder)
        multipliers = _multipliers(_icebox(program), folder / "top.asc", _nets(text))

    text = text[text.index(f"module {MODULE} ") : text.rindex("endmodule")]
    for port in re.findall(r"(?:input|output|inout) (\w+)", text.partition(";")[0]):
        text = text.replace(f"wire {port};", "")  # Verilator takes it for a second declaration
    text = re.sub(r"(?m)^(//|/\* DSP).*\n", "", text).replace("1'bz", "1'b1")
    text = re.sub(r"(?s)SB_PLL40_\w+ #.*?;", _bypassed, text)
    return f"{library('ice40')}\n{text}{multipliers}endmodule\n"


def _nets(text: str) -> dict[_Segment, str]:
    """icebox_vlog lists the segments of each net in comments after its declaration."""
    declarations = re.findall(r"(?m)^(?:wire|reg) (\w+).*\n((?:// \(.*\n)+)", text)
    return {
        (int(x), int(y), segment): net
        for net, comments in declarations
        for x, y, segment in re.findall(r"\((\d+), (\d+), '(.*)'\)", comments)
    }


def _bypassed(pll: re.Match[str]) -> str:
    pins = dict(re.findall(r"\.(\w+)\((\w+)\)", pll[0]))
    source = pins.get("REFERENCECLK", "clk")  # icebox_vlog leaves a PLL's own pad unconnected
    return f"assign {pins['PLLOUTGLOBAL']} = {source}, {pins['LOCK']} = 1'b1;"


def _icebox(program: Path) -> Any:
    """IceStorm's library, which is installed beside its programs."""
    sys.path.append(str(program.parent))
    try:
        with warnings.catch_warnings(action="ignore"):  # of its escapes, which are not ours to mend
            return importlib.import_module("icebox")
    except ImportError:
        raise ToolError(f"There is no icebox.py beside {program}. {ADVICE}") from None
    finally:
        sys.path.remove(str(program.parent))


def _multipliers(icebox: Any, configuration: Path, nets: dict[_Segment, str]) -> str:
    """icebox_vlog leaves the DSP blocks out, but its library knows their pins and bits."""
    chip = icebox.iceconfig()
    chip.read_file(str(configuration))

    def is_set(x: int, y: int, name: str) -> bool:
        (bits,) = (entry[0] for entry in chip.tile_db(x, y) if entry[1:] == ["IpConfig", name])
        return bool(icebox.tileconfig(chip.tile(x, y)).match(bits))

    text = ""
    for x, y in chip.dsp_tiles[0]:
        ports = {}
        for name, segment in chip.get_dsp_nets_db(x, y).items():
            if segment not in nets and re.fullmatch(r"O_\d+|CO", name):
                nets[segment] = f"unused_{x}_{y}_{name}"
                text += f"wire {nets[segment]};\n"
            ports[name] = nets.get(segment, f"1'b{name == 'CE':d}")
        bits = {name: f"1'b{is_set(*bit):d}" for name, bit in chip.get_dsp_config_db(x, y).items()}
        text += f"SB_MAC16 #({_joined(bits)}) dsp_{x}_{y} ({_joined(ports)});\n"
    return text


def _joined(bits: dict[str, str]) -> str:
    """Named connections, with ``A_0``, ``A_1`` and so on made into ``A``."""
    buses: dict[str, dict[int, str]] = defaultdict(dict)
    for name, bit in bits.items():
        bus, index = re.findall(r"^(.*?)(?:_(\d+))?$", name)[0]
        buses[bus][int(index or 0)] = bit
    return ", ".join(
        f".{bus}({{{', '.join(parts[i] for i in sorted(parts, reverse=True))}}})"
        for bus, parts in buses.items()
    )
