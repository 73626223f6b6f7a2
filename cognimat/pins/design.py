"""A spec's ``[io]``, for the clock of its board and the pace of its cog."""

from typing import Any

from cognimat.backends import cog_of
from cognimat.boards import protocol
from cognimat.boards.clock import clock_of
from cognimat.boards.shell import io_design
from cognimat.errors import InputError
from cognimat.hdl.cog import Cog
from cognimat.spec.io.design import IoDesign
from cognimat.spec.schema import Spec


def design_of(spec: Spec, cog: Cog | None = None) -> IoDesign:
    """Give the `cog` if it may be frozen."""
    if not spec.io:
        raise InputError("is required here; add it, or give the spec of the board", key="io")
    return io_design(spec, cog or cog_of(spec), clock_of(spec).hz)


def telemetry_keeps_up(design: IoDesign) -> bool:
    return protocol.Frames.of(design.layout).record_seconds <= design.timing.seconds


def timing_facts(spec: Spec) -> dict[str, Any]:
    """More keys for the result of `build`."""
    design = design_of(spec)
    timing = design.timing
    return {
        "period_seconds": timing.seconds,
        "period_cycles": timing.period,
        "delay_seconds": design.delay / timing.clock_hz,
        "delay_cycles": design.delay,
        "pwm_hz": timing.clock_hz / timing.frame,
        "steps_per_second": 1 / timing.seconds,
        "telemetry_keeps_up": telemetry_keeps_up(design),
    }
