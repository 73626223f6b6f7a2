"""Opening a resolved spec's cog on each back end."""

import logging
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from cognimat.errors import InputError, suggest
from cognimat.golden.cog import Backend
from cognimat.kinds import find_kind
from cognimat.spec.schema import Spec
from cognimat.spec.state import State

if TYPE_CHECKING:
    from cognimat.hdl.cog import Cog
    from cognimat.sim.wired import Engine

log = logging.getLogger(__name__)

BACKENDS = ("float", "fixed", "rtl", "netlist", "board")


def cog_of(spec: Spec, *, blank: bool = False) -> "Cog":
    """The RTL. A `blank` one resets to zeros, so it is the same for every seed and setting."""
    from cognimat.hdl.cog import Cog

    kind = find_kind(spec.kind)
    layout = kind.layout(spec)
    if blank:
        layout = replace(layout, state=layout.state.blank())
    cog = Cog(kind.datapath(spec, layout))
    cog.layout = layout
    return cog


@cache
def has_verilator() -> bool:
    """If not, says once what stands in for it."""
    from cognimat.tools import verilator

    found = verilator.find()
    if isinstance(found, str):
        log.warning(
            "%s Amaranth's own simulator stands in; it is far slower. %s",
            found,
            verilator.ADVICE,
        )
    return not isinstance(found, str)


def simulator(spec: Spec, cog: "Cog", level: str, *, waves: bool = False) -> "Engine":
    """The cog as "rtl" or as a "netlist", in the fastest simulator that there is for it."""
    from cognimat.boards.build import netlist_verilog
    from cognimat.boards.catalogue import find_board
    from cognimat.sim.native import Native
    from cognimat.sim.pysim import Pysim

    if level == "netlist":
        verilog = netlist_verilog(cog, find_board(spec.hardware.board))
        return Native(cog, verilog=verilog, waves=waves)
    return Native(cog, waves=waves) if has_verilator() else Pysim(cog)


def open_backend(
    spec: Spec, backend: str, state: State | None = None, *, port: str | None = None
) -> Backend:
    """The cog in `state`, or else in its initial state."""
    if backend not in BACKENDS:
        raise InputError(
            f"unknown back end; {suggest(backend, BACKENDS)}", key=f"backend {backend}"
        )
    if (backend == "board") != (port is not None):
        raise InputError(
            "the board back end needs a serial port, and no other takes one", key="port"
        )
    kind = find_kind(spec.kind)
    if backend in ("float", "fixed"):
        model = kind.model(spec, fixed=backend == "fixed")
        model.write(state or {})
        return model

    from cognimat.sim.wired import Wired

    layout = kind.layout(spec)
    if port is None:
        hardware = Wired(layout, simulator(spec, cog_of(spec, blank=True), backend))
    else:
        from cognimat.boards.host import open_port
        from cognimat.sim.serial_engine import SerialEngine

        hardware = Wired(layout, SerialEngine(open_port(port), layout))
    hardware.write(state or layout.state.initial(), over_zeros=port is None)
    return hardware
