"""Choosing the sites of the ECP5's multipliers, from a trial placement.

nextpnr gives each multiplier the nearest free site in turn. On a part with few to spare, the last
ones land across the chip from their logic, and they alone set the clock.
"""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from cognimat.boards.registers import Bit, Cell

#: The share of the multipliers from which that pays.
CROWDED = 0.9
_SITE = "NEXTPNR_BEL"
#: With distances to this power, the least sum all but minimises the longest wire.
_POWER = 6
#: One multiplier may feed another, which has moved too.
_ROUNDS = 3


def better_seats(placed: dict[str, Any]) -> dict[str, str]:
    """Each multiplier's site after a permutation, from nextpnr's JSON of a module on one clock."""
    from scipy.optimize import linear_sum_assignment

    named = {name: cell for name, cell in placed["cells"].items() if cell["type"] == "MULT18X18D"}
    neighbours = _neighbours(placed, multipliers := list(named.values()))
    names = [cell["attributes"][_SITE] for cell in multipliers]
    sites = _places(multipliers)
    for _ in range(_ROUNDS):
        reach = [
            abs(sites[:, None] - _places(cells)).sum(axis=2).max(axis=1) for cells in neighbours
        ]
        _, chosen = linear_sum_assignment(np.array(reach, float) ** _POWER)
        for cell, site in zip(multipliers, chosen, strict=True):
            cell["attributes"][_SITE] = names[site]
    return {name: cell["attributes"][_SITE] for name, cell in named.items()}


def seat(seats: dict[str, str], module: dict[str, Any]) -> None:
    """Hold these cells of Yosys's JSON to their sites."""
    for name, site in seats.items():
        module["cells"][name]["attributes"]["BEL"] = site


def _places(cells: list[Cell]) -> Any:
    """The column and row of each, from a name such as ``X105/Y10/MULT18_0``."""
    return np.array([re.findall(r"\d+", cell["attributes"][_SITE])[:2] for cell in cells], int)


def _neighbours(module: dict[str, Any], multipliers: list[Cell]) -> list[list[Cell]]:
    """What drives each one's operands, and what reads its product."""
    ends: dict[tuple[Bit, str], list[Cell]] = defaultdict(list)
    for name, cell in module["cells"].items():
        if not name.startswith("$PACKER_"):  # those give the constants
            for pin, bits in cell["connections"].items():
                for bit in bits:
                    ends[bit, cell["port_directions"][pin]].append(cell)
    return [
        [
            other
            for pin, bits in cell["connections"].items()
            if bits and re.fullmatch(r"[ABP]\d+", pin)
            for other in ends[bits[0], "input" if pin[0] == "P" else "output"]
        ]
        for cell in multipliers
    ]
