"""Copying the ECP5's flip-flops that drive many cells, so that each copy can lie near its own.

One net across the chip takes up to 7 ns, and neither Yosys nor nextpnr splits it. A chain of
flip-flops, such as the reset's, becomes a tree. No cycle changes.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

MOST_LOADS = 20


class _Load(NamedTuple):
    path: list[str]  #: Its cell's name, which starts with the modules that it came from.
    bits: list[Any]
    place: int


def spread_loads(module: dict[str, Any]) -> None:
    """Change a flat module of Yosys's JSON."""
    cells = module["cells"]
    used = (bit for named in module["netnames"].values() for bit in named["bits"])
    wired = (
        bit for cell in cells.values() for bits in cell["connections"].values() for bit in bits
    )
    fresh = itertools.count(1 + max(b for b in (0, *used, *wired) if isinstance(b, int)))
    while crowded := list(_crowded(module)):
        # A copy may itself be a load of the next flip-flop, which the next round then finds.
        for flop, loads in crowded:
            for group in list(_groups(sorted(loads, key=lambda load: load.path)))[1:]:
                copy, bit = deepcopy(flop), next(fresh)
                copy["connections"]["Q"] = [bit]
                cells[f"{'.'.join(group[0].path)}_driver_{bit}"] = copy
                for load in group:
                    load.bits[load.place] = bit


def _crowded(module: dict[str, Any]) -> Iterator[tuple[dict[str, Any], list[_Load]]]:
    """A copy lengthens the nets before it, so only a flip-flop with one LUT there can have any."""
    flops: dict[Any, dict[str, Any]] = {}  # by the net that each drives
    luts: dict[Any, dict[str, Any]] = {}
    loads = defaultdict(list)
    for name, cell in module["cells"].items():
        output, drivers = {"TRELLIS_FF": ("Q", flops), "LUT4": ("Z", luts)}.get(
            cell["type"], ("", {})
        )
        for pin, bits in cell["connections"].items():
            for place, bit in enumerate(bits):
                if pin == output:
                    drivers[bit] = cell
                else:
                    loads[bit].append(_Load(name.split("."), bits, place))
    early = {*flops, "0", "1", "x"}
    early |= {b for p in module["ports"].values() if p["direction"] == "input" for b in p["bits"]}

    def inputs(cell: dict[str, Any], *but: str) -> set[Any]:
        return {bits[0] for pin, bits in cell["connections"].items() if bits and pin not in but}

    early |= {bit for bit, lut in luts.items() if inputs(lut, "Z") <= early}
    for bit, flop in flops.items():
        if len(loads[bit]) > MOST_LOADS and inputs(flop, "Q", "CLK") <= early:
            yield flop, loads[bit]


def _groups(loads: list[_Load]) -> Iterator[list[_Load]]:
    """Cut between the modules that have least to do with each other, and near the middle."""
    if len(loads) <= MOST_LOADS:
        yield loads
        return

    def kinship(cut: int) -> tuple[int, int]:
        pairs = zip(loads[cut - 1].path[:-1], loads[cut].path[:-1], strict=False)
        return sum(itertools.takewhile(bool, (a == b for a, b in pairs))), abs(2 * cut - len(loads))

    cut = min(range(1, len(loads)), key=kinship)
    yield from _groups(loads[:cut])
    yield from _groups(loads[cut:])
