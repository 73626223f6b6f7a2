"""A cog as RTLIL, with the port names that every simulator and testbench uses."""

import gc
from copy import copy
from typing import Any

from amaranth import ClockSignal, Instance, ResetSignal, Value
from amaranth.back import rtlil
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from cognimat.hdl.cog import Cog

TOP = "cog"


def _ports(cog: Cog) -> list[tuple[str, bool, Value]]:
    """Each port's name, whether it is an input, and its value."""
    return [
        ("_".join(path), member.flow == wiring.In, Value.cast(value))
        for path, member, value in cog.signature.flatten(cog)
        if len(Value.cast(value))
    ]


def rtlil_of(cog: Cog) -> str:
    """The ports are ``clk``, ``rst`` and the cog's own, such as ``i_valid`` and ``bus_ack``."""
    ports = {
        name: (value, PortDirection.Input if is_input else PortDirection.Output)
        for name, is_input, value in _ports(cog)
    }
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)  # or else a third of the time goes to collections that free nothing
    try:
        return str(rtlil.convert(cog, name=TOP, ports=ports, emit_src=False))
    finally:
        gc.set_threshold(*thresholds)


def socket_for(cog: Any, name: str = TOP) -> Any:
    """Stands in a design for a cog that is synthesised by itself, and is put in afterwards."""
    socket = copy(cog)
    ports = [("i" if is_input else "o", port, value) for port, is_input, value in _ports(cog)]
    socket.elaborate = lambda _: Instance(name, *ports, i_clk=ClockSignal(), i_rst=ResetSignal())
    return socket
