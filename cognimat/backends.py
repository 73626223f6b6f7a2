"""Opening a resolved spec's cog on each back end."""

import logging
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cognimat.checkpoint import Checkpoint
from cognimat.errors import InputError, suggest
from cognimat.golden.cog import Backend
from cognimat.kinds import find_kind
from cognimat.spec.schema import Spec
from cognimat.spec.state import Layout, State, StateTable, state_sha256

if TYPE_CHECKING:
    from cognimat.hdl.cog import Cog
    from cognimat.sim.wired import Engine

log = logging.getLogger(__name__)

BACKENDS = ("float", "fixed", "rtl", "netlist", "board")


@dataclass(frozen=True)
class Blueprint:
    """What a piece of hardware is made from: a spec, and the state in which it powers up."""

    spec: Spec
    table: StateTable
    checkpoint: Path | None = None

    @classmethod
    def of(cls, spec: Spec, checkpoint: Path | None = None, *, frozen: bool = False) -> Self:
        """A `frozen` cog does not learn, and has no state bus."""
        kind, saved = find_kind(spec.kind), Checkpoint.load(checkpoint) if checkpoint else None
        spec = saved.reconcile(spec) if saved else spec
        table = kind.layout(spec).state
        if saved:
            table = table.starting_from(saved.state_for(spec, fixed=True))
        elif frozen and any(array.name.endswith("learn") for array in table):
            log.warning("The frozen cog has learnt nothing; give it a --checkpoint.")
        if frozen:
            table = table.freeze(explore=spec.scored_exploring)
        return cls(spec, table, checkpoint)

    @cached_property
    def layout(self) -> Layout:
        """The cog from outside. A frozen state is out of reach, and counts as wiring."""
        layout = find_kind(self.spec.kind).layout(self.spec)
        if not self.table.frozen:
            return replace(layout, state=self.table)
        wiring = f"{layout.wiring} frozen in {state_sha256(self.table.initial())}"
        return replace(layout, state=StateTable(frozen=True), wiring=wiring)

    def cog(self) -> "Cog":
        from cognimat.hdl.cog import Cog

        kind = find_kind(self.spec.kind)
        cog = Cog(kind.datapath(self.spec, replace(kind.layout(self.spec), state=self.table)))
        cog.layout = self.layout
        return cog

    def model(self) -> Backend:
        """The fixed model, in the state in which the cog powers up."""
        return open_backend(self.spec, "fixed", self.table.initial())


def cog_of(spec: Spec, *, blank: bool = False) -> "Cog":
    """The RTL. A `blank` one resets to zeros, so it is the same for every seed and setting."""
    table = find_kind(spec.kind).layout(spec).state
    return Blueprint(spec, table.blank() if blank else table).cog()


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
    from cognimat.boards.catalogue import find_board
    from cognimat.boards.synthesis import Synthesis
    from cognimat.sim.native import Native
    from cognimat.sim.netlist import netlist_verilog
    from cognimat.sim.pysim import Pysim
    from cognimat.tools import verilator

    if level == "netlist":
        verilator.require()
        verilog = netlist_verilog(Synthesis(cog, find_board(spec.hardware.board)).run())
        return Native(cog, verilog=verilog, waves=waves, optimise=False)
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
        from cognimat.sim.serial_engine import connect

        with ExitStack() as opened:
            engine = opened.enter_context(closing(connect(port, spec, cog_of(spec))))
            engine.take_over()
            opened.pop_all()
        hardware = Wired(layout, engine)
    hardware.write(state or layout.state.initial(), over_zeros=port is None)
    return hardware
