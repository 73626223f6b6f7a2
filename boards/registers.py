"""Moving flip-flops into the ECP5's multipliers and block RAMs, which Yosys leaves unregistered.

Without its registers a MULT18X18D takes 3.9 ns and a DP16KD 5.8 ns, before any routing. The move
changes no cycle, so the RTL stays the same for every part, and the netlist check covers it.
"""

import itertools
import re
from collections import defaultdict
from typing import Any

Bit = int | str  #: In Yosys's JSON: the number of a net, or a constant.
Cell = dict[str, Any]


def absorb_registers(module: dict[str, Any]) -> None:
    """Change a flat module of Yosys's JSON. It has one clock, as a cog does."""
    nets = _Nets(module)
    # Of the two, a RAM gains more by a register that lies between them.
    for kind, absorb in (("DP16KD", _block_ram), ("MULT18X18D", _multiplier)):
        for cell in module["cells"].values():
            if cell["type"] == kind:
                absorb(cell, nets)
    nets.drop_unused()


def _multiplier(cell: Cell, nets: "_Nets") -> None:
    """nextpnr can time a multiplier only if its two operands are registered alike."""
    for registers, clock in (
        (("INPUTA", "INPUTB"), nets.take_before(cell, r"[AB]\d+")),
        (("OUTPUT",), nets.take_after(cell, r"P\d+")),
    ):
        if clock:
            cell["parameters"] |= {f"REG_{register}_CLK": "CLK0" for register in registers}
            cell["connections"] |= {"CLK0": clock, "CE0": ["1"], "RST0": ["0"]}


def _block_ram(cell: Cell, nets: "_Nets") -> None:
    """If a port has 36 bits, B reads with the output pins of both, and both need the mode."""
    wide = 36 in (int(cell["parameters"][f"DATA_WIDTH_{port}"], 2) for port in "AB")
    for ports in ["AB"] if wide else ["A", "B"]:
        always = [cell["connections"][pin + ports[-1]] for pin in ("CE", "RST")] == [["1"], ["0"]]
        if always and nets.take_after(cell, rf"DO[{ports}]\d+"):
            cell["parameters"] |= {f"REGMODE_{port}": "OUTREG" for port in ports}
            cell["connections"] |= {f"OCE{port}": ["1"] for port in ports}


def _is_plain(cell: Cell) -> bool:
    """Whether it is a flip-flop with no enable and no reset."""
    if cell["type"] != "TRELLIS_FF":
        return False
    modes = [cell["parameters"].get(name, "").strip() for name in ("CEMUX", "CLKMUX", "LSRMUX")]
    return modes == ["1", "CLK", "LSR"] and cell["connections"]["LSR"] == ["0"]


class _Nets:
    """The cells on each net. A port of the module counts as a cell of None."""

    def __init__(self, module: dict[str, Any]) -> None:
        self._module, cells = module, module["cells"].values()
        self._flops = {cell["connections"]["Q"][0]: cell for cell in cells if _is_plain(cell)}
        self._cells: dict[Bit, list[Cell | None]] = defaultdict(list)
        for port in module["ports"].values():
            for bit in port["bits"]:
                self._cells[bit].append(None)
        for cell in cells:
            for bit in itertools.chain(*cell["connections"].values()):
                self._cells[bit].append(cell)

    def _others(self, bit: Bit, cell: Cell) -> list[Cell | None]:
        return [other for other in self._cells[bit] if other is not cell]

    def take_before(self, cell: Cell, pins: str) -> list[Bit]:
        """If plain flip-flops drive all of these inputs, bypass them. Returns their clock."""
        nets = {pin: bit for pin, bit in _bits(cell, pins) if isinstance(bit, int)}
        if not nets or not all(bit in self._flops for bit in nets.values()):
            return []
        for pin, bit in nets.items():
            flop = self._flops[bit]["connections"]
            cell["connections"][pin] = list(flop["DI"])
            self._cells[bit] = self._others(bit, cell)
            self._cells[flop["DI"][0]].append(cell)
        return list(flop["CLK"])

    def take_after(self, cell: Cell, pins: str) -> list[Bit]:
        """If these outputs only feed a plain flip-flop each, drive its net. Returns their clock."""
        read = {pin: found for pin, bit in _bits(cell, pins) if (found := self._others(bit, cell))}
        flops = {p: one for p, (one, *more) in read.items() if one and _is_plain(one) and not more}
        if not flops or len(flops) < len(read):
            return []
        for pin, flop in flops.items():
            cell["connections"][pin] = flop["connections"]["Q"]
            del self._flops[flop["connections"]["Q"][0]]
        return list(flop["connections"]["CLK"])

    def drop_unused(self) -> None:
        used = {id(flop) for bit, flop in self._flops.items() if self._others(bit, flop)}
        cells = self._module["cells"].items()
        self._module["cells"] = {n: c for n, c in cells if id(c) in used or not _is_plain(c)}


def _bits(cell: Cell, pins: str) -> list[tuple[str, Bit]]:
    connections = cell["connections"].items()
    return [(pin, bits[0]) for pin, bits in connections if bits and re.fullmatch(pins, pin)]
