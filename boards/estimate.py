"""The block RAMs and multipliers that a design will take, read from its RTLIL before synthesis."""

import itertools
import re
from collections import Counter

from cognimat.boards.catalogue import Board
from cognimat.boards.families import FAMILIES

#: A memory as shallow as a LUT is cheaper in logic cells than in a block, however wide it is.
SMALL_ROWS = 16

_MODULE = re.compile(r"(?ms)^module .*?^end$")
_MEMORY = re.compile(
    r"(?m)(?P<attributes>(?:^ *attribute .*\n)*)"
    r"^ *memory (?:width (?P<bits>\d+) )?size (?P<rows>\d+) \\(?P<name>\S+)$"
)


def allot(rtlil: str, board: Board) -> tuple[str, Counter[str]]:
    """The design with each memory told where to go, and how much "ram" and "dsp" it then takes."""
    products = [(int(p["A_WIDTH"]), int(p["B_WIDTH"])) for p in _cells(rtlil, "mul")]
    needs = Counter(dsp=sum(_dsp(board, *widths) for widths in products))

    def allot_module(module: re.Match[str]) -> str:
        written = {port["MEMID"] for port in _cells(module[0], "memwr_v2")}
        reads = _cells(module[0], "memrd_v2")
        unclocked = {port["MEMID"] for port in reads if port["CLK_ENABLE"].endswith("0")}

        def allot_memory(memory: re.Match[str]) -> str:
            # A `Ram` has its register outside the port. Other unclocked reads fit no block.
            if memory["name"] in unclocked and "no_rw_check" not in memory["attributes"]:
                return memory[0]
            rows, bits = int(memory["rows"]), int(memory["bits"] or 1)
            writable = memory["name"] in written
            style = _style(board, rows, bits, writable)
            if style == "block":
                needs["ram"] += board.blocks_for(rows, bits, writable=writable)
            return f'  attribute \\ram_style "{style}"\n{memory[0]}'

        return _MEMORY.sub(allot_memory, module[0])

    return _MODULE.sub(allot_module, _without_indexed_names(rtlil)), needs


def _without_indexed_names(rtlil: str) -> str:
    """Amaranth names an array's elements like ``input[3]``, on which ABC9 can fail an assertion."""
    return re.sub(r"(?m)(?<=\w)\[(\d+)\](?= |$)", r".\1", rtlil)


def _cells(rtlil: str, kind: str) -> list[dict[str, str]]:
    """The parameters of each cell of one kind."""
    bodies = re.findall(rf"(?ms)^ *cell \${kind} .*?^ *end$", rtlil)
    return [dict(re.findall(r'parameter \\(\w+) "?\\*([^"\n]*)', body)) for body in bodies]


def _style(board: Board, rows: int, bits: int, writable: bool) -> str:
    family = FAMILIES[board.family]
    small = rows * bits <= family.small_memory_bits or rows <= SMALL_ROWS
    if small and not writable:
        return "logic"
    return "distributed" if small and family.lut_ram else "block"


def _dsp(board: Board, a_bits: int, b_bits: int) -> int:
    """Wide operands are cut into pieces, and every pair of pieces is a product."""
    family = FAMILIES[board.family]

    def pieces(bits: int) -> list[int]:
        return [min(family.dsp_bits, bits - low) for low in range(0, bits, family.dsp_bits)]

    pairs = itertools.product(pieces(a_bits), pieces(b_bits)) if board.dsp_blocks else ()
    return sum(min(pair) > 1 and sum(pair) >= family.dsp_least_product for pair in pairs)
