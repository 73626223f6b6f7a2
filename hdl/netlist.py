"""A cog as RTLIL, with the port names that every simulator and testbench uses."""

from amaranth import Value
from amaranth.back import rtlil
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from cognimat.hdl.cog import Cog

TOP = "cog"


def rtlil_of(cog: Cog) -> str:
    """The ports are ``clk``, ``rst`` and the cog's own, such as ``i_valid`` and ``bus_ack``."""
    ports = {
        "_".join(path): (
            Value.cast(value),
            PortDirection.Input if member.flow == wiring.In else PortDirection.Output,
        )
        for path, member, value in cog.signature.flatten(cog)
        if len(Value.cast(value))
    }
    return str(rtlil.convert(cog, name=TOP, ports=ports, emit_src=False))
