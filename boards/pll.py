"""Each family's PLL: the frequencies that it can make, and the cell that makes one.

The limits are those of icepll, ecppll and gowin_pll, but that the ECP5's phase detector gets at
least 10 MHz, as under LiteX.
"""

import bisect
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from amaranth import ClockSignal, Const, Instance, Module, Signal, Value

from cognimat.boards.catalogue import Board


class Setting(NamedTuple):
    mhz: float
    parameters: dict[str, int]


def settings_for(board: Board) -> Iterator[Setting]:
    """Of those with one frequency, the ones with the fastest phase detector come first."""
    return {"ice40": _ice40, "ecp5": _ecp5, "gowin": _gowin}[board.family](board)


def _ice40(board: Board) -> Iterator[Setting]:
    for r, f, q in itertools.product(range(16), range(128), range(1, 7)):
        detector = board.clock_mhz / (r + 1)
        vco = detector * (f + 1)
        if 10 <= detector <= 133 and 533 <= vco <= 1066 and 16 <= vco / 2**q <= 275:
            loop_filter = 1 + bisect.bisect((17, 26, 44, 66, 101), detector)
            yield Setting(
                vco / 2**q, {"DIVR": r, "DIVF": f, "DIVQ": q, "FILTER_RANGE": loop_filter}
            )


def _ecp5(board: Board) -> Iterator[Setting]:
    """CLKOP only closes the loop, so that CLKOS may be any fraction of the VCO."""
    for i, op in itertools.product(range(1, 41), range(1, 81)):
        detector = board.clock_mhz / i
        if 10 <= detector <= 400 and 400 <= (vco := detector * op) <= 800:
            loop = {"CLKI_DIV": i, "CLKFB_DIV": 1, "CLKOP_DIV": op, "CLKOP_CPHASE": op - 1}
            for os in range(2, 129):
                yield Setting(vco / os, loop | {"CLKOS_DIV": os, "CLKOS_CPHASE": os - 1})


def _gowin(board: Board) -> Iterator[Setting]:
    slowest_vco = 500 if board.part.startswith("GW2A") else 400
    dividers = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)
    for i, fb, o in itertools.product(range(64), range(64), dividers):
        detector = board.clock_mhz / (i + 1)
        if 3 <= detector <= 400 and slowest_vco < detector * (fb + 1) * o < 1200:
            yield Setting(detector * (fb + 1), {"IDIV_SEL": i, "FBDIV_SEL": fb, "ODIV_SEL": o})


def add_pll(m: Module, platform: Any, board: Board, setting: Setting) -> tuple[Value, Value]:
    """Returns the PLL's clock, and whether it is locked."""
    clock, locked = Signal(name="pll_clock"), Signal(name="pll_locked")
    ports: dict[str, Any] = {f"p_{name}": value for name, value in setting.parameters.items()}
    if board.family == "ice40":
        ports |= {"p_FEEDBACK_PATH": "SIMPLE", "i_RESETB": 1, "i_BYPASS": 0}
        ports |= {"o_PLLOUTGLOBAL": clock}
        if _is_the_plls_own_pad(platform, board):
            pad = platform.request(platform.default_clk, dir="-").io
            cell, ports = "SB_PLL40_PAD", ports | {"i_PACKAGEPIN": pad}
        else:
            cell, ports = "SB_PLL40_CORE", ports | {"i_REFERENCECLK": ClockSignal()}
    elif board.family == "ecp5":
        cell, feedback = "EHXPLLL", Signal(name="pll_feedback")
        ports |= {"a_ICP_CURRENT": "12", "a_LPF_RESISTOR": "8"}
        ports |= {"a_MFG_ENABLE_FILTEROPAMP": "1", "a_MFG_GMCREF_SEL": "2"}
        ports |= {"p_CLKOP_ENABLE": "ENABLED", "p_CLKOS_ENABLE": "ENABLED"}
        ports |= {"p_FEEDBK_PATH": "CLKOP", "o_CLKOP": feedback, "i_CLKFB": feedback}
        ports |= {"i_CLKI": ClockSignal(), "o_CLKOS": clock, "i_RST": 0, "i_STDBY": 0}
    else:
        cell, unused = "rPLL", {"FBDSEL": 6, "IDSEL": 6, "ODSEL": 6, "PSDA": 4, "DUTYDA": 4}
        unused |= {"FDLY": 4, "CLKFB": 1, "RESET": 1, "RESET_P": 1}
        ports |= {f"i_{name}": Const(0, width) for name, width in unused.items()}
        ports |= {"p_DEVICE": board.part, "p_FCLKIN": f"{board.clock_mhz:g}"}
        ports |= {"i_CLKIN": ClockSignal(), "o_CLKOUT": clock}
    m.submodules.pll = Instance(cell, o_LOCK=locked, **ports)
    return clock, locked


def _is_the_plls_own_pad(platform: Any, board: Board) -> bool:
    """While the UP5K's PLL runs, it alone can read pin 35."""
    clock = platform.resources.get((platform.default_clk, 0))
    return bool(board.part == "iCE40UP5K" and clock and clock.ios[0].names == ["35"])
